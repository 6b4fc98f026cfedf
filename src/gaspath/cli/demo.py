"""``gaspath demo``."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    tool: Annotated[str | None, typer.Argument(metavar="[TOOL]", help="One tool; all by default.")] = None,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR")] = Path("gaspath-demo"),
) -> None:
    """Run the tools on built-in simulated engines, and write their reports."""
    from gaspath.demo.tour import run_tour

    index = run_tour(output, tool, say=print)
    print(f"Open {index}")
