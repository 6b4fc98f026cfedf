"""The default estimate of drift: running means of the residual, which count once they pass a gate."""

from dataclasses import dataclass
from typing import Any

from gaspath.sensor.evidence import Bank, Means

# A faster mean overrules a slower one when they differ by this many of its standard deviations.
_OVERRULE = 1.0


@dataclass(frozen=True)
class DriftFilter:
    """Thresholds are standard scores of the most significant mean."""

    bank: Bank
    gate: float
    """Half the estimate is applied at this score."""
    alarm: float
    """The status is ``drift`` past this score, if the drift is at least ``least_drift``."""
    least_drift: float

    def estimate(self, xp: Any, means: Means) -> tuple[Any, Any]:
        """The drift, and whether it is beyond doubt."""
        mean, variance = means.mean[..., 0], means.variance[..., 0]
        score = xp.max(mean**2 / variance, axis=2)
        return best_mean(mean, variance) * opening(score / self.gate**2), score > self.alarm**2


def best_mean(mean: Any, variance: Any) -> Any:
    """The slowest mean, which is the most precise, moved towards each faster one that contradicts it."""
    best, allowed = mean[..., -1], variance * _OVERRULE**2
    for scale in reversed(range(mean.shape[2] - 1)):
        gap = mean[..., scale] - best
        best = best + gap * opening(gap * gap / allowed[..., scale])
    return best


def opening(squared_ratio: Any) -> Any:
    """A smooth gate: 4% open at two thirds of the threshold, half at it, and 96% at 1.5 times it."""
    return 1.0 - 1.0 / (1.0 + squared_ratio**4)
