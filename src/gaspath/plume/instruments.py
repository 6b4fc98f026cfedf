"""Instrument files: Bruker OPUS, Thermo OMNIC, Galactic SPC and JCAMP-DX.

A library reads each format. Its result is held against the file's own point count, since some of them
return a short or shifted spectrum without an error.
"""

import io
import logging
import re
import struct
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from gaspath.core.errors import GaspathError
from gaspath.plume.recording import Recording
from gaspath.plume.spectra import UNKNOWN

_OPUS_START, _OMNIC_START = b"\n\n\xfe\xfe", b"Spectral "
# OPUS's blocks of results, in order of preference, and last the sample's single-channel spectrum.
_OPUS_BLOCKS = {
    "e": UNKNOWN,
    "a": "absorbance",
    "t": "transmittance",
    "r": "reflectance",
    "km": "Kubelka-Munk",
    "atr": "absorbance",
    "logr": "absorbance",
    **dict.fromkeys(("pas", "pw", "ra", "arit", "aria", "sm"), UNKNOWN),
}
_OPUS_AXES = {"WN": "cm-1", "MI": "um", "NM": "nm"}
_SPC_AXES = {"XWAVEN": "cm-1", "XRAMANS": "cm-1", "XUMETR": "um", "XNMETR": "nm", "XARB": None}
_SPC_QUANTITIES = {
    "YABSRB": "absorbance",
    "YTRANS": "transmittance",
    "YREFLEC": "reflectance",
    "YKMONK": "Kubelka-Munk",
}
_SPC_UNITS = {"YDEGRK": "K", "YDEGRC": "degC", "YDEGRF": "degF"}
_SPC_NEW_FORMAT, _SPC_OWN_AXES_FLAG = 0x4B, 0x40
_SPC_OTHER_FORMATS = {0x4D: "the old SPC format (before 1996)", 0x4C: "the big-endian SPC format"}
# JCAMP-DX writes a value's sign and first digit as a letter, and so the count of its repeats: S is 1, s is 9.
_REPEATED_VALUE, _COUNT_LETTERS = re.compile(r"([@A-Ia-i]\d*)([S-Zs])(\d{0,3})"), "STUVWXYZs"
_RATIOS = ("absorbance", "transmittance", "reflectance", "Kubelka-Munk")
_EXPORT = "Export it from the instrument's software as two-column text."

Reader = Callable[[Path, bool], list[Recording]]


def read_instrument_file(path: Path, raw: bool) -> list[Recording] | None:
    """The spectra in ``path``, or None if it is in none of these formats.

    With ``raw``, the detector's own spectrum is preferred to a ratio such as absorbance.
    """
    found = _format_of(path)
    if found is None:
        return None
    name, reader = found
    try:
        with warnings.catch_warnings(action="ignore"):
            return reader(path, raw)
    except GaspathError:
        raise
    # These libraries meet a damaged file with every kind of exception, a bare Exception included.
    except Exception as error:
        raise GaspathError(
            f"{path} is damaged, cut off or not in {name} format ({error}). {_EXPORT}"
        ) from error


def _format_of(path: Path) -> tuple[str, Reader] | None:
    with path.open("rb") as file:
        start = file.read(64)
    suffix = path.suffix.lower()
    if start.startswith(_OPUS_START):
        return "OPUS", _read_opus
    if suffix in (".spa", ".spg", ".srs"):
        return "OMNIC", _read_omnic
    if suffix == ".spc":
        return "SPC", _read_spc
    if suffix in (".jdx", ".dx", ".jcm", ".jcamp") or b"##TITLE=" in start.upper():
        return "JCAMP-DX", _read_jcamp
    return None


def _check_count(path: Path, found: int, stated: int) -> None:
    if found != stated:
        raise GaspathError(
            f"{path} states {stated:,} points, but {found:,} were read: the file is cut off, or its "
            f"encoding is misread. {_EXPORT}"
        )


def _interferogram(path: Path) -> GaspathError:
    return GaspathError(
        f"{path} holds an interferogram, not a spectrum. Transform it in the instrument's software, and "
        "save the single-beam spectrum."
    )


def _rows(values: Any) -> Any:
    return np.array(values, float, ndmin=2)


def _read_opus(path: Path, raw: bool) -> list[Recording]:
    from brukeropus import read_opus

    with redirect_stdout(io.StringIO()):
        file = read_opus(path)
    if any(block.start + block.size > path.stat().st_size for block in file.directory.blocks):
        raise GaspathError(f"{path} is cut off: its directory lists blocks past its end. Copy it again.")
    present = file.all_data_keys
    key = next((key for key in (*(["sm"] if raw else []), *_OPUS_BLOCKS) if key in present), None)
    if key is None:
        if "igsm" in present:
            raise _interferogram(path)
        if "rf" in present or "igrf" in present:
            raise GaspathError(
                f"{path} holds only a background (reference) measurement and no sample spectrum. Leave it "
                "out, or export its single-channel block as text."
            )
        raise GaspathError(f"{path} holds no spectrum that can be read. {_EXPORT}")
    block = getattr(file, key)
    values = _rows(block.y)
    _check_count(path, values.shape[1], block.params.npt)
    axis, unit = (block.wn, "WN") if block.params.dxu == "LGW" else (block.x, block.params.dxu)
    return [Recording(axis, values, _OPUS_AXES.get(unit, unit), [None] * len(values), _OPUS_BLOCKS[key])]


def _read_omnic(path: Path, raw: bool) -> list[Recording]:
    from spectrochempy_omnic import OMNICReader

    content = path.read_bytes()
    if not content.startswith(_OMNIC_START):
        raise ValueError("it does not start as one does")
    file = OMNICReader(content, suffix=path.suffix.lower())
    if file.x_title == "data points":
        raise _interferogram(path)
    values = _rows(file.data)
    # The library builds the axis from the header's point count, and the values from their block's size.
    _check_count(path, values.shape[1], len(file.x))
    quantity = file.title if file.title in _RATIOS else UNKNOWN
    return [Recording(file.x, values, file.x_units, [None] * len(values), quantity)]


def _read_spc(path: Path, raw: bool) -> list[Recording]:
    content = path.read_bytes()
    flags, version, _, _, stated = struct.unpack_from("<BBBbI", content)
    if version in _SPC_OTHER_FORMATS:
        raise GaspathError(
            f"{path} is in {_SPC_OTHER_FORMATS[version]}, which gaspath cannot read. {_EXPORT}"
        )
    if version != _SPC_NEW_FORMAT or stated > len(content):
        raise ValueError("its header is not an SPC header")
    from spc_io import SPC

    # It logs a warning for every file without a date.
    logging.getLogger("spc_io").setLevel(logging.ERROR)
    file = SPC.from_bytes_io(io.BytesIO(content))
    if file.ytype == "YIGRAM" or file.xtype in ("XPOINT", "XDBLIGM"):
        raise _interferogram(path)
    recordings = []
    for part in file:
        _check_count(path, len(part.yarray), len(part.xarray) if flags & _SPC_OWN_AXES_FLAG else stated)
        axis_unit, quantity = _SPC_AXES.get(file.xtype, file.xtype), _SPC_QUANTITIES.get(file.ytype, UNKNOWN)
        recordings.append(
            Recording(part.xarray, _rows(part.yarray), axis_unit, [_SPC_UNITS.get(file.ytype)], quantity)
        )
    return recordings


def _spelled_out(repeat: re.Match[str]) -> str:
    """The library expands repeated differences, but fails on repeated values."""
    return repeat[1] * int(f"{_COUNT_LETTERS.index(repeat[2]) + 1}{repeat[3]}")


def _read_jcamp(path: Path, raw: bool) -> list[Recording]:
    import jcamp

    # The library knows no comment at the end of a line, and reports failed checks only by printing.
    lines = [line.partition("$$")[0] for line in path.read_text(encoding="latin-1").splitlines()]
    in_table = False
    for number, line in enumerate(lines):
        if line.startswith("##"):
            in_table = line.upper().startswith("##XYDATA")
        elif in_table:
            lines[number] = _REPEATED_VALUE.sub(_spelled_out, line)
    with redirect_stdout(io.StringIO()) as remarks:
        file = jcamp.read(lines)
    recordings = []
    for block in file.get("children") or [file]:
        if "INTERFEROGRAM" in str(block.get("data type")).upper():
            raise _interferogram(path)
        if "xydata" not in block and "xypoints" not in block:
            continue
        _check_count(path, len(block["y"]), block.get("npoints", len(block["x"])))
        unit = str(block.get("yunits", ""))
        quantity = next((ratio for ratio in _RATIOS if ratio.upper() == unit.upper()), UNKNOWN)
        recordings.append(Recording(block["x"], _rows(block["y"]), block.get("xunits"), [unit], quantity))
    if "Y-Check failed" in remarks.getvalue():
        raise GaspathError(f"{path} fails its own check values: it is damaged, or misread. {_EXPORT}")
    if not recordings:
        raise GaspathError(f"{path} holds no XYDATA or XYPOINTS spectrum. {_EXPORT}")
    return recordings
