"""Fitting a deck to files or frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gaspath.core.errors import GaspathError, choose
from gaspath.core.progress import track
from gaspath.core.types import Array
from gaspath.deck.auto import RETUNED_ROWS, fit_auto
from gaspath.deck.candidates import Readings
from gaspath.deck.channels import channel_notes
from gaspath.deck.conditioning import Prediction
from gaspath.deck.envelope import Envelope
from gaspath.deck.folds import MOST_SCORED, SCORING_FOLDS, assign_folds, set_points
from gaspath.deck.lssvm import FIT_ROWS
from gaspath.deck.methods import METHODS, NESTED_ROWS, fit_published
from gaspath.deck.model import Deck, Output, Surrogate
from gaspath.deck.points import FEWEST_POINTS, BenchPoints, LeftOut, read_points
from gaspath.deck.prior import EnginePrior, map_channels
from gaspath.deck.scores import Validation
from gaspath.deck.similarity import views
from gaspath.deck.uncertainty import parse_tolerances
from gaspath.engine.channels import Channels
from gaspath.engine.description import Engine
from gaspath.engine.engine_file import load_engine
from gaspath.files.read import as_tables
from gaspath.learning.intervals import Calibration

# An output follows the engine model only if that runs at this share of its points.
_REACHED = 0.5
# A calibration takes seconds, so each leaves out a third of the folds at once.
_ENGINE_FOLDS = 3
_NAMED_SUSPECTS = 200


@dataclass(frozen=True)
class _EngineValues:
    """The engine model's value of each column at each point: calibrated to all, and without each fold."""

    calibrated: dict[str, Array] = field(default_factory=dict)
    without_fold: dict[int, dict[str, Array]] = field(default_factory=dict)


def fit(
    data: Any,
    inputs: Sequence[str] | str,
    outputs: Sequence[str] | str,
    *,
    method: str = "auto",
    engine: Engine | str | Path | None = None,
    mapping: Mapping[str, str] | None = None,
    fuel_density: float | None = None,
    units: Mapping[str, str] | None = None,
    uncertainty: Mapping[str, str | float] | None = None,
    all_rows: bool = False,
    seed: int = 0,
) -> Deck:
    """Fit a deck to bench points or raw runs: paths, folders, frames or dicts of columns.

    ``engine`` is calibrated to the points and becomes the prior of ``auto``; ``mapping`` names its
    quantities' columns, and ``fuel_density`` (kg/m³) converts fuel that is measured by volume.
    ``uncertainty`` holds instruments' limits for every later prediction. ``all_rows`` uses each row as it
    is, with no search for steady stretches or suspect points.
    """
    method = choose("method", method, METHODS)
    if engine is None and (mapping or fuel_density):
        raise GaspathError("--map and --fuel-density describe the columns to an engine: add --engine.")
    if engine is not None and method != "auto":
        raise GaspathError(f"Only the method auto takes --engine, and {method} does not.")
    tables, inputs, outputs = as_tables(data, units), as_names(inputs), as_names(outputs)
    start, further = None, []
    if engine is not None:
        model = load_engine(engine)
        start = model, map_channels(tables, model, inputs, mapping, fuel_density)
        named = [tables[0].find(name) for name in (*inputs, *outputs)]
        further = [column for column in start[1].columns.values() if column not in named]
    points = read_points(tables, inputs, outputs, further, all_rows=all_rows)
    tolerances = parse_tolerances(uncertainty or {}, (*points.inputs, *points.outputs))
    deck = fit_points(points, method, start, screen=not all_rows, seed=seed)[0]
    return replace(deck, tolerances=tolerances)


def as_names(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def fit_points(
    points: BenchPoints,
    method: str,
    start: tuple[Engine, Channels] | None = None,
    *,
    screen: bool = True,
    seed: int = 0,
) -> tuple[Deck, BenchPoints]:
    """The deck, and the points with NaN for each suspect reading."""
    groups = set_points(points.x)
    folds = assign_folds(groups, SCORING_FOLDS, seed)
    prior, engine, notes = None, _EngineValues(), list(points.notes)
    outputs, left_out = [], list(points.left_out)
    cleaned = replace(points, values=points.values.copy())
    # Threads slow the many small factorisations, and help only the few large ones.
    with threadpool_limits(1 if len(points) <= MOST_SCORED else None, "blas"):
        if start is not None:
            prior, engine = _calibrate(*start, points, folds, notes)
        for index in range(len(points.outputs)):
            if method == "auto":
                output, suspects = _auto_output(points, index, folds, engine, screen, seed)
                left_out += _describe_suspects(points, index, output, suspects, engine)
                cleaned.y[suspects, index] = np.nan
            else:
                output = _published_output(points, index, method, groups, folds, seed)
            outputs.append(output)
    if prior is not None:
        notes += [
            f"the engine model does not give '{output.column.name}' at these points, so it is fitted without"
            for output in outputs
            if output.with_engine is None
        ]
    if method.endswith("lssvm") and len(points) > FIT_ROWS:
        notes.append(f"{method} is fitted to a random {FIT_ROWS:,} of the points; auto uses them all")
    deck = Deck(
        method,
        points.inputs,
        tuple(outputs),
        Envelope.around(points.x),
        len(points),
        _protocol(method, folds),
        tuple(left_out),
        tuple(dict.fromkeys([*notes, *channel_notes(points, outputs)])),
        prior,
    )
    return deck, cleaned


def _calibrate(
    engine: Engine, channels: Channels, points: BenchPoints, folds: Array, notes: list[str]
) -> tuple[EnginePrior, _EngineValues]:
    prior, calibration = EnginePrior.calibrated(engine, channels, points)
    notes += calibration.notes
    notes += [
        f"suspect channel: '{channels.columns[name]}': {why}" for name, why in calibration.unmatched.items()
    ]
    without_fold = {}
    if len(points) <= RETUNED_ROWS:
        for part in track(range(_ENGINE_FOLDS), "Calibrating the engine without the scored points"):
            blind = EnginePrior.calibrated(engine, channels, points.take(folds % _ENGINE_FOLDS != part))[0]
            values = blind.values(points.inputs, points.x)
            without_fold |= dict.fromkeys(range(part, SCORING_FOLDS, _ENGINE_FOLDS), values)
    return prior, _EngineValues(prior.values(points.inputs, points.x), without_fold)


def _auto_output(
    points: BenchPoints, index: int, folds: Array, engine: _EngineValues, screen: bool, seed: int
) -> tuple[Output, Array]:
    column = points.outputs[index]
    rows = np.flatnonzero(~np.isnan(points.y[:, index]))
    readings = Readings(points.x[rows], points.y[rows, index])
    choices = views(points.inputs, column, readings.x)
    plain = fit_auto(choices, readings, folds[rows], screen=screen, seed=seed)
    calibration, validation = _validate(readings, (plain.mean, plain.variance))
    output = Output(column, Surrogate(calibration, plain.blend), validation)

    modelled = engine.calibrated.get(column.name, np.full(len(points), np.nan))
    reached = np.flatnonzero(~np.isnan(modelled[rows]))
    if len(reached) < _REACHED * len(rows) or len(np.unique(folds[rows[reached]])) < FEWEST_POINTS:
        return output, rows[plain.suspects]
    rows = rows[reached]
    readings = replace(readings.take(reached), engine=modelled[rows])
    blind = {fold: values[column.name][rows] for fold, values in engine.without_fold.items()}
    guided = fit_auto(choices, readings, folds[rows], screen=screen, seed=seed, engine_without=blind)
    calibration, validation = _validate(readings, (guided.mean, guided.variance))
    output = replace(output, with_engine=Surrogate(calibration, guided.blend), validation=validation)
    return output, rows[guided.suspects]


def _published_output(
    points: BenchPoints, index: int, method: str, groups: Array, folds: Array, seed: int
) -> Output:
    rows = ~np.isnan(points.y[:, index])
    x, y = points.x[rows], points.y[rows, index]
    model, held_out, settings, history = fit_published(method, x, y, groups[rows], folds[rows], seed)
    calibration, validation = _validate(Readings(x, y), held_out)
    surrogate = Surrogate(calibration, published=model)
    return Output(points.outputs[index], surrogate, validation, settings=settings, search_history=history)


def _validate(readings: Readings, held_out: Prediction) -> tuple[Calibration, Validation]:
    scored = np.isfinite(held_out[0] + held_out[1])
    mean, deviation = held_out[0][scored], np.sqrt(held_out[1][scored])
    validation = Validation(readings.x[scored], readings.y[scored], mean, deviation)
    return Calibration.fit(validation.errors / deviation), validation


def _describe_suspects(
    points: BenchPoints, index: int, output: Output, suspects: Array, engine: _EngineValues
) -> list[LeftOut]:
    name, named = output.column.name, suspects[:_NAMED_SUSPECTS]
    modelled = engine.calibrated[name][named] if output.with_engine else None
    expected = output.predict(points.x[named], 0.95, modelled)[0]
    described = [
        LeftOut(
            points.label(row),
            f"suspect: {name} reads {points.y[row, index]:.6g} where the rest imply {value:.4g}",
        )
        for row, value in zip(named, expected, strict=True)
    ]
    if more := len(suspects) - len(named):
        described.append(LeftOut(f"{more:,} more points", f"suspect: {name} is far from what the rest imply"))
    return described


def _protocol(method: str, folds: Array) -> str:
    whole = "repeats of a set point kept together"
    if len(folds) > MOST_SCORED:
        return f"a tenth of the set points held out, {whole}"
    searched_once = method == "pso-dnn" or (method == "ngo-lssvm" and len(folds) > NESTED_ROWS)
    once = "; the search for settings saw all folds" if searched_once else ""
    return f"{folds.max() + 1}-fold cross-validation, {whole}{once}"
