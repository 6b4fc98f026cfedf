"""A fitted model's arrays, and what they say about a fleet, row by row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gaspath.core.types import Array
from gaspath.life.cleaning import Cleaner
from gaspath.life.constants import Constants
from gaspath.life.fleet import Fleet
from gaspath.life.forecast import Forecast, Forecaster, recent_quality
from gaspath.life.histories import Histories
from gaspath.life.late_start import FIRST_ROWS, head_starts
from gaspath.life.onset import Onset
from gaspath.life.options import Layout
from gaspath.life.overhauls import Overhauls, clean

# In order of precedence.
STATUSES = np.array(
    ["failed", "sensor_fault", "older_than_training", "unfamiliar", "age_assumed", "overhaul_assumed", "ok"]
)


@dataclass(frozen=True)
class Outlook:
    """Forecasts at some rows of a fleet, in the unit of time of that fleet's files."""

    fleet: Fleet
    histories: Histories
    rows: Array
    forecast: Forecast
    status: Array

    @property
    def alive(self) -> Array:
        return self.status != "failed"

    def columns(self, level: float, cap: float = np.inf) -> dict[str, Array]:
        """The columns of ``predict``."""
        expected, (low, high) = self.forecast.expected(cap), self.forecast.interval(level, cap)
        return {
            "rul": expected * self.alive,
            # The interval of a skewed or capped life can lie wholly to one side of the mean.
            "rul_low": np.minimum(low, expected) * self.alive,
            "rul_high": np.maximum(high, expected) * self.alive,
            "physics_weight": self.forecast.physics_weight,
            "status": self.status,
        }

    def failure_probability(self, horizon: float) -> Array:
        return np.where(self.alive, self.forecast.failure_probability(horizon), 1.0)


@dataclass(frozen=True)
class Fitted:
    """All that a model file holds."""

    layout: Layout
    constants: Constants
    law: str
    cleaner: Cleaner
    overhauls: Overhauls | None
    forecaster: Forecaster
    onset: Onset
    single_reading_onset: Onset
    oldest: float
    worst_misfit: float
    worst_quality: float

    def outlook(self, fleet: Fleet, rows: Array) -> Outlook:
        fleet, histories, familiar = clean(fleet, self.cleaner, self.overhauls)
        parts, places, late = [], [], np.zeros(len(rows), bool)
        for chosen, head in self._head_starts(fleet, histories, rows):
            aged, some = replace(histories, age=histories.age + head), rows[chosen]
            late[chosen] = head[some] > 0
            usual = familiar[some] & (aged.age[some] <= self.oldest) & ~late[chosen]
            parts.append(self.forecaster.forecast(aged, some, usual))
            places.append(chosen)
        forecast = Forecast.joined(parts).take(np.argsort(np.concatenate(places)))
        return self.judge(fleet, histories, rows, forecast, familiar[rows], late)

    def _head_starts(self, fleet: Fleet, histories: Histories, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Places in ``rows``, and for their forecasts each row's age before its log began."""
        trend = self.forecaster.trend
        if self.layout.own_clock or trend is None:
            yield np.arange(len(rows)), np.zeros(len(histories.age))
            return
        counts = np.where(rows - histories.first[rows] + 1 >= FIRST_ROWS, FIRST_ROWS, 1)
        for count in np.unique(counts):
            head = head_starts(trend, histories, count) * ~fleet.renewed[histories.starts[:-1]]
            yield np.flatnonzero(counts == count), head[histories.asset]

    def judge(
        self,
        fleet: Fleet,
        histories: Histories,
        rows: Array,
        forecast: Forecast,
        familiar: Array,
        late: Array | bool = False,
    ) -> Outlook:
        """Give each forecast its status, and its files' unit of time."""
        findings = [
            fleet.broken[rows],
            recent_quality(histories, rows) < self.worst_quality,
            histories.age[rows] > self.oldest,
            ~familiar | (forecast.misfit > self.worst_misfit),
            np.broadcast_to(late, len(rows)),
            fleet.assumed[rows],
            np.ones(len(rows), bool),
        ]
        scale = fleet.time_scale
        forecast = replace(forecast, mean=forecast.mean - np.log(scale), offset=forecast.offset / scale)
        return Outlook(fleet, histories, rows, forecast, STATUSES[np.argmax(findings, axis=0)])
