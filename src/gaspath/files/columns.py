"""From columns of text to columns of numbers, dates and truth values."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from gaspath.core.errors import GaspathError
from gaspath.files.cells import (
    WITH_COMMA,
    WITH_POINT,
    has_identifiers,
    is_value,
    plain_numbers,
    respell,
    without_missing,
)
from gaspath.files.dates import TIME
from gaspath.files.table import Table

Mark = Literal[".", ","]
_PROBED_CELLS = 12


@dataclass(frozen=True)
class _Spelling:
    """Which cells of a column are numbers with a decimal point, and which with a decimal comma."""

    cells: pl.Series
    point: pl.Series
    comma: pl.Series

    @classmethod
    def of(cls, cells: pl.Series) -> "_Spelling":
        return cls(cells, *(cells.str.contains(f"^(?:{form})$") for form in (WITH_POINT, WITH_COMMA)))

    @property
    def marks(self) -> set[Mark]:
        """The decimal marks that some cell proves."""
        point = self.point & ~self.comma
        comma = self.comma & ~self.point & self.cells.str.contains(",", literal=True)
        proofs: dict[Mark, pl.Series] = {".": point, ",": comma}
        return {mark for mark, proof in proofs.items() if proof.any()}


def infer_types(table: Table, *, point_is_decimal: bool = False, comma_groups: bool = False) -> Table:
    """Give each column of text the type that all its cells share, if they share one.

    ``1.234`` and ``1,234`` are read as the other numbers in the column, or else in the table, are
    written. Failing that, a point is decimal, and a comma is refused unless ``comma_groups``.
    """
    texts = [column for column in table.frame if column.dtype == pl.String]
    has_floats = any(column.dtype.is_float() and column.is_not_null().any() for column in table.frame)
    candidates = {}
    for column in texts:
        cells = without_missing(column)
        present = cells.drop_nulls()
        probe = present.gather_every(len(present) // _PROBED_CELLS + 1).to_list()
        if probe and {cell.lower() for cell in probe} <= {"true", "false"}:
            table = _with_truth_values(table, cells)
        elif 2 * sum(map(is_value, probe)) >= len(probe):
            if 2 * sum(bool(TIME.fullmatch(cell)) for cell in probe) > len(probe):
                table = table.with_times(column.name)
            elif column.name in table.units or not _only_identifiers(cells):
                candidates[column.name] = cells
    has_commas = any(cells.str.contains(",", literal=True).any() for cells in candidates.values())
    plain = {} if has_commas else {name: plain_numbers(cells) for name, cells in candidates.items()}
    done = [numbers for numbers in plain.values() if numbers is not None]
    table = replace(table, frame=table.frame.with_columns(done))
    spellings = [_Spelling.of(cells) for name, cells in candidates.items() if plain.get(name) is None]
    marks = set[Mark](["."] if has_floats else []).union(*(spelling.marks for spelling in spellings))
    if comma_groups and not marks:
        marks = {"."}
    for spelling in spellings:
        table = _with_numbers(table, spelling, spelling.marks or marks, point_is_decimal)
    return table


def _only_identifiers(cells: pl.Series) -> bool:
    return has_identifiers(cells) and not cells.str.contains("[.,]").any()


def _with_truth_values(table: Table, cells: pl.Series) -> Table:
    lower = cells.str.to_lowercase()
    if not lower.is_in(["true", "false"]).all():
        return table
    return replace(table, frame=table.frame.with_columns(lower == "true"))


def _with_numbers(table: Table, spelling: _Spelling, marks: set[Mark], point_is_decimal: bool) -> Table:
    cells, name = spelling.cells, spelling.cells.name
    unread = (~(spelling.point | spelling.comma)).arg_true()
    if len(unread):
        return table.with_doubt(name, table.not_a(name, unread[0], "number"))
    either = spelling.point & spelling.comma
    open_commas = either & cells.str.contains(",", literal=True)
    if len(marks) != 1 and open_commas.any():
        row = open_commas.arg_true()[0]
        raise GaspathError(
            f"{table.row_label(row)}: in '{cells[row]}' (column '{name}') the comma may be a decimal mark or "
            "a thousands mark. Save the file with decimal points and without thousands marks."
        )
    decimal_comma = ~spelling.point
    if marks == {","}:
        decimal_comma |= open_commas if point_is_decimal else either
    numbers = plain_numbers(respell(cells, decimal_comma.fill_null(False)))
    percent = cells.str.ends_with("%")
    if numbers is None or (percent.any() and not percent.all() and table.units.get(name) != "%"):
        return table.with_doubt(name, table.not_a(name, percent.arg_max() or 0, "number like the others"))
    units = {**table.units, name: "%"} if percent.any() else table.units
    return replace(table, frame=table.frame.with_columns(numbers), units=units)
