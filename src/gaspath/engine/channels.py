"""Which column of a user's table is which engine quantity, and the conversions between their units."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from gaspath.core.errors import GaspathError, choose
from gaspath.core.types import Array
from gaspath.engine.description import Engine
from gaspath.engine.quantities import FLIGHT, MEASURABLE, OPERATING, UNITS, ambient_of, applies
from gaspath.engine.records import HEALTH
from gaspath.files.names import key
from gaspath.files.table import Table
from gaspath.files.units import convert, convert_difference, header, kind, same_unit

# Other names of a quantity, as ``names.key`` spells them.
_ALIASES = {
    "altitude": ("alt", "pressure altitude"),
    "mach": ("ma", "mach number"),
    "delta_isa": ("disa", "dts", "isa deviation", "isa dev", "isa offset", "dt isa", "dtisa"),
    "ambient_pressure": ("p0", "ps0", "pamb", "barometric pressure"),
    "ambient_temperature": ("t0", "ts0", "tamb", "oat", "sat"),
    "inlet_temperature": ("t2", "tt2", "tat"),
    "afterburner_fuel_flow": ("wf ab", "wfab", "afterburner fuel", "reheat fuel flow"),
    "power_turbine_speed": ("np", "npt", "free turbine speed"),
    "nozzle_area": ("a8",),
    "fuel_flow": ("wf", "ff", "fuel mass flow"),
    "speed": ("rpm", "n", "ng", "rotor speed", "gas generator speed"),
    "thrust": ("fn", "net thrust"),
    "shaft_power": ("power",),
    "air_flow": ("w2", "airflow", "air mass flow"),
    **{f"T{station}": (f"tt{station}",) for station in (3, 4, 5)},
    **{f"P{station}": (f"pt{station}",) for station in (3, 4, 45, 5)},
    "T45": ("tt45", "itt"),
    "T7": ("tt7", "t6", "t8", "tt8"),
    "P7": ("pt7", "p6", "pt8"),
}
# A header with one of these words is not the plain, total, true value that the model gives.
_OTHER_MEANINGS = {
    *("static", "raw", "offset", "corrected", "demand", "command", "setpoint", "gross", "specific"),
    *("limit", "max", "min", "error", "sensed", "fan", "oil", "pump"),
}
_SHORTEST_PHRASE = 4
_FUEL_DENSITIES = (500.0, 1_100.0)  # kg/m³


@dataclass(frozen=True)
class Channels:
    """A table's columns as engine quantities. It holds plain values, so a model file can store it."""

    columns: dict[str, str]
    """The column of each quantity."""
    units: dict[str, str | None]
    fuel_density: float | None = None
    """kg/m³, for fuel flow that is measured by volume."""
    rated: dict[str, float] = field(default_factory=dict)
    """What 100% is, for each quantity that is given in per cent."""
    notes: tuple[str, ...] = ()

    def describe(self) -> list[str]:
        """The mapping, a line for each quantity."""
        return [f"{name} = {header(column, self.units[name])}" for name, column in self.columns.items()]

    def read(self, table: Table, names: Iterable[str] | None = None) -> dict[str, Array]:
        """These quantities (by default all) in the model's units. Gauge pressures become absolute."""
        values: dict[str, Array] = {}
        for name in sorted(self.columns if names is None else names, key=lambda name: name not in FLIGHT):
            column, unit = self.columns[name], self.units[name]
            own = table.unit(column) or unit
            numbers = table.numbers(column)
            try:
                values[name] = self._convert(name, numbers, own, values, inward=True)
            except GaspathError as error:
                raise GaspathError(f"{table.source}, column '{column}': {error}") from error
        return values

    def restore(self, name: str, values: Array, flight: Mapping[str, Array]) -> Array:
        """Values of a quantity in its column's unit. ``flight`` gives a gauge its ambient pressure."""
        return self._convert(name, values, self.units[name], flight, inward=False)

    def _convert(
        self, name: str, values: Array, unit: str | None, flight: Mapping[str, Array], inward: bool
    ) -> Array:
        target, scale, offset = self._bridge(name, unit, flight)
        change = convert_difference if name == "delta_isa" else convert
        if inward:
            return (change(values, unit, target) if unit and target else values) * scale + offset
        values = (values - offset) / scale
        return change(values, target, unit) if unit and target else values

    def _bridge(
        self, name: str, unit: str | None, flight: Mapping[str, Array]
    ) -> tuple[str | None, float, Array | float]:
        """A unit that ``unit`` converts to, and the scale and offset from there to the model's."""
        target, column = UNITS[name], self.columns[name]
        is_share = name in (*HEALTH, "load")
        if unit is None and (target or is_share):
            example = target or "%"
            raise GaspathError(
                f"it has no unit. Give one in the header, as '{header(column, example)}', "
                f"or with --units '{column}={example}' (or whichever unit it is in)."
            )
        if is_share:
            return "%", 0.01, 0.0
        if unit is None or target is None or same_unit(unit, target):
            return None, 1.0, 0.0
        if same_unit(unit, "%") and name in self.rated:
            return None, self.rated[name] / 100, 0.0
        if kind(unit) == "gauge pressure" and target == "Pa" and name != "ambient_pressure":
            return "Pa gauge", 1.0, ambient_of(flight)[1]
        if kind(unit) == "volume flow" and name.endswith("fuel_flow"):
            if self.fuel_density is None:
                raise GaspathError(
                    f"{unit} is a flow by volume. Give --fuel-density in kg/m³; kerosene has 800."
                )
            return "m3/s", self.fuel_density, 0.0
        return target, 1.0, 0.0


def named_channels(
    table: Table, engine: Engine, columns: dict[str, str], fuel_density: float | None
) -> Channels:
    """Channels for ``columns``, with the table's units. Per cent counts from the design point."""
    if fuel_density is not None and not _FUEL_DENSITIES[0] <= fuel_density <= _FUEL_DENSITIES[1]:
        raise GaspathError(
            f"--fuel-density is in kg/m³, about 800 for kerosene, and cannot be {fuel_density:g}."
        )
    units = {name: _unit(table, column) for name, column in columns.items()}
    in_percent = [name for name, unit in units.items() if unit and same_unit(unit, "%") and UNITS[name]]
    rated = {name: value for name in in_percent if (value := _rated(engine, name))}
    return Channels(columns, units, fuel_density, rated)


def _unit(table: Table, column: str) -> str | None:
    return table.unit(column) or ("rpm" if key(column) == "rpm" else None)


def _rated(engine: Engine, name: str) -> float | None:
    if name == "power_turbine_speed" and engine.power_turbine:
        return engine.power_turbine.speed
    if name == "afterburner_fuel_flow" and engine.afterburner:
        return engine.afterburner.full_fuel_flow
    if name == "torque":
        return float(engine.sized.plant.rated_torque)
    return None if name == "T4" else engine.sized.design.get(name)


def find_channels(
    table: Table,
    engine: Engine,
    mapping: Mapping[str, str] | None = None,
    fuel_density: float | None = None,
    columns: Iterable[str] | None = None,
) -> Channels:
    """Map a measured table, or only its ``columns``: as ``mapping`` says, and the rest by their names.

    ``mapping`` goes from quantity to column; the column ``none`` leaves a quantity out.
    """
    known = [name for name in (*FLIGHT, *OPERATING, *MEASURABLE) if applies(name, engine.layout)]
    spellings = {alias: name for name in known for alias in _ALIASES.get(name, ())}
    given = {
        spellings.get(key(name))
        or choose(f"{engine.layout} quantity", key(name).replace(" ", "_"), known): column
        for name, column in (mapping or {}).items()
    }
    found = {name: table.find(column) for name, column in given.items() if key(column) != "none"}
    free = [name for name in map(table.find, columns or table.columns) if name not in found.values()]
    wanted = [name for name in known if name not in given and (name != "nozzle_area" or engine.afterburner)]
    notes = []
    for loosely in (False, True):
        for name in (name for name in wanted if name not in found):
            matches = [column for column in free if _is_named(table, column, name, loosely)]
            matches = [column for column in matches if key(column) == key(name)] or matches
            if len(matches) > 1:
                notes.append(f"{name} may be {' or '.join(map(repr, matches))}: choose with --map")
                wanted = [other for other in wanted if other != name]
            elif matches and name in MEASURABLE and UNITS[name] and not _unit(table, matches[0]):
                notes.append(f"'{matches[0]}' has no unit and is left out: give one with --units")
            elif matches:
                found[name] = matches[0]
            free = [column for column in free if column not in matches]
    channels = named_channels(
        table, engine, {name: found[name] for name in known if name in found}, fuel_density
    )
    return replace(channels, notes=tuple(notes))


def known_as(table: Table, name: str) -> list[str]:
    """The columns that are headed by the quantity's name, or by another name for it."""
    return [column for column in table.columns if _is_named(table, column, name, loosely=False)]


def _is_named(table: Table, column: str, name: str, loosely: bool) -> bool:
    """Strictly, the header is a name of the quantity. Loosely, it holds one, and its unit fits."""
    spellings = (key(name), *_ALIASES.get(name, ()))
    unit, wanted = table.unit(column), UNITS[name]
    if not loosely:
        # Short aliases, such as N or FF, are the quantity only if the unit agrees.
        return key(column) == spellings[0] or (key(column) in spellings and (not unit or _fits(unit, name)))
    words = re.findall(r"\w+", key(column))
    phrases = [text for text in spellings if len(text) >= _SHORTEST_PHRASE or text[-1].isdigit()]
    if _OTHER_MEANINGS.intersection(words) or not any(
        f" {text} " in f" {' '.join(words)} " for text in phrases
    ):
        return False
    return bool(unit and wanted and kind(unit) != "ratio" and _fits(unit, name))


def _fits(unit: str, name: str) -> bool:
    wanted = kind(UNITS[name])
    also = {"pressure": "gauge pressure", "mass flow": "volume flow", "rotational speed": "ratio"}
    if name == "delta_isa":
        also["temperature"] = "temperature difference"
    return (
        wanted is None
        or kind(unit) in (wanted, also.get(wanted, wanted))
        or (name, key(unit)) == ("thrust", "lb")
    )
