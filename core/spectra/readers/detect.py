"""Choosing a reader by what a file holds, whatever its name."""

import re
from collections.abc import Callable
from pathlib import Path

from core.errors import UserError
from core.files import reading
from core.spectra.readers import binary, text
from core.spectra.readers.base import Reading, cut_off
from core.tables.sheet import read_sheets
from core.tables.size import check_bytes, first_bytes


def library_reader(path: Path) -> Callable[[Path], list[Reading]] | None:
    """The reader for this file, unless it is rows of cells."""
    start = first_bytes(path)
    if start.startswith(b"WDF1"):
        return binary.read_wdf
    if start.startswith(b"MATLAB "):
        return binary.read_mat
    if re.match(rb"(?i)[^\w#]*##TITLE", start.replace(b"\0", b"")):
        return binary.read_jcamp
    if start[1:2] == b"K" and b"\0" in start[2:32] and not start.startswith(b"PK\x03\x04"):
        return binary.read_spc
    if path.suffix.lower() == ".spc" and b"\0" in start:
        raise UserError(
            f"{path} is not a Galactic SPC file of the current kind; other formats also use the "
            "name .spc. Export the spectrum as text."
        )
    return None


def read_spectra(path: Path) -> list[Reading]:
    """Every spectrum in the file, and at least one."""
    check_bytes(path)
    reader = library_reader(path)
    if reader is None:
        sheets = [sheet for sheet in read_sheets(path) if text.holds_spectra(sheet)]
        readings = [found for sheet in sheets for found in text.read_columns(sheet)]
    else:
        with reading(path):
            try:
                readings = reader(path)
            except UserError:
                raise
            except Exception as error:  # the libraries let every kind out of a damaged file
                raise cut_off(path, "its content does not fit its format") from error
    if not readings:
        raise UserError(
            f"{path} holds no spectrum. A text file needs a column of Raman shifts and a column "
            "of intensities."
        )
    return readings
