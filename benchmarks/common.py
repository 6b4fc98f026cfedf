"""What every benchmark script shares: the data folder, timing, and a table of results."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("GASPATH_DATA", Path(__file__).parents[2] / "shared" / "data"))


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The shortest time in seconds of ``repeats`` calls, and the last result."""
    best, result = float("inf"), None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def timed_command(*arguments: Any, refusal: str = "") -> tuple[float, float]:
    """Seconds and peak memory in MB of one ``gaspath`` command, start-up and child processes included.

    With ``refusal``, the command must end with status 2 and a message that holds this text.
    """
    import psutil

    command = [sys.executable, "-m", "gaspath", *map(str, arguments)]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        start, peak, children = time.perf_counter(), 0, []
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        for sample in itertools.count(1):
            if process.poll() is not None:
                break
            # Any of them may end at any moment. Finding the children costs far more than reading their sizes.
            with suppress(psutil.Error):
                if sample % 20 == 0:
                    children = process.children(recursive=True)
            resident = 0
            for member in (process, *children):
                with suppress(psutil.Error):
                    resident += member.memory_info().rss
            peak = max(peak, resident)
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        errors.seek(0)
        message = errors.read()
    if process.returncode != (2 if refusal else 0) or refusal not in message:
        raise RuntimeError(f"gaspath {' '.join(command[3:])} ended with {process.returncode}:\n{message}")
    return seconds, peak / 1e6


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, a row at a time as the results come."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all of them."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=", ".join(by_name))
    chosen = parser.parse_args().parts or list(by_name)
    if unknown := set(chosen) - set(by_name):
        parser.error(f"no part {', '.join(sorted(unknown))}; choose from {', '.join(by_name)}")
    for name in chosen:
        by_name[name]()
