"""The report on one simulated flight."""

import numpy as np

from gaspath.control.limiters import LIMITERS, SET_POINT
from gaspath.core.types import Array
from gaspath.files.table import Table
from gaspath.report.chart import Chart
from gaspath.report.page import Report

_MOST_STRETCHES = 1_500
_CHARTS = {
    "Rotor speed": ("rotor_speed",),
    "Load and engine torque": ("load", "torque"),
    "Fuel flow": ("fuel_flow",),
    "Adapted gains": ("kp", "ki", "kf"),
    "Gas-generator speed": ("gas_generator_speed",),
    "Gas temperature T45": ("T45",),
    "Surge margin": ("surge_margin",),
}


def _extremes(values: Array) -> Array:
    """The rows of the lowest and highest value in each stretch, so that thinning hides no peak."""
    stretches = np.array_split(np.arange(len(values)), min(len(values), _MOST_STRETCHES))
    return np.unique([rows[[values[rows].argmin(), values[rows].argmax()]] for rows in stretches])


def peak_deviation(flight: Table) -> float:
    """Of rotor speed, in percent."""
    return float(np.abs(flight.numbers("rotor_speed") - SET_POINT).max())


def flight_report(flight: Table, plant: str) -> Report:
    time = flight.numbers("time")
    shares = {name: float((flight.frame["limiter"] == name).sum()) / len(flight) for name in LIMITERS[1:]}
    acting = [f"{name.replace('_', ' ')} {share:.1%}" for name, share in shares.items() if share]
    limiters = f"Limiters, by share of the time: {', '.join(acting)}." if acting else "No limiter acts."
    answer = f"Over {time[-1] - time[0]:g} s, rotor speed strays by at most {peak_deviation(flight):.2f}%."
    report, charts = Report(f"A flight: {plant}", f"{answer} {limiters}", simulated=True), []
    for title, names in _CHARTS.items():
        if flight.has(names[0]) and np.isfinite(flight.numbers(names[0])).all():
            charts.append(Chart(title, "time [s]", flight.unit(names[0]) or ""))
            for name in names:
                values = flight.numbers(name)
                rows = _extremes(values)
                charts[-1].line(time[rows], values[rows], name if len(names) > 1 else "")
    if flight.notes:
        report.notes(flight.notes)
    return report.charts(*charts)
