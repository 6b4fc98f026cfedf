"""A plant from a built-in name, an engine file or a linear model's file."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from gaspath.control.plant import Plant
from gaspath.core.errors import GaspathError, choose

FORMAT = 1


class _Linear(msgspec.Struct, forbid_unknown_fields=True):
    load: float
    fuel_flow: float
    fuel_unit: str | None = None
    outputs: list[str] = msgspec.field(default_factory=lambda: ["rotor_speed"])
    trim: dict[str, float] = {}
    rotor_damping: float | None = None
    delay: float | None = None
    numerator: list[float] | None = None
    denominator: list[float] | None = None
    A: list[list[float]] | None = None
    B: list[float | list[float]] | None = None
    C: list[float | list[float]] | None = None
    D: float | list[float | list[float]] = 0.0


class _LinearFile(msgspec.Struct, forbid_unknown_fields=True):
    linear: _Linear
    format: int = FORMAT
    name: str = ""
    rig: dict[str, float] = {}


def _from_document(document: dict[str, Any], path: Path) -> Plant:
    from gaspath.control.linear import linear_plant
    from gaspath.control.plant import Rig

    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise GaspathError(
            f"its format is {version}, but this gaspath reads up to {FORMAT}. Upgrade gaspath."
        )
    if isinstance(section := document["linear"], dict):
        known = _Linear.__struct_fields__
        document["linear"] = {
            choose("key in [linear] named", key, known): value for key, value in section.items()
        }
    file = msgspec.convert(document, _LinearFile)
    model = file.linear
    fraction, matrices = (model.numerator, model.denominator), (model.A, model.B, model.C)
    if not (all(fraction) and not any(matrices)) and not (all(matrices) and not any(fraction)):
        raise GaspathError("[linear] needs either numerator and denominator, or A, B and C.")
    settings = file.rig | ({} if model.delay is None else {"delay": model.delay})
    Rig().changed(settings)
    return linear_plant(
        fraction if all(fraction) else (*matrices, model.D),
        load=model.load,
        fuel_flow=model.fuel_flow,
        fuel_unit=model.fuel_unit,
        outputs=model.outputs,
        trim=model.trim,
        rotor_damping=model.rotor_damping,
        name=file.name or path.stem,
        **settings,
    )


def load_plant(source: Any) -> Plant:
    """The plant that ``source`` is or names: a ``Plant``, an engine, ``"turboshaft"`` or a TOML file."""
    if isinstance(source, Plant):
        return source
    if isinstance(source, str | Path) and (path := Path(source)).is_file():
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if "linear" in document:
                return _from_document(document, path)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise GaspathError(
                f"{path} is not a TOML file of an engine or a linear model: {error}."
            ) from error
        except (GaspathError, msgspec.ValidationError) as error:
            raise GaspathError(f"{path}: {error}") from error
    from gaspath.control.turboshaft import turboshaft_plant
    from gaspath.engine.description import Engine
    from gaspath.engine.engine_file import load_engine

    if not isinstance(source, str | Path | Engine):
        raise GaspathError(
            "A plant is a name, a file, an engine or a Plant. For a linear system, use linear_plant."
        )
    return turboshaft_plant(source if isinstance(source, Engine) else load_engine(source))
