"""Users' maps: tables (CSV, Excel), GasTurb or GSP files, and NPSS files.

Only the shape of a map matters, since it is scaled to the design point, so its units need not be known.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gaspath.core.errors import GaspathError
from gaspath.core.types import Array
from gaspath.engine.maps import Map, Row
from gaspath.engine.records import MAP_SIZE

_LARGEST_FILE = 20_000_000  # bytes
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COLUMNS = {
    "speed": ("speed", "corrected_speed", "nc", "np", "n"),
    "line": ("rline", "r_line", "beta", "line"),
    "flow": ("flow", "corrected_flow", "mass_flow", "wc", "wp", "w"),
    "pressure_ratio": ("pressure_ratio", "pr"),
    "efficiency": ("efficiency", "eff", "eta"),
}


@dataclass(frozen=True)
class _Tables:
    """A map as its file has it. ``lines`` are R-lines, betas, or a turbine's pressure ratios."""

    speeds: Array
    lines: Array
    flow: Array
    pressure_ratio: Array
    efficiency: Array
    design_speed: float | None = None
    design_line: float | None = None
    stall_line: float | None = None
    surge_curve: Array | None = None
    """Rows of flow and of pressure ratio."""


def read_map(
    path: str | Path, compressor: bool, speed: float | None = None, line: float | None = None
) -> Map:
    """Read a compressor's or a turbine's map, with the design point at ``speed`` and ``line``.

    Both count as the file does. By default they are an NPSS file's own, or else the speed line 1 or 100 and
    its most efficient point. Of a map with variable geometry, the first setting is read.
    """
    path = Path(path)
    if not path.is_file():
        raise GaspathError(f"there is no map file {path}")
    if path.stat().st_size > _LARGEST_FILE:
        raise GaspathError(f"the map {path} is over 20 MB, so it is no map")
    # The syntax of both text formats is ASCII; only their comments may be in any other encoding.
    text = path.read_text(encoding="ascii", errors="ignore")
    try:
        if re.search(r"\bTable\s+TB_", text):
            tables = _read_npss(text, compressor)
        elif re.search(r"^\s*Mass Flow\s*$", text, re.MULTILINE | re.IGNORECASE):
            tables = _read_gasturb(text, compressor)
        else:
            tables = _read_table(path, compressor)
        return replace(_placed(_checked(tables), compressor, speed, line), file=str(path.resolve()))
    except GaspathError as error:
        raise GaspathError(f"the map {path.name} cannot be used: {error}") from error


def _read_table(path: Path, compressor: bool) -> _Tables:
    from gaspath.files.read import read_table

    table = read_table(path)

    def column(role: str) -> Array:
        for name in table.columns:
            spelled = re.sub(r"[\s-]+", "_", name.casefold())
            if any(spelled == alias or spelled.startswith(f"{alias}_") for alias in _COLUMNS[role]):
                return table.numbers(name)
        raise GaspathError(f"it has no {role} column. Name one {', '.join(_COLUMNS[role])}")

    rows = table.numbers("alpha") == table.numbers("alpha").min() if table.has("alpha") else slice(None)
    speeds, row = np.unique(column("speed")[rows], return_inverse=True)
    lines, place = np.unique(column("line" if compressor else "pressure_ratio")[rows], return_inverse=True)
    if len(row) != len(speeds) * len(lines) or len(set(zip(row, place, strict=True))) != len(row):
        across = "R-line or beta" if compressor else "pressure ratio"
        raise GaspathError(f"it needs exactly one row for each speed at each {across}")
    order = np.lexsort((place, row))
    grids = (
        column(role)[rows][order].reshape(len(speeds), -1)
        for role in ("flow", "pressure_ratio", "efficiency")
    )
    flow, pressure_ratio, efficiency = grids
    return _Tables(speeds, lines, flow, pressure_ratio, efficiency)


def _read_gasturb(text: str, compressor: bool) -> _Tables:
    def block(title: str) -> Array:
        """A block's first number is its rows plus its columns over 1,000, headers included."""
        found = re.search(
            rf"^[ \t]*{title}[ \t]*$([-+.\d\seE]*)(?<![eE])", text, re.MULTILINE | re.IGNORECASE
        )
        numbers = np.array(re.findall(_NUMBER, found[1]) if found else [], float)
        if not len(numbers):
            kind = "compressor" if compressor else "turbine"
            raise GaspathError(f"it has no '{title}' block. Is it a {kind} map?")
        rows, columns = int(numbers[0]), round(numbers[0] % 1 * 1000)
        if min(rows, columns) < 2 or len(numbers) != rows * columns:
            raise GaspathError(
                f"its '{title}' block has {len(numbers)} numbers, not {rows} rows of {columns}"
            )
        return numbers.reshape(rows, columns)

    flow, efficiency = block("Mass Flow"), block("Efficiency")
    speeds, betas = flow[1:, 0], flow[0, 1:]
    if compressor:
        has_surge = re.search(r"^[ \t]*Surge Line", text, re.MULTILINE | re.IGNORECASE)
        surge = block("Surge Line")[:2, 1:] if has_surge else None
        return _Tables(
            speeds,
            betas,
            flow[1:, 1:],
            block("Pressure Ratio")[1:, 1:],
            efficiency[1:, 1:],
            surge_curve=surge,
        )
    least, most = (np.interp(speeds, *block(f"{end} Pressure Ratio")[:2, 1:]) for end in ("Min", "Max"))
    return _Tables(
        speeds, betas, flow[1:, 1:], least[:, None] + np.outer(most - least, betas), efficiency[1:, 1:]
    )


def _read_npss(text: str, compressor: bool) -> _Tables:
    text = re.sub(r"/\*.*?(?:\*/|\Z)|//[^\n]*", "", text, flags=re.DOTALL)
    bodies = {
        name.casefold(): body
        for name, body in re.findall(r"Table\s+TB_(\w+)(.*?)(?=\bTable\s|\Z)", text, re.DOTALL)
    }

    def table(name: str) -> tuple[Array, Array, Array]:
        if name.casefold() not in bodies:
            raise GaspathError(
                f"it has no table TB_{name}. Is it a {'compressor' if compressor else 'turbine'} map?"
            )
        rows = list(_npss_rows(bodies[name.casefold()]))
        if not rows or any(axis != rows[0][1] or len(values) != len(axis) for _, axis, values in rows):
            raise GaspathError(
                f"the speed lines of TB_{name} must share one axis, with a value at each point"
            )
        return np.array([row[0] for row in rows]), np.array(rows[0][1]), np.array([row[2] for row in rows])

    def stated(name: str) -> float | None:
        found = re.search(rf"\b{name}\s*=\s*({_NUMBER})", text)
        return float(found[1]) if found else None

    speeds, lines, flow = table("Wc" if compressor else "Wp")
    efficiency = table("eff")[2]
    if compressor:
        design = stated("NcMapDes"), stated("RlineMapDes"), stated("RlineStall")
        return _Tables(speeds, lines, flow, table("PR")[2], efficiency, *design)
    ratios = np.tile(lines, (len(speeds), 1))
    return _Tables(speeds, lines, flow, ratios, efficiency, stated("NpMapDes"), stated("PRmapDes"))


def _npss_rows(body: str) -> Iterator[tuple[float, Row, Row]]:
    """Speed, axis and values of each speed line at the first geometry setting. ``= *;`` repeats the axis."""
    pattern = rf"=\s*({_NUMBER})\s*{{\s*\w+\s*=\s*(?:\*\s*;|{{([^{{}}]*)}})\s*;?\s*\w+\s*=\s*{{([^{{}}]*)}}"
    axis: Row = ()
    last_speed = -np.inf
    for speed, own_axis, values in re.findall(pattern, body):
        if float(speed) <= last_speed:
            return
        last_speed = float(speed)
        axis = tuple(map(float, re.findall(_NUMBER, own_axis))) or axis
        yield last_speed, axis, tuple(map(float, re.findall(_NUMBER, values)))


def _checked(tables: _Tables) -> _Tables:
    shape = len(tables.speeds), len(tables.lines)
    grids = tables.flow, tables.pressure_ratio, tables.efficiency
    if not 2 <= min(shape) <= max(shape) <= MAP_SIZE:
        raise GaspathError(f"it has {shape[0]} speeds of {shape[1]} points, and each must be 2 to {MAP_SIZE}")
    if any(grid.shape != shape or not np.isfinite(grid).all() for grid in grids):
        raise GaspathError("its flow, pressure ratio and efficiency must each have a value at every point")
    if not all((np.diff(axis) > 0).all() for axis in (tables.speeds, tables.lines)):
        raise GaspathError("its speeds and its lines must rise")
    return tables


def _placed(tables: _Tables, compressor: bool, speed: float | None, line: float | None) -> Map:
    """Turn the lines to run from 0 to 1, towards surge, and put the design point on them."""
    speeds, lines = tables.speeds, tables.lines
    if speed is None:
        speed = tables.design_speed or next(
            (each for each in (1.0, 100.0) if speeds[0] <= each <= speeds[-1]), None
        )
    if speed is None or not 0 < speeds[0] <= speed <= speeds[-1]:
        raise GaspathError(f"give a map_speed within its speeds, {speeds[0]:g} to {speeds[-1]:g}")
    nearest = int(np.abs(speeds - speed).argmin())
    if line is None:
        line = tables.design_line
    if line is None:
        line = float(lines[tables.efficiency[nearest].argmax()])
    if not lines[0] <= line <= lines[-1]:
        raise GaspathError(f"give a map_line within its lines, {lines[0]:g} to {lines[-1]:g}")
    throttling = tables.pressure_ratio[nearest] / tables.flow[nearest]
    order = slice(None, None, -1 if compressor and throttling[0] > throttling[-1] else 1)
    start, end = lines[order][[0, -1]]
    shares = (lines[order] - start) / (end - start)
    flow, ratio, efficiency = (
        grid[:, order] for grid in (tables.flow, tables.pressure_ratio, tables.efficiency)
    )
    design_line = float((line - start) / (end - start))
    at_design = [np.interp(design_line, shares, grid[nearest]) for grid in (flow, ratio - 1, efficiency)]
    surge = np.full(
        len(speeds), 1.0 if tables.stall_line is None else (tables.stall_line - start) / (end - start)
    )
    if tables.surge_curve is not None:
        surge = _surge_crossings(tables.surge_curve, shares, flow, ratio)
    if min(at_design) <= 0 or design_line > np.interp(speed, speeds, surge):
        raise GaspathError("its design point lies beyond surge or does no work. Give another map_line")

    def rows(grid: Array) -> tuple[Row, ...]:
        return tuple(map(tuple, grid.tolist()))

    return Map(
        tuple(speeds.tolist()),
        tuple(shares.tolist()),
        rows(flow),
        rows(ratio),
        rows(efficiency),
        float(speed),
        design_line,
        tuple(surge.tolist()) if compressor else (),
        file_line=float(line),
    )


def _surge_crossings(curve: Array, lines: Array, flow: Array, ratio: Array) -> Array:
    """Where each speed line first meets a surge curve; its end if it never does."""
    flows, ratios = curve[:, np.argsort(curve[0])]
    above = ratio - np.interp(flow, flows, ratios)
    crossings = np.ones(len(flow))
    for row, excess in enumerate(above):
        if (after := int((excess > 0).argmax())) > 0:
            crossings[row] = np.interp(0, excess[after - 1 : after + 1], lines[after - 1 : after + 1])
    return crossings
