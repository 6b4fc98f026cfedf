"""Reading tables from files, folders and frames."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from gaspath.core.errors import GaspathError, did_you_mean
from gaspath.core.progress import track
from gaspath.files.frames import from_frame
from gaspath.files.names import listed, natural_order
from gaspath.files.table import Table

Units = Mapping[str, str] | None

# A file's first bytes: the format's name, and its reader's module and function.
_SIGNATURES = {
    b"PAR1": ("Parquet", "frames", "read_parquet"),
    b"PK\x03\x04": ("xlsx", "sheet", "read_sheet"),
    b"\xd0\xcf\x11\xe0": ("Excel", "sheet", "read_sheet"),
    b"MATLAB 7": ("MAT", "arrays", "read_hdf5"),
    b"MATLAB 5.0": ("MAT", "arrays", "read_mat"),
    b"\x89HDF": ("HDF5", "arrays", "read_hdf5"),
    b"TDSm": ("TDMS", "labview", "read_tdms"),
    b"LabVIEW Measurement": ("LVM", "labview", "read_lvm"),
}
_BINARY_SUFFIXES = (".parquet", ".xlsx", ".xlsm", ".mat", ".h5", ".hdf5", ".tdms")
_SUFFIXES = (*_BINARY_SUFFIXES, ".csv", ".tsv", ".tab", ".txt", ".dat", ".prn", ".xls", ".lvm")
_ABOUT_THE_DATA = re.compile(r"(read_?me|licen[cs]e|notice|copying)\b.*", re.IGNORECASE)


def read_table(path: str | Path, units: Units = None) -> Table:
    """The table in a text, xlsx, Parquet, MAT, HDF5, TDMS or LVM file.

    ``units`` gives columns a unit that the file lacks or gets wrong.
    """
    path = Path(path)
    if path.is_dir():
        raise GaspathError(f"{path} is a folder. Name one file in it.")
    if not path.is_file():
        others = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = did_you_mean(path.name, others)
        raise GaspathError(f"There is no file {path}. {hint if hint.endswith('?') else ''}".strip())
    with path.open("rb") as file:
        start = file.read(64)
    return replace(_read(path, start), path=path).with_units(units)


def _read(path: Path, start: bytes) -> Table:
    for signature, (name, module, function) in _SIGNATURES.items():
        if start.removeprefix(b"\xef\xbb\xbf").startswith(signature) and (
            name != "Parquet" or not start[4:5].isalnum()
        ):
            return _guarded(getattr(import_module(f"gaspath.files.{module}"), function), path, name)
    if not start:
        raise GaspathError(f"{path} is empty.")
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise GaspathError(
            f"{path} does not start as a {path.suffix} file does. Copy it again, or end its name in .csv "
            "if it is text."
        )
    if path.suffix.lower() in (".json", ".gaspath", ".toml", ".html", ".xml"):
        raise GaspathError(f"{path} is not a table. Give text, xlsx, Parquet, MAT, HDF5, TDMS or LVM.")
    from gaspath.files.text import read_text

    return read_text(path)


def _guarded(reader: Callable[[Path], Table], path: Path, name: str) -> Table:
    """Each format's library has errors of its own, of any type, for a damaged file."""
    try:
        return reader(path)
    except (GaspathError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:120]
        raise GaspathError(
            f"{path} cannot be read as {name}: it is cut off or damaged ({cause}). Copy or export it again."
        ) from error


def as_table(data: Any, units: Units = None) -> Table:
    """A table from a path, a Table, a pandas or Polars frame, or a dict of columns."""
    if isinstance(data, str | os.PathLike):
        return read_table(Path(data), units)
    return (data if isinstance(data, Table) else from_frame(data)).with_units(units)


def as_tables(data: Any, units: Units = None) -> list[Table]:
    """Tables from one or many of what ``as_table`` takes, with folders searched.

    The first table's notes list the files that were passed over. Each of ``units`` applies to the
    tables that have its column.
    """
    many = isinstance(data, list | tuple | Iterator)
    items: list[Any] = []
    skipped: list[Path] = []
    seen: set[Path] = set()
    for item in data if many else [data]:
        if isinstance(item, str | os.PathLike):
            files, others = _find_new([Path(item)], seen)
            items += files
            skipped += others
        else:
            items.append(item)
    if not items:
        raise GaspathError("No tables were given.")
    tables = [as_table(item) for item in (track(items, "Reading") if len(items) > 1 else items)]
    for name, unit in (units or {}).items():
        if not any(table.has(name) for table in tables):
            tables[0].find(name)
        tables = [table.with_units({name: unit}) if table.has(name) else table for table in tables]
    if skipped:
        note = f"skipped what is not a table, or was given twice: {listed(skipped, 20)}"
        tables[0] = replace(tables[0], notes=(*tables[0].notes, note))
    return tables


def find_files(paths: Iterable[str | Path]) -> tuple[list[Path], list[Path]]:
    """The files named and the table files under the folders named, and the files passed over.

    A folder's files come in the order of their names, with 'run2' before 'run10'.
    """
    return _find_new([Path(paths)] if isinstance(paths, str | Path) else map(Path, paths), set())


def _find_new(paths: Iterable[Path], seen: set[Path]) -> tuple[list[Path], list[Path]]:
    files: list[Path] = []
    skipped: list[Path] = []
    for path in paths:
        found = [path]
        if path.is_dir():
            inside = sorted((file for file in path.rglob("*") if not file.is_dir()), key=natural_order)
            found = [file for file in inside if _is_table_file(file, path)]
            if not found:
                raise GaspathError(f"{path} holds no tables. Their names end in {', '.join(_SUFFIXES)}.")
            skipped += sorted(set(inside) - set(found))
        for file in found:
            (skipped if file.resolve() in seen else files).append(file)
            seen.add(file.resolve())
    return files, skipped


def _is_table_file(file: Path, folder: Path) -> bool:
    # Excel's lock files start with '~$', and macOS keeps metadata in '._name' and '__MACOSX'.
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(folder).parts)
    return file.suffix.lower() in _SUFFIXES and not hidden and not _ABOUT_THE_DATA.fullmatch(file.name)
