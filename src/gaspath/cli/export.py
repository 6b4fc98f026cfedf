"""``gaspath export``."""

from pathlib import Path
from typing import Annotated

import typer

from gaspath.cli.options import Model


def export(
    model: Model,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.onnx", help="The file to write.")],
) -> None:
    """Write a sensor, control or deck model as ONNX."""
    from gaspath.models.export import export as write_onnx

    names = write_onnx(model, output)
    print(f"Wrote {output}\nInputs: {', '.join(names['inputs'])}\nOutputs: {', '.join(names['outputs'])}")
