import pytest

from gaspath import GaspathError
from gaspath.files.output import check_output, replacing


def test_an_interrupted_write_leaves_the_previous_file_and_no_other(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(b"before")

    def interrupted():
        with replacing(path) as scratch:
            scratch.write_bytes(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"before"]


def test_missing_folders_are_made(tmp_path):
    with replacing(tmp_path / "a" / "b" / "out.csv") as scratch:
        scratch.write_bytes(b"whole")
    assert (tmp_path / "a" / "b" / "out.csv").read_bytes() == b"whole"


def test_an_input_is_known_under_any_name(tmp_path):
    (tmp_path / "in.csv").write_bytes(b"x")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "in.csv")
    with pytest.raises(GaspathError, match="one of the inputs"):
        check_output(tmp_path / "link.csv", [tmp_path / "in.csv"])
    with pytest.raises(GaspathError, match="is a folder"):
        check_output(tmp_path)
