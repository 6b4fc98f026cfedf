"""A scenario: load and conditions over time, linear between rows."""

import numpy as np
from numpy.typing import ArrayLike

from gaspath.control.parameters import numbers
from gaspath.core.types import Array

COLUMNS = {
    "load": ("%", 0.0, 200.0),
    "altitude": ("m", -2_000.0, 12_000.0),
    "delta_isa": ("K", -60.0, 60.0),
    "compressor_efficiency_change": ("%", -20.0, 10.0),
    "inertia_change": ("%", -50.0, 200.0),
    "valve_gain_change": ("%", -80.0, 200.0),
    "speed_signal_change": ("%", -100.0, 100.0),
}
"""Each column's unit and range. A speed signal changed by -100% is lost."""
KNOT = np.dtype(numbers(" ".join(("time", *COLUMNS))))
LEAST_LOAD = 2.0
"""Percent. A drivetrain has drag of its own, so any lighter load counts as this."""
ONSET = 0.5
"""Seconds of steady running before a built-in scenario's load moves."""


def knots(time: ArrayLike, **columns: ArrayLike) -> Array:
    """A scenario from its columns, each one value or one per time. The others are zero."""
    rows = np.zeros(np.shape(time), KNOT)
    for name, values in {"time": time, **columns}.items():
        rows[name] = values
    return rows


def load_change(start: float, end: float, ramp: float, duration: float, **conditions: float) -> Array:
    """One move of the load, over ``ramp`` seconds."""
    return knots([0.0, ONSET, ONSET + ramp, duration], load=[start, start, end, end], **conditions)
