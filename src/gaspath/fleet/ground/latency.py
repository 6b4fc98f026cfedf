"""The link's delay against the volume sent: ``L0 + S/B``, fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_FEWEST_TRANSFERS = 5
# The bandwidth is given only if this share of the pairs agrees that the larger upload took longer.
_AGREEMENT = 0.75


@dataclass(frozen=True)
class Latency:
    base: float
    """L0, in seconds."""
    bandwidth: float | None
    """B, in bytes per second. None if the uploads are too alike, or too quick, to show it."""


def fit_latency(transfers: Sequence[Sequence[float]]) -> Latency | None:
    """The Theil-Sen line through (bytes, seconds), which a few stalled uploads do not move."""
    if not transfers:
        return None
    size, seconds = np.array(transfers, float).T
    smaller, larger = np.nonzero(size[None, :] > 1.5 * size[:, None])
    slopes = (seconds[larger] - seconds[smaller]) / (size[larger] - size[smaller])
    if min(len(size), len(slopes)) < _FEWEST_TRANSFERS or np.mean(slopes > 0) < _AGREEMENT:
        return Latency(float(np.median(seconds)), None)
    slope = float(np.median(slopes))
    return Latency(max(float(np.median(seconds - slope * size)), 0.0), 1 / slope)
