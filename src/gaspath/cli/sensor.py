"""``gaspath sensor``."""

import typer

app = typer.Typer(name="sensor", no_args_is_help=True)
