"""A scenario: load and conditions over time, linear between rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaspath.control.parameters import numbers
from gaspath.core.errors import GaspathError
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


def read_scenario(data: Any, units: Mapping[str, str] | None = None) -> tuple[Array, tuple[str, ...]]:
    """The scenario in a file, frame or dict, and notes on it. An empty cell lies between its neighbours."""
    from gaspath.files.read import as_table
    from gaspath.files.units import convert_difference

    table = as_table(data, units)
    time_name = "time" if table.has("time") else table.time_column() or "time"
    time = table.numbers(time_name, "s" if table.unit(time_name) else None)
    table.find("load")
    if len(faults := np.flatnonzero(~np.isfinite(time))):
        raise GaspathError(
            f"{table.row_label(faults[0])}: the time is missing. Fill it in, or delete the row."
        )
    if len(faults := np.flatnonzero(np.diff(time) < 0)):
        raise GaspathError(f"{table.row_label(faults[0] + 1)}: the time goes back. Put the rows in order.")
    if len(time) < 2 or time[-1] == time[0]:
        raise GaspathError(
            f"{table.source} needs rows at two or more times: the start and the end of the run."
        )

    columns, used = {}, {table.find(time_name)}
    for name, (unit, low, high) in COLUMNS.items():
        if not table.has(name):
            continue
        used.add(table.find(name))
        values, own = table.numbers(name), table.unit(name)
        if name == "delta_isa" and own:
            values = convert_difference(values, own, unit)
        elif values.any():
            values = table.numbers(name, unit)
        known = ~np.isnan(values)
        if not known.any():
            raise GaspathError(f"{table.source}: column '{name}' is empty. Fill it in.")
        if len(faults := np.flatnonzero((values < low) | (values > high))):
            raise GaspathError(
                f"{table.row_label(faults[0])}: {name} is {values[faults[0]]:g} {unit}, "
                f"but must lie between {low:g} and {high:g}."
            )
        columns[name] = np.where(known, values, np.interp(time, time[known], values[known]))
    return knots(time - time[0] if table.is_date(time_name) else time, **columns), (
        *table.notes,
        *_unused_notes(set(table.columns) - used),
    )


def _unused_notes(names: set[str]) -> list[str]:
    from gaspath.core.errors import did_you_mean

    return [f"Column '{name}' is not used. {did_you_mean(name, COLUMNS)}" for name in sorted(names)]
