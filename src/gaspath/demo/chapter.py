"""What one example of the tour leaves behind."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Chapter:
    """One example. A tool's demo module has ``run(folder: Path) -> list[Chapter]``."""

    title: str
    finding: str
    """The result, in a sentence or two."""
    report: Path
    commands: tuple[str, ...]
    """Commands that give the same result when run in the report's folder."""
