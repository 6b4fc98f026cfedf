"""Engine files and map files."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from gaspath import GaspathError
from gaspath.engine import Engine, design_point, load_engine, run, write_engine
from gaspath.engine.builtin import BUILT_IN
from gaspath.engine.map_files import read_map
from gaspath.files.model_file import ModelCard, read_model, write_model

JET = BUILT_IN["turbojet"]


def test_a_written_engine_reads_back_also_as_windows_saves_it(built_in, tmp_path):
    path = write_engine(built_in, tmp_path / "engine.toml")
    assert load_engine(path) == built_in
    text = path.read_text("utf-8")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        path.write_text(text, encoding, newline="\r\n")
        assert load_engine(path) == built_in


def test_format_1_opens_with_only_what_is_required(tmp_path):
    path = tmp_path / "least.toml"
    path.write_text(
        "format = 1\n[design]\nthrust = 1000\nspeed = 50000\nT4 = 1200\n"
        "[compressor]\npressure_ratio = 5\nefficiency = 0.8\n[turbine]\nefficiency = 0.85\n"
    )
    assert design_point(load_engine(path))["thrust"] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pressure_ratio", "presure_ratio", "Did you mean 'pressure_ratio'"),
        ("[turbine]", "[turbin]", "Did you mean 'turbine'"),
        ("format = 1", "format = 2", "Upgrade gaspath"),
        ("format = 1", "", "needs the line 'format = 1'"),
        ("efficiency = 0.76", "efficiency = 76", r"in \[compressor\], efficiency is 76.*at most 1"),
        ("efficiency = 0.76", "efficiency = 0,76", "line 2[0-9]"),
        ("efficiency = 0.76", 'efficiency = "high"', "efficiency: Expected `float`"),
        ("efficiency = 0.76", "", "add `efficiency`"),
        ("T4 = 1120", "T4 = nan", "T4 is nan"),
        ("thrust = 400", "thrust = 400\nair_flow = 1", "exactly one of"),
        ("efficiency = 0.76", 'efficiency = 0.76\nmap = "lost.csv"', "no map file"),
        ("efficiency = 0.76", "efficiency = 0.76\nspeed_labels = [[1, 1], [0.5, 0.4]]", "must rise"),
        ("T4 = 1120", "T4 = 520", "cannot run"),
    ],
)
def test_a_slip_in_the_file_is_explained(tmp_path, old, new, message):
    path = write_engine(JET, tmp_path / "engine.toml")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(GaspathError, match=message):
        design_point(load_engine(path))


def test_a_model_file_and_a_pickle_hold_an_engine_with_its_maps(data, checks, tmp_path):
    engine = checks.reference_engine(data, "turboshaft")
    expected = run(engine, speed=7900)["shaft_power"]
    write_model(tmp_path / "m.gaspath", ModelCard("deck", "engine"), engine)
    for copy in (
        read_model(tmp_path / "m.gaspath").content(Engine, "deck"),
        pickle.loads(pickle.dumps(engine)),
    ):
        assert copy == engine
        assert run(copy, speed=7900)["shaft_power"] == expected


def test_a_written_engine_finds_its_maps_from_another_folder(data, checks, tmp_path):
    engine = checks.reference_engine(data, "turbojet")
    assert load_engine(write_engine(engine, tmp_path / "elsewhere" / "engine.toml")) == engine


def test_one_turbine_reads_alike_from_npss_and_csv(data):
    # Both files hold NASA's turbine map 2269.
    maps = data / "engine" / "maps"
    npss, table = (
        read_map(maps / "npss_format" / "LPT.map", False),
        read_map(maps / "csv" / "lpt2269.csv", False, 100, 5),
    )
    assert (npss.speeds, npss.lines, npss.design_line) == (table.speeds, table.lines, table.design_line)
    assert np.array(npss.efficiency) == pytest.approx(np.array(table.efficiency))


def test_values_in_npss_and_gasturb_files_land_where_the_files_have_them(data):
    maps = data / "engine" / "maps"
    npss = read_map(maps / "npss_format" / "HPC.map", True)
    assert (npss.flow[0][-1], npss.flow[1][0]) == (22.7411, 37.0362)  # R-line 1 at 0.5; R-line 3 at 0.6
    gasturb = read_map(maps / "gasturb_format" / "compmap.map", True, 1.0, 0.5)
    assert (gasturb.flow[0][0], gasturb.pressure_ratio[-1][-1]) == (8.2, 8.241)
    # The file's surge line passes through (10.05, 3.094), which is beta 0.75 on the speed line 0.7.
    assert gasturb.surge_lines[3] == pytest.approx(0.75, abs=1e-3)
    wrapped = read_map(maps / "gasturb_format" / "bigfanc.map", True)
    assert wrapped.flow[0][:4] == (26.4, 24.0, 21.0, 19.4)
    turbine = read_map(maps / "gasturb_format" / "turbimap.map", False)
    assert turbine.pressure_ratio[0][::4] == pytest.approx((1.15, 2.475, 3.8))


@pytest.mark.parametrize(
    ("compressor", "turbine"),
    [
        ("npss_format/HPC.map", "npss_format/HPT.map"),
        ("gasturb_format/compmap.map", "gasturb_format/turbimap.map"),
    ],
)
def test_an_engine_runs_on_each_kind_of_map(data, compressor, turbine):
    maps = data / "engine" / "maps"
    engine = replace(
        JET,
        compressor=replace(JET.compressor, map=read_map(maps / compressor, True)),
        turbine=replace(JET.turbine, map=read_map(maps / turbine, False)),
    )
    points = run(engine, thrust=[400, 340, 280])
    assert points["speed"][0] == pytest.approx(85_000)
    assert np.all(np.diff(points["speed"]) < 0)


def test_a_wrong_or_cut_map_is_explained(data, tmp_path):
    maps = data / "engine" / "maps"
    with pytest.raises(GaspathError, match="Is it a compressor map"):
        read_map(maps / "npss_format" / "HPT.map", True)
    with pytest.raises(GaspathError, match="map_line within"):
        read_map(maps / "csv" / "axi5.csv", True, 1.0, 0.5)
    for name, message in (
        ("csv/axi5.csv", "one row for each"),
        ("gasturb_format/compmap.map", "numbers, not"),
    ):
        cut = shutil.copyfile(maps / name, tmp_path / name.split("/")[1])
        lines = cut.read_text().splitlines(keepends=True)
        cut.write_text("".join(lines[:8] + lines[9:]))
        with pytest.raises(GaspathError, match=message):
            read_map(cut, True)
