"""``gaspath plume``."""

import typer

app = typer.Typer(name="plume", no_args_is_help=True)
