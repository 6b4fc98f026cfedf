"""Correcting whole logs, with the results in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.files.table import Table
from gaspath.files.units import convert, convert_difference
from gaspath.sensor.clock import Clock
from gaspath.sensor.corrector import VALUES
from gaspath.sensor.events import Event, find_events
from gaspath.sensor.logs import Log, each_table
from gaspath.sensor.model import Batch, SensorModel
from gaspath.sensor.state import State
from gaspath.sensor.status import Finding

_STATUS_BY_FINDING = pl.Series([finding.status for finding in Finding])
# Findings this share of a flight apart are one event.
_EVENT_GAP = 0.02
# Samples this many times faster than in training suggest another unit of time, unless there are few.
_MOST_FASTER, _FEW_SAMPLES = 50, 8
# A value is far from the training range at this many of its widths from its middle.
_FAR = 0.6


@dataclass(frozen=True)
class Replay:
    table: Table
    """A row per engine and sample of the target."""
    events: list[Event]
    state: State
    """To give to the replay of the next logs."""
    rows: Array
    """For each row of the table, the place in its log of the row that it came from."""


def replay(
    model: SensorModel,
    data: Any,
    state: State | None = None,
    *,
    units: Mapping[str, str] | None = None,
    max_correction: float | None = None,
) -> Replay:
    """Correct one aircraft's logs in order: files, folders or frames.

    Results, and ``max_correction``, are in the first log's unit.
    """
    state = model.init() if state is None else model.check(state)
    channels, clock = model.channels, model.corrector.clock
    frames: list[pl.DataFrame] = []
    times, rows = [], []
    events: list[Event] = []
    notes: list[str] = []
    names: set[str] = set()
    own_unit = unit = time_unit = channels.units[0]
    for number, written in enumerate(each_table(data)):
        table = channels.with_units(written, units)
        log = Log.of(table, channels)
        notes += [*table.notes, *channels.unit_notes(table, "the fit"), *_check_rate(table, model, log)]
        if not frames:
            unit = own_unit and (table.unit(channels.spelled(channels.target)[0]) or own_unit)
            time_unit = channels.time and (table.unit(channels.time) or channels.time_unit)
            if max_correction is not None:
                model = model.with_options(float(_convert("drift", max_correction, unit, own_unit)))
        state, batch = model.advance(state.new_flight(), log)
        name = _name(table, number, names)
        values = {key: _convert(key, array, own_unit, unit) for key, array in batch.values.items()}
        time = _times(table, model, log, time_unit)[batch.rows]
        stamps = _stamps(table, channels.time, log.rows[batch.rows], time)
        frames.append(_rows(name, model, batch._replace(values=values), stamps))
        sample = np.nonzero(batch.due)[0]
        times.append(time[sample])
        rows.append(log.rows[batch.rows[sample]])
        for place, engine in enumerate(channels.engines):
            due, gap = batch.due[:, place], int(_EVENT_GAP * clock.span / clock.period)
            own = {key: values[key][due, place] for key in ("finding", "drift", "measured")}
            events += find_events(name, engine, time[due], stamps.filter(due), own, gap)
        notes += _notes(table, model, log, batch)
    # Dates, clock times and plain numbers cannot share a column, except all as numbers.
    if (
        len(
            {pl.Datetime if one["time"].dtype == pl.Date else one["time"].dtype.base_type() for one in frames}
        )
        > 1
    ):
        frames = [one.with_columns(time=time) for one, time in zip(frames, times, strict=True)]
    frame = pl.concat(frames, how="vertical_relaxed")
    column_units = {"time": None if frame["time"].dtype.is_temporal() else time_unit}
    column_units |= dict.fromkeys(("measured", *VALUES), unit)
    table = Table(frame, {name: unit for name, unit in column_units.items() if unit})
    return Replay(replace(table, notes=tuple(dict.fromkeys(notes))), events, state, np.concatenate(rows))


def _name(table: Table, number: int, taken: set[str]) -> str:
    """The file's name, or more where that would not tell it from an earlier one."""
    short, long = (table.path.name, str(table.path)) if table.path else (f"log {number + 1}",) * 2
    name = next(name for name in (short, long, f"{long} ({number + 1})") if name not in taken)
    taken.add(name)
    return name


def _convert(name: str, values: Any, source: str | None, target: str | None) -> Any:
    if not source or not target or name == "finding":
        return values
    return (convert_difference if name.startswith("drift") else convert)(values, source, target)


def _times(table: Table, model: SensorModel, log: Log, unit: str | None) -> Array:
    column = model.channels.time
    if column and table.unit(column):
        return table.numbers(column, unit)[log.rows]
    return np.asarray(_convert("time", log.time, model.channels.time_unit, unit))


def _stamps(table: Table, column: str | None, rows: Array, time: Array) -> pl.Series:
    return (
        table.frame[table.find(column)].gather(rows) if column and table.is_date(column) else pl.Series(time)
    )


def _rows(name: str, model: SensorModel, batch: Batch, stamps: pl.Series) -> pl.DataFrame:
    sample, engine = np.nonzero(batch.due)
    return pl.DataFrame(
        {
            "file": pl.repeat(name, len(sample), dtype=pl.String, eager=True),
            "time": stamps.gather(sample),
            "engine": pl.Series(model.channels.engines).gather(engine),
            **{
                key: pl.Series(batch.values[key][batch.due], dtype=pl.Float64, nan_to_null=True)
                for key in ("measured", *VALUES)
            },
            "status": _STATUS_BY_FINDING.gather(batch.values["finding"][batch.due]),
        }
    )


def _check_rate(table: Table, model: SensorModel, log: Log) -> list[str]:
    """A note on a log at quite another rate than the fit's; an error if the cause may be its unit of time."""
    channels, clock = model.channels, model.corrector.clock
    time = log.time[np.isfinite(log.values[:, : len(channels.engines)]).any(axis=1)]
    period = Clock.fit([time]).period if len(np.unique(time)) > _FEW_SAMPLES else clock.period
    if clock.period / _MOST_FASTER <= period <= clock.pause:
        return []
    found = f"{table.source} has a sample every {period:.3g} where the fit had one every {clock.period:.3g}"
    if channels.time and not (channels.time_unit and table.unit(channels.time)):
        where = "here" if channels.time_unit else "in a new fit, and here if the header lacks it"
        raise GaspathError(
            f"{found}, so '{channels.time}' may be in another unit. Give its unit {where}, as in "
            f"--units '{channels.time}=s'."
        )
    return [f"{found}, so expect false findings. Fit on logs like it."]


def _stray_columns(table: Table, model: SensorModel, log: Log) -> list[str]:
    """Notes that name the columns which are empty, or mostly far from all that the fit saw."""
    values = dict(zip(model.channels.column_units, log.values.T, strict=True))
    empty, far = [], []
    for column in model.card.columns:
        low, high = column.low or 0.0, column.high or 0.0
        for name in dict.fromkeys(model.channels.spelled(column.name)):
            known = values[name][np.isfinite(values[name])]
            if not len(known):
                empty.append(name)
            elif np.mean(np.abs(known - (low + high) / 2) > _FAR * (high - low)) > 0.5:
                far.append(f"{name} (about {np.median(known):.4g}, against {low:.4g} to {high:.4g})")
    notes = [f"{table.source} has no value of {', '.join(empty)}."] if empty else []
    if far:
        notes.append(
            f"{table.source} is far from the fit in {', '.join(far)}. Check the sensor and the unit."
        )
    return notes


def _notes(table: Table, model: SensorModel, log: Log, batch: Batch) -> list[str]:
    notes = []
    if len(log.rows) < len(table):
        notes.append(f"{table.source}: left out {len(table) - len(log.rows):,} rows that have no time.")
    notes += _stray_columns(table, model, log)
    if batch.due.any() and np.mean(batch.values["finding"][batch.due] == Finding.UNFAMILIAR) > 0.5:
        notes.append(
            f"Most of {table.source} is outside the training envelope, where the drift is held. "
            "Check its units, or fit on flights like it."
        )
    return notes
