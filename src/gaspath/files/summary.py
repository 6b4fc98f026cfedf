"""What each column of a table holds."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gaspath.files.table import Table

_TYPES = {
    pl.String: "text",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "date",
    pl.Time: "clock time",
}


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    unit: str | None
    type: str
    missing: int
    low: Any
    high: Any


def summarise(table: Table) -> list[ColumnSummary]:
    """Each column's unit, type, count of missing values and range."""
    summaries = []
    for column in table.frame:
        present = (column.drop_nans() if column.dtype.is_float() else column).drop_nulls()
        kind = _TYPES.get(column.dtype.base_type(), "number") if len(present) else "empty"
        missing = len(column) - len(present)
        summaries.append(
            ColumnSummary(
                column.name, table.units.get(column.name), kind, missing, present.min(), present.max()
            )
        )
    return summaries
