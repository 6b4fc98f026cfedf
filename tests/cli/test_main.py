import subprocess
import sys

import pytest

from gaspath.core import extras


def test_help_imports_no_numerical_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gaspath", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "polars", "scipy", "jax", "numba", "fastapi", "httpx"})
    for command in ("life", "engine", "deck", "sensor", "control", "plume", "ground", "edge", "demo"):
        assert f"\n  {command} " in result.stdout


def test_a_mistyped_demo_is_named(run, tmp_path):
    assert "Did you mean 'plume'" in run("demo", "plum", "-o", tmp_path, status=2).err


def test_without_its_extra_the_fleet_chapter_is_skipped_and_said(run, tmp_path, monkeypatch):
    monkeypatch.setitem(extras._MODULES, "fleet", ("a_library_that_is_not_installed",))
    assert 'pip install ".[fleet]"' in run("demo", "fleet", "-o", tmp_path, status=2).err


def test_a_second_demo_leaves_the_first_ones_files_alone(run, tmp_path, monkeypatch):
    def write_example(folder):
        (folder / "logs.csv").write_text("simulated")
        return []

    monkeypatch.setattr("gaspath.demo.life.run", write_example)
    run("demo", "life", "-o", tmp_path)
    (tmp_path / "life/logs.csv").write_text("my own")
    run("demo", "life", "-o", tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("*/logs.csv"))] == ["my own", "simulated"]


@pytest.mark.parametrize(
    "command",
    [
        "engine run turbojet points.csv",
        "engine diagnose turbojet run.csv",
        "deck compare bench.csv --inputs a --outputs b",
        "life predict fleet.gaspath fleet.csv",
        "sensor correct egt.gaspath flight.csv",
        "control simulate turboshaft standard scenario.csv",
        "ground status station",
    ],
)
def test_a_report_cannot_take_the_name_of_a_table(run, command):
    assert "must end in .html" in run(*command.split(), "--report", "results.csv", status=2).err
