"""Spectra in rows of cells, whichever way they run."""

from itertools import groupby

from core.spectra.readers.across import scan_across, stage_columns, stage_table
from core.spectra.readers.bare_rows import check_has_both
from core.spectra.readers.blocks import Block, blocks_of, is_data, is_one_column
from core.spectra.readers.columns import check_is_no_log, scans_in_columns
from core.spectra.readers.header import Header
from core.spectra.readers.labelled import labelled_table, scans_in_labelled
from core.spectra.readers.long_form import scans_in_long_form
from core.spectra.readers.scan import Scan
from core.tables.sheet import Sheet

_LONG_RUN, _WIDE_ROW = 30, 100


def holds_spectra(sheet: Sheet) -> bool:
    """Return whether the sheet starts with an instrument's header, or a good many numbers.

    Reading it may yet show that it is a log, an axis alone, or spectra without an axis.
    """
    return _holds_numbers(sheet) or labelled_table(sheet) is not None


def _holds_numbers(sheet: Sheet) -> bool:
    tail = [is_data(cells) for _, cells in sheet.head[-20:]]
    numeric = (is_data(cells) for _, cells in sheet.head)
    return (
        2 * sum(tail) >= len(tail)
        or any(is_run and len(list(run)) >= _LONG_RUN for is_run, run in groupby(numeric))
        or (tail[-1] and len(sheet.head[-1][1]) >= _WIDE_ROW)
        or Header.of(sheet.head, sheet.delimiter).is_an_instruments
        or (is_one_column(sheet) and len(sheet.head) >= _LONG_RUN)
    )


def read_sheet(sheet: Sheet) -> list[Scan]:
    """Read a sheet's spectra. Returns [] if it holds none."""
    if header := stage_columns(sheet):
        return [stage_table(sheet, header)]
    if table := labelled_table(sheet):
        return scans_in_labelled(table)
    blocks = blocks_of(sheet) if _holds_numbers(sheet) else ()
    return [scan for block in blocks for scan in _read_block(block)]


def _read_block(block: Block) -> list[Scan]:
    if scans := scan_across(block) or scans_in_long_form(block):
        return scans
    check_is_no_log(block)
    check_has_both(block)
    return scans_in_columns(block)
