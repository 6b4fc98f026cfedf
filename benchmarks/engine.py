"""The engine model against pyCycle, against itself, and against a measured run.

``speed`` needs pyCycle, which needs an older NumPy. Set PYCYCLE_PYTHON to an interpreter that has it;
otherwise the script installs it in a temporary environment.
"""

import json
import os
import subprocess
import tempfile
import time
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import DATA, print_table, run_parts, timed, timed_command
from engine_checks import (
    REFERENCES,
    SENSORS,
    balance_errors,
    envelope,
    idle_to_maximum,
    noisy_run,
    reference_errors,
)

from gaspath import engine as model
from gaspath.engine.builtin import BUILT_IN
from gaspath.engine.measured import read_measurements
from gaspath.engine.quantities import UNITS, applies
from gaspath.engine.records import HEALTH
from gaspath.files.table import Table
from gaspath.files.write import write_table

HERE = Path(__file__).parent


def reference():
    """The three pyCycle engines, from each power setting."""

    def rows():
        for layout in REFERENCES:
            for setting in (
                "fuel_flow",
                "speed",
                "T4",
                "shaft_power" if layout == "turboshaft" else "thrust",
            ):
                errors = reference_errors(DATA, layout, setting)
                worst = max(errors, key=lambda name: errors[name].max())
                yield layout, setting, len(errors[worst]), round(100 * errors[worst].max(), 2), worst

    print_table("Against pyCycle", ("engine", "given", "rows", "worst error %", "in"), rows())


def robustness(count=100_000):
    """Random points by speed; then each feasible one again from fuel flow, T4, and thrust or power."""

    def rows():
        for name, engine in BUILT_IN.items():
            conditions, speeds = envelope(engine, count, np.random.default_rng(1))
            points = model.run(engine, speed=speeds, **conditions)
            ok = points.ok
            feasible = {key: values[ok] for key, values in conditions.items()}
            output = "shaft_power" if engine.power_turbine else "thrust"
            again = {
                key: model.run(engine, **feasible, **{key: points[key][ok]})
                for key in ("fuel_flow", "T4", output)
            }
            unsolved = np.sum(points.status == "no steady state")
            fuel_error = np.nanmax(np.abs(again[output]["fuel_flow"] / points["fuel_flow"][ok] - 1))
            mass, energy = (np.nanmax(np.abs(error)) for error in balance_errors(engine, points))
            # The other way round: a speed that some random fuel flow gives must not be called infeasible.
            fuel = np.roll(np.nan_to_num(points["fuel_flow"], nan=0.01), 1)
            fuelled = model.run(engine, fuel_flow=fuel, **conditions)
            again["speed"] = model.run(
                engine,
                speed=fuelled["speed"][fuelled.ok],
                **{key: values[fuelled.ok] for key, values in conditions.items()},
            )
            lost = " / ".join(str(np.sum(~result.ok)) for result in again.values())
            yield (
                name,
                int(ok.sum()),
                int(unsolved),
                lost,
                f"{fuel_error:.0e}",
                f"{mass:.0e}",
                f"{energy:.0e}",
            )
            reasons[name] = dict(
                zip(*np.unique(points.status[~ok].astype(str), return_counts=True), strict=True)
            )

    reasons = {}
    header = (
        "engine",
        "feasible",
        "no reason",
        "lost from fuel / T4 / output / speed",
        "fuel back",
        "mass",
        "energy",
    )
    print_table(f"{count:,} random points", header, rows())
    counts = ((name, reason, int(number)) for name in reasons for reason, number in reasons[name].items())
    print_table("Why the others cannot exist", ("engine", "reason", "points"), counts)


def step_size():
    """Idle to maximum and back, at 10 ms and at 5 ms."""

    def rows():
        for name, engine in BUILT_IN.items():
            coarse, fine = (
                model.simulate(engine, **idle_to_maximum(engine), step=step, every=0.01)
                for step in (0.01, 0.005)
            )
            keys = ("speed", "T4", "shaft_power" if engine.power_turbine else "thrust")
            yield (
                name,
                *(round(100 * np.abs(coarse[key] - fine[key]).max() / fine[key].max(), 3) for key in keys),
            )

    print_table("Halving the step: largest change, % of maximum", ("engine", "speed", "T4", "output"), rows())


def olympus():
    """Each steady level in turn is left out of the calibration, and predicted from its fuel flow."""
    generic = BUILT_IN["turbojet"]
    every = read_measurements(generic, DATA / "deck" / "olympus.xlsx", fuel_density=800)
    few = replace(every, readings={name: every.readings[name] for name in ("fuel_flow", "thrust", "T7")})
    for title, measured in (("all channels", every), ("fuel flow, thrust and T6 alone", few)):
        errors = []
        for level in range(len(measured)):
            fitted = model.calibrate(generic, measured.take(np.arange(len(measured)) != level)).engine
            held = measured.take([level])
            flight = {name: values for name, values in held.inputs.items() if name != "speed"}
            point = model.run(fitted, fuel_flow=held.readings["fuel_flow"], **flight)
            speed, temperature = point["speed"] / held.inputs["speed"], point["T7"] / held.readings["T7"]
            errors.append(
                np.r_[100 * (speed - 1), 100 * (temperature - 1), point["thrust"] - held.readings["thrust"]]
            )
        rows = [
            (round(speed), *np.round(error, 1))
            for speed, error in zip(measured.inputs["speed"], errors, strict=True)
        ]
        rows.append(("rms", *np.round(np.sqrt(np.mean(np.square(errors), axis=0)), 1)))
        print_table(f"Olympus, {title}", ("held-out rpm", "speed %", "T6 %", "thrust N"), rows)


def diagnosis(trials=40, points=20):
    """A simulated loss of 2% in each health parameter, in runs with the usual sensor noise."""

    def rows():
        random = np.random.default_rng(2)
        for name in ("turbojet", "turboshaft"):
            engine = BUILT_IN[name]
            for fault in (None, *(fault for fault in HEALTH if applies(fault, name))):
                runs = [
                    noisy_run(engine, SENSORS[name], points, random, **({fault: -0.02} if fault else {}))
                    for _ in range(trials)
                ]
                findings = [model.diagnose(engine, table).findings[0] for table in runs]
                if fault is None:
                    yield (
                        name,
                        "none",
                        f"{np.mean([each.probability.max() < 0.5 for each in findings]):.0%}",
                        "",
                        "",
                        "",
                        "",
                    )
                    continue
                index = findings[0].causes.index(fault.removesuffix("_change"))
                errors = np.array([100 * each.change[index] + 2 for each in findings])
                shares = (
                    [
                        each.probability.argmax() == index and each.probability[index] > 0.5
                        for each in findings
                    ],
                    np.abs(errors) <= 0.3,
                    [each.low[index] <= -0.02 <= each.high[index] for each in findings],
                )
                found, close, covered = (f"{np.mean(share):.0%}" for share in shares)
                yield (
                    name,
                    findings[0].causes[index],
                    found,
                    round(np.sqrt(np.mean(errors**2)), 2),
                    close,
                    covered,
                    findings[0].limits[index],
                )

    header = (
        "engine",
        "loss in",
        "named rightly",
        "rms error, points",
        "within 0.3",
        "interval covers",
        "remark",
    )
    print_table(f"Diagnosis: {trials} simulated runs of {points} points", header, rows())


def _pycycle(points):
    """Seconds and fuel flow of each point in pyCycle."""
    with tempfile.TemporaryDirectory() as folder:
        python = os.environ.get("PYCYCLE_PYTHON")
        if not python:
            venv.create(folder, with_pip=True)
            python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
            subprocess.run(
                [python, "-m", "pip", "install", "-q", "om-pycycle==4.4.0", "numpy==2.2.*"], check=True
            )
        script = (HERE / "engine_pycycle.py").resolve()
        done = subprocess.run(
            [python, script],
            input=json.dumps(points),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            cwd=folder,
        )
    return np.array(json.loads(done.stdout.splitlines()[-1])).T


def speed():
    """pyCycle gets its best case: a gentle climb, each point starting from the last. Ours start afresh."""
    engine = model.load_engine(HERE / "engines" / "turbojet.toml")

    def climb(count):
        share = np.linspace(0.05, 1, count)
        return {"altitude": 3_000 * share, "mach": 0.4 * share, "thrust": 52_000 - 25_000 * share}

    few, many = climb(20), climb(100_000)
    peer_seconds, peer_fuel = _pycycle(np.column_stack(list(few.values())).tolist())
    peer = float(np.median(peer_seconds))
    disagreement = np.abs(peer_fuel / model.run(engine, **few)["fuel_flow"] - 1).max()
    singles = [dict(zip(few, map(float, values), strict=True)) for values in zip(*few.values(), strict=True)]
    one = timed(lambda: [model.run(engine, **point) for point in singles], 20)[0] / len(singles)
    start = time.process_time()
    batch, result = timed(lambda: model.run(engine, **many))
    core, batch = (time.process_time() - start) / result.ok.sum(), batch / result.ok.sum()
    assert result.ok.all()
    assert disagreement < 0.02, "the two did not solve the same points"
    cases = {
        "pyCycle, tabular gas": peer,
        "one point a call": one,
        "batch, per core": core,
        "batch, all cores": batch,
    }
    rows = ((name, round(1 / seconds, 1), round(peer / seconds)) for name, seconds in cases.items())
    print_table("Off-design points", ("", "points a second", "times pyCycle"), rows)

    def transients():
        for name, built_in in BUILT_IN.items():
            schedule = idle_to_maximum(built_in)
            seconds, _ = timed(
                lambda built_in=built_in, schedule=schedule: model.simulate(built_in, **schedule), 5
            )
            yield name, round(schedule["time"][-1] / seconds)

    print_table(
        "Idle to maximum and back at 10 ms, trim included", ("engine", "times real time"), transients()
    )
    with tempfile.TemporaryDirectory() as folder:
        commands = []
        for points in (few, many):
            source = Path(folder, "points.csv")
            write_table(Table.of(points, UNITS), source)
            arguments = (
                "engine",
                "run",
                HERE / "engines" / "turbojet.toml",
                source,
                "-o",
                Path(folder, "out.csv"),
            )
            commands.append((len(points["mach"]), *timed_command(*arguments)))
    print_table("gaspath engine run, start-up included", ("points", "seconds", "MB"), commands)


if __name__ == "__main__":
    run_parts(reference, robustness, step_size, olympus, diagnosis, speed)
