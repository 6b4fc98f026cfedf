"""Training a regulator: simplices find a start, SLSQP refines it, and neurons join one after another."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gaspath.control.forms import Form
from gaspath.control.objective import NO_ALLOWANCES, Allowances, Objective
from gaspath.control.refining import Assess, penalised, refine
from gaspath.core.progress import track
from gaspath.core.types import Array
from gaspath.learning.search import Found
from gaspath.learning.simplex import multi_simplex

EVALUATIONS = 4_000
_SIMPLICES, _WIDE_STEP, _NARROW_STEP = 3, 0.3, 0.1
_ROUNDS, _ROUND = 5, 0.1
"""The candidates that training checks, and the share of the budget in which it is dealt out."""


class _Candidate(NamedTuple):
    cost: float
    """With what a thorough check finds, which ``allowances`` then adds to the quick figures."""
    form: Form
    position: Array
    allowances: Allowances


@dataclass(frozen=True)
class _Search:
    objective: Objective
    evaluations: int
    workers: int
    history: list[float] = field(default_factory=list)

    def _assess(self, form: Form, allowances: Allowances) -> Assess:
        return lambda position: self.objective.figures(form.regulator(position), allowances)

    def simplices(
        self, form: Form, origins: Array, step: float, share: float, allowances: Allowances = NO_ALLOWANCES
    ) -> Found:
        assess = self._assess(form, allowances)
        found = multi_simplex(
            lambda position: penalised(assess(position)),
            origins,
            step,
            evaluations=max(round(share * self.evaluations), 1),
            simplices=_SIMPLICES,
            seed=self.objective.seed + len(self.history),
            workers=self.workers,
        )
        self.history.extend(found.history)
        return found

    def refined(
        self, form: Form, start: Array, share: float, allowances: Allowances = NO_ALLOWANCES
    ) -> Found:
        found = refine(self._assess(form, allowances), start, round(share * self.evaluations), self.workers)
        self.history.extend(found.history)
        return found

    def checked(self, form: Form, found: Found) -> _Candidate:
        allowances = self.objective.allowances(form.regulator(found.position))
        return _Candidate(
            penalised(self._assess(form, allowances)(found.position)), form, found.position, allowances
        )


def _cheapest(*candidates: _Candidate) -> _Candidate:
    return min(candidates, key=lambda candidate: candidate.cost)


def _by_simplices(search: _Search, form: Form) -> Iterator[_Candidate]:
    last = search.checked(form, search.simplices(form, form.origins, _WIDE_STEP, 2 * _ROUND))
    yield last
    for step in np.geomspace(_WIDE_STEP, _NARROW_STEP, _ROUNDS - 1):
        last = search.checked(form, search.simplices(form, last.position, step, 2 * _ROUND, last.allowances))
        yield last


def _by_refining(search: _Search, form: Form) -> Iterator[_Candidate]:
    """Neurons join a PID that is already at its best. Trained together, both settle for less."""
    first = replace(form, neurons=0) if form.kind == "neuro" else form
    starts = search.simplices(first, first.origins, _WIDE_STEP, _ROUND).position, *first.origins[1:]
    tried = [search.refined(first, start, _ROUND) for start in starts]
    best = search.checked(first, min(tried, key=lambda found: found.cost))
    yield best
    for neurons in (min(1, form.neurons), form.neurons):
        if neurons > best.form.neurons:
            grown = replace(form, neurons=neurons)
            found = search.refined(grown, grown.extended(best.position), 2 * _ROUND, best.allowances)
        else:
            # With no neuron to add, the same budget goes on a way out of this minimum.
            grown = best.form
            found = search.simplices(grown, best.position, 2 * _WIDE_STEP, _ROUND, best.allowances)
            found = search.refined(grown, found.position, _ROUND, best.allowances)
        best = _cheapest(best, search.checked(grown, found))
        yield best
    for _ in range(2):
        best = search.checked(best.form, search.refined(best.form, best.position, _ROUND, best.allowances))
        yield best


def train(objective: Objective, form: Form, evaluations: int, workers: int, refined: bool = True) -> Found:
    """The parameters that do best in a thorough check. Unless ``refined``, simplices do all of the search."""
    # Threads then find everything made.
    objective.figures(objective.loop.standard)
    search = _Search(objective, evaluations, workers)
    best = _cheapest(*track((_by_refining if refined else _by_simplices)(search, form), "Training", _ROUNDS))
    return Found(form.extended(best.position, silent=True), best.cost, tuple(search.history))
