"""Formats read through their libraries: Renishaw .wdf, Galactic .spc, JCAMP-DX and MATLAB."""

import io
import logging
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.limits import MAX_FILE_BYTES
from core.spectra.readers.base import (
    MIN_POINTS,
    Reading,
    check_axis_title,
    check_counts,
    checked,
    cut_off,
    is_sorted,
    wrong_axis,
)
from core.tables.sheet import read_text
from core.tables.size import first_bytes, too_many_bytes

_SPC_UNITS = {"XNMETR": "nm", "XUMETR": "µm", "XDIODE": "pixels", "XCHANL": "pixels", "XEV": "eV"}

# It logs harmless things, such as an unset clock, that would reach the terminal as if errors.
logging.getLogger("spc_io").addHandler(logging.NullHandler())


def _check_wdf_blocks(path: Path) -> None:
    """The library walks blocks by their sizes: forever if one is 0, and silently past the end."""
    end, at = path.stat().st_size, 0
    with path.open("rb") as file:
        while at < end:
            file.seek(at)
            size = struct.unpack("<8xQ", file.read(16))[0]
            if size < 16 or at + size > end:
                raise cut_off(path, "a block of it is incomplete")
            at += size


def read_wdf(path: Path) -> list[Reading]:
    from wdf import Wdf, WdfDataType, WdfDataUnit

    _check_wdf_blocks(path)
    with Wdf(str(path)) as file:
        header: Any = file.hdr
        check_counts(path, header.ncollected, header.npoints)
        axis: Any = file.xlist()
        if axis.units not in (WdfDataUnit.RamanShift, WdfDataUnit.Wavenumber):
            names = {WdfDataUnit.Nanometre: "nm", WdfDataUnit.Pixels: "pixels"}
            raise wrong_axis(path, names.get(axis.units, axis.units.name))
        laser_nm = 1e7 / header.laser_wavenumber if header.laser_wavenumber else None
        origins: Any = file.origins
        spatial = WdfDataType.Spatial_X, WdfDataType.Spatial_Y
        stage_um = [list(origins[kind]) for kind in spatial if kind in origins]
        return [
            Reading(
                checked(path, list(axis), file[index], laser_nm=laser_nm),
                stage_mm=(stage_um[0][index] / 1000, stage_um[1][index] / 1000)
                if len(stage_um) == 2
                else None,
            )
            for index in range(header.ncollected)
        ]


def read_spc(path: Path) -> list[Reading]:
    from spc_io import SPC

    flags, points, spectra = struct.unpack("<B3xI16xI", first_bytes(path, 28))
    has_own_axes = flags & 0x40  # then the field for points holds an offset instead
    check_counts(path, spectra, 0 if has_own_axes else points)
    if not has_own_axes and 2 * points * spectra > path.stat().st_size:
        raise cut_off(path, "it is shorter than its header announces")
    with path.open("rb") as file:
        content = SPC.from_bytes_io(file)
    if content.xtype not in ("XRAMANS", "XWAVEN", "XARB"):
        raise wrong_axis(path, _SPC_UNITS.get(content.xtype, "another unit"))
    laser = re.search(r"(\d+(?:\.\d+)?) ?nm", str(content.log_book.text.get("Laser", "")))
    laser_nm = float(laser[1]) if laser else None
    return [Reading(checked(path, part.xarray, part.yarray, laser_nm=laser_nm)) for part in content]


def read_jcamp(path: Path) -> list[Reading]:
    import jcamp

    text = read_text(path)
    for points in re.findall(r"(?i)##NPOINTS\s*=\s*(\d+)", text):
        check_counts(path, 1, int(points))
    if len(re.findall(r"(?im)^##END\s*=", text)) < len(re.findall(r"(?im)^##TITLE", text)):
        raise cut_off(path, "it lacks its closing ##END")
    with redirect_stdout(io.StringIO()) as complaints:
        content = jcamp.read(text.splitlines())
    if "Y-Check failed" in complaints.getvalue():
        raise cut_off(path, "its own check values do not match")
    readings = []
    for block in content.get("children") or [content]:
        check_axis_title(path, str(block.get("xunits", "")))
        if len(block["y"]) != block.get("npoints", len(block["x"])):
            raise cut_off(path, f"it has {len(block['y'])} points, not the number it announces")
        readings.append(Reading(checked(path, block["x"], block["y"]), str(block.get("title", ""))))
    return readings


def _check_mat_size(path: Path) -> None:
    """Add up the unpacked sizes that the variables declare."""
    order = "<" if first_bytes(path, 128)[126:] == b"IM" else ">"
    total = 0
    with path.open("rb") as file:
        file.seek(128)
        while tag := file.read(8):
            kind, size = struct.unpack(f"{order}II", tag)
            start, is_packed = file.tell(), kind == 15
            inner = zlib.decompressobj().decompress(file.read(512), 8) if is_packed else tag
            total += struct.unpack(f"{order}4xI", inner)[0]
            file.seek(start + size)
    if total > MAX_FILE_BYTES:
        raise too_many_bytes(path)


def _matrices(name: str, value: Any) -> Iterator[tuple[str, FloatArray]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _matrices(field, inner)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for index, inner in enumerate(value, 1):
            yield from _matrices(f"{name}{index}", inner)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.ndim in (1, 2):
        yield name, value.astype(np.float64)


def read_mat(path: Path) -> list[Reading]:
    from scipy.io import loadmat

    if first_bytes(path).startswith(b"MATLAB 7.3"):
        raise UserError(f"{path} is a MATLAB 7.3 file. Save it again with the option -v7.")
    _check_mat_size(path)
    arrays = list(_matrices("", loadmat(path, appendmat=False, simplify_cells=True)))

    def is_axis(array: FloatArray) -> bool:
        if array.ndim != 1 or len(array) < MIN_POINTS or np.ptp(array) < 100:
            return False
        partners = [
            other for _, other in arrays if other is not array and len(array) in other.shape
        ]
        return bool(partners) and is_sorted(array)

    axes = [(name, array) for name, array in arrays if is_axis(array)]
    if len(axes) > 1:
        axes = [a for a in axes if re.search(r"(?i)shift|wavenum|^wn$|^wv$|cm", a[0])] or axes
    if len(axes) != 1:
        found = "several: " + ", ".join(name for name, _ in axes) if axes else "none"
        raise UserError(
            f"{path} must hold one vector of Raman shifts, and spectra of the same length. Vectors "
            f'that could be the shifts: {found}. Save it with one, named "shift".'
        )
    axis_name, shift = axes[0]
    check_axis_title(path, axis_name)
    readings: list[Reading] = []
    for name, array in arrays:
        if len(shift) not in array.shape or is_axis(array):
            continue
        if array.shape == (len(shift), len(shift)):
            raise UserError(
                f'{path}: "{name}" is square, so its spectra could be its rows or its columns. '
                "Save it as two matrices."
            )
        rows = np.atleast_2d(array if array.shape[-1] == len(shift) else array.T)
        check_counts(path, len(readings) + len(rows), len(shift))
        for index, row in enumerate(rows, 1):
            readings.append(Reading(checked(path, shift, row), f"{name}-{index}"))
    return readings
