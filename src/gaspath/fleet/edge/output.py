"""The agent's corrected samples as CSV, row by row as they come."""

import csv
import io
from collections.abc import Callable

import numpy as np

from gaspath.files.units import header
from gaspath.fleet.samples import RESULTS, Batch, frame_of, is_text
from gaspath.fleet.service import Warnings


class CsvOutput:
    """The columns of ``sensor correct`` without ``file``. The header comes again only if a unit changes."""

    def __init__(self, engine: str, write: Callable[[str], None]) -> None:
        self._engine, self._write, self._warn = engine, write, Warnings()
        self._header: list[str] = []

    def __call__(self, batch: Batch) -> None:
        rows, samples = batch.corrected_rows, batch.samples
        if not len(rows):
            return
        time = samples.columns.get(samples.time_column or "", samples.time)
        names = [header("time", None if is_text(time) else samples.time_unit), "engine"]
        names += [*(header(name, batch.unit) for name in RESULTS), "status"]
        text = io.StringIO()
        if names != self._header:
            csv.writer(text, lineterminator="\n").writerow(names)
        columns = {"time": time[rows], "engine": np.full(len(rows), self._engine, object)}
        columns |= {name: batch.results[name][rows] for name in (*RESULTS, "status")}
        try:
            self._write(
                text.getvalue() + frame_of(columns).write_csv(include_header=False).removesuffix("\n")
            )
            self._header = names
        except OSError as error:
            self._warn(
                f"The corrected samples cannot be written: {error}. They are still sent to the ground."
            )
