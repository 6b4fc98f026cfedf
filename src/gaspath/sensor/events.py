"""Stretches of a log in which the corrector found something."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from gaspath.core.types import Array
from gaspath.sensor.status import Finding

_ROUTINE = (Finding.HEALTHY, Finding.UNFAMILIAR)


@dataclass(frozen=True)
class Event:
    """Times are numbers in the unit of the log's time column; dates count in seconds since 1970."""

    file: str
    engine: str
    start: float
    end: float
    finding: Finding
    samples: int
    drift: float
    """The largest in size during the event."""
    highest: float
    """The highest reading, or NaN if there was none."""
    moment: str
    """The start in words: a date or clock time if the log has them."""


def find_events(
    file: str, engine: str, time: Array, stamps: pl.Series, values: Mapping[str, Array], gap: int
) -> list[Event]:
    """One engine's events in order. Like findings at most ``gap`` samples apart are one event.

    ``stamps`` are the times as the output gives them, and ``values`` that engine's part of ``Batch.values``.
    """
    findings, drift = values["finding"], values["drift"]
    events = []
    for finding in map(Finding, np.unique(findings)):
        if finding in _ROUTINE:
            continue
        rows = np.flatnonzero(findings == finding)
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > gap) + 1):
            peak = float(drift[run[np.argmax(np.abs(drift[run]))]])
            start, end = time[run[[0, -1]]].tolist()
            moment = str(stamps[int(run[0])]) if stamps.dtype.is_temporal() else f"time {start:.10g}"
            highest = float(np.fmax.reduce(values["measured"][run]))
            events.append(Event(file, engine, start, end, finding, len(run), peak, highest, moment))
    return sorted(events, key=lambda event: event.start)


def summarise(events: list[Event], unit: str | None) -> list[str]:
    """A sentence for each engine and kind of finding, the gravest first."""
    groups: dict[tuple[Finding, str], list[Event]] = {}
    for event in events:
        groups.setdefault((event.finding, event.engine), []).append(event)
    sentences = []
    for (finding, engine), group in sorted(groups.items(), key=lambda item: (-item[0][0], item[0][1])):
        size = _size(group, f" {unit}" if unit else "")
        count = sum(event.samples for event in group)
        sentences.append(
            f"Engine {engine}, {finding.status}: {finding.text} ({size}{count:,} sample{'s' * (count > 1)}, "
            f"first in {group[0].file} at {group[0].moment})."
        )
    return sentences


def _size(group: list[Event], unit: str) -> str:
    if group[0].finding.status == "drift":
        return f"up to {max((event.drift for event in group), key=abs):+.1f}{unit}, "
    if group[0].finding == Finding.SUDDEN_RISE:
        return f"readings up to {max(event.highest for event in group):.5g}{unit}, "
    return ""
