import json

import numpy as np
import pytest

from gaspath.cli.printing import deliver, print_json
from gaspath.files.model_file import Column, ModelCard, write_model
from gaspath.files.table import Table


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("Run 7\ntime [s];TAT;id\n0;1,5;[red]a\n1;;b\n2;-3,25;c\n", encoding="utf-8")
    return path


def test_a_table_is_described(run, log):
    outcome = run("inspect", log, "--units", "tat=degC")
    assert outcome.out.splitlines() == [
        f"{log}: 3 rows, 3 columns; time is in 'time'",
        "",
        "column  unit  type    missing  low     high",
        "time    s     number        0  0       2",
        "TAT     degC  number        1  -3.25   1.5",
        "id            text          0  [red]a  c",
    ]
    assert "skipped line 1" in outcome.err


def test_json_stands_alone_beside_a_cleaned_table(run, log, tmp_path):
    facts = json.loads(run("inspect", log, "--json", "-o", tmp_path / "clean.csv").out)
    assert (facts["rows"], facts["time_column"]) == (3, "time")
    expected = {"name": "TAT", "unit": None, "type": "number", "missing": 1, "low": -3.25, "high": 1.5}
    assert facts["columns"][1] == expected
    clean = (tmp_path / "clean.csv").read_text(encoding="utf-8")
    assert clean == "time [s],TAT,id\n0,1.5,[red]a\n1,,b\n2,-3.25,c\n"


def test_a_model_shows_its_card(run, tmp_path):
    card = ModelCard("deck", "lssvm", (Column("T", "input", "K", 250.0, 300.0),), {"rmse": 0.25}, "5 folds")
    write_model(tmp_path / "m.gaspath", card, {})
    lines = [line.split() for line in run("inspect", tmp_path / "m.gaspath").out.splitlines()]
    assert ["T", "input", "K", "250", "300"] in lines
    assert ["rmse", "0.25"] in lines
    assert ["Protocol:", "5", "folds"] in lines
    facts = json.loads(run("inspect", tmp_path / "m.gaspath", "--json").out)
    assert (facts["tool"], facts["method"], facts["columns"][0]["high"]) == ("deck", "lssvm", 300)
    assert "for tables" in run("inspect", tmp_path / "m.gaspath", "-o", tmp_path / "m.csv", status=2).err


def test_mistakes_end_in_a_message(run, log):
    assert "one of the inputs" in run("inspect", log, "-o", log, status=2).err
    assert "Did you mean 'TAT'" in run("inspect", log, "--units", "TATT=K", status=2).err
    assert "is a folder" in run("inspect", log.parent, status=2).err


def test_a_printed_table_is_plain_and_complete(capsys):
    values = np.r_[np.nan, 123456.0625, np.ones(4998) / 3]
    deliver(Table.of({"id": ["a\x1b[2J\n"] * 5000, "x": values, "ok": values > 1}, {"x": "s"}), None)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 5001
    assert lines[:4] == [
        "id              x [s]     ok",
        r"a\x1b[2J\n             false",
        r"a\x1b[2J\n  123456.06   true",
        r"a\x1b[2J\n   0.333333  false",
    ]


def test_json_is_strict(capsys):
    print_json({"a": np.array([1.0, np.nan]), "b": np.float32(np.inf), "c": np.int64(2)})
    assert json.loads(capsys.readouterr().out) == {"a": [1, None], "b": None, "c": 2}
