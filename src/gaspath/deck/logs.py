"""Which of the users' tables are raw logs, and which of their rows are steady operating points."""

import re
from collections.abc import Sequence

import numpy as np

from gaspath.core.types import Array
from gaspath.deck.similarity import named
from gaspath.files.table import Table
from gaspath.files.units import kind
from gaspath.learning.steady import SteadyPoints, find_steady

_SPEED = re.compile(r"(.* )?(speed|rpm|n1|n2|ng)( .*)?|n")
_NOT_MEASURED = re.compile(r"(.* )?(demand|command|setpoint|limit|pump|starter|raw|offset)( .*)?")
# A rotor below this share of its highest speed stands still.
_AT_REST = 0.02
# A file is the log of one hold if this share of its rows is steady, and at least this many.
_HELD_SHARE, _HELD_ROWS = 0.25, 4


def steady_rows(
    tables: Sequence[Table], inputs: Sequence[Array], outputs: Sequence[Array]
) -> list[SteadyPoints]:
    """The points of each table, given its inputs and outputs in common units.

    Many benches save a file per set point. Alone such a file shows no steps, so the tables that do not look
    like logs are also searched end to end.
    """
    found = [_search([table], *columns) for table, *columns in zip(tables, inputs, outputs, strict=True)]
    others = [index for index, steady in enumerate(found) if not steady.is_log]
    if len(others) > 1:
        joined = (np.vstack([part[index] for index in others]) for part in (inputs, outputs))
        together = _search([tables[index] for index in others], *joined)
        ends = np.cumsum([len(tables[index]) for index in others])
        for index, point in zip(others, np.split(together.point, ends[:-1]), strict=True):
            if together.is_log and np.sum(point >= 0) >= max(_HELD_SHARE * len(point), _HELD_ROWS):
                found[index] = SteadyPoints.of_log(point)
    return _running(found, _speeds(tables)) if any(steady.is_log for steady in found) else found


def _search(tables: Sequence[Table], inputs: Array, outputs: Array) -> SteadyPoints:
    times = [time for time in map(_seconds, tables) if time is not None]
    time = np.concatenate(times) if len(times) == len(tables) else None
    return find_steady(np.hstack([inputs, np.vstack(_speeds(tables))]), outputs, time)


def _running(found: Sequence[SteadyPoints], speeds: Sequence[Array]) -> list[SteadyPoints]:
    """Before the start and after the shutdown a log is steady too, but those are no operating points."""
    if not speeds[0].size:
        return list(found)
    levels = [np.abs(steady.average(own)) for steady, own in zip(found, speeds, strict=True)]
    limit = _AT_REST * np.nan_to_num(np.vstack(levels)).max(axis=0)
    return [
        SteadyPoints.of_log(np.where(np.all(own < limit, axis=1)[steady.point], -1, steady.point))
        if steady.is_log
        else steady
        for steady, own in zip(found, levels, strict=True)
    ]


def _speeds(tables: Sequence[Table]) -> list[Array]:
    """For each table, a column per rotor speed that all of them measure in one unit."""

    def measures(table: Table, name: str) -> bool:
        return (
            name in table.numeric_columns
            and name not in table.doubts
            and table.unit(name) == tables[0].unit(name)
        )

    names = [
        name
        for name in tables[0].numeric_columns
        if named(_SPEED, name)
        and not named(_NOT_MEASURED, name)
        and kind(tables[0].unit(name)) in (None, "ratio", "rotational speed")
        and all(measures(table, name) for table in tables)
    ]
    return [np.column_stack([np.empty((len(table), 0)), *map(table.numbers, names)]) for table in tables]


def _seconds(table: Table) -> Array | None:
    clock = table.time_column()
    timed = clock and kind(table.unit(clock)) == "time" and clock not in table.doubts
    return table.numbers(clock, "s") if clock and timed else None
