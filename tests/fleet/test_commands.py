import io
import json
import os
import re
import signal
import stat
import subprocess
import sys

import polars as pl
import pytest


@pytest.mark.skipif(os.name != "posix", reason="checks permissions and SIGTERM")
def test_from_nothing_to_an_exported_flight(run, tmp_path, monkeypatch, flight, model_file):
    monkeypatch.chdir(tmp_path)
    flight(1, drift=-10).write_csv("flight.csv")
    run("ground", "init", "station", "--host", "ground.example")
    run("ground", "enroll", "station", "N7", "-o", "edge")
    assert "version 1" in run("ground", "publish", "station", "N7", model_file()).out
    secret = [*tmp_path.glob("*/*.key"), *tmp_path.glob("*/*.pem"), *tmp_path.glob("station/*.to*")]
    assert ({stat.S_IMODE(path.stat().st_mode) for path in secret}, len(secret)) == ({0o600}, 9)

    command = [
        sys.executable,
        "-m",
        "gaspath",
        "ground",
        "serve",
        "station",
        "--port=0",
        "--dashboard-port=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"https://127\.0\.0\.1:(\d+)", server.stdout.readline())
            assert "http://127.0.0.1:" in server.stdout.readline()
            first, again = (
                run("edge", "run", "edge", "--ground", url[0], "--source", "flight.csv") for _ in range(2)
            )
            assert "another with --port" in run("ground", "serve", "station", "--port", url[1], status=2).err
        finally:
            server.send_signal(signal.SIGTERM)
    assert (server.returncode, again.out, "has everything" in first.err) == (0, "", True)

    run("ground", "export", "station", "n7", "-o", "out.csv")
    exported, printed = pl.read_csv("out.csv"), pl.read_csv(io.StringIO(first.out))
    assert exported[:, :5].equals(flight(1, drift=-10))
    assert exported.columns[5:] == ["flight", "model_version", *printed.columns[2:]]
    assert exported.select(printed.columns[2:]).equals(printed[:, 2:])
    assert re.search(r"N7 .* drift +-\d+\.\d degC +v1 .* 600", run("ground", "status", "station", "N7").out)
    run("ground", "revoke", "station", "N7")
    assert json.loads(run("ground", "status", "station", "--json").out)["engines"][0]["revoked"]

    flight(2).write_csv("flight.csv")
    late = run("edge", "run", "edge", "--ground", url[0], "--source", "flight.csv", "--wait", 0, status=2)
    assert (len(late.out.splitlines()), "600 samples wait" in late.err) == (601, True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ground init station", "keys already"),
        ("ground init new --host https://a:1", "without https://"),
        ("ground init new --database mysql://a:secret@b/c", "postgresql://"),
        ("ground init new --database postgresql://a:top@secret@127.0.0.1:1/c", "%40"),
        ("ground init log.csv", "is a file"),
        ("ground enroll station E2 -o log.csv", "is a file"),
        ("ground status E1", "no ground station"),
        ("ground enroll station ../up -o new", "cannot name an engine"),
        ("ground enroll station E2 -o E1", "belongs to engine E1"),
        ("ground enroll station E2 -o station", "must not go on board"),
        ("ground revoke station E11", "Did you mean 'E1'"),
        ("ground publish station E1", "No model is staged"),
        ("ground publish station E1 v4", "no version 4"),
        ("ground publish station E1 log.csv", "not a gaspath model"),
        ("ground export station E1 -o out.csv", "no samples"),
        ("ground export station E1 --flights last", "--flights takes"),
        ("ground retrain station --forgetting 2", "--forgetting"),
        ("edge run new --ground URL --source log.csv", "ground enroll"),
        ("edge run E1 --ground http://127.0.0.1:1 --source log.csv", "https://HOST:PORT"),
        ("edge run E1 --ground DASHBOARD --source log.csv", "not the dashboard's"),
        ("edge run E1 --ground URL --source logs.csv", "Did you mean 'log.csv'"),
        ("edge run E1 --ground URL --source log.csv --cap 0", "above zero"),
        ("edge run E1 --ground URL --source log.csv --units EGX=K", "Did you mean 'EGT'"),
    ],
)
def test_mistakes_are_explained(run, ground, monkeypatch, flight, command, message):
    monkeypatch.chdir(ground.edge().parent)
    flight(1, rows=16).write_csv("log.csv")
    command = command.replace("DASHBOARD", ground.dashboard.replace("http:", "https:"))
    error = run(*command.replace("URL", ground.url).split(), status=2).err
    assert (message in error, "secret" in error, (ground.folder / "new").exists()) == (True, False, False)


def test_without_the_extra_the_commands_say_how_to_install_it(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "httpx", None)
    for command in (["ground", "init", tmp_path], ["edge", "run", tmp_path, "--ground=x", "--source=-"]):
        assert 'pip install ".[fleet]"' in run(*command, status=2).err
