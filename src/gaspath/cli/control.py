"""``gaspath control``."""

import typer

app = typer.Typer(name="control", no_args_is_help=True)
