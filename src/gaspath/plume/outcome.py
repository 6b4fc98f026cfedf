"""What a fit leaves behind."""

from dataclasses import dataclass
from pathlib import Path

from gaspath.core.types import Array
from gaspath.files.table import Table
from gaspath.plume.model import Assignment, StateModel
from gaspath.plume.training_set import TrainingSet


@dataclass(frozen=True)
class Fit:
    """A model, and what it made of the spectra that it was fitted on."""

    model: StateModel
    training: TrainingSet
    states: Array
    """Of the spectra learned from: their labels, or the clusters that were found."""
    held_out: Array
    """The state that each of them was given out of fold."""
    assignment: Assignment
    """Of all the spectra."""
    doubts: tuple[str, ...]
    """Reasons not to trust the states."""

    def __repr__(self) -> str:
        return f"<{self.model.card.method} fit of {self.training.spectra!r}: {', '.join(self.model.states)}>"

    @property
    def table(self) -> Table:
        """``spectrum, state, confidence, status``."""
        return self.model.table(self.training.spectra, self.assignment)

    def save(self, path: str | Path) -> None:
        self.model.save(path)
