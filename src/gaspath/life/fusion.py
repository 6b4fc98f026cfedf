"""Weigh the physics forecast against the learner's (equations 3 and 4), and calibrate the result.

Forecasts are of ``log(remaining + offset)``. Errors and weights depend on the *stage*: the share of
its life that an asset is forecast to have used.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from gaspath.core.types import Array
from gaspath.learning.intervals import Calibration

WINDOW = 20
LAGS = np.arange(0, WINDOW + 1, 5)
"""The rows back at which the 20-row window is sampled."""
_STAGES = np.array([0.1, 0.3, 0.5, 0.7, 0.85, 0.96])
_FEWEST_ROWS = 30
# Interval levels whose ends cut a distribution into slices of equal chance.
_LEVELS = (np.arange(40) + 0.5) / 40


def stage_of(age: Array, mean: Array, offset: float) -> Array:
    return age / (age + np.maximum(np.exp(mean) - offset, 1e-9 * offset))


def unsteadiness(ages: Array, means: Array, offset: float) -> Array:
    """The variance, as seen from now, of the ends of life forecast over the window (rows, lags)."""
    remaining = np.maximum(np.exp(means) - offset - (ages[:, :1] - ages), 0)
    return np.log(remaining + offset).var(axis=1)


def _near_each_stage(stage: Array) -> list[Array]:
    """The rows nearest to each of the fixed stages, and never too few of them."""
    nearest = np.abs(stage[:, None] - _STAGES).argmin(axis=1)
    return [
        np.argsort(np.abs(stage - knot) - (nearest == number), kind="stable")[
            : max(np.sum(nearest == number), _FEWEST_ROWS)
        ]
        for number, knot in enumerate(_STAGES)
    ]


@dataclass(frozen=True)
class Weights:
    """At each stage: both models' out-of-fold squared error, and the learner's usual share."""

    physics_error: Array
    learner_error: Array
    share: Array

    @classmethod
    def fit(cls, stage: Array, asset: Array, physics: Array, learner: Array, covariance: bool) -> Self:
        """From both models' errors. The paper's inverse variance takes them as independent.

        With ``covariance`` the share is the one of least error, less half its standard error over assets,
        so a learner that only repeats the physics, or helps by chance, gets little or none.
        """
        groups = _near_each_stage(stage)
        physics_error, learner_error = (
            np.array([np.mean(errors[rows] ** 2) for rows in groups]) + 1e-12 for errors in (physics, learner)
        )
        if not covariance:
            return cls(physics_error, learner_error, physics_error / (physics_error + learner_error))
        shares = []
        for rows in groups:
            gap = physics[rows] - learner[rows]
            best = physics[rows] @ gap / (gap @ gap + 1e-300)
            by_asset = np.bincount(asset[rows], gap * (physics[rows] - best * gap))
            shares.append(best - np.linalg.norm(by_asset) / (gap @ gap + 1e-300) / 2)
        return cls(physics_error, learner_error, np.clip(shares, 0, 1))

    def learner_share(self, stage: Array, physics_unsteadiness: Array, learner_unsteadiness: Array) -> Array:
        """The usual share, moved towards whichever model has held its end of life steadier."""
        share, physics, learner = (
            np.interp(stage, _STAGES, values)
            for values in (self.share, self.physics_error, self.learner_error)
        )
        for_learner = share / (1 + learner_unsteadiness / learner)
        return for_learner / (for_learner + (1 - share) / (1 + physics_unsteadiness / physics))


@dataclass(frozen=True)
class Bounds:
    """Turns a forecast's own spread into intervals that hold out of sample, stage by stage."""

    floor: Array
    calibrations: tuple[Calibration, ...]
    worst: float
    """The largest held-out error."""

    @classmethod
    def fit(cls, stage: Array, asset: Array, errors: Array, spread: Array) -> Self:
        groups = _near_each_stage(stage)
        # A posterior can be far surer than its model deserves, so some of the usual error always stays.
        floor = np.array([np.median(np.abs(errors[rows])) for rows in groups]) + 1e-6
        scores = errors / np.hypot(spread, np.interp(stage, _STAGES, floor))
        calibrations = (Calibration.fit(scores[rows], len(np.unique(asset[rows]))) for rows in groups)
        return cls(floor, tuple(calibrations), float(np.abs(errors).max()))

    @classmethod
    def uncalibrated(cls) -> Self:
        """Takes the spread at its word, for want of failures to check it against."""
        shares = np.linspace(0, 0.999, 1000)
        normal = Calibration(shares, np.array([NormalDist().inv_cdf((1 + share) / 2) for share in shares]))
        return cls(np.zeros(len(_STAGES)), (normal,) * len(_STAGES), np.inf)

    def reach(self, stage: Array, spread: Array, level: float) -> Array:
        """Half the width of the interval."""
        factors = [calibration.factor(level) for calibration in self.calibrations]
        return self._times(stage, spread, np.interp(stage, _STAGES, factors)[:, None])[:, 0]

    def slices(self, stage: Array, spread: Array) -> Array:
        """Equally likely errors (rows, slices), in rising order."""
        mixture = np.column_stack([np.interp(stage, _STAGES, unit) for unit in np.eye(len(_STAGES))])
        upper = self._times(stage, spread, mixture @ self._factors)
        return np.hstack([-upper[:, ::-1], upper])

    def _times(self, stage: Array, spread: Array, factors: Array) -> Array:
        """A long tail that was learned from sure forecasts must not be multiplied onto an unsure one."""
        scale = np.hypot(spread, np.interp(stage, _STAGES, self.floor))[:, None]
        return np.minimum(scale * factors, np.maximum(2 * self.worst, 4 * scale))

    @cached_property
    def _factors(self) -> Array:
        """The errors as they were seen: the margin that intervals get for few assets would bias a mean."""
        return np.array([np.interp(_LEVELS * c.shares[-1], c.shares, c.scores) for c in self.calibrations])
