"""Run each tool's examples, and link their reports from one page."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from gaspath.core.errors import choose
from gaspath.report.page import Report

TOOLS = ("engine", "deck", "sensor", "life", "control", "plume")


def run_tour(folder: Path, tool: str | None, say: Callable[[str], None]) -> Path:
    """Run one tool's examples, or all, each in a folder of its own; return the index page."""
    tools = TOOLS if tool is None else (choose("demo", tool, TOOLS),)
    index = Report(
        "A tour of gaspath",
        "Each example lies in a folder with its input files: swap in your own and run its commands.",
        simulated=True,
    )
    for name in tools:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for chapter in import_module(f"gaspath.demo.{name}").run(folder / name):
            say(f"{chapter.title} (simulated): {chapter.finding}")
            index.section(chapter.title, chapter.finding)
            index.link("Open the report", chapter.report.relative_to(folder))
            index.code("\n".join((f"cd {name}", *chapter.commands)))
    return index.write(folder / "index.html")
