"""Tuning from end to end: train a governor, then gather the evidence on it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import cpu_count

from gaspath.control.flights import SETTLED
from gaspath.control.forms import REGULATORS, Form
from gaspath.control.loading import load_plant
from gaspath.control.loop import Loop, adapted, surveyed
from gaspath.control.model import READING_NAMES, READING_UNITS, Governor, Tuned
from gaspath.control.objective import GAIN_MARGIN, MOST_ACTIVITY, PHASE_MARGIN, Objective
from gaspath.control.parameters import Law
from gaspath.control.signals import ACTIVATIONS
from gaspath.control.training import EVALUATIONS, train
from gaspath.control.trials import ORDINARY_MOVES, Adapted, RandomRun, Score, Trials, failures
from gaspath.core.errors import GaspathError
from gaspath.files.model_file import Column, ModelCard

RANDOM_RUNS = 200
UNITS = {"peak_deviation": "%", "settling_time": "s", "phase_margin": "deg", "gain_margin": "dB"}
PROTOCOL = (
    "Simulated, in load changes that tuning did not use. Ratios are to the standard PI with the same "
    "sensors and limiters. Margins are the worst over every trim and amplitude."
)


@dataclass(frozen=True, eq=False)
class Evidence:
    trials: Trials
    law: Law
    history: tuple[float, ...]
    standard: Score
    tuned: Score
    least_peaks: list[float]
    adaptation: dict[str, dict[str, Adapted]]
    random_runs: list[RandomRun]

    @property
    def summary(self) -> str:
        tuned = self.tuned
        settling = f"settles in {tuned.settling_ratio:.2g} times the time"
        if not any(quality.settling for quality in tuned.qualities[: len(ORDINARY_MOVES)]):
            settling = f"stays within ±{SETTLED}%"
        return (
            f"Rotor speed strays {tuned.peak_ratio:.2f} times as far as under the standard PI, and "
            f"{settling}. The worst margins over every trim and amplitude are "
            f"{tuned.margins.phase:.1f}° and {tuned.margins.gain:.1f} dB."
        )

    @property
    def failures(self) -> dict[str, int]:
        return failures(self.random_runs, self.trials.loop.survey.bounds)

    @property
    def doubts(self) -> tuple[str, ...]:
        """Every way in which the governor falls short of what tuning promises."""
        tuned, runs = self.tuned, len(self.random_runs)
        doubts = [
            f"Monte Carlo, {way}: {count} of {runs} runs." for way, count in self.failures.items() if count
        ]
        if tuned.margins.phase < PHASE_MARGIN or tuned.margins.gain < GAIN_MARGIN:
            doubts.append(
                f"The margins fall short of {PHASE_MARGIN:g}° and {GAIN_MARGIN:g} dB. Raise --evaluations."
            )
        if tuned.activity_ratio > MOST_ACTIVITY:
            doubts.append(f"The valve is more than {MOST_ACTIVITY:g} times as busy as under the standard PI.")
        if not tuned.cost < 1:
            doubts.append("The tuned regulator is no better than the standard PI.")
        return tuple(doubts)


def worker_count(workers: int | None) -> int:
    if workers is not None and workers < 1:
        raise GaspathError(f"Tuning needs at least one worker, not {workers}.")
    return workers or cpu_count()


def headline(score: Score) -> dict[str, float]:
    return {
        "cost": score.cost,
        "peak_ratio": score.peak_ratio,
        "settling_ratio": score.settling_ratio,
        "activity_ratio": score.activity_ratio,
        "phase_margin": score.margins.phase,
        "gain_margin": score.margins.gain,
    }


def tune(
    plant: Any,
    regulator: str = "neuro",
    *,
    activation: str = "sigmoid",
    neurons: int = 2,
    adapt: str = "reference",
    criterion: str = "quadratic",
    anticipate: bool = False,
    refine: bool = True,
    evaluations: int | None = None,
    runs: int = RANDOM_RUNS,
    seed: int = 0,
    workers: int | None = None,
) -> Governor:
    """Train a governor for ``plant``, and try it in other scenarios and in ``runs`` random ones.

    ``regulator`` is ``neuro``, ``pid`` or ``paper``. Without ``refine``, the paper's simplices do all of
    the training. The same seed gives the same governor on any number of ``workers``, which defaults to every
    core.
    """
    threads, loop = worker_count(workers), Loop(surveyed(load_plant(plant)), anticipate)
    form, trials = Form.of(loop.survey, regulator, activation, neurons), Trials(loop)
    adapted(loop.law(loop.standard), adapt, criterion)  # A misspelt name fails before the long work.
    found = train(Objective(loop, seed), form, evaluations or EVALUATIONS, threads, refine)
    law = adapted(loop.law(form.regulator(found.position)), adapt, criterion)
    evidence = Evidence(
        trials,
        law,
        found.history,
        trials.score(loop.law(loop.standard)),
        trials.score(law),
        trials.least_peaks(),
        trials.adaptation(law, criterion),
        trials.monte_carlo(law, runs, threads),
    )
    lacking = {name for name in ("gas_generator_speed", "T45", "P3") if not loop.survey.has(name)}
    readings = tuple(name for name in READING_NAMES if name not in lacking)
    network = f" ({form.neurons} {ACTIVATIONS[form.activation]} neurons)" if form.neurons else ""
    card = ModelCard(
        "control",
        form.kind + network,
        (*(Column(name, "input", READING_UNITS[name]) for name in readings), Column("fuel", "output", "%")),
        {name: value for name, value in headline(evidence.tuned).items() if math.isfinite(value)},
        PROTOCOL,
        evidence.doubts,
        simulated=True,
    )
    survey = loop.survey
    tuned = Tuned(law, loop.plant.name, loop.rig, loop.plant.fuel_unit, survey.rated, survey.bounds, readings)
    return Governor(tuned, card, evidence)


def compare(
    plant: Any,
    *,
    anticipate: bool = False,
    evaluations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> dict[str, dict[str, float]]:
    """Figures for the standard PI, and for each regulator trained on the same cost, bounds and budget.

    Gains are fixed. Peak (percent), settling (s) and oscillations are means over the ordinary moves.
    """
    threads, loop = worker_count(workers), Loop(surveyed(load_plant(plant)), anticipate)
    objective, trials, regulators = Objective(loop, seed), Trials(loop), {"standard": loop.standard}
    for kind in reversed(REGULATORS):
        form = Form.of(loop.survey, kind)
        found = train(objective, form, evaluations or EVALUATIONS, threads)
        regulators[kind] = form.regulator(found.position)
    figures = {}
    for name, regulator in regulators.items():
        score = trials.score(loop.law(regulator))
        means = np.mean(score.qualities[: len(ORDINARY_MOVES)], axis=0).tolist()
        names = ("peak_deviation", "settling_time", "oscillations")
        figures[name] = dict(zip(names, means, strict=False)) | headline(score)
    return figures
