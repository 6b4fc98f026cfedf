import numpy as np
import polars as pl
import pytest
from scipy import constants

from gaspath import GaspathError, plume

GRID = np.arange(600.0, 2600, 20)


def planck(temperature):
    """Planck's law from SciPy's constants, per m⁻¹ and then per cm⁻¹."""
    per_metre, (h, c, k) = 100 * GRID, (constants.h, constants.c, constants.k)
    return 100 * 2 * h * c**2 * per_metre**3 / np.expm1(h * c * per_metre / (k * temperature))


def seen(**temperatures):
    """What a linear instrument with a warm interior records of blackbodies."""
    gain, own = 50 + 40 * np.sin(GRID / 300), 0.3 * planck(300)
    return {
        "wavenumber": GRID,
        **{name: gain * (planck(kelvin) + own) for name, kelvin in temperatures.items()},
    }


REFERENCES = {"hot": seen(hot=500), "hot_temperature": 500, "cold": seen(cold=280), "cold_temperature": 280}


def test_planck_and_its_inverse():
    assert plume.radiance(GRID, 700) == pytest.approx(planck(700), rel=1e-8)
    assert plume.brightness_temperature(GRID, planck(700)) == pytest.approx(700, abs=1e-5)
    assert np.isnan(plume.brightness_temperature(1000, [0, -1, np.nan])).all()


def test_a_third_blackbody_comes_back():
    assert plume.calibrate(seen(jet=900), **REFERENCES).values == pytest.approx(900, abs=1e-4)


def test_background_is_subtracted_in_radiance_and_dim_points_are_masked():
    shared = plume.calibrate(seen(jet=900, dim=285), background=seen(sky=290), **REFERENCES)
    assert plume.radiance(GRID, shared.values[0]) == pytest.approx(planck(900) - planck(290), rel=1e-6)
    assert np.isnan(shared.values[1]).all()
    own = plume.calibrate(
        seen(jet=900, sky=290), meta={"spectrum": ["jet"], "background": ["sky"]}, **REFERENCES
    )
    assert own.names == ("jet",)
    assert own.values[0] == pytest.approx(shared.values[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hot": REFERENCES["cold"], "cold": REFERENCES["hot"]}, "swapped"),
        ({"hot_temperature": 100, "cold_temperature": 30}, "kelvin"),
        ({"hot": {"wavenumber": GRID + 5000, "hot": GRID}}, "must overlap"),
        ({"hot": {"wavenumber": GRID, "hot [K]": GRID}}, "raw"),
    ],
)
def test_mistakes(change, message):
    with pytest.raises(GaspathError, match=message):
        plume.calibrate(seen(jet=900), **{**REFERENCES, **change})


def test_radiance_and_back(campaign):
    spectra = campaign[0]
    back = plume.convert(plume.convert(spectra, "radiance"), "temperature")
    np.testing.assert_allclose(back.values, spectra.values)


@pytest.mark.parametrize("series", ["WardRocks_igneous1", "WardRocks_sedimentary"])
def test_measured_rocks(run, data, tmp_path, series):
    """The blackbodies' temperatures are the laboratory's, and the rocks were heated to about 80 °C."""
    folder, out = data / "plume" / "blackbody" / series, tmp_path / "out.csv"
    hot, cold = folder / "bbhot.CSV", folder / "bbwarm.CSV"
    options = ["--hot", hot, "--hot-temperature", 373.6, "--cold", cold, "--cold-temperature", 343.8]
    assert "measurement-info.csv" in run("plume", "calibrate", hot, cold, folder, *options, "-o", out).err
    table = pl.read_csv(out).filter(pl.col("wavenumber [cm-1]").is_between(500, 1400))
    assert table["bbhot [K]"].to_numpy() == pytest.approx(373.6, abs=0.01)
    assert table["bbwarm [K]"].to_numpy() == pytest.approx(343.8, abs=0.01)
    assert all(341 <= round(peak) <= 357 for peak in table[:, 3:].max().row(0))
