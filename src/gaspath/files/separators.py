"""Which separator a text file uses, and its lines as rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gaspath.core.errors import GaspathError
from gaspath.files.cells import is_value
from gaspath.files.layout import COMMENT, Row

_QUOTED = r'"[^"]*"(?!\S)'
_JUDGED_LINES = 24
# The share of lines that have one width under the right separator, footers and remarks allowed for.
_AGREEMENT = 0.6


@dataclass(frozen=True)
class Separator:
    character: str
    cell: re.Pattern[str] | None = None
    """What a cell looks like, where blanks part the cells."""

    def split(self, lines: Sequence[str], first: int, source: str) -> Iterator[tuple[int, list[str]]]:
        """The number of each row's first line, and its cells, not yet stripped."""
        if self.cell:
            for number, line in enumerate(lines, first):
                yield number, [cell.strip('"') for cell in self.cell.findall(line)]
            return
        reader = csv.reader(lines, delimiter=self.character, skipinitialspace=True)
        start = 0
        try:
            for cells in reader:
                if reader.line_num > start + 1 or (
                    reader.line_num == len(lines) and lines[-1].count('"') % 2
                ):
                    record = lines[start : reader.line_num]
                    next(csv.reader(record, delimiter=self.character, skipinitialspace=True, strict=True))
                yield first + start, cells
                start = reader.line_num
        except csv.Error as error:
            raise GaspathError(
                f"{source}, line {first + start}: a quotation mark is not closed, or a cell is too long "
                f"({error}). The file may be cut off: copy it again, or correct the line."
            ) from error

    def head(self, lines: Sequence[str], source: str) -> list[Row]:
        """The rows that hold anything, with a unit's brackets kept beside its name."""
        rows = []
        for number, raw in self.split(lines, 1, source):
            cells = [cell.strip() for cell in self._rejoined(raw)]
            if any(cells):
                rows.append(Row(number, cells))
        return rows

    def _rejoined(self, cells: list[str]) -> list[str]:
        """Undo splits inside ``Altitude (ft, input)``, and before the bracket of ``T3 [K]``."""
        text = "".join(cells)
        if ("(" not in text and "[" not in text) or _depth(text) or any(is_value(c.strip()) for c in cells):
            return cells
        joined: list[str] = []
        depth = 0
        for cell in cells:
            follows_name = self.cell and joined and cell[:1] in ("(", "[") and joined[-1][-1:] not in ")]-"
            if depth > 0 or follows_name:
                joined[-1] += self.character + cell
            else:
                joined.append(cell)
            depth += _depth(cell)
        return joined


BLANKS = Separator(" ", re.compile(rf"{_QUOTED}|\S+"))
_ALIGNED = Separator(" ", re.compile(rf"{_QUOTED}|\S+(?: \S+)*"))
_BLANKS_WITH_STAMPS = Separator(" ", re.compile(rf"{_QUOTED}|\S+(?: \d\d?:\d\d\S*(?: [AaPp][Mm]\b)?)?"))
_ONE_COLUMN = Separator("\x1f")
_SEPARATORS = (*map(Separator, "\t;,|"), BLANKS, _ALIGNED, _BLANKS_WITH_STAMPS)


def find_separator(lines: Sequence[str], source: str) -> Separator:
    """The first separator under which a header fits the rows, or else the one that makes most values."""
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith(COMMENT)] or lines
    judged = [line.strip() for line in lines[-_JUDGED_LINES:]]
    # A lone '1,5' is two numbers unless a header says otherwise, which the reader checks.
    best, most = _ONE_COLUMN, sum(len(line) for line in judged if is_value(line) and "," not in line)
    for separator in _SEPARATORS:
        if not any(separator.character in line for line in lines[-_JUDGED_LINES:]):
            continue
        try:
            rows = [row.cells for row in separator.head(lines, source)]
        except GaspathError:
            # An unclosed quotation mark: the reader reports it, at its true line.
            rows = [line.strip().split(separator.character) for line in lines]
        width, agreement, in_values = _widths(rows[-_JUDGED_LINES:])
        if width < 2:
            continue
        named = any(_fits_as_header(cells, width) for cells in rows)
        if named and agreement >= _AGREEMENT and 2 * in_values >= most:
            return separator
        if in_values * (1 + named) > most:
            best, most = separator, in_values * (1 + named)
    return best


def _widths(rows: Sequence[list[str]]) -> tuple[int, float, int]:
    """The width of the rows of data, the share of rows that have it, and their characters in values."""
    weights: Counter[int] = Counter()
    in_values = 0
    for cells in rows:
        characters = sum(len(cell) for cell in cells if is_value(cell))
        weights[len(cells)] += 2 if characters else 1
        in_values += characters
    if not weights:
        return 0, 0.0, 0
    width = max(weights, key=lambda width: (weights[width] * (1 + (width > 1)), width))
    return width, weights[width] / weights.total(), in_values


def _fits_as_header(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(cells[width:]) and not any(map(is_value, cells))


def _depth(text: str) -> int:
    return text.count("(") + text.count("[") - text.count(")") - text.count("]")
