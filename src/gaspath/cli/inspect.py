"""``gaspath inspect``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaspath.cli.options import Json, Units, pairs
from gaspath.cli.printing import cell_text, deliver, print_json, print_notes, print_rows, print_text
from gaspath.core.errors import GaspathError

if TYPE_CHECKING:
    from gaspath.files.table import Table


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table or a model.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="OUT", help="Write the table, cleaned: .csv, .parquet or .xlsx."
        ),
    ] = None,
    units: Units = None,
    json: Json = False,
) -> None:
    """Show what was read from a table or a model."""
    from gaspath.files.model_file import SUFFIX, is_model_file

    if file.suffix.lower() == SUFFIX or (file.is_file() and is_model_file(file)):
        if output or units:
            raise GaspathError(
                f"{file} is a model, and -o and --units are for tables. --json prints its card."
            )
        _inspect_model(file, json)
        return
    from gaspath.files.read import read_table
    from gaspath.files.write import check_table_output

    if output:
        check_table_output(output, [file])
    table = read_table(file, pairs(units, "--units"))
    _describe_table(table, json)
    if output:
        deliver(table, output)
    else:
        print_notes(table.notes)


def _describe_table(table: "Table", json: bool) -> None:
    from gaspath.files.summary import summarise

    columns, time = summarise(table), table.time_column()
    if json:
        facts = {"type": "table", "file": str(table.path), "rows": len(table), "time_column": time}
        print_json({**facts, "columns": columns, "notes": table.notes})
        return
    size = f"{_counted(len(table), 'row')}, {_counted(len(columns), 'column')}"
    print_text(cell_text(f"{table.source}: {size}" + (f"; time is in '{time}'" if time else "")) + "\n")
    print_rows(
        ["column", "unit", "type", "missing", "low", "high"],
        [(c.name, c.unit, c.type, c.missing, _short(c.low), _short(c.high)) for c in columns],
    )


def _inspect_model(path: Path, json: bool) -> None:
    from dataclasses import asdict

    from gaspath.files.model_file import read_model

    file = read_model(path)
    card = file.card
    if json:
        print_json({"type": "model", "file": str(path), "written_by": file.written_by, **asdict(card)})
        return
    origin = ", fitted on simulated data" if card.simulated else ""
    print_text(
        cell_text(f"{path}: a {card.tool} model ({card.method}){origin}, from gaspath {file.written_by}")
    )
    if card.columns:
        print_text("")
        rows = [(column.name, column.role, column.unit, column.low, column.high) for column in card.columns]
        print_rows(["column", "role", "unit", "lowest in training", "highest"], rows)
    if card.scores:
        print_text("")
        print_rows(["score", "value"], card.scores.items())
    remarks = ([f"Protocol: {card.protocol}"] if card.protocol else []) + list(card.notes)
    if remarks:
        print_text("\n" + "\n".join(map(cell_text, remarks)))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _short(value: Any, most: int = 30) -> Any:
    return value[: most - 3] + "..." if isinstance(value, str) and len(value) > most else value
