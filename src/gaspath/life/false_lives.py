"""Find the training logs whose length is no life, and keep them as assets that had not yet failed."""

from dataclasses import replace

import numpy as np

from gaspath.core.types import Array
from gaspath.files.names import listed
from gaspath.life.cleaning import Cleaner
from gaspath.life.fleet import Fleet
from gaspath.life.histories import Histories
from gaspath.life.onset import Onset
from gaspath.life.overhauls import CONFIRMING, Overhauls, clean

# Wear that falls by this share of a typical failure's, and by this many times the usual fall, was repaired.
_SETBACK, _TIMES_USUAL = 0.3, 4


def true_lives(fleet: Fleet, cleaner: Cleaner, notes: list[str]) -> tuple[Fleet, Histories, Overhauls | None]:
    """The fleet and its histories, parted at each unmarked overhaul and cut at each unmarked repair."""
    overhauls = Overhauls.fit(fleet, cleaner.clean(fleet)[0])
    fleet, histories, _ = clean(fleet, cleaner, overhauls)
    # A life that ends in an overhaul has its last rows after it, while the step was being confirmed.
    repair = _unmarked_repairs(histories)
    overhauled = np.roll(fleet.assumed[histories.last], -1)
    repair = np.where(overhauled, np.maximum(histories.last - CONFIRMING, histories.starts[:-1]), repair)
    repaired, spiked = repair >= 0, _failed_by_spike(fleet, histories)
    for lives, finding in (
        (fleet.assumed[histories.last], "went back to nearly new in mid-life, which counts as an overhaul"),
        (
            repaired & ~overhauled,
            "got much better in mid-life, as after a repair, and counts only up to there",
        ),
        (spiked, "crossed the threshold by one wild reading, and counts as not failed"),
    ):
        if lives.any():
            names = [fleet.names[asset] for asset in fleet.asset[histories.last[lives]]]
            notes.append(f"Each of these assets {finding}: {listed(names)}.")
    if repaired.any():
        end = np.where(repaired, repair, histories.last)
        fleet = fleet.keep(np.flatnonzero(np.arange(len(histories.age)) <= end[histories.asset]))
        histories = cleaner.clean(fleet)[0]
    return fleet, replace(histories, life=np.where(repaired | spiked, np.nan, histories.life)), overhauls


def _unmarked_repairs(histories: Histories) -> Array:
    """For each life, the row at which its wear peaked before a great fall, or -1."""
    life = np.median(histories.life[histories.failed]) if histories.failed.any() else 0
    if not life > 0:
        return np.full(histories.assets, -1)
    wear = Onset.fit(histories, float(life)).wear(histories)[0]
    lifted = wear + histories.asset * (wear.max() + 1)  # So that one running maximum serves all assets.
    peak = np.maximum.accumulate(lifted)
    fall = peak - lifted
    limit = max(_SETBACK, _TIMES_USUAL * np.median(np.maximum.reduceat(fall, histories.starts[:-1])))
    found = histories.first_where(fall > limit)
    return np.where(found >= 0, histories.latest(lifted == peak)[found], -1)


def _failed_by_spike(fleet: Fleet, histories: Histories) -> Array:
    """Whether each life's crossing is a rejected reading, right after one not half way to the threshold."""
    threshold, signal = fleet.layout.threshold, histories.signal
    if threshold is None:
        return np.zeros(histories.assets, bool)
    believed = np.isfinite(signal)
    new, latest = signal[histories.first_where(believed)], histories.latest(believed)[histories.last]
    far = np.abs(signal[latest] - new) < np.abs(threshold - new) / 2
    return fleet.broken[histories.last] & (latest == histories.last - 1) & far
