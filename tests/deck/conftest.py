import numpy as np
import pandas as pd
import pytest

from gaspath import deck

INPUTS = ["altitude", "mach", "throttle"]


def lapse_points(count, seed, noise=0.01):
    """A textbook turbojet: thrust follows the inlet's total pressure and lapses with Mach."""
    rng = np.random.default_rng(seed)
    altitude, mach, throttle = rng.uniform([0, 0, 0.3], [30_000, 0.8, 1], (count, 3)).T
    # The troposphere of the standard atmosphere, in feet.
    delta = (1 - 6.87559e-6 * altitude) ** 5.2559 * (1 + 0.2 * mach**2) ** 3.5
    thrust = 5000 * delta * (1 - 0.4 * mach) * throttle**1.5
    fuel = thrust * (0.8 + 0.3 * mach) + 200 * delta
    scatter = rng.normal(1, noise, (2, count))
    columns = {"altitude [ft]": altitude, "mach": mach, "throttle": throttle}
    return pd.DataFrame(
        columns | {"thrust [lbf]": thrust * scatter[0], "fuel_flow [lb/h]": fuel * scatter[1]}
    )


@pytest.fixture(scope="session")
def points():
    return lapse_points


@pytest.fixture(scope="session")
def fitted():
    return deck.fit(lapse_points(60, 0), INPUTS, ["thrust", "fuel_flow"])


@pytest.fixture(scope="session")
def model(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("deck") / "deck.gaspath"
    fitted.save(path)
    return path
