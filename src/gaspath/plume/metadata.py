"""What the user knows about each spectrum: its label, range, background and group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from gaspath.core.errors import GaspathError, did_you_mean
from gaspath.core.types import Array
from gaspath.files.names import key, listed
from gaspath.files.read import as_table
from gaspath.files.table import Table
from gaspath.plume.spectra import Spectra

_META_COLUMNS = ("range", "background", "group")


class NameIndex:
    """Finds a spectrum by its name in any letter case, with or without its file's folder and extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: row for row, name in enumerate(names)}
        self._loose: dict[str, set[int]] = {}
        for row, name in enumerate(names):
            for spelling in (key(name), key(name).rpartition(".")[0] if "/" in name else key(name)):
                self._loose.setdefault(spelling, set()).add(row)

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        path = PurePosixPath(name.replace("\\", "/"))
        for spelling in (name, "/".join(path.parts[-2:]), path.name, path.stem):
            if len(rows := self._loose.get(key(spelling), ())) == 1:
                return next(iter(rows))
        return None


@dataclass(frozen=True)
class Meta:
    """A value per spectrum."""

    ranges: Array
    """In m; NaN where not given."""
    groups: Array
    """Equal for repeats of one sample."""
    backgrounds: list[str]
    """A spectrum's name or a file's path; empty where not given."""
    folder: Path
    """What those paths are relative to."""
    notes: tuple[str, ...] = ()

    @classmethod
    def blank(cls, count: int) -> "Meta":
        return cls(np.full(count, np.nan), np.arange(count), [""] * count, Path())


def read_labels(labels: Any, spectra: Spectra) -> tuple[list[str], list[str]]:
    """Each spectrum's label, empty where it has none, and notes.

    ``labels`` is a table of ``spectrum, label``, a mapping from name to label, or a label per spectrum.
    """
    if isinstance(labels, list | tuple | np.ndarray):
        if len(labels) != len(spectra):
            raise GaspathError(f"There are {len(labels):,} labels for {len(spectra):,} spectra.")
        labels = {"spectrum": list(spectra.names), "label": list(labels)}
    elif isinstance(labels, Mapping) and all(map(np.isscalar, labels.values())):
        labels = {"spectrum": list(labels), "label": list(labels.values())}
    table = as_table(labels)
    rows, notes = _rows_of(table, spectra, ["label"])
    # 'Dry' and 'dry' are one state, under the spelling that comes first.
    spellings: dict[str, str] = {}
    given = [spellings.setdefault(key(label), label) for label in table.texts("label")]
    return [given[row] if row >= 0 else "" for row in rows], notes


def read_meta(meta: Any, spectra: Spectra) -> Meta:
    """A table of ``spectrum`` with any of ``range``, ``background`` and ``group``."""
    blank = Meta.blank(len(spectra))
    if meta is None:
        return blank
    table = as_table(meta)
    present = [name for name in _META_COLUMNS if table.has(name)]
    if not present:
        raise GaspathError(
            f"{table.source} has none of the columns {listed(_META_COLUMNS)}. It has {listed(table.columns)}."
        )
    rows, notes = _rows_of(table, spectra, present)

    def texts(name: str) -> list[str]:
        column = [*(table.texts(name) if name in present else [""] * len(table)), ""]
        return [column[row] for row in rows]

    ranges = blank.ranges
    if "range" in present:
        metres = table.numbers("range", "m" if table.unit("range") else None)
        for row in np.flatnonzero((metres <= 0) | np.isinf(metres)):
            raise GaspathError(f"{table.row_label(int(row))}: a range must be a distance above zero.")
        ranges = np.append(metres, np.nan)[rows]
        if not table.unit("range"):
            notes.append(f"{table.source}: 'range' has no unit, and was read as metres")
    groups = [f"group {key(group)}" if group else str(row) for row, group in enumerate(texts("group"))]
    folder = table.path.parent if table.path else Path()
    return Meta(ranges, np.unique(groups, return_inverse=True)[1], texts("background"), folder, tuple(notes))


def _rows_of(table: Table, spectra: Spectra, columns: list[str]) -> tuple[Array, list[str]]:
    """The table's row for each spectrum, or -1, and notes."""
    index, names = NameIndex(spectra.names), table.texts("spectrum")
    cells = list(zip(*(map(key, table.texts(column)) for column in columns), strict=True))
    rows, unknown = np.full(len(spectra), -1), []
    for row, name in enumerate(names):
        found = index.find(name)
        if found is None:
            unknown.append(name)
        elif rows[found] >= 0 and cells[rows[found]] != cells[row]:
            raise GaspathError(
                f"{table.row_label(row)}: '{name}' is listed again with other values. Keep one row."
            )
        else:
            rows[found] = row
    if len(unknown) == len(names):
        first = next(iter(names), "")
        raise GaspathError(
            f"{table.source} names none of the spectra: there is no '{first}'. "
            f"{did_you_mean(first, spectra.names)}"
        )
    return rows, [f"{table.source} lists spectra that were not given: {listed(unknown)}"] if unknown else []
