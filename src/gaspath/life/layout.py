"""Work out every column's part from the training logs and the user's options."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from gaspath.core.errors import GaspathError
from gaspath.files.names import key, listed
from gaspath.files.read import as_table
from gaspath.files.table import Table
from gaspath.life import nasa
from gaspath.life.clock import find_time, with_clock
from gaspath.life.constants import Constants, key_column, rows_for
from gaspath.life.fleet import Fleet
from gaspath.life.options import Layout, Options
from gaspath.life.reading import flags_in, read_fleet
from gaspath.life.screening import GIVES_AWAY, is_fixed, screen, tells_life
from gaspath.life.sources import WIDE_ASSET, Sources, lengthen, open_sources, wide_roles

MOST_SENSORS = 500
_ASSET_NAME = re.compile(
    r"(asset|engine|unit|machine|turbine|specimen|serial|tail)( ?(id|no\.?|nr|number|name|serial))?|esn|s/?n"
)
_CONDITION_NAME = re.compile(
    r"alt(itude)?|mach|tra|throttle|oat|tat|load|ambient.*|(op.*)?setting.*|op ?\d|regime"
)
_DAY = 86_400


@dataclass(frozen=True)
class Training:
    """The logs to learn from, up to each failure."""

    fleet: Fleet
    constants: Constants
    notes: list[str]
    simulated: bool


def read_training(data: Any, options: Options) -> Training:
    sources = open_sources(data, options.units, "dev")
    notes = list(sources.notes)
    assets = None if options.assets is None else as_table(options.assets)
    table = _usual_table(sources, options)
    layout, text_columns = _named(table, sources, _with_defaults(options, sources), assets)
    if layout.time is None:
        notes.append("Found no time column, so life is counted in rows. Name one with --time.")
    fleet = read_fleet(sources, layout, notes)
    if assets is not None and layout.failed and not table.has(layout.failed):
        rows = rows_for(assets.texts(key_column(assets, fleet.names)), fleet.names, assets.source)
        fleet.flags[fleet.order] = flags_in(assets, layout.failed)[rows][fleet.asset]
    fleet, left_out = _screened(with_clock(_with_failures(fleet).until_failure()))
    fleet = with_clock(fleet)  # Again, now that no counter or label passes for a sensor.
    if layout.time:
        origin = "new" if fleet.layout.own_clock else "each asset's first row"
        notes.append(f"Age is '{layout.time}', counted from {origin}.")

    constants = Constants()
    if assets is not None:
        constants = Constants.read(assets, fleet.names, [layout.failed or ""])
        columns = zip(constants.numbers, constants.of(fleet.names).T, strict=False)
        telling = [name for name, values in columns if tells_life(fleet, values)]
        left_out |= dict.fromkeys(telling, GIVES_AWAY)
        constants = constants.without(telling)
    left_out |= dict.fromkeys(text_columns, "holds text or dates")
    if options.sensors is None and not options.wide:
        rare = (name for other in sources.tables for name in other.numeric_columns if not table.has(name))
        left_out |= dict.fromkeys(rare, "is in only some of the files")
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        notes.append(f"Left out {listed(names)}: {'each' if len(names) > 1 else 'it'} {reason}.")
    return Training(replace(fleet, constants=constants.of(fleet.names)), constants, notes, sources.nasa)


def _with_defaults(options: Options, sources: Sources) -> Options:
    ways = [options.all_failed, options.failed is not None, options.threshold is not None]
    if sources.nasa:
        options = replace(
            options,
            asset=options.asset or nasa.ASSET,
            time=options.time or nasa.TIME,
            conditions=sources.nasa_conditions if options.conditions is None else options.conditions,
            all_failed=options.all_failed or not (any(ways) or sources.cut_short),
        )
        ways[0] = options.all_failed
    if options.threshold is not None and not np.isfinite(options.threshold):
        raise GaspathError("--threshold must be a number.")
    if not options.wide and (options.signal is None) != (options.threshold is None):
        raise GaspathError("--signal and --threshold go together: the column, and its value at failure.")
    if options.minus and not options.signal:
        raise GaspathError("--minus names what to subtract from --signal, so it needs that too.")
    if sum(ways) != 1:
        hint = " The engines of a C-MAPSS test file have not: fit on its training file." * sources.cut_short
        raise GaspathError(
            "Say which assets failed, in just one way: --all-failed if each log ends at a failure, "
            f"--failed COL, or --signal COL --threshold X.{hint}"
        )
    return options


def _usual_table(sources: Sources, options: Options) -> Table:
    """The first table with the columns that most have, so that one odd file does not set the layout."""
    kinds = [frozenset(map(key, table.columns)) for table in sources.tables]
    counts = Counter(kinds)
    usual = max(kinds, key=lambda kind: (counts[kind], len(kind)))
    return sources.tables[0 if options.wide else kinds.index(usual)]


def _named(
    table: Table, sources: Sources, options: Options, assets: Table | None
) -> tuple[Layout, list[str]]:
    """The layout as far as names tell it, with every unassigned column of numbers as a sensor."""
    if options.wide:
        wide_time, wide_signal = wide_roles(table, options.time, options.signal)
        options = replace(options, asset=WIDE_ASSET, time=wide_time, signal=wide_signal)
        table = lengthen(table, wide_time, wide_signal)

    def find(name: str | None) -> str | None:
        return name and table.find(name)

    if options.failed and assets is not None and not table.has(options.failed) and assets.has(options.failed):
        failed: str | None = assets.find(options.failed)
    else:
        failed = find(options.failed)
        for other in sources.tables if failed else ():
            other.find(failed or "")
    asset, signal, minus, flow, maintenance = map(
        find, (options.asset, options.signal, options.minus, options.flow, options.maintenance)
    )
    time = find(options.time) or find_time(table, asset, (asset, signal))
    free = [name for name in table.columns if name not in (asset, time, signal, failed, maintenance)]
    if asset is None:
        _check_one_asset(table, [name for name in free if name not in (minus, flow)])
    numeric = [name for name in free if _holds_numbers(table, name)]
    sensors = None if options.sensors is None else [table.find(name) for name in options.sensors]
    if options.conditions is None:
        conditions = [
            name for name in numeric if _CONDITION_NAME.fullmatch(key(name)) and name not in (sensors or ())
        ]
    else:
        conditions = [table.find(name) for name in options.conditions]
    chosen = [
        name
        for name in dict.fromkeys(numeric if sensors is None else sensors)
        if name in free and name not in conditions
    ]
    if len(chosen) > MOST_SENSORS:
        raise GaspathError(
            f"{table.source} has {len(chosen)} sensors, and the limit is {MOST_SENSORS}. Pick some with "
            "--sensors, or give --wide if each column is an asset."
        )
    layout = Layout(
        asset=asset,
        time=time,
        time_unit=time and _time_unit(table, sources.tables, time),
        sensors=tuple(chosen),
        conditions=tuple(dict.fromkeys(conditions)),
        all_failed=options.all_failed,
        failed=failed,
        signal=signal,
        minus=minus,
        threshold=options.threshold,
        flow=flow,
        maintenance=maintenance,
        wide=options.wide,
    )
    units = {name: unit for name in layout.numeric if (unit := table.unit(name))}
    if minus in units and signal in units:
        units[minus] = units[signal]
    unused = [name for name in free if name not in numeric] if sensors is None else []
    return replace(layout, units=units), unused


def _check_one_asset(table: Table, columns: list[str]) -> None:
    for name in columns:
        count = table.frame[name].drop_nulls().n_unique()
        if _ASSET_NAME.fullmatch(key(name)) and 1 < count <= len(table) / 2:
            raise GaspathError(
                f"{table.source} would be read as one asset, but '{name}' names {count}. "
                f"Give --asset '{name}', or remove the column if it means something else."
            )


def _holds_numbers(table: Table, name: str) -> bool:
    """Whether a column is one of numbers, if perhaps with a mistyped cell that reading will then name."""
    column = table.frame[name]
    if column.dtype != pl.String or name in table.doubts:
        return column.dtype.is_numeric() or "day or the month" not in table.doubts.get(
            name, "day or the month"
        )
    return column.str.contains(r"^\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*$").sum() > 0.8 * len(column)


def _time_unit(table: Table, others: list[Table], time: str) -> str | None:
    """Dates count in days, unless no file spans more than two."""
    if not table.is_date(time):
        return table.unit(time)
    logs = (log.numbers(time) for log in (table, *others) if len(log) and log.has(time) and log.is_date(time))
    return "d" if any(np.fmax.reduce(log) - np.fmin.reduce(log) > 2 * _DAY for log in logs) else "s"


def _with_failures(fleet: Fleet) -> Fleet:
    """Settle which side of the threshold is failure, and whether a flag marks a moment or an asset."""
    layout = fleet.layout
    flags = fleet.flags[fleet.order]
    marks_rows = bool(
        np.any(flags[fleet.last] & ~flags[fleet.starts[:-1]])
        or np.any(flags & ~flags[fleet.last][fleet.asset])
    )
    rising = True
    if layout.threshold is not None:
        first = fleet.first_where(np.isfinite(fleet.signal))
        if np.all(first < 0):
            raise GaspathError(f"The signal '{layout.signal_name}' has no values.")
        rising = bool(np.median(fleet.signal[first[first >= 0]]) < layout.threshold)
    fleet = fleet.read_as(replace(layout, failed_marks_rows=marks_rows, rising=rising))
    if layout.threshold is not None and fleet.broken[np.minimum(fleet.starts[:-1] + 1, fleet.last)].all():
        raise GaspathError(
            f"Every asset's '{layout.signal_name}' is past {layout.threshold:g} by its second row. "
            "Check the threshold and its unit."
        )
    return fleet


def _screened(fleet: Fleet) -> tuple[Fleet, dict[str, str]]:
    layout = fleet.layout
    left_out = {
        name: reason for name in layout.sensors + layout.conditions if (reason := screen(fleet, name))
    }
    # A condition that never changed in training still tells when later data is unlike it.
    left_out = {
        name: why
        for name, why in left_out.items()
        if name not in layout.conditions or why in (GIVES_AWAY, "is empty")
    }
    sensors = [name for name in layout.sensors if name not in left_out]
    fixed = [name for name in sensors if is_fixed(fleet, name)]
    layout = replace(
        layout,
        sensors=tuple(name for name in sensors if name not in fixed),
        conditions=tuple(name for name in layout.conditions if name not in left_out),
        fixed=tuple(fixed),
    )
    if not layout.channels:
        why = "".join(f" '{name}' {reason}." for name, reason in list(left_out.items())[:5])
        raise GaspathError(f"The logs have no sensor that changes with time, so nothing shows wear.{why}")
    return fleet.read_as(layout), left_out
