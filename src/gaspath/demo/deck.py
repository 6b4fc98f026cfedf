"""The paper's experiment, on 121 noisy points of the built-in afterburning engine."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import gaspath.deck as deck
import gaspath.engine as engine
from gaspath.core.types import Array
from gaspath.demo.chapter import Chapter
from gaspath.files.table import Table
from gaspath.files.write import write_table

POINTS, TRAINING_POINTS = 121, 85
INPUTS = ("altitude", "mach", "speed", "afterburner_fuel_flow")
OUTPUTS = ("thrust", "turbine_pressure_ratio")
_UNITS = {"altitude": "km", "speed": "rpm", "afterburner_fuel_flow": "kg/h", "thrust": "N"}
# The nozzle has one position for afterburning, so the turbine's pressure ratio moves with the fuel.
_NOZZLE_OPENING = 1.17
# The paper states no uncertainty for its outputs; these standard deviations are a good bench's.
_OUTPUT_NOISE = {"thrust": 0.01, "turbine_pressure_ratio": 0.002}


def bench_points(count: int, seed: int) -> dict[str, Array]:
    """Simulated afterburning points, as read by the instruments of the paper's Table 2."""
    rng = np.random.default_rng(seed)
    model = engine.load_engine("afterburning")
    assert model.afterburner
    assert model.afterburner.full_fuel_flow
    tried = 3 * count
    altitude, mach = rng.uniform(0, 6_000, tried), rng.uniform(0, 0.8, tried)
    speed = model.design.speed * rng.uniform(0.9, 1.0, tried)
    # Fuel is scheduled with the air's density, which falls by e in about 9 km.
    fuel = model.afterburner.full_fuel_flow * rng.uniform(0.5, 1.0, tried) * np.exp(-altitude / 9_000)
    nozzle = model.sized.design["nozzle_area"] * _NOZZLE_OPENING
    result = engine.run(
        model, altitude=altitude, mach=mach, speed=speed, afterburner_fuel_flow=fuel, nozzle_area=nozzle
    )

    def within(limit: float) -> Array:
        return rng.uniform(-limit, limit, tried)

    readings = {
        "altitude": np.abs(altitude + within(30)) / 1000,
        "mach": np.abs(mach + within(0.01)),
        "speed": speed + within(0.001 * model.design.speed),
        "afterburner_fuel_flow": 3600 * fuel * (1 + within(0.01)),
        **{name: result[name] * rng.normal(1, noise, tried) for name, noise in _OUTPUT_NOISE.items()},
    }
    return {name: values[result.ok][:count].round(4) for name, values in readings.items()}


def run(folder: Path) -> list[Chapter]:
    points = bench_points(POINTS, seed=0)
    bench, test = folder / "bench.csv", folder / "test.csv"
    for path, rows in ((bench, slice(TRAINING_POINTS)), (test, slice(TRAINING_POINTS, None))):
        write_table(Table.of({name: values[rows] for name, values in points.items()}, _UNITS), path)

    comparison = deck.compare(bench, INPUTS, OUTPUTS, test=test)
    fitted = replace(comparison.decks["auto"], simulated=True)
    fitted.save(folder / "deck.gaspath")
    columns = f"--inputs {','.join(INPUTS)} --outputs {','.join(OUTPUTS)}"
    thrust = {method: scores["thrust"] for method, scores in comparison.scores.items()}
    errors = ", ".join(f"{method} {scores['rmse']:.0f} N" for method, scores in thrust.items())
    tested, auto = POINTS - TRAINING_POINTS, thrust["auto"]
    return [
        Chapter(
            "A performance deck from bench points",
            f"From {TRAINING_POINTS} afterburning points, thrust at {tested} others is predicted to "
            f"{auto['mape']:.1f}%, and {auto['coverage']:.0%} of them lie in the 95% interval.",
            deck.write_report(fitted, folder / "deck.html"),
            (
                f"gaspath deck fit bench.csv {columns} -o deck.gaspath",
                "gaspath deck predict deck.gaspath test.csv",
                "gaspath deck suggest deck.gaspath -n 5",
            ),
        ),
        Chapter(
            "The paper's four models beside the default",
            f"Root mean square error of thrust at the {tested} test points: {errors}.",
            deck.write_comparison(comparison, folder / "comparison.html", simulated=True),
            (f"gaspath deck compare bench.csv {columns} --test test.csv --report comparison.html",),
        ),
    ]
