"""Every method side by side on the same points and folds."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaspath.core.errors import GaspathError, choose
from gaspath.deck.fitting import as_names, fit_points
from gaspath.deck.methods import METHODS
from gaspath.deck.model import Deck
from gaspath.deck.points import BenchPoints, gather, read_points
from gaspath.deck.scores import Validation
from gaspath.files.read import as_tables
from gaspath.files.table import Table
from gaspath.learning.intervals import check_level


@dataclass(frozen=True)
class Comparison:
    """Each method's deck, and its validation of each output: on test points if there were any."""

    decks: dict[str, Deck]
    validations: dict[str, list[Validation]]
    scores: dict[str, dict[str, dict[str, float]]]
    """By method, then output, then metric."""
    seconds: dict[str, float]
    protocol: str

    def best(self, output: str) -> str:
        return min(self.scores, key=lambda method: self.scores[method][output]["rmse"])

    @property
    def first(self) -> Deck:
        return next(iter(self.decks.values()))


def compare(
    data: Any,
    inputs: Sequence[str] | str,
    outputs: Sequence[str] | str,
    *,
    methods: Sequence[str] = METHODS,
    test: Any = None,
    units: Mapping[str, str] | None = None,
    all_rows: bool = False,
    level: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """Score the methods by cross-validation, or on ``test`` points, which also show the intervals' coverage.

    Readings that ``auto`` holds suspect are kept from every method, so that all learn from the same rows.
    """
    check_level(level)
    chosen = {choose("method", method, METHODS) for method in methods}
    if not chosen:
        raise GaspathError(f"Name at least one method out of {', '.join(METHODS)}.")
    points = read_points(as_tables(data, units), as_names(inputs), as_names(outputs), all_rows=all_rows)
    held = None if test is None else _test_points(points, as_tables(test, units), all_rows)
    decks, validations, scores, seconds = {}, {}, {}, {}
    for method in filter(chosen.__contains__, METHODS):
        start = time.perf_counter()
        deck, points = fit_points(points, method, screen=not all_rows, seed=seed)
        decks[method], seconds[method] = deck, time.perf_counter() - start
        validations[method] = (
            [output.validation for output in deck.outputs] if held is None else _tested(deck, held)
        )
        scores[method] = {}
        for output, validation in zip(deck.outputs, validations[method], strict=True):
            half_widths = output.surrogate.calibration.factor(level) * validation.deviation
            own = validation.scores() | {"interval_width": 2 * float(half_widths.mean())}
            if held is not None:
                own["coverage"] = float(np.mean(np.abs(validation.errors) <= half_widths))
            scores[method][output.column.name] = own
    protocol = f"{len(held):,} test points" if held is not None else _joint_protocol(decks)
    return Comparison(decks, validations, scores, seconds, protocol)


def _test_points(points: BenchPoints, tables: Sequence[Table], all_rows: bool) -> BenchPoints:
    held = gather(tables, points.inputs, points.outputs, (), all_rows)
    if np.isnan(held.y).all(axis=0).any():
        raise GaspathError(f"{tables[0].source} has no row with all inputs and a reading of each output.")
    return held


def _tested(deck: Deck, held: BenchPoints) -> list[Validation]:
    level = 0.95
    means, half_widths, _ = deck.evaluate(held.x, level)
    validations = []
    for output, measured, mean, half_width in zip(deck.outputs, held.y.T, means, half_widths, strict=True):
        known = ~np.isnan(measured)
        deviation = half_width / (output.surrogate.calibration.factor(level) or 1.0)
        validations.append(Validation(held.x[known], measured[known], mean[known], deviation[known]))
    return validations


def _joint_protocol(decks: Mapping[str, Deck]) -> str:
    common = next(iter(decks.values())).protocol.partition(";")[0]
    searched_once = [method for method, deck in decks.items() if deck.protocol != common]
    return common + (f"; the search of {' and '.join(searched_once)} saw all folds" if searched_once else "")
