"""Nelder-Mead from many simplices at once, of which only the promising go on.

The scheme is that of the COLINS 2023 paper on parametric adaptation for helicopter turboshaft engines.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.learning.search import Found

_REFLECTION, _STRETCH, _COMPRESSION, _TRUNCATION = 1.0, 2.0, 0.5, 2.0
_CANDIDATES = 4
"""Simplices drawn for each that may run."""
_NARROWING = 0.75
"""Each round's simplices are this share of the size of the last round's."""
_COLLAPSED = 1e-10


def nelder_mead(cost: Callable[[Array], float], vertices: Array, costs: Array, evaluations: int) -> Found:
    """Move a simplex, a vertex per row with its ``costs``, until it collapses or has had its evaluations."""
    vertices, costs = vertices.copy(), costs.copy()
    history: list[float] = []

    def tried(position: Array) -> tuple[Array, float]:
        found = cost(position)
        history.append(min(found, history[-1] if history else costs.min()))
        return position, found

    while len(history) < evaluations:
        order = costs.argsort(kind="stable")
        best, worst = order[0], order[-1]
        if costs[worst] <= costs[best] + _COLLAPSED * abs(costs[best]) < np.inf:
            break
        centre = (vertices.sum(axis=0) - vertices[worst]) / (len(vertices) - 1)
        position, found = tried(centre + _REFLECTION * (centre - vertices[worst]))
        if found < costs[best]:
            stretched = tried(centre + _STRETCH * (position - centre))
            position, found = stretched if stretched[1] < found else (position, found)
        elif found >= costs[order[-2]]:
            toward, to_beat = (position, found) if found < costs[worst] else (vertices[worst], costs[worst])
            position, found = tried(centre + _COMPRESSION * (toward - centre))
            if found >= to_beat:
                for row in order[1:]:
                    vertices[row], costs[row] = tried(
                        vertices[best] + (vertices[row] - vertices[best]) / _TRUNCATION
                    )
                continue
        vertices[worst], costs[worst] = position, found
    return Found(vertices[costs.argmin()], float(costs.min()), tuple(history))


def multi_simplex(
    cost: Callable[[Array], float],
    origins: ArrayLike,
    steps: ArrayLike,
    *,
    evaluations: int = 4_000,
    simplices: int = 4,
    rounds: int = 1,
    tolerance: float = np.inf,
    seed: int = 0,
    workers: int = 1,
) -> Found:
    """The least of a positive ``cost``. The history holds the best cost after each evaluation of a search.

    A simplex has one of the ``origins`` (rows) for a vertex, and the others lie a step along each axis,
    with signs drawn at random. Its characteristic number is its least cost. Of those within ``tolerance``
    times the best number, up to ``simplices`` run, on ``workers`` threads; the result is the same on any
    number of threads. Further ``rounds`` start again from the best point. A NaN cost counts as the worst.
    """
    starts = np.atleast_2d(np.asarray(origins, float))
    size, rng = starts.shape[1], np.random.default_rng(seed)
    axes = np.diag(np.broadcast_to(np.asarray(steps, float), size))
    if min(evaluations, simplices, rounds, size) < 1 or not np.all(np.isfinite(axes)) or tolerance < 1:
        raise GaspathError("A simplex search needs finite steps, and a budget and tolerance of at least 1.")

    def ranked(position: Array) -> float:
        found = float(cost(position))
        return np.inf if np.isnan(found) else found

    history: list[float] = []
    with ThreadPoolExecutor(workers) as pool:
        for _ in range(rounds):
            # Every simplex about one origin draws on the same 2 n + 1 points.
            points = starts[:, None] + np.vstack([np.zeros(size), axes, -axes])
            costs = np.reshape(list(pool.map(ranked, points.reshape(-1, size))), points.shape[:2])
            drawn = []
            for number in range(max(_CANDIDATES * simplices, len(starts))):
                rows = np.r_[0, 1 + np.arange(size) + size * rng.integers(0, 2, size)]
                drawn.append((points[number % len(starts), rows], costs[number % len(starts), rows]))
            # Each origin's best simplex goes before any origin's second.
            numbers = np.array([simplex[1].min() for simplex in drawn])
            order = np.argsort(numbers, kind="stable")
            firsts = np.sort(np.unique(order % len(starts), return_index=True)[1])
            drawn = [drawn[row] for row in (*order[firsts], *np.delete(order, firsts))]
            kept = [
                simplex for simplex in drawn[:simplices] if not simplex[1].min() / tolerance > costs.min()
            ]
            kept = kept or drawn[:1]
            share = max(evaluations // rounds - costs.size, 0) // len(kept)
            results = list(
                pool.map(partial(nelder_mead, ranked, evaluations=share), *zip(*kept, strict=True))
            )
            best = min(results, key=lambda result: result.cost)
            history += [*costs.ravel(), *(value for result in results for value in result.history)]
            starts, axes = best.position[None], _NARROWING * axes
    return Found(
        best.position, best.cost, tuple(np.maximum(np.minimum.accumulate(history), best.cost).tolist())
    )
