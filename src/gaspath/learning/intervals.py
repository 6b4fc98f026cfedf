"""Calibrate intervals on out-of-sample errors, for any coverage asked for later."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array

_KEPT = 2000


def check_level(level: float) -> float:
    """Refuse a coverage that is not a share."""
    if not 0 < level < 1:
        raise GaspathError(f"The level {level:g} must lie between 0 and 1: 0.95 gives a 95% interval.")
    return level


@dataclass(frozen=True)
class Calibration:
    """Split-conformal calibration: the sizes of out-of-sample errors, each over its predicted spread."""

    shares: Array
    scores: Array

    @classmethod
    def fit(cls, scores: Array, independent: int | None = None) -> Self:
        """Learn from ``error / spread``. ``independent`` counts the engines or flights behind the rows."""
        ordered = np.sort(np.abs(scores[np.isfinite(scores)]))
        count = independent or len(ordered)
        # The k-th of n errors covers a share k / (n + 1) of future ones.
        shares = np.arange(1, len(ordered) + 1) / len(ordered) * count / (count + 1)
        kept = np.unique(np.linspace(0, len(ordered) - 1, _KEPT).round().astype(int))
        return cls(shares[kept], ordered[kept])

    def factor(self, level: float) -> float:
        """The number of spreads to either side that covers a share ``level`` of true values.

        Past the highest share that the errors can vouch for, it grows as a normal tail does.
        """
        if check_level(level) <= self.shares[-1]:
            return float(np.interp(level, self.shares, self.scores))
        wanted, known = (NormalDist().inv_cdf((1 + share) / 2) for share in (level, self.shares[-1]))
        return float(self.scores[-1] * wanted / known)
