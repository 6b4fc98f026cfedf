"""The default estimate of drift: running means of the residual, which count once they pass a gate."""

from dataclasses import dataclass
from typing import Any

from gaspath.sensor.evidence import Bank, Means


@dataclass(frozen=True)
class DriftFilter:
    """Thresholds are standard scores of the running means."""

    bank: Bank
    gate: float
    """A mean counts by half at this score."""
    alarm: float
    """The status is ``drift`` past this score, if the drift is at least ``least_drift``."""
    least_drift: float

    def estimate(self, xp: Any, means: Means) -> tuple[Any, Any]:
        """The drift, and whether it is beyond doubt."""
        mean, variance = means.mean[..., 0], means.variance[..., 0]
        certain = xp.max(mean * mean / variance, axis=2) > self.alarm**2
        return gated_mean(xp, mean, variance * self.gate**2), certain


def gated_mean(xp: Any, mean: Any, squared_gate: Any) -> Any:
    """The slowest mean, which is the most precise, unless a faster one has left it by more than its gate."""
    slowest = mean[..., -1]
    best = slowest * opening(slowest * slowest / squared_gate[..., -1])
    departures = (mean - slowest[..., None]) ** 2
    for scale in reversed(range(mean.shape[2] - 1)):
        gap = mean[..., scale] - best
        best = best + gap * opening(xp.maximum(gap * gap, departures[..., scale]) / squared_gate[..., scale])
    return best


def opening(squared_ratio: Any) -> Any:
    """A smooth gate: 4% open at two thirds of the threshold, half at it, and 96% at 1.5 times it."""
    return 1.0 - 1.0 / (1.0 + squared_ratio**4)
