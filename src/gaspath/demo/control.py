"""A governor for the built-in turboshaft, and the paper's pulse-width case."""

from pathlib import Path

from gaspath.control.evidence import tune
from gaspath.control.pulse_study import PulseStudy
from gaspath.control.simulation import simulation_table
from gaspath.demo.chapter import Chapter
from gaspath.files.table import Table
from gaspath.files.write import write_table

_EVALUATIONS, _RUNS, _STARTS = 3_000, 100, 2


def run(folder: Path) -> list[Chapter]:
    governor = tune("turboshaft", evaluations=_EVALUATIONS, runs=_RUNS)
    governor.save(folder / "governor.gaspath")
    # Pulls and releases of the collective, while the fuel valve loses 30% of its gain.
    columns = {
        "time": [0, 2, 2.5, 8, 8.5, 14, 15, 20, 21, 26, 26.5, 32],
        "load": [50, 50, 62, 62, 50, 50, 80, 80, 50, 50, 62, 62],
        "valve_gain_change": [0, 0, 0, 0, 0, -30, -30, -30, -30, -30, -30, -30],
    }
    scenario = folder / "scenario.csv"
    write_table(Table.of(columns, {"time": "s", "load": "%", "valve_gain_change": "%"}), scenario)
    write_table(simulation_table("turboshaft", governor, scenario), folder / "flight.csv")
    study = PulseStudy.run(range(_STARTS))
    assert governor.evidence
    return [
        Chapter(
            "A rotor-speed governor",
            governor.evidence.summary,
            governor.write_report(folder / "governor.html"),
            (
                "gaspath control tune turboshaft -o governor.gaspath "
                f"--evaluations {_EVALUATIONS} --runs {_RUNS}",
                "gaspath control simulate turboshaft governor.gaspath scenario.csv -o flight.csv",
            ),
        ),
        Chapter(
            "A network that sets pulse widths",
            study.finding,
            study.report().write(folder / "pulse-width.html"),
            (f"gaspath control pulse-width -o pulse-width.html --starts {_STARTS}",),
        ),
    ]
