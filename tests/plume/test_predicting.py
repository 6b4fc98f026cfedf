"""New spectra that come on other grids, in other units and in pandas frames."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gaspath import GaspathError, plume

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GRID, STATES = np.arange(1000.0, 1100), np.arange(24) % 2


@pytest.fixture(scope="module")
def lines():
    """A row per spectrum, in K. The state is a line one point wide, at 1,051 cm⁻¹."""
    values = 400 + np.outer(STATES, 10 * (GRID == 1051)) + np.random.default_rng(0).normal(0, 0.3, (24, 100))
    return pd.DataFrame(values, index=100 - np.arange(24), columns=GRID)


@pytest.fixture(scope="module")
def model(lines):
    # In another order than the frame's, so that only its index pairs the two.
    labels = pd.Series(np.where(STATES, "lit", "dry"), lines.index).sort_index()
    return plume.fit(lines - 273.15, labels=labels, units={"values": "degC"}).model


def test_labels_and_results_align_with_the_index(model, lines):
    found = lines.assign(state=model.predict(lines - 273.15)["state"])
    assert found["state"].tolist() == ["dry", "lit"] * 12


@pytest.mark.parametrize("by_row", [True, False])
def test_a_files_own_unit_beats_that_of_the_fit(model, lines, by_row):
    named = (1.8 * lines).rename(index="run {} [degR]".format)
    found = model.predict(named if by_row else named.T)
    assert found["status"].tolist() == ["ok"] * 24
    assert found["state"].tolist() == ["dry", "lit"] * 12


def test_a_grid_that_loses_the_telling_line_is_unfamiliar_and_harms_no_other_file(model, lines):
    celsius = lines - 273.15
    with pytest.warns(UserWarning, match="unfamiliar for their wavenumbers"):
        found = model.predict([celsius.iloc[:4, ::2], celsius.iloc[4:6], celsius.iloc[6:7, :8]])
    assert found["status"].tolist() == ["unfamiliar"] * 4 + ["ok"] * 2 + ["incomplete"]
    assert found["state"].tolist()[4:6] == ["dry", "lit"]


def test_a_broad_band_survives_another_grid(peaks):
    model, new = plume.fit(peaks(STATES), 2).model, peaks(STATES, seed=1)
    found = model.predict(replace(new, wavenumber=new.wavenumber[::2], values=new.values[:, ::2]))
    assert found["state"].to_list() == ["state_1", "state_2"] * 12
    assert (found["status"] == "ok").mean() > 0.9


def test_states_that_go_with_the_grid_are_doubted(lines):
    fit = plume.fit([lines.iloc[::2], lines.iloc[1::2, 1::2]], labels=["dry"] * 12 + ["lit"] * 12)
    assert any("instrument's settings" in doubt for doubt in fit.doubts)


@pytest.mark.parametrize("unit", ["mW/(m2 sr 1/cm)", "mW/m2/ster/wavenumber", "mWatts/(m2 str cm-1)"])
def test_spellings_of_radiance(unit):
    spectra = plume.read_spectra({"wavenumber": GRID, f"jet [{unit}]": np.full(100, 250.0)})
    np.testing.assert_allclose(spectra.values, 0.25)


def test_blackbodies_of_a_few_hundred_celsius_are_refused():
    views = [{"wavenumber": GRID, "signal": np.full(100, level)} for level in (2.0, 3.0, 1.0)]
    with pytest.raises(GaspathError, match="in kelvin"):
        plume.calibrate(views[0], hot=views[1], hot_temperature=500, cold=views[2], cold_temperature=100)
