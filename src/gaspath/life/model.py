"""A fitted life model: forecast, evaluate, report and save. None of these imports JAX or scikit-learn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gaspath.core.errors import GaspathError
from gaspath.core.parallel import spread
from gaspath.core.progress import track
from gaspath.core.types import Array
from gaspath.files.model_file import ModelCard, ModelFile, write_model
from gaspath.files.read import as_table
from gaspath.files.table import Table, is_pandas
from gaspath.learning.intervals import check_level
from gaspath.life import stream
from gaspath.life.fleet import Fleet
from gaspath.life.outlook import Fitted, Outlook
from gaspath.life.reading import read_fleet
from gaspath.life.sources import Sources, open_sources

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Logs:
    """A fleet as read for one model."""

    sources: Sources
    fleet: Fleet
    notes: list[str]


@dataclass(frozen=True)
class LifeModel:
    """Made by :func:`gaspath.life.fit`, or opened by :func:`gaspath.load`.

    ``data`` is a path, a folder, a pandas or Polars frame, or a list of those. ``assets`` is a table of
    constants for assets that the training one lacked, and ``units`` gives those that headers lack.
    """

    card: ModelCard
    fitted: Fitted = field(repr=False)
    training: Outlook | None = field(default=None, repr=False)
    """Held-out forecasts for the training fleet. The model file does not keep them."""

    def save(self, path: str | Path) -> None:
        write_model(path, self.card, self.fitted)

    def predict(self, data: Any, **options: Any) -> Any:
        """The table of :meth:`forecast` as a frame: pandas for pandas, and otherwise Polars.

        A row for each row of a pandas frame keeps that frame's index.
        """
        table = self.forecast(data, **options)
        by_row = is_pandas(data) and options.get("history") and len(table) == len(data)
        return table.to_frame(like=data, rows=slice(None) if by_row else None)

    def forecast(
        self,
        data: Any,
        *,
        history: bool = False,
        cap: float | None = None,
        level: float = 0.95,
        horizon: float | None = None,
        assets: Any = None,
        units: Mapping[str, str] | None = None,
        scheduler: str | None = None,
    ) -> Table:
        """Each asset's remaining life; with ``history``, at every row, using only that row's past.

        ``cap`` limits the life before the expectation is taken, and the bounds. ``horizon`` adds the
        chance of failing within it. Both are in the unit of the time column, as the results are.
        ``scheduler`` is the address of a Dask cluster to share the work.
        """
        check_level(level)
        cap, horizon = positive("cap", cap), None if horizon is None else positive("horizon", horizon)
        logs = self.read(data, assets, units)
        fleet, notes = logs.fleet, logs.notes
        del logs  # Frees the tables' columns that were converted or are not read.
        work = partial(_forecast_block, self.fitted, history, level, cap, horizon)
        parts = list(spread(work, ((block.detached(), block.order) for block in _blocks(fleet)), scheduler))
        frame = pl.concat(parts).sort("row") if history else pl.concat(parts)
        frame = frame.insert_column(2, fleet.stamps.gather(frame["row"]).alias("time")).drop("row")
        if all(
            name.isascii() and name.isdecimal() and len(name) < 18 and str(int(name)) == name
            for name in fleet.names
        ):
            frame = frame.with_columns(pl.col("asset").cast(pl.Int64))
        timed = ["rul", "rul_low", "rul_high"] + ["time"] * (not fleet.stamps.dtype.is_temporal())
        return Table(
            frame, dict.fromkeys(timed, fleet.time_unit) if fleet.time_unit else {}, notes=tuple(notes)
        )

    def read(self, data: Any, assets: Any = None, units: Mapping[str, str] | None = None) -> Logs:
        sources = open_sources(data, units, "test")
        notes = list(sources.notes)
        fleet = read_fleet(sources, self.fitted.layout, notes)
        constants = (
            self.fitted.constants if assets is None else self.fitted.constants.reread(as_table(assets))
        )
        return Logs(sources, replace(fleet, constants=constants.of(fleet.names)), notes)

    def outlooks(self, fleet: Fleet, history: bool) -> Iterator[Outlook]:
        """Forecasts at each asset's last row, or at all, for a few assets at a time."""
        for block in _blocks(fleet):
            yield _outlook(self.fitted, block, history)

    def evaluate(self, data: Any, **options: Any) -> dict[str, Any]:
        """Scores on other assets: see :func:`gaspath.life.evaluation.evaluate`."""
        from gaspath.life.evaluation import evaluate

        return evaluate(self, data, **options)

    def report(self, path: str | Path, data: Any = None, **options: Any) -> Path:
        """Write the report on the fleet in ``data``, or without that on the fit that was just made."""
        from gaspath.life.report import write_report

        return write_report(self, path, data, **options)

    def init(self, asset: str = "asset") -> stream.State:
        """The state of one asset with no readings yet. Its name finds its constants, if the model has any."""
        return stream.init(self.fitted, asset)

    def step(
        self, state: stream.State, reading: Mapping[str, Any], level: float = 0.95
    ) -> tuple[stream.State, stream.Step]:
        """The next state and forecast, given one more row of the log. The forecast is in training's unit.

        A name may carry its unit, as in ``'EGT [degC]'``; one that does not is in the unit of training.
        """
        return stream.step(self.fitted, state, reading, check_level(level))


def _blocks(fleet: Fleet) -> Iterator[Fleet]:
    return track(fleet.blocks(_ROWS_AT_ONCE), "Forecasting", len(fleet.order) // _ROWS_AT_ONCE + 1)


def _outlook(fitted: Fitted, block: Fleet, history: bool) -> Outlook:
    return fitted.outlook(block, np.arange(len(block.order)) if history else block.last)


def _forecast_block(
    fitted: Fitted, history: bool, level: float, cap: float, horizon: float | None, job: tuple[Fleet, Array]
) -> pl.DataFrame:
    """Forecasts for a few assets, given with the place of each of their rows in the input."""
    block, places = job
    outlook = _outlook(fitted, block, history)
    columns = {"row": places[outlook.rows], "asset": pl.Series(block.names).gather(block.asset[outlook.rows])}
    columns |= outlook.columns(level, cap)
    if horizon:
        columns["failure_probability"] = outlook.failure_probability(horizon)
    return pl.DataFrame(columns)


def positive(name: str, value: float | None) -> float:
    """A time span that the user gave, or infinity for none."""
    if value is not None and not value > 0:
        raise GaspathError(f"The {name} must be above zero, not {value:g}.")
    return np.inf if value is None else value


def from_file(file: ModelFile) -> LifeModel:
    return LifeModel(file.card, file.content(Fitted, "life"))
