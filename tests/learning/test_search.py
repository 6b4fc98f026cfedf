import numpy as np
import pytest

from gaspath import GaspathError
from gaspath.learning.search import northern_goshawk, particle_swarm


def swarm(cost, *bounds, **options):
    return particle_swarm(lambda positions: [cost(row) for row in positions], *bounds, **options)


searches = pytest.mark.parametrize("search", [swarm, northern_goshawk])


def branin(point):
    x, y = point
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


@searches
def test_finds_the_minimum_of_the_branin_function(search):
    # At x = pi the valley term can vanish and the cosine is -1, which leaves 10 / (8 pi).
    found = search(branin, [-5, 0], [10, 15])
    assert found.cost == pytest.approx(10 / (8 * np.pi), abs=1e-4)
    assert branin(found.position) == found.cost


@searches
def test_escapes_the_local_minima_of_a_shifted_rastrigin_function(search):
    def rastrigin(point):
        return np.sum((point - 1.5) ** 2 + 10 - 10 * np.cos(2 * np.pi * (point - 1.5)))

    assert search(rastrigin, [-5, -5], [5, 5]).position == pytest.approx([1.5, 1.5], abs=0.02)


@pytest.mark.parametrize(("search", "budget"), [(swarm, 6 * 9), (northern_goshawk, 6 + 2 * 6 * 8)])
def test_keeps_to_its_box_and_budget_and_never_gets_worse(search, budget):
    tried = []
    found = search(lambda x: tried.append(x.copy()) or x.sum(), [1, 2], [3, 4], population=6, iterations=8)
    assert len(tried) == budget
    assert np.all((np.array(tried) >= [1, 2]) & (np.array(tried) <= [3, 4]))
    assert len(found.history) == 9
    assert np.all(np.diff(found.history) <= 0)
    assert found.cost == min(x.sum() for x in tried)


@searches
def test_the_seed_decides_the_result(search):
    first, again, other = (search(branin, [-5, 0], [10, 15], iterations=3, seed=seed) for seed in (1, 1, 2))
    assert first.history == again.history != other.history


@searches
def test_a_failed_evaluation_is_never_the_best(search):
    found = search(lambda x: np.nan if x[0] < 0 else (x[0] - 1) ** 2, [-5], [5], iterations=30)
    assert found.position == pytest.approx([1], abs=0.01)


@searches
def test_refuses_reversed_bounds(search):
    with pytest.raises(GaspathError, match="the lower first"):
        search(branin, [1, 1], [0, 2])
