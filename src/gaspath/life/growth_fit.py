"""Learn the damage scale and its scatter for :mod:`gaspath.life.growth`. No asset needs to have failed."""

from collections.abc import Callable

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares, minimize

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.life.growth import Growth, Scale, Scatter, binned_damage
from gaspath.life.histories import Histories
from gaspath.life.laws import Curve
from gaspath.life.usage import Usage

_LEVELS, _KNOTS = 801, 24
_EDGES = np.arange(1, 24) / 24 * (1 + 1e-9)
_FINE_EDGES = 1 - (1 - np.arange(1, 60) / 60) ** 1.618
_MOST_ASSETS = 200
# Bounds on the fields of Scatter.
_LOWEST = np.array([1e-5, 1e-4, 1e-3, 1e-3, 1e-3, 0.02])
_HIGHEST = np.array([3.0, 1.0, 1.0, 1.0, 2.0, 2.0])


def fit_growth(histories: Histories, rate: Curve, relative: bool, threshold: float) -> Growth:
    usage = Usage.none(histories)
    scale, parameters = _fit_scale(histories, usage, rate, relative, threshold)
    speeds, precision = _speeds(histories, usage, scale)
    usage = Usage.fit(histories, np.where(precision > 0.1 * np.median(precision), speeds, np.nan))
    if usage.influence.any():
        scale, parameters = _fit_scale(histories, usage, rate, relative, threshold)
        speeds, precision = _speeds(histories, usage, scale)
    trust = np.minimum(precision, np.median(precision[precision > 0]) if precision.any() else 0)
    if not trust @ speeds > 0:
        raise GaspathError(
            f"The signal does not move towards the threshold of {threshold:g} in these logs, so they show no "
            "life to learn. Check the threshold and its unit, or give longer logs."
        )
    life = trust.sum() / (trust @ speeds)
    last = histories.last[:: histories.assets // _MOST_ASSETS + 1]
    weights, times, damage, slopes = binned_damage(
        histories, usage.of(histories)[0] / life, last, _EDGES, scale
    )
    scatter, start = _fit_scatter(weights, times, damage, slopes)
    return Growth(usage, scale, float(life), start, scatter, parameters)


def _lines(weights: Array, times: Array, damage: Array) -> tuple[Array, Array, Array]:
    """Each asset's straight line of damage on time: its slope, its residuals, and the slope's precision."""
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    across = times - (weights * times).sum(axis=1, keepdims=True) / total
    up = damage - (weights * damage).sum(axis=1, keepdims=True) / total
    precision = (weights * across**2).sum(axis=1) * ((weights > 0).sum(axis=1) > 1)
    slopes = (weights * across * up).sum(axis=1) / np.where(precision > 0, precision, np.inf)
    return slopes, up - slopes[:, None] * across, precision


def _speeds(histories: Histories, usage: Usage, scale: Scale) -> tuple[Array, Array]:
    weights, times, damage, _ = binned_damage(
        histories, usage.of(histories)[0], histories.last, _EDGES, scale
    )
    slopes, _, precision = _lines((weights > 0) * 1.0, times, damage)
    return slopes, precision


def _fit_scale(
    histories: Histories, usage: Usage, rate: Curve, relative: bool, threshold: float
) -> tuple[Scale, dict[str, float]]:
    """The law whose damage runs straightest in time, and then the fleet's common departure from it."""
    first = histories.first_where(np.isfinite(histories.signal))
    new = float(np.median(histories.signal[first[first >= 0]]))
    lowest = float(np.quantile((histories.signal[first[first >= 0]] - new) / (threshold - new), 0.02))
    way = np.linspace(max(lowest, -1), 1, _LEVELS)
    levels = new + way * (threshold - new)
    # On a straight scale the binned "damage" is the share of the way.
    weights, times, shares, _ = binned_damage(
        histories, usage.of(histories)[0], histories.last, _FINE_EDGES, Scale(levels, way)
    )
    seen = (weights > 0) * 1.0
    signal = new + shares * (threshold - new)

    def scale_of(slowness: Array) -> Scale:
        damage = cumulative_trapezoid(slowness, initial=0)
        origin = np.interp(0, way, damage)
        return Scale(levels, (damage - origin) / (damage[-1] - origin))

    def slowness_of(curve: Callable[[Array], Array]) -> Array:
        with np.errstate(all="ignore"):
            speed = np.abs(curve(way if relative else levels))
        if not (usable := np.isfinite(speed) & (speed > 0))[way > 0.05].all():
            raise GaspathError(
                f"The law gives no rate between {new:g} and {threshold:g}. Does it suit this signal?"
            )
        return np.interp(way, way[usable], 1 / speed[usable])

    before = np.maximum.accumulate(np.where(seen > 0, np.arange(seen.shape[1]), 0), axis=1)[:, :-1]
    pairs = seen[:, 1:] * np.take_along_axis(seen, before, 1)
    gaps = np.where(pairs > 0, times[:, 1:] - np.take_along_axis(times, before, 1), np.inf)

    def misfit(slowness: Array) -> Array:
        """How far each step of damage is from the asset's straight line.

        The errors are referred back to the signal, so that no scale gains by flattening the data.
        """
        damage, slopes = scale_of(slowness).of(signal)
        errors = _lines(seen, times, damage)[1]
        steps = (errors[:, 1:] - np.take_along_axis(errors, before, 1)) * np.sqrt(times.max() / gaps)
        return steps.ravel() / np.exp(np.average(np.log(slopes), weights=seen))

    curve, parameters = rate.fit(lambda curve: misfit(slowness_of(curve)))
    law = slowness_of(curve)
    knots = np.linspace(0, 1, _KNOTS)
    place = scale_of(law).damage
    noise = max(float(np.sqrt(np.sum(misfit(law) ** 2) / seen.sum())), 1e-9)

    def departure(values: Array) -> Array:
        return law * np.exp(np.interp(place, knots, values))

    def penalised(values: Array) -> Array:
        # Beyond the levels that the fleet reached, the penalty hands back to the law.
        return np.concatenate([misfit(departure(values)) / noise, values / 0.3, np.diff(values) / 0.2])

    return scale_of(departure(least_squares(penalised, np.zeros(_KNOTS), max_nfev=4).x)), parameters


def _fit_scatter(weights: Array, times: Array, damage: Array, slopes: Array) -> tuple[Scatter, float]:
    """Maximise the marginal likelihood. Returns the scatter, and the mean damage when new."""
    seen = weights > 0
    columns = np.stack([seen * 1.0, (damage - times) * seen], axis=-1)

    def evidence(logs: Array) -> tuple[float, float]:
        factor = np.linalg.cholesky(Scatter(*np.exp(logs)).of_readings(weights, times, slopes))
        ones, surprise = np.linalg.solve(factor, columns).reshape(-1, 2).T
        start = ones @ surprise / (ones @ ones)
        cost = np.log(np.einsum("qii->qi", factor)).sum() + np.sum((surprise - start * ones) ** 2) / 2
        # A weak prior, so that a handful of assets cannot claim that all assets wear alike.
        return cost + 0.5 * (logs[2] - np.log(0.15)) ** 2, start

    rough = np.abs(np.diff((damage - times) / slopes, 2, axis=1))[seen[:, 2:] & seen[:, 1:-1] & seen[:, :-2]]
    noise = np.median(rough) * np.sqrt(np.median(weights[seen]) / 6) if len(rough) else 0.01
    first = np.log(np.clip([noise, 0.02, 0.1, 0.02, 0.1, 0.2], _LOWEST, _HIGHEST))
    bounds = np.log([_LOWEST, _HIGHEST]).T
    best = minimize(
        lambda logs: evidence(logs)[0] / seen.sum(),
        first,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-5, "eps": 1e-5, "maxiter": 40},
    )
    return Scatter(*np.exp(best.x).tolist()), float(evidence(best.x)[1])
