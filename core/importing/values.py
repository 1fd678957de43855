"""What one cell of a table of targets says, and which rows are only notes."""

import re
import unicodedata

from core.errors import UserError
from core.study.labels import clean_label
from core.study.records import NOT_ASSESSABLE, QUINTILES
from core.tables.numbers import is_missing

_REGIONS = {
    **dict.fromkeys(["t", "tumor", "tumour"], "T"),
    **dict.fromkeys(["b", "boundary"], "B"),
    **dict.fromkeys(["h", "healthy"], "H"),
}
_NO_PATIENT = re.compile(r"(?i)\W*|n/a|nan|null|none|unknown|ditto|same|as above")
_TITLE = re.compile(r"(?i)(?:patient|case|subject)(?: ?(?:id|no\.?))?(?:\s*[:#]\s*|\s+)(\S*\d\S*)")
_NOTE_MARK = re.compile(
    r"(?i)(?:[*†‡§#¹²³]+|\(\d\)|\[\d\]|\d\))(?: \S| ?\S+ \S)"
    r"|(?:(?:foot)?notes?|n\.?b\.?|source|legend|key|comments?|abbreviations)(?::|$)"
)


def path(cell: str) -> str:
    return cell.replace("\\", "/").replace("\0", "")


def unescaped(cell: str) -> str:
    """Return a cell of our own export without the mark that kept it from being a formula."""
    return re.sub(r"^'(?=['=+\-@])", "", cell)


def text(cell: str) -> str:
    return "" if is_missing(cell) else clean_label(cell)


def patient(cell: str) -> str:
    """Return the patient's id in a cell.

    A dash or a ditto mark is nobody's id, but NA may be somebody's initials.
    """
    return "" if _NO_PATIENT.fullmatch(cell) else clean_label(cell)


def patient_in_title(title: str) -> str:
    """Return the id in a title such as "Patient: P2", or ""."""
    match = _TITLE.fullmatch(title.strip())
    return clean_label(match[1]) if match else ""


def word(cell: str) -> str:
    """Return a cell's word in lower case, without any full stop or comma after it."""
    return unicodedata.normalize("NFKC", text(cell)).lower().rstrip(" .,;:")


def margin(cell: str) -> str:
    return word(cell).removesuffix(" margin")


def tissue(cell: str) -> str:
    return word(cell).replace("_", " ").replace("in-situ", "in situ")


def region(cell: str) -> str:
    if word(cell) and word(cell) not in _REGIONS:
        raise UserError(f'the region "{cell}" is not T, B or H (tumor, boundary, healthy).')
    return _REGIONS.get(word(cell), "")


def grade(row: dict[str, str], label: int | None) -> int | None:
    quintile, word = _quintile(row.get("quintile", "")), row.get("label", "")
    if quintile in QUINTILES and label in QUINTILES and bool(quintile) != bool(label):
        raise UserError(f'the quintile {quintile}% contradicts the label "{word}". Correct one.')
    return label if quintile is None else quintile


def _quintile(cell: str) -> int | None:
    if is_missing(cell):
        return None
    if word(cell) in ("x", "not assessable"):
        return NOT_ASSESSABLE
    match = re.fullmatch(r"(\d{1,3}(?:[.,]\d*)?(?:[eE][-+]?\d\d?)?)\s*%?", cell)
    percent = float(match[1].replace(",", ".")) if match else -1
    if percent not in QUINTILES:
        raise UserError(f'the quintile "{cell}" is not 0, 25, 50, 75, 100 or "not assessable".')
    return int(percent)


class Footnotes:
    """Tells notes from a table's data. It must be given the rows in order, from the top."""

    def __init__(self, id_column: int, width: int) -> None:
        self.texts: list[str] = []
        self._id_column = id_column
        self._width = width
        self._most_words = 0
        self._phrases: set[str] = set()
        self._last_data_row = 0

    def take(self, number: int, cells: list[str]) -> bool:
        """Keep the row if it is a note, and return whether it is. Commas may have split a note."""
        filled = [cell for cell in cells[:50] if cell] or ["?"]
        first, *rest = filled
        words = len(first.split())
        is_set_apart = 0 < self._last_data_row < number - 1 and self._width > 1 and not rest
        is_wordy = self._last_data_row > 0 and words > self._most_words + (0 if is_set_apart else 1)
        is_rule = re.fullmatch(r"[\W_]{3,}", first) is not None and not rest
        is_marked = is_rule or _NOTE_MARK.match(first) is not None
        is_prose = all(re.fullmatch(r"[^/\\]+ [^/\\]+", cell) for cell in rest)
        is_prose = is_prose and self._phrases.isdisjoint(rest)
        has_data = not is_prose and not (is_marked and words > 1 and len(filled) < self._width)
        if (is_marked or is_wordy) and not has_data and not patient_in_title(first):
            self.texts.append(f'row {number} ("{first[:40]}")')
            return True
        label = "".join(cells[self._id_column : self._id_column + 1])
        self._most_words = max(self._most_words, len(label.split()))
        self._phrases.update(cell for cell in filled if " " in cell)
        self._last_data_row = number
        return False
