"""Score a life model on assets that it has not seen."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.files.read import as_table
from gaspath.learning.intervals import check_level
from gaspath.life import diagnostics, nasa
from gaspath.life.constants import key_column, rows_for
from gaspath.life.fleet import Fleet
from gaspath.life.forecast import Forecast
from gaspath.life.model import LifeModel, Logs, positive
from gaspath.life.scores import score

_ASSETS_DIAGNOSED, _ROWS_DIAGNOSED = 300, 300
_TRUTH_NAME = re.compile("rul|remaining|life|truth|ttf", re.IGNORECASE)


def evaluate(
    model: LifeModel,
    data: Any,
    *,
    truth: Any = None,
    cap: float | None = None,
    level: float = 0.95,
    assets: Any = None,
    units: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Errors, coverage, onset detection, residual checks and sensitivities, with their protocol.

    ``truth`` gives each asset's remaining life after its last row, which is then the only row scored: a
    table of asset and life, or just the lives in order of asset. Without it, every row before a failure is.
    """
    check_level(level)
    limit = positive("cap", cap)
    logs = model.read(data, assets, units)
    fleet = logs.fleet
    remaining = _remaining(logs, truth)
    forecasts, scored = [], []
    done = 0
    for outlook in model.outlooks(fleet, history=truth is None):
        rows = done + outlook.rows
        known = outlook.alive & np.isfinite(remaining[rows])
        forecasts.append(outlook.forecast.take(known))
        scored.append(rows[known])
        done += len(outlook.fleet.order)
    rows = np.concatenate(scored)
    if not len(rows):
        raise GaspathError(
            "No asset in these logs has a known failure ahead of it. Give the true lives with --truth."
        )
    asset, age = fleet.lives.asset[rows], fleet.age[rows] / fleet.time_scale
    where = "the last row of each asset" if truth is not None else "every row before each failure"
    if truth is None and fleet.layout.all_failed and not logs.sources.nasa_conditions:
        logs.notes.append("Each log is taken to end at a failure, as in training. If not, give --truth.")
    return {
        **score(Forecast.joined(forecasts), asset, age, remaining[rows], level, limit),
        **_diagnose(model, fleet, remaining * fleet.time_scale, rows),
        "assets": len(np.unique(fleet.asset[rows])),
        "rows": len(rows),
        "level": level,
        "cap": cap,
        "time_unit": fleet.time_unit,
        "protocol": f"Scored at {where}" + (f", with lives capped at {cap:g}." if cap else "."),
        "notes": logs.notes,
    }


def _remaining(logs: Logs, truth: Any) -> Array:
    """Each row's true remaining life, in the files' unit."""
    fleet, tables = logs.fleet, logs.sources.tables
    if truth is None and logs.sources.cut_short:
        raise GaspathError(
            "The engines of a C-MAPSS test file have not failed yet. Give its RUL file with --truth."
        )
    if truth is None and logs.sources.nasa_conditions:
        return np.concatenate([table.numbers(nasa.REMAINING) for table in tables])[fleet.order]
    if truth is None:
        return fleet.remaining / fleet.time_scale
    final = fleet.lives.asset == fleet.lives.asset[fleet.last][fleet.asset]
    until_last = (fleet.time[fleet.last][fleet.asset] - fleet.time) / fleet.time_scale
    return np.where(final, _read_truth(truth, fleet)[fleet.asset] + until_last, np.nan)


def _read_truth(truth: Any, fleet: Fleet) -> Array:
    if isinstance(truth, list | tuple | np.ndarray) or (
        hasattr(truth, "to_numpy") and not hasattr(truth, "columns")
    ):
        truth = {"rul": np.asarray(truth, float)}
    table = as_table(truth)
    if len(table.columns) == 1:
        name, rows = table.columns[0], list(range(len(table)))
        if len(table) != fleet.assets:
            raise GaspathError(
                f"{table.source} has {len(table)} lives for {fleet.assets} assets. It needs one for each."
            )
    else:
        key = key_column(table, fleet.names)
        others = [name for name in table.columns if name != key]
        name = next((name for name in others if _TRUTH_NAME.search(name)), others[-1])
        rows = rows_for(table.texts(key), fleet.names, table.source)
    lives = table.numbers(name, table.unit(name) and fleet.time_unit)
    if (lives < 0).any():
        raise GaspathError(
            f"{table.row_label(int(np.argmax(lives < 0)))}: a remaining life cannot be negative."
        )
    return lives[rows]


def _diagnose(model: LifeModel, fleet: Fleet, remaining: Array, scored: Array) -> dict[str, float]:
    """Onset, residuals and sensitivity, on the first few hundred assets with a known life."""
    fitted = model.fitted
    kept = fleet.rows_of(np.unique(fleet.asset[scored])[:_ASSETS_DIAGNOSED])
    kept = kept[~fleet.broken[kept]]
    histories = fitted.cleaner.clean(fleet.keep(kept))[0]
    rows = np.flatnonzero(np.isin(kept, scored))
    results = diagnostics.residual_checks(*diagnostics.residuals(fitted.forecaster, histories))
    results |= diagnostics.sensitivity(
        fitted.forecaster, histories, rows[:: len(rows) // _ROWS_DIAGNOSED + 1]
    )
    # A lead time means something only for logs that run up to the failure.
    if len(rows) > histories.assets:
        life = (histories.age + remaining[kept])[histories.last]
        for prefix, onset in (("", fitted.onset), ("single_reading_", fitted.single_reading_onset)):
            lead, false_alarms = onset.scores(histories, life)
            results[f"{prefix}onset_lead_time"] = lead / fleet.time_scale
            results[f"{prefix}onset_false_alarms"] = false_alarms
    return results
