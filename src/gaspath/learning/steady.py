"""Find the steady stretches in a raw engine log, and leave a table of distinct points alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaspath.core.types import Array

# A steady setting stays this close to its mean, as a share of its range, or within its noise.
_BAND = 0.012
_NOISE_MULTIPLE = 5
# A channel noisier than this share of its range cannot mark the steps of a run.
_WIDEST_BAND = 0.04
# The halves of a ramp that fills the band differ by one band; those of a stretch by less than this.
_DRIFT = 0.6
# A run much shorter than the stretch after it may be the approach to that stretch, and must be flatter.
_APPROACH_LENGTH, _APPROACH_DRIFT = 0.25, 0.15
# Readings settle more slowly than settings, and get a wider band.
_READING_BAND = 0.03
_FEWEST_ROWS, _FEWEST_SECONDS = 4, 2.0
# Rows this far apart are points or averages already: a spool settles within seconds.
_SLOWEST_LOG_SECONDS = 30.0
# What makes a log: the share of steady rows (less where a clock vouches for it), and their stretch's length.
_STEADY_SHARE, _STEADY_SHARE_TIMED, _TYPICAL_ROWS = 0.4, 0.25, 5
# In a log, readings scatter little within a stretch, and the noisy settings do not explain that scatter.
_SCATTER, _EXPLAINED = 0.35, 0.25


@dataclass(frozen=True)
class SteadyPoints:
    """Which point each row belongs to. In a table of distinct points, every row is its own."""

    point: Array
    """For each row its point, counted from 0 in row order, or -1 for a row left out."""
    is_log: bool

    @classmethod
    def every_row(cls, rows: int) -> Self:
        return cls(np.arange(rows), is_log=False)

    @classmethod
    def of_log(cls, labels: Array) -> Self:
        """From labels that rise with the rows but may skip numbers, and are -1 for rows left out."""
        return cls(np.unique(np.append(-1, labels), return_inverse=True)[1][1:] - 1, is_log=True)

    @property
    def left_out(self) -> Array:
        """The rows of transients."""
        return np.flatnonzero(self.point < 0)

    @property
    def counts(self) -> Array:
        """The number of rows behind each point."""
        return np.bincount(self.point[self.point >= 0])

    @property
    def stretches(self) -> list[Array]:
        """The rows of each point."""
        return np.split(np.flatnonzero(self.point >= 0), np.cumsum(self.counts))[:-1]

    def average(self, values: Array) -> Array:
        """A value per point from a value (or a row of values) per row, without gaps and spikes."""
        if not self.is_log:
            return values
        if values.ndim > 1:
            return np.column_stack([self.average(column) for column in values.T])
        return np.array([_mean_without_spikes(values[rows]) for rows in self.stretches])


def find_steady(settings: Array, readings: Array, time: Array | None = None) -> SteadyPoints:
    """Split rows in logged order into steady stretches, if they are a log.

    ``settings`` has a column for everything that fixes the operating point. Include rotor speed wherever
    it was measured: a throttle lever stands still long before the engine does. ``readings`` has a column
    per measured result, ``time`` is in seconds. Any of them may hold NaN.
    """
    rows = len(settings)
    table = SteadyPoints.every_row(rows)
    if rows < 3 * _FEWEST_ROWS:
        return table
    settings, readings = _varying(settings), _varying(readings)
    step = 0.0 if time is None else _time_step(time)
    band = np.maximum(_BAND, _NOISE_MULTIPLE * _noise(settings))
    paced = band <= _WIDEST_BAND
    if step > _SLOWEST_LOG_SECONDS or not paced.any():
        return table

    fewest = max(_FEWEST_ROWS, round(_FEWEST_SECONDS / step)) if step else _FEWEST_ROWS
    spans = _spans(settings[:, paced] / band[paced], fewest)
    lengths = np.array([stop - start for start, stop in spans], int)
    if len(spans) < 2 or lengths.sum() < rows * (_STEADY_SHARE_TIMED if step else _STEADY_SHARE):
        return table
    if np.median(np.repeat(lengths, lengths)) < _TYPICAL_ROWS:
        return table
    if not _only_noise_within(spans, settings[:, ~paced], readings):
        return table

    readings = readings / np.maximum(_READING_BAND, _NOISE_MULTIPLE * _noise(readings))
    point = np.full(rows, -1)
    for number, (start, stop) in enumerate(spans):
        point[start + _settling_rows(readings[start:stop]) : stop] = number
    return SteadyPoints(point, is_log=True)


def _varying(values: Array) -> Array:
    """The columns that vary, with gaps bridged, as shares of their range."""
    rows = np.arange(len(values))
    columns = [np.empty((len(rows), 0))]
    for column in np.asarray(values, float).reshape(len(rows), -1).T:
        known = np.isfinite(column)
        if not known.any():
            continue
        bridged = np.interp(rows, rows[known], column[known])
        # A running median keeps a spike from stretching the range, and clipping keeps it within bounds.
        smooth = np.median(sliding_window_view(bridged, 5), axis=1)
        span = np.ptp(smooth) or np.ptp(bridged)
        if span > 0:
            columns.append(np.clip(bridged, smooth.min() - span, smooth.max() + span)[:, None] / span)
    return np.hstack(columns)


def _time_step(time: Array) -> float:
    """The usual seconds between rows, also where several rows share one stamp; 0 if time never moves."""
    known = time[np.isfinite(time)]
    steps = np.diff(known)
    forward = steps[steps > 0]
    return float(np.median(forward) * len(forward) / np.sum(steps >= 0)) if len(forward) else 0.0


def _noise(values: Array) -> Array:
    """Each column's standard deviation of noise, from second differences, which ignore ramps."""
    return np.quantile(np.abs(np.diff(values, 2, axis=0)), 0.68, axis=0) / np.sqrt(6)


def _spans(levels: Array, fewest: int) -> list[tuple[int, int]]:
    """The runs of at least ``fewest`` rows without drift, in ``levels`` counted in bands.

    They are grown backwards in time, because a hold is steadiest just before it ends.
    """
    rows = len(levels)
    backwards = levels[::-1]
    starts = np.flatnonzero(np.abs(backwards[fewest - 1 :] - backwards[: 1 - fewest]).max(axis=1) <= 2)
    spans: list[tuple[int, int]] = []
    index = following = 0
    while index < len(starts):
        start = int(starts[index])
        length = _rows_in_band(backwards[start:])
        stop = start + length
        if length >= fewest:
            halves = np.array_split(backwards[start:stop], 2)
            drift = np.abs(halves[0].mean(axis=0) - halves[1].mean(axis=0)).max()
            if drift <= (_APPROACH_DRIFT if length < _APPROACH_LENGTH * following else _DRIFT):
                spans.append((rows - stop, rows - start))
                following = length
        index = int(np.searchsorted(starts, stop))
    return spans[::-1]


def _rows_in_band(levels: Array) -> int:
    """The number of leading rows that each stay within one band of the mean of those before."""
    size = 32
    while True:
        window = levels[:size]
        means = np.cumsum(window, axis=0)[:-1] / np.arange(1, len(window))[:, None]
        outside = np.abs(window[1:] - means).max(axis=1) > 1
        if outside.any():
            return int(outside.argmax()) + 1
        if size >= len(levels):
            return len(levels)
        size *= 4


def _only_noise_within(spans: list[tuple[int, int]], noisy_settings: Array, readings: Array) -> bool:
    """Tell a log from a table sorted by one setting, in which another setting moves from row to row."""
    if not readings.size:
        return not noisy_settings.size

    def within(values: Array) -> Array:
        return np.vstack([values[start:stop] - values[start:stop].mean(axis=0) for start, stop in spans])

    scatter = within(readings)
    if (
        np.min(np.abs(scatter).mean(axis=0) / np.abs(readings - readings.mean(axis=0)).mean(axis=0))
        > _SCATTER
    ):
        return False
    if not noisy_settings.size:
        return True
    causes = within(noisy_settings)
    explained = np.sum((causes @ np.linalg.lstsq(causes, scatter)[0]) ** 2, axis=0)
    by_chance = causes.shape[1] / (len(scatter) - len(spans))
    return bool(np.all(explained <= (_EXPLAINED + by_chance) * np.sum(scatter**2, axis=0)))


def _settling_rows(readings: Array) -> int:
    """The leading rows, at most half, in which a reading (in bands) has yet to reach its final value."""
    half = len(readings) // 2
    settled = np.all(np.abs(readings[:half] - np.median(readings[half:], axis=0)) <= 1, axis=1)
    return int(settled.argmax()) if settled.any() else half


def _mean_without_spikes(values: Array) -> float:
    known = values[np.isfinite(values)]
    if not len(known):
        return np.nan
    distance = np.abs(known - np.median(known))
    # Three quarters of normal readings lie within 1.15 deviations, so this keeps nearly six.
    return float(known[distance <= 5 * np.quantile(distance, 0.75, method="lower")].mean())
