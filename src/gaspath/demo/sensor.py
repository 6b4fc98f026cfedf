"""The built-in turboshaft flies with a drifting thermocouple, then with a hot engine."""

from pathlib import Path

import numpy as np

from gaspath.core.types import Array
from gaspath.demo.chapter import Chapter
from gaspath.files.write import write_table
from gaspath.sensor import SensorErrors, SensorModel, fit, replay, replay_report
from gaspath.sensor.flights import INPUTS, TARGET, as_log, fly

_HEALTHY_FLIGHTS, _WEAR_FLIGHTS = 8, 6
_DRIFT, _SURGE, _WEAR = 15.0, 60.0, -0.03


def run(folder: Path) -> list[Chapter]:
    rng = np.random.default_rng(0)
    _write(folder / "healthy", [fly(rng) for _ in range(_HEALTHY_FLIGHTS)])
    model = fit(folder / "healthy", TARGET, INPUTS, simulated=True, report=folder / "t45.html")
    model.save(folder / "t45.gaspath")
    learning = Chapter(
        "Learning what a thermocouple should read",
        f"From {_HEALTHY_FLIGHTS} healthy flights, the other instruments predict the gas temperature to "
        f"{model.card.scores['reference_rmse']:.1f} K rms on flights held out.",
        folder / "t45.html",
        (
            f"gaspath sensor fit healthy --target {TARGET} --inputs {','.join(INPUTS)} "
            "--simulated -o t45.gaspath",
        ),
    )
    return [learning, _drifting(folder, model, rng), _worn(folder, model)]


def _drifting(folder: Path, model: SensorModel, rng: np.random.Generator) -> Chapter:
    flight = fly(rng)
    time = flight["time"]
    surge = _SURGE * np.exp(-(((time - 800) / 8) ** 2))
    true, onset = flight[TARGET] + surge, 200.0
    errors = SensorErrors(
        onset=onset, ramp=_DRIFT / (time[-1] - onset), sine=0.5, dropout=(1000, 1020), fill=0.0
    )
    sensed = errors.apply(time, true, rng)
    _write(folder / "drifting", [{**flight, TARGET: sensed.measured}])
    found = _correct(folder, "drifting", model)
    sound, peak = found["measured"] > 0, np.argmax(surge)
    raw, left = (np.sqrt(np.mean((found[name] - true)[sound] ** 2)) for name in ("measured", "corrected"))
    return _chapter(
        folder,
        "drifting",
        "A drifting sensor, a sudden rise and an open circuit",
        f"A drift to {_DRIFT:.0f} K is cut from {raw:.1f} K to {left:.1f} K rms. A real rise of "
        f"{_SURGE:.0f} K comes through as {found['corrected'][peak] - flight[TARGET][peak]:.0f} K, and the "
        f"open circuit is marked {found['status'][~sound][0]}.",
    )


def _worn(folder: Path, model: SensorModel) -> Chapter:
    losses = np.linspace(0, _WEAR, _WEAR_FLIGHTS)
    flights = [
        fly(np.random.default_rng([1, n]), compressor_efficiency_change=loss) for n, loss in enumerate(losses)
    ]
    _write(folder / "worn", flights)
    unworn = fly(np.random.default_rng([1, _WEAR_FLIGHTS - 1]))[TARGET]
    found = _correct(folder, "worn", model)
    rise, kept = (np.mean(found[name][-len(unworn) :] - unworn) for name in ("measured", "corrected"))
    return _chapter(
        folder,
        "worn",
        "A wearing engine with a sound sensor",
        f"The compressor loses {-_WEAR:.0%} of efficiency over {_WEAR_FLIGHTS} flights, and the last runs "
        f"{rise:.0f} K hotter. The corrected reading keeps {kept / rise:.0%} of that, "
        f"marked {found['status'][-1]}.",
    )


def _write(folder: Path, flights: list[dict[str, Array]]) -> None:
    for number, columns in enumerate(flights, 1):
        rounded = {name: values.round(2) for name, values in columns.items()}
        write_table(as_log(rounded), folder / f"flight{number}.csv")


def _correct(folder: Path, name: str, model: SensorModel) -> dict[str, Array]:
    result = replay(model, folder / name)
    write_table(result.table, folder / f"{name}.csv")
    replay_report(result, simulated=True).write(folder / f"{name}.html")
    return {column.name: column.to_numpy() for column in result.table.frame}


def _chapter(folder: Path, name: str, title: str, finding: str) -> Chapter:
    command = f"gaspath sensor correct t45.gaspath {name} -o {name}.csv --report {name}.html"
    return Chapter(title, finding, folder / f"{name}.html", (command,))
