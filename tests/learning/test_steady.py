import itertools

import numpy as np
import pandas as pd
import pytest

from gaspath.learning.steady import find_steady

LEVELS = np.array([40.0, 55, 70, 85, 100, 62])


def staircase(seed, rate=10, hold=20, lag=1.5):
    """A spool that follows steps with a first-order lag; thrust is the square of speed."""
    rng = np.random.default_rng(seed)
    time = np.arange(len(LEVELS) * hold * rate) / rate
    step = (time // hold).astype(int)
    before = LEVELS[np.maximum(step - 1, 0)]
    speed = LEVELS[step] + (before - LEVELS[step]) * np.exp(-(time % hold) / lag)
    return time, speed + rng.normal(0, 0.1, len(time)), speed**2 * rng.normal(1, 0.01, len(time))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("rate", [1, 10, 100])
def test_a_staircase_gives_its_levels(seed, timed, rate):
    time, speed, thrust = staircase(seed, rate)
    steady = find_steady(speed, thrust, time if timed else None)
    assert steady.average(speed) == pytest.approx(LEVELS, abs=0.25)
    assert steady.average(thrust) == pytest.approx(LEVELS**2, rel=0.015)
    assert 21 * rate in steady.left_out


def test_gaps_spikes_and_an_ambient_channel_change_nothing():
    time, speed, thrust = staircase(0)
    ambient = np.random.default_rng(0).normal(288, 0.2, len(time))
    thrust[::3], thrust[151], speed[5::50] = np.nan, 1e6, np.nan
    steady = find_steady(np.column_stack([speed, ambient]), thrust, time)
    assert steady.average(thrust) == pytest.approx(LEVELS**2, rel=0.01)


def test_rows_minutes_apart_are_points():
    time, speed, thrust = staircase(0, rate=1)
    assert not find_steady(speed, thrust, time * 600).is_log


@pytest.mark.parametrize("rows", [8, 85, 300, 3000])
@pytest.mark.parametrize("inputs", [1, 3])
@pytest.mark.parametrize("ordered", [True, False])
def test_scattered_points_are_left_alone(rows, inputs, ordered):
    settings = np.random.default_rng(rows).random((rows, inputs))
    if ordered:
        settings = settings[settings[:, 0].argsort()]
    steady = find_steady(settings, settings.sum(axis=1))
    assert not steady.is_log
    assert steady.point.tolist() == list(range(rows))


def test_a_grid_and_a_table_with_repeats_are_left_alone():
    grid = np.array(list(itertools.product(range(4), range(5), np.linspace(0, 1, 150))))
    assert not find_steady(grid, grid.sum(axis=1)).is_log
    repeats = np.repeat(np.arange(20.0), [3, 1] * 10)
    assert not find_steady(repeats, repeats**2).is_log


def test_a_weak_setting_that_moves_within_blocks_is_not_averaged_away():
    speed = np.repeat(LEVELS, 10)
    weather = np.random.default_rng(0).uniform(-15, 15, len(speed))
    assert not find_steady(np.column_stack([speed, weather]), speed**2 * (1 - weather / 1000)).is_log


def test_the_olympus_run(data):
    run = pd.read_excel(data / "deck" / "olympus.xlsx")
    speed, thrust, fuel = (run.iloc[:, column].to_numpy(float) for column in (27, 26, 28))
    steady = find_steady(speed, np.column_stack([thrust, fuel]))
    # The plateaus, read from the rows: 0% and 10% throttle are one idle, 90% and 100% within 1% of speed.
    plateaus = [35_700, 64_000, 76_200, 83_900, 89_900, 94_300, 97_800, 100_400, 102_700]
    assert steady.average(speed) == pytest.approx(plateaus, abs=400)
    assert {29, 30, 31, 32} <= set(steady.left_out)


@pytest.mark.parametrize(
    "inputs", ["AT AP AH TIT", "AT TIT", "AT AP AH AFDP GTEP TIT TAT CDP", "AT", "AT CDP"]
)
def test_hourly_averages_are_left_alone(data, inputs):
    plant = pd.read_csv(data / "deck" / "uci" / "gt_2011.csv")
    assert not find_steady(plant[inputs.split()].to_numpy(), plant["TEY"].to_numpy()).is_log
