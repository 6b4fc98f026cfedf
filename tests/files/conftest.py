import pytest

from gaspath.files.read import read_table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file with exactly these line ends."""

    def read_content(content, name="log.csv", encoding="utf-8", units=None):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_table(path, units)

    return read_content
