"""Refining a regulator along its bounds, by sequential quadratic programming.

The best regulator lies where several bounds meet. A simplex stalls on such edges, but this follows them.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_limits

from gaspath.core.types import Array
from gaspath.learning.search import Found

Assess = Callable[[Array], Array]
"""Parameters to figures: the logarithm of the cost, then each bound's shortfall, which is negative if met."""

_NUDGE = 1e-3
_CAUTION = 0.3
"""Scales the cost, and with it the first steps, which are taken before any curvature is known."""
_WORTH_A_RESTART, _HOPELESS = 0.998, 100.0


class _BudgetSpentError(Exception):
    pass


def penalised(figures: Array) -> float:
    """The cost, raised by the worst shortfall."""
    return float(np.exp(figures[0] + np.clip(figures[1:].max(), 0.0, _HOPELESS)))


def refine(assess: Assess, start: Array, evaluations: int, workers: int) -> Found:
    """The best position that SLSQP meets from ``start``. A gradient's evaluations share the threads."""
    from scipy.optimize import minimize

    seen: dict[bytes, Array] = {}
    positions: list[Array] = []
    costs: list[float] = []

    def figures(*wanted: Array) -> Array:
        new = [position.copy() for position in wanted if position.tobytes() not in seen]
        if new and costs and len(costs) + len(new) > evaluations:
            raise _BudgetSpentError
        for position, found in zip(new, pool.map(assess, new), strict=True):
            seen[position.tobytes()] = found
            positions.append(position)
            costs.append(penalised(found))
        return np.array([seen[position.tobytes()] for position in wanted])

    def slopes(position: Array) -> Array:
        found = figures(position, *(position + _NUDGE * np.eye(len(position))))
        return (found[1:] - found[0]).T / _NUDGE

    bounds = {"type": "ineq", "fun": lambda at: -figures(at)[0, 1:], "jac": lambda at: -slopes(at)[1:]}
    # After each of SLSQP's small solves, BLAS threads would spin on the cores that the pool needs.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(workers) as pool, suppress(_BudgetSpentError):
        figures(start)
        before = np.inf
        while min(costs) < _WORTH_A_RESTART * before:
            before = min(costs)
            seen.clear()
            minimize(
                lambda at: _CAUTION * figures(at)[0, 0],
                positions[np.argmin(costs)],
                jac=lambda at: _CAUTION * slopes(at)[0],
                method="SLSQP",
                constraints=bounds,
            )
    return Found(positions[np.argmin(costs)], min(costs), tuple(np.minimum.accumulate(costs).tolist()))
