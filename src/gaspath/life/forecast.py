"""Remaining life as a distribution, and the forecaster that gives it for clean histories."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gaspath.core.types import Array
from gaspath.life.features import Features, Split, from_physics
from gaspath.life.fusion import LAGS, WINDOW, Bounds, Weights, stage_of, unsteadiness
from gaspath.life.growth import Growth
from gaspath.life.histories import Histories, running_total
from gaspath.life.methods import METHODS, Method
from gaspath.life.networks import Network
from gaspath.life.posterior import Belief
from gaspath.life.trees import Trees
from gaspath.life.trend import Trend

_LSTM_STEPS = 16
_TREE_DECIMALS = 4
_ROWS_AT_ONCE = 8192
_BY_ROW = ("mean", "spread", "stage", "physics_weight", "misfit")


@dataclass(frozen=True)
class Forecast:
    """The remaining life at some rows, in the model's unit of time."""

    mean: Array
    """Of ``log(remaining + offset)``."""
    spread: Array
    stage: Array
    physics_weight: Array
    misfit: Array
    offset: float
    bounds: Bounds

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _BY_ROW
        }
        return replace(parts[0], **arrays)

    def lives(self) -> Array:
        """Equally likely remaining lives (rows, slices), in rising order."""
        return self._life(self.mean[:, None] + self.bounds.slices(self.stage, self.spread))

    def expected(self, cap: float = np.inf) -> Array:
        """The expectation of the remaining life, or of the lesser of it and ``cap``."""
        parts = (
            self.take(slice(start, start + _ROWS_AT_ONCE))
            for start in range(0, len(self.mean), _ROWS_AT_ONCE)
        )
        return np.concatenate([np.zeros(0), *(np.minimum(part.lives(), cap).mean(axis=1) for part in parts)])

    def interval(self, level: float, cap: float = np.inf) -> tuple[Array, Array]:
        reach = self.bounds.reach(self.stage, self.spread, level)
        return np.minimum(self._life(self.mean - reach), cap), np.minimum(self._life(self.mean + reach), cap)

    def failure_probability(self, horizon: float) -> Array:
        """The chance of failing within ``horizon``."""
        gap = np.log(horizon + self.offset) - self.mean
        levels = np.concatenate([np.linspace(0.05, 0.95, 19), [0.98, 0.995, 0.9999]])
        reaches = [
            np.zeros(len(gap)),
            *(self.bounds.reach(self.stage, self.spread, level) for level in levels),
        ]
        inside = np.zeros(len(gap))
        for step, near, far in zip(np.diff(levels, prepend=0), reaches, reaches[1:], strict=False):
            inside += step * np.clip((np.abs(gap) - near) / np.maximum(far - near, 1e-12), 0, 1)
        return 0.5 + np.sign(gap) * inside / 2

    def _life(self, logs: Array) -> Array:
        return np.maximum(np.exp(logs) - self.offset, 0)


def window_of(histories: Histories, rows: Array) -> tuple[Array, Array]:
    """The distinct rows that fusion looks at, and the place among them of each row's lags."""
    needed, places = np.unique(histories.back(rows[:, None], LAGS), return_inverse=True)
    return needed, places.reshape(len(rows), -1)


def recent_quality(histories: Histories, rows: Array) -> Array:
    """The share of sound readings over the window. Standing idle is no fault."""
    total, start = (
        running_total(np.where(histories.running, histories.quality, 1)),
        histories.back(rows, WINDOW - 1),
    )
    return (total[rows + 1] - total[start]) / (rows + 1 - start)


@dataclass(frozen=True)
class Forecaster:
    method: str
    offset: float
    features: Features
    split: Split
    bounds: Bounds
    trend: Trend | None = None
    growth: Growth | None = None
    trees: Trees | None = None
    network: Network | None = None
    weights: Weights | None = None
    usual_quality: float = 1.0

    @property
    def physics(self) -> Trend | Growth | None:
        return self.trend or self.growth

    def forecast(self, histories: Histories, rows: Array, familiar: Array | bool = True) -> Forecast:
        """Where a row is not ``familiar`` the physics, which extrapolates, is left to itself."""
        learner, method = self.trees or self.network, METHODS[self.method]
        needed, places = window_of(histories, rows) if self.weights else (rows, np.arange(len(rows))[:, None])
        belief = self.physics.believe(histories, needed, self.offset) if self.physics else None
        learned = None
        if learner:
            learned = learner.predict(self.inputs(method, histories, needed, belief))
            learned = learned + belief.mean if belief and method.residual else learned
        return self.combine(histories, needed, places, belief, learned, familiar)

    def inputs(self, method: Method, histories: Histories, rows: Array, belief: Belief | None) -> Array:
        """What the method's learner reads."""
        if method.learner == "lstm":
            return self.features.sequences(histories, rows, _LSTM_STEPS)
        parts = [self.features.windows(histories, rows)]
        if method.learner == "htbnn":
            parts.append(self.features.quick(histories, rows, self.split))
        if belief and method.residual:
            parts.append(from_physics(belief))
        # A tree would split on the rounding errors of a zero, which depend on the other assets in the call.
        return np.hstack(parts).round(_TREE_DECIMALS) if method.learner == "trees" else np.hstack(parts)

    def combine(
        self,
        histories: Histories,
        needed: Array,
        places: Array,
        belief: Belief | None,
        learned: Array | None,
        familiar: Array | bool = True,
    ) -> Forecast:
        """Fuse forecasts at the rows ``needed`` into one for each row of ``places``."""
        now, ages = places[:, 0], histories.age[needed][places]
        zeros = np.zeros(len(now))
        mean, spread, misfit = (
            (belief.mean[now], belief.spread[now], belief.misfit[now]) if belief else (zeros,) * 3
        )
        share = zeros + (learned is not None)
        if self.weights and belief and learned is not None:
            drift = (unsteadiness(ages, means[places], self.offset) for means in (belief.mean, learned))
            share = self.weights.learner_share(stage_of(ages[:, 0], mean, self.offset), *drift)
            share *= (
                np.minimum(recent_quality(histories, needed[now]) / self.usual_quality, 1) ** 2 * familiar
            )
        if learned is not None:
            mean = mean + share * (learned[now] - mean)
        return Forecast(
            mean, spread, stage_of(ages[:, 0], mean, self.offset), 1 - share, misfit, self.offset, self.bounds
        )
