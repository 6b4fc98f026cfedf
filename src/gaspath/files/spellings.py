"""How engineers spell units, read without Pint.

Pint takes ``C`` for coulomb, ``F`` for farad and ``MB`` for megabyte, rejects ``psia``, ``pph`` and
``cm-1``, and evaluates arithmetic in a unit's text. So a spelling is resolved here, and Pint is given
only the names below.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

# Name: (Pint definition, other spellings). The factors are those of NIST Special Publication 811.
NAMED_UNITS = {
    "m": ("[length]", "meter meters metre metres"),
    "km": ("1000 * m", ""),
    "cm": ("0.01 * m", ""),
    "mm": ("0.001 * m", ""),
    "um": ("1e-6 * m", "μm micron microns"),
    "nm": ("1e-9 * m", ""),
    "inch": ("0.0254 * m", "in inches"),
    "mil": ("0.001 * inch", "mils"),
    "ft": ("12 * inch", "feet foot"),
    "kft": ("1000 * ft", ""),
    "mile": ("5280 * ft", "mi miles"),
    "nmi": ("1852 * m", "NM"),
    "s": ("[time]", "sec secs second seconds"),
    "ms": ("0.001 * s", "msec millisecond milliseconds"),
    "us": ("1e-6 * s", "μs usec"),
    "ns": ("1e-9 * s", ""),
    "minute": ("60 * s", "min mins minutes"),
    "hour": ("60 * minute", "h hr hrs hours"),
    "day": ("24 * hour", "d days"),
    "week": ("7 * day", "weeks"),
    "year": ("365.25 * day", "yr years"),
    "cycle": ("[cycles]", "cycles cyc"),
    "kg": ("[mass]", "kilogram kilograms"),
    "g": ("0.001 * kg", "gram grams"),
    "mg": ("0.001 * g", ""),
    "tonne": ("1000 * kg", "t tonnes"),
    "lb": ("0.45359237 * kg", "lbs lbm pound pounds"),
    "slug": ("lbf * s ** 2 / ft", "slugs"),
    "K": ("[temperature]", "kelvin degK"),
    "degC": ("K; offset: 273.15", "C celsius"),
    "degR": ("5 / 9 * K", "R rankine"),
    "degF": ("5 / 9 * K; offset: 459.67 * 5 / 9", "F fahrenheit"),
    "gravity": ("9.80665 * m / s ** 2", "G"),
    "N": ("kg * m / s ** 2", "newton newtons"),
    "daN": ("10 * N", ""),
    "kN": ("1000 * N", "KN"),
    "lbf": ("lb * gravity", ""),
    "klbf": ("1000 * lbf", "kip"),
    "kgf": ("kg * gravity", ""),
    "Nm": ("N * m", ""),
    "kNm": ("kN * m", ""),
    "Pa": ("N / m ** 2", "pascal pascals"),
    "hPa": ("100 * Pa", "mbar mb millibar millibars"),
    "kPa": ("1000 * Pa", ""),
    "MPa": ("1e6 * Pa", ""),
    "GPa": ("1e9 * Pa", ""),
    "bar": ("1e5 * Pa", "bars"),
    "atm": ("101325 * Pa", ""),
    "torr": ("atm / 760", ""),
    "psi": ("lbf / inch ** 2", ""),
    "ksi": ("1000 * psi", ""),
    "psf": ("lbf / ft ** 2", ""),
    "mmHg": ("133.322387415 * Pa", ""),
    "inHg": ("25.4 * mmHg", ""),
    "mmH2O": ("9.80665 * Pa", ""),
    "inH2O": ("25.4 * mmH2O", "inWC"),
    "J": ("N * m", "joule joules"),
    "kJ": ("1000 * J", ""),
    "MJ": ("1e6 * J", ""),
    "Btu": ("1055.05585262 * J", ""),
    "kcal": ("4184 * J", ""),
    "W": ("J / s", "watt watts"),
    "mW": ("0.001 * W", ""),
    "kW": ("1000 * W", ""),
    "MW": ("1e6 * W", ""),
    "hp": ("550 * ft * lbf / s", "shp bhp"),
    "kWh": ("kW * hour", ""),
    "MWh": ("MW * hour", ""),
    "L": ("0.001 * m ** 3", "liter liters litre litres"),
    "mL": ("0.001 * L", "cc"),
    "gal": ("231 * inch ** 3", "gallon gallons"),
    "pph": ("lb / hour", ""),
    "pps": ("lb / s", ""),
    "kgph": ("kg / hour", ""),
    "gpm": ("gal / minute", ""),
    "gph": ("gal / hour", ""),
    "lpm": ("L / minute", ""),
    "lph": ("L / hour", ""),
    "cfm": ("ft ** 3 / minute", ""),
    "knot": ("nmi / hour", "kn kt kts knots"),
    "mph": ("mile / hour", ""),
    "kph": ("km / hour", ""),
    "fpm": ("ft / minute", ""),
    "cP": ("0.001 * Pa * s", ""),
    "cSt": ("mm ** 2 / s", ""),
    "rad": ("[angle]", "radian radians"),
    "rev": ("6.283185307179586 * rad", "revs"),
    "deg": ("rev / 360", "degree degrees"),
    "rpm": ("rev / minute", ""),
    "krpm": ("1000 * rpm", ""),
    "Hz": ("rev / s", "rps"),
    "kHz": ("1000 * Hz", ""),
    "V": ("[voltage]", "volt volts"),
    "mV": ("0.001 * V", ""),
    "A": ("W / V", "amp amps"),
    "mA": ("0.001 * A", ""),
    "percent": ("0.01", "% pct"),
    "ppm": ("1e-6", ""),
}
TEMPERATURES = ("K", "degC", "degR", "degF")
# Whole spellings that their parts would misread. In a flow, a trailing "m" is a minute.
_IDIOMS = {
    "ml/m": "mL/min",
    "l/m": "L/min",
    "1/min": "rpm",
    "min-1": "rpm",
    "r/min": "rpm",
    "u/min": "rpm",
    "tr/min": "rpm",
    "%rpm": "%",
    "%rh": "%",
    "lb/in2": "psi",
    "lb/ft2": "psf",
    "kg/cm2": "kgf/cm2",
    "ftlb": "ft lbf",
    "ft-lb": "ft lbf",
    "ft-lbs": "ft lbf",
    "lb-ft": "ft lbf",
    "lbft": "ft lbf",
    "kj/kgk": "kJ/kg K",
    "j/kgk": "J/kg K",
    "kpa": "kPa",
    "inhg": "inHg",
    "mmhg": "mmHg",
    "inh2o": "inH2O",
}
_DIMENSIONLESS = ("1", "-", "fraction", "ratio")
_LONGEST_SPELLING = 40

_EXACT = {spelling: name for name, (_, others) in NAMED_UNITS.items() for spelling in (name, *others.split())}
_FOLDED: dict[str, set[str]] = {}
for _spelling, _name in _EXACT.items():
    _FOLDED.setdefault(_spelling.casefold(), set()).add(_name)

_DEGREES = re.compile(r"(?:°|deg(?:rees?)?\.?)[ _]?(?=[CFRK](?![a-z])|celsius|fahrenheit|kelvin)", re.I)
_DIFFERENCE = re.compile(r"(?:delta[ _]?|Δ ?)(.+)|(.+) diff(?:erence)?", re.I)
_PRESSURE = re.compile(
    r"(.+?)[ _,-]*\(?(?:(gauge|gage|g|ü|rel)|absolute|abs|a|differential|diff|d)\.?\)?", re.IGNORECASE
)
_PRESSURES = ("Pa", "hPa", "kPa", "MPa", "bar", "psi", "psf", "inHg", "mmHg", "inH2O", "mmH2O", "atm")
_FACTOR = re.compile(r"[ *·⋅.()-]*([a-zμ%]+(?:2O)?)(?:(?:\^|\*\*)?(-?[1-4]))?[ .)]*", re.IGNORECASE)


@dataclass(frozen=True)
class Unit:
    """A product of powers of ``NAMED_UNITS``."""

    powers: tuple[tuple[str, int], ...]
    gauge: bool = False
    difference: bool = False


@lru_cache(maxsize=4096)
def parse_unit(spelling: str) -> Unit | None:
    """The unit that ``spelling`` stands for, or None if it is only a label."""
    if len(spelling) > _LONGEST_SPELLING:
        return None
    text = unicodedata.normalize("NFKC", spelling.replace("º", "°").replace("˚", "°")).replace("−", "-")
    text = _DEGREES.sub("", text.strip()).replace("°", "deg").replace(" per ", "/")
    text = _IDIOMS.get(text.casefold().replace(" ", "").replace("^", ""), text)
    if text.casefold() in _DIMENSIONLESS:
        return Unit(())
    if (match := _DIFFERENCE.fullmatch(text)) and (name := _named(match[1] or match[2])) in TEMPERATURES:
        return Unit(((name, 1),), difference=True)
    if (match := _PRESSURE.fullmatch(text)) and (name := _named(match[1])) in _PRESSURES:
        return Unit(((name, 1),), gauge=bool(match[2]))
    return _product(text)


def _named(spelling: str) -> str | None:
    """Letter case counts only where it tells two units apart, as in mW and MW."""
    names = _FOLDED.get(spelling.casefold(), set())
    return _EXACT.get(spelling) or (next(iter(names)) if len(names) == 1 else None)


def _product(text: str) -> Unit | None:
    """Everything after a slash divides, as engineers mean it in ``kJ/kg K`` and ``lb/h/lbf``."""
    powers: dict[str, int] = {}
    for index, part in enumerate(text.split("/")):
        if index == 0 and part.strip() == "1":
            continue
        if not part or _FACTOR.sub("", part):
            return None
        for spelling, exponent in _FACTOR.findall(part):
            name = _named(spelling)
            if name is None:
                return None
            powers[name] = powers.get(name, 0) + int(exponent or 1) * (-1 if index else 1)
    return Unit(tuple(sorted(powers.items())))
