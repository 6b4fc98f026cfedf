"""Which column is time, whether it counts from new, and whether its meter was ever set back."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from gaspath.core.types import Array
from gaspath.files.names import key
from gaspath.files.table import Table
from gaspath.life.fleet import OVERHAUL, Fleet

AGE_NAME = re.compile(
    r"((time|flight|engine|op|operating|operation|run|running|fired|total|service)s? ?(in )?)*"
    r"(cycles?|hours|hrs|flights?|age|days?)( since new)?|(run|running|operating) ?time|hour ?meter|"
    r"[ct]s[no]|e[of]h|efc|t"
)
_ROWS_COMPARED = 5000
_LATEST_START = 5  # A clock whose logs all start later than this many times their length is a calendar.
_NAME_FAVOUR = 0.1  # Where the sensors hardly tell, a column named as an age is one.
_RESTART_STEPS, _SHORTEST_RUN = 3, 5


def find_time(table: Table, asset: str | None, taken: tuple[str | None, ...]) -> str | None:
    """The column named as an age is, or else as time. Of several, the first that keeps counting.

    A flight's own hours, the day of the month and a temperature 'T' have such names too.
    """
    ages = [name for name in table.numeric_columns if AGE_NAME.fullmatch(key(name)) and name not in taken]
    stamp, frame = table.time_column(), table.frame
    if not ages or {*ages, stamp} - {None} == {ages[0]}:
        return next(iter(ages), stamp)

    def each(column: pl.Expr) -> pl.Expr:
        return column.over(asset) if asset else column

    def counts_on(name: str) -> bool:
        moves = each(pl.col(name).cast(pl.Float64).fill_nan(None).diff())
        orders = (frame, frame.sort(stamp, name)) if stamp and stamp != name else (frame,)
        return any(rows.select(moves.sum().abs() > 0.6 * moves.abs().sum()).item() for rows in orders)

    def distinct(name: str) -> float:
        return float(round(frame.select(each(pl.col(name).is_first_distinct()).mean()).item(), 1))

    return next(filter(counts_on, ages), stamp) or max(ages, key=distinct)


def with_clock(fleet: Fleet) -> Fleet:
    """Settle whether time counts from new, as cycles do even in a log that starts in mid-life."""
    first, last = fleet.time[fleet.starts[:-1]], fleet.time[fleet.last]
    start = -1 if fleet.stamps.dtype.is_temporal() else first.min() / max(np.median(last - first), 1e-300)
    failed = np.isfinite(fleet.remaining[fleet.last])
    own = 0 <= start < 1
    if failed.sum() >= 3:
        own = own and last[failed].var() <= 1.2 * (last - first)[failed].var()
        if not own and 0 <= start < _LATEST_START:
            favour = _NAME_FAVOUR * bool(AGE_NAME.fullmatch(key(fleet.layout.time or "")))
            own = _unexplained_wear(fleet, True) - _unexplained_wear(fleet, False) < favour
    return fleet.read_as(replace(fleet.layout, own_clock=bool(own)))


def _unexplained_wear(fleet: Fleet, own_clock: bool) -> float:
    """How badly the sensors follow the share of life used, if time is read so."""
    fleet = fleet.read_as(replace(fleet.layout, own_clock=own_clock))
    conditions = fleet.matrix(fleet.layout.conditions)
    rows = np.flatnonzero((fleet.age + fleet.remaining > 0) & np.isfinite(conditions).all(axis=1))
    rows = rows[:: len(rows) // _ROWS_COMPARED + 1]
    used = fleet.age[rows] / (fleet.age + fleet.remaining)[rows]
    design, total = np.hstack([np.vander(used, 4), conditions[rows]]), 0.0
    for values in (fleet.signal[rows], *fleet.matrix(fleet.layout.sensors)[rows].T):
        if (known := np.isfinite(values)).sum() > design.shape[1]:
            sound = np.clip(values[known], *np.quantile(values[known], [0.02, 0.98]))
            errors = sound - design[known] @ np.linalg.lstsq(design[known], sound)[0]
            total += np.log(errors.var() + 1e-4 * sound.var() + 1e-300)
    return total


def restarts(asset: Array, times: Array) -> list[Array]:
    """For each asset whose time, in the order of the input, goes back only to start again: all its rows.

    Rows that are merely out of order fall back to any time, or to times that the rest do not cover.
    """
    rows = np.flatnonzero(np.isfinite(times) & (asset >= 0))
    rows = rows[np.argsort(asset[rows], kind="stable")]
    same = np.diff(asset[rows]) == 0
    falls = np.bincount(asset[rows[1:]][same & (np.diff(times[rows]) < 0)], minlength=asset.max() + 1)
    counts = np.bincount(asset[rows], minlength=len(falls))
    ends, found = np.cumsum(counts), []
    for number in np.flatnonzero((falls > 0) & (falls * _SHORTEST_RUN < counts)):
        own = rows[ends[number] - counts[number] : ends[number]]
        time, steps = times[own], np.diff(times[own])
        fall = np.flatnonzero(steps < 0) + 1
        afresh = (time[fall] >= 0) & (time[fall] <= _RESTART_STEPS * np.median(np.abs(steps)))
        if afresh.all() and fall[0] >= _SHORTEST_RUN and time[fall[0] :].max() >= time[0]:
            found.append(own)
    return found


def counted_on(times: Array, events: Array) -> Array | None:
    """One asset's times as one count, if every restart is at a marked overhaul; else None."""
    fall = np.diff(times, prepend=times[0]) < 0
    if np.any(events[fall] != OVERHAUL):
        return None
    return times + np.cumsum(np.where(fall, np.roll(times, 1), 0))
