"""One scenario under one regulator, as a table."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gaspath.control.limiters import LIMITERS
from gaspath.control.loading import load_plant
from gaspath.control.loop import Loop, adapted, surveyed
from gaspath.control.model import Governor, from_file
from gaspath.control.parameters import ADAPTATIONS, CRITERIA, OFF, Law
from gaspath.control.scenario import read_scenario
from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.files.model_file import read_model
from gaspath.files.table import Table

_ENGINE_CONDITIONS = ("altitude", "delta_isa", "compressor_efficiency_change")


def _differences(governor: Governor, loop: Loop) -> list[str]:
    tuned, notes = governor.tuned, []
    if tuned.law.step != loop.rig.step:
        raise GaspathError(
            f"The regulator was tuned for a step of {tuned.law.step:g} s, but the plant's is "
            f"{loop.rig.step:g} s. Give --rig step={tuned.law.step:g}, or tune again."
        )
    if tuned.plant != loop.plant.name:
        notes.append(f"The regulator was tuned on '{tuned.plant}'. The limiters are this plant's own.")
    elif changed := [
        f"{key}={value:g}" for key, value in asdict(tuned.rig).items() if getattr(loop.rig, key) != value
    ]:
        notes.append(f"The regulator was tuned with other rig settings: {', '.join(changed)}.")
    return notes


def _tabled(loop: Loop, law: Law, time: Array, trace: Array) -> Table:
    flown = np.isfinite(trace["torque"])
    time, trace = time[flown], trace[flown]
    columns: dict[str, Any] = {"time": time}
    columns |= {
        name: trace[name]
        for name in ("rotor_speed", "gas_generator_speed", "fuel_flow", "T45", "surge_margin")
    }
    columns["fuel_flow"] = trace["fuel_flow"] * loop.survey.rated_fuel_flow / 100.0
    columns["limiter"] = pl.Series(LIMITERS).gather(trace["limiter"].astype(np.int64))
    if law.adaptation != OFF:
        columns |= {name: trace[name] for name in ("kp", "ki", "kf")}
    columns |= {
        "load": trace["load"],
        "torque": trace["torque"],
        "power_turbine_speed": trace["turbine_speed"],
    }
    shares = ("rotor_speed", "gas_generator_speed", "surge_margin", "load", "torque", "power_turbine_speed")
    units = {"time": "s", "fuel_flow": loop.plant.fuel_unit, "T45": "K", **dict.fromkeys(shares, "%")}
    return Table.of(columns, units)


def _events(loop: Loop, time: Array, trace: Array) -> list[str]:
    notes = [
        f"{name} passed its limit of {bound:.4g} at {time[np.argmax(trace[name] > bound)]:g} s."
        for name, bound in loop.survey.bounds.items()
        if (trace[name] > bound).any()
    ]
    if (surging := trace["surge_margin"] < 0).any():
        notes.append(f"The compressor surged at {time[surging.argmax()]:g} s.")
    if (stopped := np.isnan(trace["torque"])).any():
        notes.append(
            f"The run ends at {time[stopped.argmax()]:g} s, where the engine flamed out or left its maps."
        )
    return notes


def simulation_table(
    plant: Any,
    regulator: Governor | str | Path,
    scenario: Any,
    *,
    adapt: str | None = None,
    criterion: str | None = None,
    anticipate: bool | None = None,
    seed: int = 0,
    units: Mapping[str, str] | None = None,
) -> Table:
    """As ``simulate``, with notes on the input and on any limit passed."""
    knots, notes = read_scenario(scenario, units)
    if isinstance(regulator, str | Path):
        governor = None if str(regulator).casefold() == "standard" else from_file(read_model(regulator))
    else:
        governor = regulator
    tuned = governor.tuned.law if governor else None
    if anticipate is None:
        anticipate = bool(tuned and tuned.regulator.anticipation)
    loop = Loop(surveyed(load_plant(plant)), anticipate)
    if governor:
        notes += tuple(_differences(governor, loop))
    for name in _ENGINE_CONDITIONS:
        if loop.plant.linear and knots[name].any():
            raise GaspathError(
                f"A linear model does not depend on {name}. Remove the column, or use an engine."
            )
    law = adapted(
        loop.law(tuned.regulator if tuned else loop.standard),
        adapt or ADAPTATIONS[tuned.adaptation if tuned else OFF],
        criterion or CRITERIA[tuned.modular if tuned else 0],
    )
    flights = loop.flights([knots], seed)
    time, trace = flights.time, flights.fly(law)[0]
    return replace(_tabled(loop, law, time, trace), notes=(*notes, *_events(loop, time, trace)))


def simulate(plant: Any, regulator: Governor | str | Path, scenario: Any, **options: Any) -> Any:
    """Fly a scenario from trim, with sensor noise on; a frame of true values at the regulator's step.

    ``regulator`` is a tuned governor, its file, or ``"standard"``. The options ``adapt`` (off, reference or
    tunable), ``criterion`` (quadratic or modular) and ``anticipate`` default to what it was tuned with;
    ``seed`` draws the noise, and ``units`` gives those that the scenario lacks.
    """
    import warnings

    table = simulation_table(plant, regulator, scenario, **options)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table.to_frame(like=scenario)
