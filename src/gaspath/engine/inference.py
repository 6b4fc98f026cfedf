"""Which few causes explain some readings: Bayesian averaging over hypotheses, for a linear model.

Least squares would smear one fault over every cause that looks like it. Here each hypothesis says which
causes are large, has its evidence in closed form, and counts by its probability.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr

from gaspath.core.types import Array

# A cause that is present has a prior spread of 3%; any other of 0.1%, which also covers model error.
_LARGE, _SMALL = 0.03, 0.001
_COMPONENT_ODDS, _SENSOR_ODDS = 0.15, 0.02
_NEGLIGIBLE = 1e-5
TYPICAL_CHANGE = 0.02
_DISTINCT = 3.0
"""Standard deviations by which two explanations of a typical change must differ to be told apart."""


@dataclass(frozen=True)
class Posterior:
    """A mixture of Gaussians over the causes: a row per hypothesis, and a column per cause."""

    weights: Array
    present: Array
    means: Array
    spreads: Array

    @property
    def mean(self) -> Array:
        return self.weights @ self.means

    @property
    def probability(self) -> Array:
        """That each cause is present."""
        return self.weights @ self.present

    def quantile(self, share: float) -> Array:
        low, high = (self.means - 6 * self.spreads).min(axis=0), (self.means + 6 * self.spreads).max(axis=0)
        for _ in range(24):
            middle = (low + high) / 2
            below = self.weights @ ndtr((middle - self.means) / self.spreads) < share
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return middle


def infer(information: Array, projection: Array, components: int) -> Posterior:
    """Weigh every set of component changes, each with no sensor error or with one.

    ``information`` is H'H and ``projection`` H'r, for sensitivities H and departures r in units of noise.
    The first ``components`` causes are component changes, and the rest sensor errors.
    """
    sensors = len(projection) - components
    changes = np.array(list(product((False, True), repeat=components)))
    faults = np.eye(sensors + 1, sensors, dtype=bool)
    present = np.hstack([np.repeat(changes, len(faults), axis=0), np.tile(faults, (len(changes), 1))])
    priors = np.where(present, _LARGE, _SMALL)
    scaled = priors[:, :, None] * information * priors[:, None, :] + np.eye(len(projection))
    means = priors * np.linalg.solve(scaled, (priors * projection)[..., None])[..., 0]
    odds = np.log(np.r_[np.full(components, _COMPONENT_ODDS), np.full(sensors, _SENSOR_ODDS)])
    evidence = 0.5 * (means @ projection - np.linalg.slogdet(scaled)[1]) + present @ odds
    weights = np.exp(evidence - evidence.max())
    kept = weights > _NEGLIGIBLE
    spreads = priors[kept] * np.sqrt(np.einsum("hii->hi", np.linalg.inv(scaled[kept])))
    return Posterior(weights[kept] / weights[kept].sum(), present[kept], means[kept], spreads)


def without_offsets(information: Array, projection: Array, doubt: Array) -> tuple[Array, Array]:
    """What is left of both once each cause has an unknown offset, of standard deviation ``doubt``."""
    kept = np.eye(len(doubt)) + information * doubt**2
    return np.linalg.solve(kept, information), np.linalg.solve(kept, projection)


def _beyond_small_causes(information: Array) -> Array:
    """The information left once the small, ever-present part of every cause is allowed for."""
    return without_offsets(information, np.zeros(len(information)), np.full(len(information), _SMALL))[0]


def unseen(information: Array) -> Array:
    """For each cause, whether a typical change in it is lost in the noise."""
    return TYPICAL_CHANGE**2 * np.diag(_beyond_small_causes(information)) < _DISTINCT**2


def lookalikes(information: Array) -> Array:
    """Whether a typical change in the row's cause is seen, but passes for one in the column's."""
    usable = _beyond_small_causes(information)
    own = np.diag(usable)
    unexplained = own[:, None] - usable**2 / (own[None, :] + _LARGE**-2)
    alike = (
        (TYPICAL_CHANGE**2 * unexplained < _DISTINCT**2)
        & ~unseen(information)[:, None]
        & ~unseen(information)
    )
    return alike & ~np.eye(len(own), dtype=bool)


def separable_count(information: Array, components: int) -> int:
    """How many independent combinations of typical component changes show above the noise."""
    strengths = np.linalg.eigvalsh(_beyond_small_causes(information)[:components, :components])
    return int(np.sum(TYPICAL_CHANGE**2 * strengths >= _DISTINCT**2))
