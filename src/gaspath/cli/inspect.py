"""``gaspath inspect``."""


def inspect() -> None:
    """Show what was read from a table or a model."""
