"""Scenarios made ready to fly under any law, and the measures of a flown trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaspath.control.hardware import NOISY_SENSORS
from gaspath.control.kernels import COMMANDS, RUN, TRACE, by_address, close_loop
from gaspath.control.limiters import SET_POINT
from gaspath.control.parameters import Law, as_records
from gaspath.control.plant import Plant, Rig
from gaspath.control.trims import trim
from gaspath.core.errors import GaspathError
from gaspath.core.types import Array

MOST_STEPS = 5_000_000
SETTLED = 0.2
"""Percent of rotor speed, either way."""


@dataclass(frozen=True, eq=False)
class Flights:
    """Scenarios of one length, each with its trim and its noise, so that every law meets the same."""

    plant: Plant
    rated_fuel_flow: float
    scenarios: Array
    states: Array
    runs: Array
    noise: Array

    @classmethod
    def of(
        cls,
        plant: Plant,
        rated_fuel_flow: float,
        scenarios: Sequence[Array],
        seed: int,
        rigs: Sequence[Rig] | None = None,
    ) -> "Flights":
        start, end = scenarios[0]["time"][[0, -1]]
        steps = int((end - start) / plant.rig.step + 1e-6) + 1
        if steps > MOST_STEPS:
            raise GaspathError(
                f"A scenario of {end - start:,.0f} s passes the limit of {MOST_STEPS:,} steps "
                f"({MOST_STEPS * plant.rig.step:,.0f} s). Check the unit of its time, or split it."
            )
        conditions = ["load", "altitude", "delta_isa", "compressor_efficiency_change"]
        trims = [trim(plant, *scenario[conditions][0].tolist()) for scenario in scenarios]
        runs = np.zeros(len(scenarios), RUN)
        runs["rig"] = as_records(*(rigs or [plant.rig]))
        runs["inputs"] = np.concatenate([found.inputs for found in trims])
        runs["outputs"] = np.concatenate([found.outputs for found in trims])
        noise = np.random.default_rng(seed).standard_normal((len(scenarios), steps, NOISY_SENSORS))
        states = np.array([found.state for found in trims])
        return cls(plant, rated_fuel_flow, np.array(scenarios), states, runs, noise)

    @property
    def time(self) -> Array:
        return np.round(
            self.scenarios["time"][0, 0] + self.plant.rig.step * np.arange(self.noise.shape[1]), 9
        )

    def fly(self, law: Law | Array) -> Array:
        """A row of ``TRACE`` records per scenario, NaN from where the engine failed."""
        traces, lengths = np.empty(self.noise.shape[:2], TRACE), np.empty(len(self.runs), np.int64)
        close_loop(
            by_address(self.plant.step),
            self.plant.parameters,
            self.states.copy(),
            self.runs.view(np.uint8).copy().view(RUN),
            as_records(law) if isinstance(law, Law) else law,
            self.rated_fuel_flow,
            self.scenarios,
            self.noise,
            traces,
            lengths,
            np.empty(COMMANDS),
        )
        for failed in np.flatnonzero(lengths < traces.shape[1]):
            traces[failed, lengths[failed] :] = np.nan
        return traces


class Quality(NamedTuple):
    """Of one run."""

    peak: float
    """The largest deviation of rotor speed, in percent."""
    settling: float
    """Seconds from the load's first move until the speed stays within 0.2%."""
    oscillations: int
    """Swings out of that band."""
    squared_error: float
    """The integral, in %² s."""


def squared_errors(traces: Array, step: float) -> Array:
    error = traces["rotor_speed"] - SET_POINT
    return step * np.einsum("...i,...i", error, error)


def quality(trace: Array, step: float) -> Quality:
    error = trace["rotor_speed"] - SET_POINT
    outside = ~(np.abs(error) <= SETTLED)
    onset = np.argmax(trace["load"] != trace["load"][0])
    settling = step * (np.flatnonzero(outside)[-1] + 1 - onset) if outside.any() else 0.0
    swings = np.count_nonzero(np.diff(outside.astype(int), prepend=0) > 0)
    return Quality(
        float(np.abs(error).max()), float(settling), int(swings), float(squared_errors(trace, step))
    )


def valve_activity(traces: Array) -> Array:
    """Of runs at a steady load: the fuel flow's rms change per step, and its rms wander about its mean."""
    flow = np.ascontiguousarray(traces["fuel_flow"])
    change = np.diff(flow)
    return np.array([np.sqrt(np.einsum("ij,ij->i", change, change) / change.shape[1]), flow.std(axis=1)])
