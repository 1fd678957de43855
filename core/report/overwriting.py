"""Which existing files an export or a report may replace without being told to."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from core import receipts
from core.errors import UserError
from core.files import reading
from core.report.columns import MAP_COLUMNS, is_export_header


def _is_our_csv(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        header = next(rows)
        is_ours = is_export_header(header) or tuple(header) == MAP_COLUMNS
        return is_ours and all(len(row) == len(header) for row in rows)


def _is_our_xlsx(path: Path) -> bool:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        # A spreadsheet program signs what it saves.
        return (
            book.sheetnames == ["Targets", "Audit trail", "Summary"]
            and not book.properties.lastModifiedBy
            and is_export_header(next(book["Targets"].values))
        )


def _is_our_geojson(path: Path) -> bool:
    features = json.loads(path.read_bytes())["features"]
    return all("slide_code" in feature["properties"]["metadata"] for feature in features)


def _is_our_pdf(path: Path) -> bool:
    from pypdf import PdfReader

    document = PdfReader(path)
    creator = document.metadata.creator if document.metadata else None
    marks = {mark["/Subtype"] for page in document.pages for mark in page.annotations or ()}
    return (creator or "").startswith("Raman Review") and marks <= {"/Link"}


_KINDS: dict[str, Callable[[Path], bool]] = {
    ".csv": _is_our_csv,
    ".xlsx": _is_our_xlsx,
    ".geojson": _is_our_geojson,
    ".pdf": _is_our_pdf,
}


def _is_our_kind(path: Path) -> bool:
    try:
        return _KINDS[path.suffix.lower()](path)
    except Exception:  # each library fails in its own ways, and what it cannot read is not ours
        return False


def _check(path: Path) -> None:
    with reading(path):
        if not path.is_file() or not path.stat().st_size:
            return
        receipt = receipts.of(path)
        if receipt == receipts.digest(path) or (receipt is None and _is_our_kind(path)):
            return
    why = {
        None: "exists, and is not an export or a report as Raman Review wrote it",
        receipts.IMPORTED: "is a file that you have imported",
    }.get(receipt, "has changed since you last saved to it from Raman Review")
    raise UserError(
        f"{path} {why}, so it is kept. Choose another name, or add --replace to the command."
    )


@contextmanager
def guarding(path: Path, replace: bool = False) -> Iterator[None]:
    """Around the writing of `path`. Unless told to `replace`, refuses to lose anybody's work."""
    if not replace:
        _check(path)
    yield
    receipts.note_written(path)
