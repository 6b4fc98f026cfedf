"""Remaining life of a simulated fleet of engines, and of a simulated fuel rig."""

from pathlib import Path

from gaspath.demo.chapter import Chapter
from gaspath.life.fitting import fit
from gaspath.life.model import LifeModel
from gaspath.life.simulate import engine_fleet, fuel_rig
from gaspath.life.wording import fit_summary


def run(folder: Path) -> list[Chapter]:
    fleet, rig = folder / "fleet.csv", folder / "rig.csv"
    engine_fleet(80, in_service=30, wash_every=40).drop("true_rul").write_csv(fleet)
    fuel_rig(36).write_csv(rig)
    return [
        _chapter(
            "Remaining life of a fleet",
            fleet,
            fit(fleet, asset="engine", failed="failed", maintenance="washed", simulated=True),
            "gaspath life fit fleet.csv --asset engine --failed failed --maintenance washed -o fleet.gaspath",
            "gaspath life predict fleet.gaspath fleet.csv --horizon 30",
        ),
        _chapter(
            "Remaining life of a fuel rig",
            rig,
            fit(
                rig,
                asset="run",
                all_failed=True,
                physics="clogging",
                conditions=["pump_speed"],
                simulated=True,
            ),
            "gaspath life fit rig.csv --asset run --all-failed --physics clogging "
            "--conditions pump_speed -o rig.gaspath",
            "gaspath life predict rig.gaspath rig.csv --history -o rig-forecasts.csv",
        ),
    ]


def _chapter(title: str, logs: Path, model: LifeModel, *commands: str) -> Chapter:
    model.save(logs.with_suffix(".gaspath"))
    return Chapter(
        title, fit_summary(model.card, model.fitted), model.report(logs.with_suffix(".html")), commands
    )
