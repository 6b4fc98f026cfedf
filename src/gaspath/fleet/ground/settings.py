"""``station.toml``: what ``ground init`` was told, and the limits that an operator may change."""

import json
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from gaspath.core.errors import GaspathError
from gaspath.fleet.credentials import write_private

FORMAT = 1
FILE = "station.toml"
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int = FORMAT
    database: str = ""
    """A URL; empty for the SQLite file in the station's folder."""
    hosts: tuple[str, ...] = ()
    """The names and addresses by which engines reach the station, besides loopback."""
    requests_per_second: Positive = 500.0
    megabytes_per_second: Positive = 100.0
    """Both rates are for one engine, and the second counts unpacked bytes."""
    simulated: bool = False
    """Have the dashboard say that its data is simulated."""

    def save(self, folder: Path) -> None:
        # JSON spells strings, numbers, truth values and lists as TOML does.
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in msgspec.structs.asdict(self).items())
        write_private(folder / FILE, "".join(lines).encode())


def load_settings(folder: Path) -> Settings:
    path = folder / FILE
    if not path.is_file():
        raise GaspathError(f"{folder} is no ground station. Make one with 'gaspath ground init {folder}'.")
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
        if isinstance(given.get("format"), int) and given["format"] > FORMAT:
            raise ValueError("it was written by a newer gaspath")
        return msgspec.convert(given, Settings)
    except (ValueError, msgspec.ValidationError) as error:
        raise GaspathError(f"{path} cannot be read: {error}.") from error
