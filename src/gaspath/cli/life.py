"""``gaspath life``."""

import typer

app = typer.Typer(name="life", no_args_is_help=True)
