"""Learn the life and the scatter of :mod:`gaspath.life.growth`. No asset needs to have failed."""

import numpy as np
from scipy.optimize import minimize

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.life.growth import Growth, Scale, Scatter, binned_damage
from gaspath.life.histories import Histories
from gaspath.life.laws import Curve
from gaspath.life.scale_fit import Tracks, fit_scale, lines
from gaspath.life.usage import Usage

_EDGES = np.arange(1, 24) / 24 * (1 + 1e-9)
_MOST_ASSETS = 200
# Bounds on the fields of Scatter.
_LOWEST = np.array([1e-5, 1e-4, 1e-3, 1e-3, 1e-3, 0.02])
_HIGHEST = np.array([3.0, 1.0, 1.0, 1.0, 2.0, 2.0])


def fit_growth(histories: Histories, rate: Curve, relative: bool, threshold: float) -> Growth:
    last = histories.last[:: histories.assets // _MOST_ASSETS + 1]
    usage = Usage.none(histories)
    tracks = Tracks.of(histories, usage.of(histories)[0], last, threshold)
    scale, parameters = fit_scale(tracks, rate, relative, None)
    speeds, precision = _speeds(histories, usage, scale)
    usage = Usage.fit(histories, np.where(precision > 0.1 * np.median(precision), speeds, np.nan))
    rough = _with_scatter(histories, last, usage, scale, parameters)
    tracks = Tracks.of(histories, usage.of(histories)[0], last, threshold)
    return _with_scatter(histories, last, usage, *fit_scale(tracks, rate, relative, rough))


def _with_scatter(
    histories: Histories, last: Array, usage: Usage, scale: Scale, parameters: dict[str, float]
) -> Growth:
    speeds, precision = _speeds(histories, usage, scale)
    trust = np.minimum(precision, np.median(precision[precision > 0]) if precision.any() else 0)
    if not trust @ speeds > 0:
        raise GaspathError(
            f"The signal does not move towards the threshold of {scale.levels[-1]:g} in these logs, so they "
            "show no life to learn. Check the threshold and its unit, or give longer logs."
        )
    life = trust.sum() / (trust @ speeds)
    weights, times, damage, slopes = binned_damage(
        histories, usage.of(histories)[0] / life, last, _EDGES, scale
    )
    scatter, start = _fit_scatter(weights, times, damage, slopes)
    return Growth(usage, scale, float(life), start, scatter, parameters)


def _speeds(histories: Histories, usage: Usage, scale: Scale) -> tuple[Array, Array]:
    weights, times, damage, _ = binned_damage(
        histories, usage.of(histories)[0], histories.last, _EDGES, scale
    )
    slopes, _, precision = lines((weights > 0) * 1.0, times, damage)
    return slopes, precision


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
