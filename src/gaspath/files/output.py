"""Writing a file so that a crash leaves the previous one whole, and no input is replaced."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gaspath.core.errors import GaspathError


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """Refuse an output that is a folder or one of ``inputs``. Call it before long work."""
    path = Path(path)
    if path.is_dir():
        raise GaspathError(f"{path} is a folder. Give the output a file name.")
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise GaspathError(f"{path} is one of the inputs. Give the output another name.")
    return path


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path beside ``path``, and rename it to ``path`` if the block succeeds."""
    path = check_output(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
