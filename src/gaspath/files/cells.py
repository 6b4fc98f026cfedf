"""What a cell of text holds: a number, a truth value, or nothing."""

import re

import polars as pl

# Compared in lower case. They stand for a missing value only among numbers, dates or truth values.
MISSING = frozenset(
    ["", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null"]
) | frozenset(
    ["none", "missing", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "\\n"]
)
NUMBER = re.compile(
    r"[-+−]?(?:(?:\d{1,3}(?:[,.'’ \u00a0\u202f]\d{2,3})*[,.'’ \u00a0\u202f]\d{3}|\d+)(?:[.,]\d*)?|[.,]\d+)"
    r"(?:[ed][-+]?\d+)?(?:\s?%)?|[-+]?inf(?:inity)?",
    re.IGNORECASE,
)
# A spreadsheet runs text that starts like this as a formula, unless an apostrophe comes first.
FORMULA = r"'*[=+\-@\t\r]"


def to_numbers(cells: pl.Series) -> pl.Series:
    """Plainly written numbers as floats, and null for any other cell."""
    return cells.str.strip_chars().cast(pl.Float64, strict=False)


def is_present(cells: pl.Series) -> pl.Series:
    """Which cells hold something other than a spelling of 'missing'."""
    return ~cells.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)
