"""Training a regulator: the least integral squared error that the margins and the valve allow."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from gaspath.control import scalars
from gaspath.control.flights import Flights, squared_errors, valve_activity
from gaspath.control.forms import Form
from gaspath.control.governor import INTEGRAL_MEMORY, perceptron
from gaspath.control.loop import Loop
from gaspath.control.margins import Case, Linearised, Margins, slope_grid
from gaspath.control.parameters import Regulator, as_records, plain_values
from gaspath.control.scenario import load_change
from gaspath.control.surrogate import surrogate
from gaspath.control.survey import Point
from gaspath.core.types import Array
from gaspath.learning.search import Found
from gaspath.learning.simplex import multi_simplex

PHASE_MARGIN, GAIN_MARGIN, MOST_ACTIVITY = 45.0, 6.0, 8.0
EVALUATIONS = 8_000
# The tuner aims inside the bounds, which leaves room for trims and noise that it has not seen. The bound on
# the modulus keeps it from a resonance that slips between the other two margins.
_AIM, _AIMED_ACTIVITY = Margins(PHASE_MARGIN + 1.5, GAIN_MARGIN + 0.3, 0.42), 0.9 * MOST_ACTIVITY
# Each degree, dB and unit of modulus missed, and each e-fold of activity, raises the cost by this share.
_PENALTIES, _ACTIVITY_PENALTY = np.array([0.1, 0.6, 10.0]), 4.0
_HOPELESS, _UNFLOWN = 30.0, 1e3
"""A candidate with a larger penalty is not flown, and costs this many times its penalty."""
INERTIA_RANGE = 20.0
_LIGHT_ROTOR_GAINS = (1.0, 1.0, 0.83)
"""What adaptation settles on under a rotor 20% lighter, given its dead zone."""
_SATURATIONS = ((8.0, 1.0), (25.0, 1.0), (20.0, 0.4))
"""Percent of fuel by which the valve trails its command, and the share of the demand that gets through."""
_SATURATED_MODULUS = 0.1
_TINY_ERROR = 1e-5
_RUN_TIME, _QUIET_TIME, _THOROUGH_QUIET_TIME, _QUIET_LOADS = 4.5, 12.0, 50.0, (20.0, 55.0, 90.0)
# From, to, seconds of ramp, and changes of inertia and valve gain.
_MOVES = (
    (20, 27, 0.0, 0, 0),
    (45, 55, 0.0, 10, 0),
    (80, 86, 0.2, 0, -10),
    (65, 55, 0.0, -10, 0),
    (35, 25, 0.3, 0, 0),
    (30, 45, 0.8, 0, 0),
    (60, 80, 0.6, 0, 0),
    (90, 70, 0.7, 0, 0),
    (40, 75, 1.5, 0, 0),
    (75, 40, 1.0, 0, 0),
)
_ROUNDS, _SIMPLICES = 5, 2
_LEVELS, _THOROUGH_LEVELS = 4, 7
_FIRST_STEP, _FINAL_STEP, _FINAL_SHARE = 0.3, 0.08, 0.12


def relative_cost(squared: Array, standard: Array) -> float:
    """The geometric mean over scenarios of the integral squared error, as a share of the standard PI's."""
    return math.exp(np.log(squared / standard).mean())


def _resting_integral_gain(regulator: Regulator) -> float:
    """On tiny errors. Below the standard PI's, a network would buy a quiet valve with a standing error."""
    integral = INTEGRAL_MEMORY * _TINY_ERROR
    linear = regulator.gain * _TINY_ERROR + regulator.integral_gain * integral
    hidden = perceptron(scalars, regulator, _TINY_ERROR, 0.0, integral)
    return (linear + hidden) / (_TINY_ERROR * regulator.reset_time)


@dataclass(frozen=True, eq=False)
class Objective:
    """The cost of a regulator in a loop. It may be called from several threads."""

    loop: Loop
    seed: int = 0
    thorough: bool = False
    """Look at more amplitudes, and listen to the noise for longer."""

    @cached_property
    def _some_points(self) -> list[Point]:
        return self.loop.power_range[::4]

    @cached_property
    def linearised(self) -> Linearised:
        """Every trim, at sea level and at altitude, and some with a heavier and a lighter rotor."""
        points = self._some_points
        cases = [Case(point) for point in self.loop.trims]
        cases += [Case(point, INERTIA_RANGE) for point in points]
        cases += [Case(point, -INERTIA_RANGE, gains=_LIGHT_ROTOR_GAINS) for point in points]
        # Last come those that need keep only the phase margin: a lighter rotor before any adaptation.
        return self.loop.linearised(cases + [Case(point, -INERTIA_RANGE) for point in points])

    @cached_property
    def saturated(self) -> Linearised:
        """The loop as a large wave sees it, with the valve at its rate limit and fuel at its schedules."""
        rig = self.loop.rig
        lags = [(min(rig.valve_lag + size / rig.valve_rate, 1.0), gain) for size, gain in _SATURATIONS]
        points = self._some_points
        return self.loop.linearised(
            [Case(point, gains=(gain, 1.0, 1.0), valve_lag=lag) for point in points for lag, gain in lags]
        )

    @cached_property
    def _flights(self) -> tuple[Flights, Flights]:
        loop = self.loop
        plant, rated = (
            (loop.plant, loop.survey.rated_fuel_flow)
            if loop.plant.linear
            else (surrogate(loop.survey), 100.0)
        )
        moves = [
            load_change(start, end, ramp, _RUN_TIME, inertia_change=inertia, valve_gain_change=valve)
            for start, end, ramp, inertia, valve in _MOVES
        ]
        duration = _THOROUGH_QUIET_TIME if self.thorough else _QUIET_TIME
        quiet = [load_change(load, load, 0.0, duration) for load in _QUIET_LOADS]
        # The evidence draws its noise from seed 0.
        return (
            Flights.of(plant, rated, moves, 2 * self.seed + 1),
            Flights.of(plant, rated, quiet, 2 * self.seed + 2),
        )

    @cached_property
    def _standard(self) -> tuple[Array, Array, Array]:
        laws = as_records(self.loop.law(self.loop.standard))
        return laws, *self._fly(laws)

    def _fly(self, laws: Array) -> tuple[Array, Array]:
        moves, quiet = self._flights
        return squared_errors(moves.fly(laws), self.loop.rig.step), valve_activity(quiet.fly(laws))

    def __call__(self, regulator: Regulator) -> float:
        standard_laws, standard_errors, standard_activity = self._standard
        laws = standard_laws.view(np.uint8).copy().view(standard_laws.dtype)
        laws["regulator"] = plain_values(regulator)
        laws["regulator"]["anticipation"] = standard_laws["regulator"]["anticipation"]
        margins = self.linearised.table(laws, slope_grid(regulator, _THOROUGH_LEVELS if self.thorough else _LEVELS))
        margins[-len(self._some_points) :, :, 1:] = np.inf
        moduli = self.saturated.table(laws, slope_grid(regulator, 2))[..., 2]
        resting = _resting_integral_gain(regulator) / _resting_integral_gain(self.loop.standard)
        penalty = self._penalty(_PENALTIES * (_AIM - margins.min(axis=1)))
        penalty += self._penalty(_PENALTIES[2] * (_SATURATED_MODULUS - moduli)) + self._penalty(1.0 - resting)
        if not penalty < _HOPELESS:
            return _UNFLOWN * penalty
        errors, activity = self._fly(laws)
        if self.loop.rig.noise:
            penalty += self._penalty(_ACTIVITY_PENALTY * np.log(activity / standard_activity / _AIMED_ACTIVITY))
        return relative_cost(errors, standard_errors) * (1.0 + penalty)

    def _penalty(self, shortfalls: ArrayLike) -> float:
        """A simplex sticks on sharp edges, so only the thorough cost has them, to hold each bound exactly."""
        missed = np.maximum(shortfalls, 0.0)
        return float(missed.max() if self.thorough else np.square(missed).sum())


def train(objective: Objective, form: Form, evaluations: int, workers: int) -> Found:
    """Search the form's parameters by the multi-simplex Nelder-Mead."""
    thorough = replace(objective, thorough=True)
    # Threads then find everything made.
    objective(objective.loop.standard)
    thorough(objective.loop.standard)
    search = partial(multi_simplex, simplices=_SIMPLICES, seed=objective.seed, workers=workers)
    last = round(_FINAL_SHARE * evaluations)
    rough = search(
        lambda position: objective(form.regulator(position)),
        form.origins,
        _FIRST_STEP,
        evaluations=evaluations - last,
        rounds=_ROUNDS,
    )
    # The last round mends what the search has squeezed between its amplitudes, or fitted to its noise.
    final = search(
        lambda position: thorough(form.regulator(position)),
        rough.position,
        _FINAL_STEP,
        evaluations=last,
    )
    return Found(final.position, final.cost, rough.history + final.history)
