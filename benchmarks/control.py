"""The control tool's targets, on the built-in turboshaft and on Ballin's T700. Everything is simulated."""

import time
from functools import cache

import numpy as np
from common import print_table, run_parts, timed
from control_t700 import FOLDER, RATED_TORQUE, STATE, published, t700

from gaspath.control import load_plant
from gaspath.control.evidence import worker_count
from gaspath.control.flights import quality
from gaspath.control.forms import Form
from gaspath.control.loop import Loop, adapted, surveyed
from gaspath.control.parameters import ADAPTATIONS
from gaspath.control.pulse_study import PulseStudy
from gaspath.control.scenario import knots
from gaspath.control.signals import ACTIVATIONS
from gaspath.control.trials import MOVES, ORDINARY_MOVES, Trials, failures
from gaspath.control.trims import trim
from gaspath.control.tuning import EVALUATIONS, Objective, train
from gaspath.learning.search import northern_goshawk, particle_swarm

PLANTS = {"turboshaft": lambda: load_plant("turboshaft"), "T700": t700}
ROTORS = {
    "torsional": {},
    "rigid": {"mode_frequency": 0},
    "torsional, turbine speed only": {"rotor_feedback": 0},
}
WORKERS = worker_count(None)


@cache
def trials_of(plant, rotor="torsional"):
    return Trials(Loop(surveyed(PLANTS[plant]().with_rig(**ROTORS[rotor]))))


@cache
def trained(plant, rotor="torsional", kind="neuro", activation="sigmoid", neurons=2):
    loop = trials_of(plant, rotor).loop
    form = Form.of(loop.survey, kind, activation, neurons)
    return loop.law(form.regulator(train(Objective(loop), form, EVALUATIONS, WORKERS).position))


def figures(score):
    return (
        *(round(value, 3) for value in (score.peak_ratio, score.settling_ratio)),
        *(round(score.cost, 4), round(score.activity_ratio, 1)),
        *(round(value, 1) for value in score.margins[:2]),
    )


FIGURES = ("peak", "settling", "cost", "activity", "phase [deg]", "gain [dB]")


def trims():
    """The T700 against the report's table B-1, and its fuel steps against GE's simulation."""
    plant, table = t700(), published()["trims_table_B1"]

    def rows():
        for row, name in enumerate(table["name"]):
            found = trim(plant, 100 * table["torque_ftlbf"][row] / RATED_TORQUE)
            state = found.state.view(STATE)[0]
            ours = {"Wf_lbm_hr": 3600 * found.fuel_flow, "NG_rpm": state["NG"], "P41_psia": state["P41"]}
            ours |= {"P45_psia": state["P45"], "T41_R": state["T41"], "T45_R": 1.8 * found.output("T45")}
            yield name, *(round(100 * (value / table[key][row] - 1), 2) for key, value in ours.items())

    print_table("T700 trims: error in percent", ("trim", "fuel", "NG", "P41", "P45", "T41", "T45"), rows())
    start = trim(plant, 50.0)

    def steps():
        for end in (775, 125):
            path = FOLDER / f"step_400_to_{end}_pph_GE_reference.csv"
            times, speeds = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8").T
            clock = plant.rig.step * np.arange(-6_000, 500)
            found = start.drive("fuel_flow", np.where(clock < 0.5, 400, end) / 3600)["gas_generator_speed"]
            yield (
                f"400 to {end} lb/h",
                float(np.sqrt(np.mean((np.interp(times, clock, found) - speeds) ** 2))),
            )

    print_table("T700 fuel steps against GE's simulation", ("step", "rms, points of NG"), steps())


def regulators():
    """Ratios to the standard PI in the eight ordinary moves, none of which tuning sees."""

    def rows():
        for plant in PLANTS:
            for rotor in ROTORS:
                for kind in ("neuro", "pid", "paper") if rotor == "torsional" else ("neuro", "pid"):
                    yield (
                        plant,
                        rotor,
                        kind,
                        *figures(trials_of(plant, rotor).score(trained(plant, rotor, kind))),
                    )

    print_table("Regulators", ("plant", "rotor", "regulator", *FIGURES), rows())


def moves():
    """Every move on its own, the large ones too, beside the least deviation that the fuel limits allow."""
    for plant in PLANTS:
        trials = trials_of(plant)
        standard, tuned = trials.score(trials.loop.law(trials.loop.standard)), trials.score(trained(plant))
        rows = (
            (
                f"{start} to {end}% in {ramp:g} s",
                *(round(value, 2) for value in (old.peak, new.peak, least, old.settling, new.settling)),
            )
            for (start, end, ramp), old, new, least in zip(
                MOVES, standard.qualities, tuned.qualities, trials.least_peaks(), strict=True
            )
        )
        header = ("load", "standard peak", "tuned peak", "least", "standard settling", "tuned settling")
        print_table(f"{plant}: the first {len(ORDINARY_MOVES)} are the ordinary moves", header, rows)


def adaptation():
    def rows():
        for plant in PLANTS:
            for change, results in trials_of(plant).adaptation(trained(plant)).items():
                peaks = (round(one.peak, 3) for one in results.values())
                yield (
                    plant,
                    change,
                    *peaks,
                    *(f"{one.margins.phase:.1f}, {one.margins.gain:.1f}" for one in results.values()),
                )

    header = (f"{figure}, {kind}" for figure in ("peak", "margins") for kind in ADAPTATIONS)
    print_table("Adaptation", ("plant", "change", *header), rows())


def monte_carlo():
    def rows():
        for plant in PLANTS:
            trials = trials_of(plant)
            for kind in ADAPTATIONS:
                runs = trials.monte_carlo(adapted(trained(plant), kind), 1_000, WORKERS)
                counts = failures(runs, trials.loop.survey.bounds).values()
                least = min(run.surge_margin for run in runs)
                yield plant, kind, len(runs), sum(run.limited for run in runs), *counts, round(least, 1)

    header = ("plant", "adaptation", "runs", "held by a limiter", "unstable", "surged", "passed a limit")
    print_table("Monte Carlo", (*header, "least surge margin"), rows())


def pulse_width():
    header = ("varied", "choice", "best", "median", "worst")
    print_table(
        "Pulse-width case: integral squared error, five seeds", header, PulseStudy.run(range(5)).rows()
    )


def training():
    """The governor on the T700 with other activations, neuron counts and optimisers, on one budget."""
    trials = trials_of("T700")
    form, objective = Form.of(trials.loop.survey), Objective(trials.loop)
    low, high = form.origins[0] - 1, form.origins[0] + 1

    def cost(position):
        return objective(form.regulator(position))

    def rows():
        for activation in ACTIVATIONS:
            yield activation, *figures(trials.score(trained("T700", activation=activation)))
        for neurons in (1, 3):
            yield f"{neurons} neurons", *figures(trials.score(trained("T700", neurons=neurons)))
        swarm = particle_swarm(lambda rows: list(map(cost, rows)), low, high, iterations=EVALUATIONS // 30)
        birds = northern_goshawk(cost, low, high, iterations=EVALUATIONS // 60)
        for name, found in (("particle swarm", swarm), ("northern goshawk", birds)):
            yield name, *figures(trials.score(trials.loop.law(form.regulator(found.position))))

    print_table("Training on the T700", ("choice", *FIGURES), rows())


def speed():
    """One closed loop beside python-control, and tuning on one core and on all."""
    from control_peers import python_control_run

    loop = trials_of("T700").loop
    law = loop.law(Form.of(loop.survey).regulator(Form.of(loop.survey).origins[-1]))
    scenario = knots([0, 1, 1.5, 10, 11, 20, 20.2, 30], load=[40, 40, 55, 55, 85, 85, 50, 50])
    flights = loop.flights([scenario])
    flights.fly(law)
    ours, trace = timed(lambda: flights.fly(law)[0], 20)
    theirs, speeds = timed(python_control_run(flights, law), 3)
    gap = float(np.abs(speeds - trace["rotor_speed"]).max())
    header = ("gaspath [s]", "python-control [s]", "ratio", "largest gap [%]", "peak deviation [%]")
    row = (ours, theirs, theirs / ours, gap, quality(trace, law.step).peak)
    print_table("30 s of the T700's closed loop, from trim", header, [row])

    def rows():
        form = Form.of(loop.survey)
        for workers in sorted({1, WORKERS}):
            busy = time.process_time()
            seconds, _ = timed(lambda workers=workers: train(Objective(loop), form, EVALUATIONS, workers))
            yield workers, seconds, (time.process_time() - busy) / seconds

    print_table("Training the default regulator on the T700", ("workers", "seconds", "cores busy"), rows())


if __name__ == "__main__":
    run_parts(trims, regulators, moves, adaptation, monte_carlo, pulse_width, training, speed)
