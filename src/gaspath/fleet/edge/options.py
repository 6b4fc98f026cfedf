"""What an agent is told, and what it tells of its run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gaspath.core.errors import GaspathError


@dataclass(frozen=True)
class EdgeOptions:
    model: str | Path | None = None
    """A sensor model to use until the ground publishes a newer one."""
    position: str | None = None
    """Which of a model's engines this one is."""
    reset: bool = False
    """Forget the drift, after maintenance on the sensor."""
    units: Mapping[str, str] | None = None
    cap: float = 1000.0
    """The most that the outbox may hold, in MB."""
    batch_size: int = 1024
    batch_seconds: float = 5.0
    """A stream's samples are sent at least this often."""
    flight_gap: float = 300.0
    """A longer pause in the time column, in seconds, starts a flight."""
    wait: float = math.inf
    """Seconds to wait for the ground once the source has ended."""

    def __post_init__(self) -> None:
        for name in ("cap", "batch_size", "flight_gap"):
            if not getattr(self, name) > 0:
                raise GaspathError(f"--{name.replace('_', '-')} must be above zero.")
        if not (self.batch_seconds >= 0 and self.wait >= 0):
            raise GaspathError("--batch-seconds and --wait must be zero or more.")


@dataclass(frozen=True)
class EdgeSummary:
    """What one run did."""

    samples: int
    malformed: int
    lost: int
    """Samples that were corrected but could not be kept."""
    backlog: int
    """Samples that still wait in the outbox."""
    trouble: str
    """Why the ground does not have everything; empty if it does."""
