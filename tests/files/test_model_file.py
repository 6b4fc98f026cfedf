from dataclasses import dataclass

import numpy as np
import pytest
import safetensors.numpy

from gaspath import GaspathError
from gaspath.core.types import Array
from gaspath.files import model_file
from gaspath.files.model_file import Column, ModelCard, read_model, write_model

CARD = ModelCard("deck", "lssvm", (Column("T", "input", "°C", -5.0, 40.0),), {"rmse": 0.25}, "5 folds")


@dataclass(frozen=True)
class Content:
    arrays: dict[str, Array]
    name: str | None = None


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "m.gaspath", CARD, Content({"w": np.arange(3.0)}))
    return tmp_path / "m.gaspath"


def test_arrays_of_any_layout_come_back(tmp_path):
    grid = np.arange(12.0).reshape(3, 4)
    arrays = {
        "transposed": grid.T,
        "sliced": grid[::2, ::-1],
        "single": grid.astype(np.float32),
        "mask": grid > 5,
        "bytes": np.uint8([1, 2]),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3)),
    }
    write_model(tmp_path / "m.gaspath", CARD, Content(arrays, "é"))
    file = read_model(tmp_path / "m.gaspath")
    content = file.content(Content, "deck")
    assert (file.card, content.name) == (CARD, "é")
    for name, array in arrays.items():
        np.testing.assert_array_equal(content.arrays[name], array, strict=True)


def test_safetensors_opens_it(path):
    assert safetensors.numpy.load_file(path)["array1"].tolist() == [0, 1, 2]


def test_each_flipped_bit_and_each_cut_is_refused(path):
    whole = path.read_bytes()
    flipped = (
        whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :]
        for place in range(len(whole))
        for bit in range(8)
    )
    for damaged in (*flipped, *(whole[:end] for end in range(len(whole))), whole + b"\0"):
        with path.open("r+b") as file:
            file.truncate(file.write(damaged))
        with pytest.raises(GaspathError, match="damaged"):
            read_model(path)


def test_another_tools_model_is_refused(path):
    with pytest.raises(GaspathError, match="a deck model, not a life model"):
        read_model(path).content(Content, "life")
    safetensors.numpy.save_file({"w": np.zeros(2)}, path)
    with pytest.raises(GaspathError, match="not a gaspath model"):
        read_model(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        write_model(path, CARD, Content({}))
    with pytest.raises(GaspathError, match=r"newer gaspath.*Upgrade"):
        read_model(path)
