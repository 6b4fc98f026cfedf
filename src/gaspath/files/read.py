"""Reading tables from files, folders and frames."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from gaspath.core.errors import GaspathError
from gaspath.files.names import name_columns
from gaspath.files.table import Table, is_pandas

Units = Mapping[str, str] | None


def _table(frame: pl.DataFrame, source: str, path: Path | None = None) -> Table:
    frame = frame.clone()
    frame.columns, units, notes = name_columns(frame.columns)
    return Table(frame, units, source, tuple(notes), path)


def read_table(path: str | Path, units: Units = None) -> Table:
    """The table in a file."""
    path = Path(path)
    if not path.is_file():
        raise GaspathError(f"There is no file {path}.")
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
    elif path.suffix == ".xlsx":
        frame = pl.read_excel(path)
    elif path.suffix.lower() == ".csv":
        frame = pl.read_csv(path, comment_prefix="#", infer_schema_length=None)
    else:
        import pandas as pd

        tabs = "\t" in path.read_text(encoding="utf-8")[:999]
        frame = pl.from_pandas(pd.read_csv(path, sep="\t" if tabs else r"\s+", header=0 if tabs else None))
        if not tabs:
            frame.columns = [f"column_{index + 1}" for index in range(frame.width)]
    return _table(frame, str(path), path).with_units(units)


def as_table(data: Any, units: Units = None) -> Table:
    """A table from a path, a Table, a pandas or Polars frame, or a dict of columns."""
    if isinstance(data, str | os.PathLike):
        return read_table(Path(data), units)
    if not isinstance(data, Table):
        data = _table(pl.from_pandas(data) if is_pandas(data) else pl.DataFrame(data), "the table")
    return data.with_units(units)


def find_files(paths: Iterable[str | Path]) -> tuple[list[Path], list[Path]]:
    """The table files among ``paths`` and under any folders there, and the files passed over."""
    files, skipped = [], []
    for path in map(Path, paths):
        for found in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if not found.is_dir():
                known = found == path or found.suffix.lower() in (".csv", ".txt", ".parquet", ".xlsx")
                (files if known else skipped).append(found)
    return files, skipped


def as_tables(data: Any, units: Units = None) -> list[Table]:
    """Tables from one or many of what ``as_table`` takes, with folders searched."""
    tables = []
    for item in data if isinstance(data, list | tuple) else [data]:
        items = find_files([item])[0] if isinstance(item, str | os.PathLike) else [item]
        tables += [replace(as_table(one, units)) for one in items]
    return tables
