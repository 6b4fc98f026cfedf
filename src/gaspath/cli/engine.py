"""``gaspath engine``."""

import typer

app = typer.Typer(name="engine", no_args_is_help=True)
