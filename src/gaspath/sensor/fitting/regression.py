"""Ridge regression of every channel, with its terms and penalties chosen on held-out flights."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from gaspath.core.types import Array
from gaspath.sensor.fitting.frames import Located
from gaspath.sensor.reference import Point, Reference, Terms

_KNOTS, _MOST_KINKS, _MOST_PRODUCTS = 5, 60, 80
_SAMPLES_PER_TERM = 5
_PENALTIES = (1e-8, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
# On an engine's departure from the regression that all the engines share.
_DEPARTURE_PENALTIES = (1e-3, 1e-2, 1e-1)
# The best few regressions are averaged: on a few flights, the very best is partly luck.
_AVERAGED = 8
# Differences in the logarithm of the error: of one that is still averaged, and of one "nearly as good".
_RIVAL, _NEARLY_AS_WELL = 0.3, 0.7
# A few flights see little weather, so similarity scaling stands unless terms in the inlet's temperature
# and pressure lower the logarithm of the held-out error by this much.
_TRUST_IN_SIMILARITY = 0.3


class Fitted(NamedTuple):
    reference: Reference
    by_fold: list[Reference]
    """The same, fitted without each fold."""
    score: float
    """The logarithm of the target's held-out error."""


def choose_terms(point: Point, weight: Array) -> Terms:
    """Products and kinks of the inputs, as far as their number and the samples allow."""
    position = point.position[weight > 0]
    inputs, room = position.shape[1], len(position) // _SAMPLES_PER_TERM
    left, right = np.triu_indices(inputs)
    if len(left) > min(_MOST_PRODUCTS, room):
        left = right = np.arange(inputs)
    knots = int(np.clip(min(_MOST_KINKS, room) // inputs, 1, _KNOTS))
    low, high = np.quantile(position, [0.01, 0.99], axis=0)
    places = low + np.arange(1, knots + 1)[:, None] / (knots + 1) * (high - low)
    return Terms(left, right, np.tile(np.arange(inputs), knots), places.ravel())


@dataclass(frozen=True)
class _Moments:
    """Weighted sums of products of (terms, 1, channels), with the axes (fold, engine, ...)."""

    sums: Array
    terms: int

    def shared(self, channel: int, used: Array, penalty: float) -> Array:
        """(fold, 1, term): one regression for all engines, without each fold and last with all."""
        return self._ridge(*self._without_folds(channel), used, penalty)

    def departed(self, channel: int, shared: Array, used: Array, penalty: float) -> Array:
        """(fold, engine, term): the shared regression, and a second one on what it leaves of each engine."""
        gram, moment = self._without_folds(channel)
        return shared + self._ridge(gram, moment - (gram @ shared[..., None])[..., 0], used, penalty)

    def _without_folds(self, channel: int) -> tuple[Array, Array]:
        size = self.terms + 1
        return self._remainders[..., :size, :size], self._remainders[..., :size, size + channel]

    @cached_property
    def _remainders(self) -> Array:
        total = self.sums.sum(axis=0, keepdims=True)
        return np.concatenate([total - self.sums, total])

    def _ridge(self, gram: Array, moment: Array, used: Array, penalty: float) -> Array:
        """The weights of the ``used`` terms, zeros for the rest, and a free intercept at the end."""
        kept = np.append(np.flatnonzero(used), self.terms)
        ridge = penalty * (gram[..., -1:, -1:] + 1.0) * np.diag(np.append(np.ones(len(kept) - 1), 1e-9))
        weights = np.zeros(moment.shape)
        weights[..., kept] = np.linalg.solve(gram[..., kept[:, None], kept] + ridge, moment[..., kept, None])[
            ..., 0
        ]
        return weights

    def score(self, channel: int, weights: Array) -> float:
        """The mean logarithm of the folds' errors, so that one odd flight does not decide."""
        size, own = self.terms + 1, self.terms + 1 + channel
        held_out = weights[:-1]
        fitted = (self.sums[..., :size, :size] @ held_out[..., None])[..., 0]
        squares = self.sums[..., own, own] + (held_out * (fitted - 2 * self.sums[..., :size, own])).sum(
            axis=2
        )
        count = self.sums[..., self.terms, self.terms].sum(axis=1)
        seen = count > 0
        return float(np.mean(np.log(np.maximum(squares.sum(axis=1)[seen] / count[seen], 1e-18))) / 2)


def fit_reference(located: Located, weight: Array, fold: Array, outside: Array, witnesses: Array) -> Fitted:
    """Regress the target and each witness on the terms that do not involve it."""
    point, terms = located.point, choose_terms(located.point, weight)
    design = terms.expand(np, point)
    target = np.where(weight > 0, (located.measured + located.frame.target_zero) / point.factor, 0.0)
    level = np.average(target, weights=weight)
    channels = np.concatenate([(target - level)[..., None], point.position[..., witnesses]], axis=2)
    joined = np.concatenate([design, np.ones_like(channels[..., :1]), channels], axis=2)
    joined *= np.sqrt(weight)[..., None]
    parts = (joined[fold == number].swapaxes(0, 1) for number in range(fold.max() + 1))
    moments = _Moments(np.stack([part.mT @ part for part in parts]), design.shape[2])
    pooled = _Moments(moments.sums.sum(axis=1, keepdims=True), moments.terms)

    inputs, lagged = np.arange(len(outside)), located.frame.lag_inputs
    first = np.concatenate([inputs, terms.left, terms.knot_inputs, lagged])
    second = np.concatenate([inputs, terms.right, terms.knot_inputs, lagged])
    place = np.arange(len(first))
    linear, lags = place < len(inputs), place >= len(first) - len(lagged)
    inner = ~outside[first] & ~outside[second]
    air = outside[first] & outside[second]
    shapes = [linear, linear | lags, linear | inner & ~lags, linear | inner, place >= 0, air]
    unscaled = place < 0
    if located.frame.similarity is not None:
        inlet = located.frame.similarity.ambient.any(axis=1)
        unscaled = inlet[first] | inlet[second]
        shapes += [shape & ~unscaled for shape in shapes[:4]]

    weights, scores = [], []
    for channel, barred in enumerate([-1, *witnesses]):
        allowed = (first != barred) & (second != barred)
        candidates = list(product([shape & allowed for shape in shapes], _PENALTIES))
        solved = [pooled.shared(channel, *one) for one in candidates]
        errors = [
            pooled.score(channel, each) + _TRUST_IN_SIMILARITY * (used & unscaled).any()
            for each, (used, _) in zip(solved, candidates, strict=True)
        ]
        # Wear moves all the inputs together. Where the air alone predicts a witness nearly as well, as in
        # logs at fixed power settings, the other inputs would only hide that from it.
        by_air = [number for number, (used, _) in enumerate(candidates) if not (used & ~air).any()]
        if channel and min(errors[number] for number in by_air) < min(errors) + _NEARLY_AS_WELL:
            solved, errors = ([each[number] for number in by_air] for each in (solved, errors))
        shared = np.mean([solved[number] for number in _best(errors)], axis=0)
        if weight.shape[1] > 1:
            options = [moments.departed(channel, shared, allowed, each) for each in _DEPARTURE_PENALTIES]
            shared = options[np.argmin([_disagreement(joined, fold, channel, each) for each in options])]
        weights.append(shared)
        scores.append(
            moments.score(channel, shared) + _TRUST_IN_SIMILARITY * (located.frame.similarity is None)
        )
    stacked = np.stack(weights, axis=3)
    stacked[:, :, -1, 0] += level
    *by_fold, whole = (
        Reference(located.frame, terms, witnesses, each[:, :-1], each[:, -1]) for each in stacked
    )
    return Fitted(whole, by_fold, scores[0] + float(np.log(np.average(point.factor, weights=weight))))


def _best(errors: list[float]) -> Array:
    order = np.argsort(errors)[:_AVERAGED]
    return order[np.take(errors, order) < min(errors) + _RIVAL]


def _disagreement(joined: Array, fold: Array, channel: int, weights: Array) -> float:
    """The held-out error that the engines do not share, from weighted rows of (terms, 1, channels)."""
    size, total = weights.shape[2], 0.0
    for number, held_out in enumerate(weights[:-1]):
        rows = joined[fold == number]
        error = rows[..., size + channel] - np.einsum("set,et->se", rows[..., :size], held_out)
        total += error.var(axis=1).sum()
    return total
