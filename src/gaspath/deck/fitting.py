"""Fitting a deck to files or frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gaspath.core.errors import GaspathError, choose
from gaspath.core.types import Array
from gaspath.deck.channels import channel_notes
from gaspath.deck.envelope import Envelope
from gaspath.deck.folds import MOST_SCORED
from gaspath.deck.guidance import guide, read_with_engine
from gaspath.deck.lssvm import FIT_ROWS
from gaspath.deck.methods import METHODS, NESTED_ROWS
from gaspath.deck.model import Deck
from gaspath.deck.outputs import (
    auto_output,
    describe_suspects,
    fitting_threads,
    published_output,
    scoring_folds,
)
from gaspath.deck.points import BenchPoints
from gaspath.deck.uncertainty import parse_tolerances
from gaspath.engine.description import Engine
from gaspath.files.read import as_tables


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
    simulated: bool = False,
) -> Deck:
    """Fit a deck to bench points or raw runs: paths, folders, frames or dicts of columns.

    ``engine`` is calibrated to the points and becomes the prior of ``auto``; ``mapping`` names its
    quantities' columns, and ``fuel_density`` (kg/m³) converts fuel that is measured by volume.
    ``uncertainty`` holds instruments' limits for every later prediction. ``all_rows`` uses each row as it
    is, with no search for steady stretches or suspect points. ``simulated`` makes reports say so.
    """
    method = choose("method", method, METHODS)
    if engine is not None and method != "auto":
        raise GaspathError(f"Only the method auto takes --engine, and {method} does not.")
    points, start = read_with_engine(
        as_tables(data, units), as_names(inputs), as_names(outputs), engine, mapping, fuel_density, all_rows
    )
    tolerances = parse_tolerances(uncertainty or {}, (*points.inputs, *points.outputs))
    deck, points = fit_points(points, method, screen=not all_rows, seed=seed)
    if start is not None:
        deck = guide(deck, points, start, screen=not all_rows, seed=seed)
    return replace(deck, tolerances=tolerances, simulated=simulated)


def as_names(names: Sequence[str] | str) -> list[str]:
    """One label or several, as text."""
    return [str(name) for name in ([names] if np.isscalar(names) else names)]


def fit_points(points: BenchPoints, method: str, *, screen: bool, seed: int) -> tuple[Deck, BenchPoints]:
    """The deck, and the points with NaN for each suspect reading."""
    groups, folds = scoring_folds(points, seed)
    outputs, left_out, notes = [], list(points.left_out), list(points.notes)
    cleaned = replace(points, values=points.values.copy())
    with fitting_threads(len(points)):
        for index in range(len(points.outputs)):
            if method == "auto":
                output, suspects = auto_output(points, index, folds, screen, seed)
                left_out += describe_suspects(points, index, output, suspects)
                cleaned.y[suspects, index] = np.nan
            else:
                output = published_output(points, index, method, groups, folds, seed)
            outputs.append(output)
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
    )
    return deck, cleaned


def _protocol(method: str, folds: Array) -> str:
    whole = "repeats of a set point kept together"
    if len(folds) > MOST_SCORED:
        return f"a tenth of the set points held out, {whole}"
    searched_once = method == "pso-dnn" or (method == "ngo-lssvm" and len(folds) > NESTED_ROWS)
    once = "; the search for settings saw all folds" if searched_once else ""
    return f"{folds.max() + 1}-fold cross-validation, {whole}{once}"
