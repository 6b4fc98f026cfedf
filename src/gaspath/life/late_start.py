"""The age of an asset whose log is kept by the calendar, and starts when it is already worn."""

import numpy as np

from gaspath.core.types import Array
from gaspath.life.histories import Histories
from gaspath.life.trend import Trend

FIRST_ROWS = 5
"""The age is judged from this many rows, and from the first alone until there are that many."""
_USED = np.linspace(0, 0.99, 67)
_NEW = 0.9  # The prior chance that a log starts at new. Otherwise any share of life is as likely.
_DOUBT = 0.05


def head_starts(trend: Trend, histories: Histories, count: int) -> Array:
    """Each life's age at its first row, from its first ``count`` rows: 0 unless they are clearly worn."""
    rows = np.minimum(histories.starts[:-1, None] + np.arange(count), histories.last[:, None])
    readings = np.median(histories.values[rows] @ trend.projection, axis=1)
    weight = (histories.quality[rows] ** 2).sum(axis=1) + 1e-9
    evidence = []
    for mode in trend.modes:
        curves = mode.at(_USED)
        variances, axes = np.linalg.eigh(np.einsum("tgi,tgj->gij", curves[:-1], curves[:-1]))
        variances = variances + 1 / weight[:, None, None]
        errors = np.einsum("agi,gij->agj", readings[:, None] - curves[-1], axes)
        evidence.append(np.log(mode.share) - (errors**2 / variances + np.log(variances)).sum(axis=2) / 2)
    prior = np.where(_USED == 0, _NEW, (1 - _NEW) / (len(_USED) - 1))
    chances = np.exp(evidence - np.max(evidence, axis=(0, 2), keepdims=True)) * prior
    chances /= chances.sum(axis=(0, 2), keepdims=True)
    ages = np.einsum("mag,m,g->a", chances, np.exp([mode.log_life for mode in trend.modes]), _USED)
    worn = chances[..., 0].sum(axis=0) < _DOUBT
    return np.maximum(ages - np.median(histories.age[rows], axis=1), 0) * worn
