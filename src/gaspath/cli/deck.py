"""``gaspath deck``."""

import typer

app = typer.Typer(name="deck", no_args_is_help=True)
