"""Learn the scale on which one signal's damage grows in a straight line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.life.growth import Growth, Scale, binned_damage
from gaspath.life.histories import Histories
from gaspath.life.laws import Curve

_LEVELS, _KNOTS = 801, 24
_EDGES = 1 - (1 - np.arange(1, 48) / 48) ** 1.618
# Priors on the log rate's departure from the law: its size, its step between knots, its tilt over the way.
_SIZE, _STEP, _TILT = 0.3, 0.2, 2.0
_ROUGHNESS = 0.01
"""The error in damage that bins and knots leave. Exact readings must not be fitted for their wiggles."""


def lines(weights: Array, times: Array, damage: Array) -> tuple[Array, Array, Array]:
    """Each asset's straight line of damage on time: its slope, its residuals, and the slope's precision."""
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    across = times - (weights * times).sum(axis=1, keepdims=True) / total
    up = damage - (weights * damage).sum(axis=1, keepdims=True) / total
    precision = (weights * across**2).sum(axis=1) * ((weights > 0).sum(axis=1) > 1)
    slopes = (weights * across * up).sum(axis=1) / np.where(precision > 0, precision, np.inf)
    return slopes, up - slopes[:, None] * across, precision


@dataclass(frozen=True)
class Tracks:
    """Some assets' signals in bins of usage, and the levels from new to the threshold."""

    levels: Array
    way: Array
    """Each level's share of the way from new to the threshold."""
    weights: Array
    times: Array
    signal: Array

    @classmethod
    def of(cls, histories: Histories, usage: Array, rows: Array, threshold: float) -> Self:
        first = histories.first_where(np.isfinite(histories.signal))
        starts = histories.signal[first[first >= 0]]
        new = float(np.median(starts))
        way = np.linspace(max(float(np.quantile((starts - new) / (threshold - new), 0.02)), -1), 1, _LEVELS)
        levels = new + way * (threshold - new)
        weights, times, signal, _ = binned_damage(histories, usage, rows, _EDGES, Scale(levels, levels))
        return cls(levels, way, weights, times, signal)

    def scale(self, slowness: Array) -> Scale:
        damage = cumulative_trapezoid(slowness, initial=0)
        origin = np.interp(0, self.way, damage)
        return Scale(self.levels, (damage - origin) / (damage[-1] - origin))

    def errors(self, slowness: Array, weights: Array) -> Array:
        """The signal less its asset's straight line of damage, as a share of the way.

        Errors count in the signal, where the noise is: in damage, a scale would gain by flattening the data.
        """
        scale = self.scale(slowness)
        damage = scale.of(self.signal)[0]
        line = damage - lines(weights, self.times, damage)[1]
        knots = np.concatenate([[-1e3], self.way, [1e3]])
        extended = scale.of(np.interp(0, self.way, self.levels) + knots * self._span)[0]
        return (np.interp(damage, extended, knots) - np.interp(line, extended, knots)) * (self.weights > 0)

    @property
    def _span(self) -> float:
        return float((self.levels[-1] - self.levels[0]) / (1 - self.way[0]))


def fit_scale(
    tracks: Tracks, rate: Curve, relative: bool, rough: Growth | None
) -> tuple[Scale, dict[str, float]]:
    """The law whose damage runs straightest in time, and its parameters.

    With a ``rough`` fit, errors are weighed by its scatter, and the fleet may depart from the law.
    """

    def slowness_of(curve: Callable[[Array], Array]) -> Array:
        with np.errstate(all="ignore"):
            speed = np.abs(curve(tracks.way if relative else tracks.levels))
        if not (usable := np.isfinite(speed) & (speed > 0))[tracks.way > 0.05].all():
            raise GaspathError(
                f"The law gives no rate between {tracks.levels[0]:g} and {tracks.levels[-1]:g}. "
                "Does it suit this signal?"
            )
        return np.interp(tracks.way, tracks.way[usable], 1 / speed[usable])

    seen, weights = tracks.weights > 0, (tracks.weights > 0) * 1.0
    whitening = None
    if rough:
        slopes = rough.scale.of(tracks.signal)[1]
        # Each asset has a line of its own, so its start and rate are left free.
        scatter = replace(rough.scatter, start=1.0, rate=1.0)
        covariance = scatter.of_readings(tracks.weights, tracks.times / rough.life, slopes)
        covariance += _ROUGHNESS**2 * np.eye(len(_EDGES) + 1)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)) * (slopes * seen)[:, None, :]
        weights = weights / slopes**2

    def misfit(slowness: Array) -> Array:
        errors = tracks.errors(slowness, weights)
        return (errors if whitening is None else whitening @ errors[..., None]).ravel()

    curve, parameters = rate.fit(lambda curve: misfit(slowness_of(curve)))
    law = slowness_of(curve)
    return _with_departure(tracks, law, misfit) if rough else tracks.scale(law), parameters


def _with_departure(tracks: Tracks, law: Array, misfit: Callable[[Array], Array]) -> Scale:
    """The law times the fleet's common departure from it, with the doubt that remains about both."""
    place, knots = tracks.scale(law).damage, np.linspace(0, 1, _KNOTS)
    noise = max(float(np.sqrt(np.sum(misfit(law) ** 2) / np.sum(tracks.weights > 0))), 1e-3)

    def slowness(values: Array) -> Array:
        return law * np.exp(np.interp(place, knots, values[1:]) + values[0] * tracks.way)

    def penalised(values: Array) -> Array:
        # Beyond the levels that the fleet reached, the penalty hands back to the law.
        priors = [values[:1] / _TILT, values[1:] / _SIZE, np.diff(values[1:]) / _STEP]
        return np.concatenate([misfit(slowness(values)) / noise, *priors])

    def odds(values: Array) -> Array:
        """The log of the damage left at each level, over the damage that the fleet has shown."""
        scale = tracks.scale(slowness(values))
        shown = np.where(tracks.weights > 0, scale.of(tracks.signal)[0], 0).max(axis=1).mean()
        return np.log(np.maximum(1 - scale.damage, 1e-12) / max(shown, 1e-3))

    best = least_squares(penalised, np.zeros(_KNOTS + 1), max_nfev=4)
    gradient = np.array([odds(best.x + 0.01 * unit) - odds(best.x) for unit in np.eye(_KNOTS + 1)]) / 0.01
    doubt = np.sqrt(np.sum(gradient * np.linalg.solve(best.jac.T @ best.jac, gradient), axis=0))
    doubt[-1] = doubt[-2]
    return replace(tracks.scale(slowness(best.x)), doubt=doubt)
