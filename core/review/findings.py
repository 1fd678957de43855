"""A margin's histology and distances as people write them, for tables and the window alike."""

import re
import unicodedata

from core.errors import UserError
from core.study.margin_records import Bound, Distance, Histology, MarginFinding
from core.tables.numbers import is_missing

MAX_DISTANCE_MM = 300
_SYNONYMS = {
    Histology.POSITIVE: ("pos", "involved", "on ink", "at ink", "tumor on ink", "tumour on ink"),
    Histology.CLOSE: (),
    Histology.NEGATIVE: ("neg", "clear", "free", "uninvolved", "not involved"),
    Histology.NOT_ASSESSABLE: ("unassessable", "non assessable", "cannot be assessed"),
}
_HISTOLOGY = {word: kind for kind, others in _SYNONYMS.items() for word in (kind.value, *others)}
_ON_INK = re.compile(r"(tumou?r )?(on|at) (the )?ink|ink on tumou?r")
_NO_DISTANCE = re.compile(r"no (tumou?r|dcis)|absent|not (present|identified|seen|applicable)|—")
_BOUNDS: dict[str, Bound] = {
    **dict.fromkeys(("<", "under", "less than", "below"), "<"),
    **dict.fromkeys(("≤", "<=", "at most"), "≤"),
    **dict.fromkeys((">", "over", "more than", "greater than", "above"), ">"),
    **dict.fromkeys(("≥", ">=", "at least"), "≥"),
    "": "",
}
_MM_IN = {"": 1, "mm": 1, "cm": 10, "um": 0.001, "μm": 0.001}
_DISTANCE = re.compile(
    rf"(?P<bound>{'|'.join(_BOUNDS)}) ?(?P<sign>[-−–+]?) ?"
    rf"(?P<number>(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?) ?(?P<unit>{'|'.join(_MM_IN)})\.?"
)
_THOUSANDS_OF_MICRONS = re.compile(r"\d[.,]\d{3} ?[uμ]m")
"""It may mean a thousand times as much as it seems to."""


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def parse_histology(text: str) -> Histology | None:
    """Return None for a blank."""
    plain = _plain(text)
    if is_missing(plain):
        return None
    if found := _HISTOLOGY.get(re.sub("[-_]", " ", plain).rstrip(".")):
        return found
    raise UserError(
        f'"{text[:40]}" is not a margin\'s histology. Write positive, close, negative or not '
        "assessable."
    )


def parse_distance(text: str) -> Distance | None:
    """Return None for a blank. A number without a unit is in millimeters."""
    plain = _plain(text)
    if is_missing(plain) or _NO_DISTANCE.fullmatch(plain):
        return None
    if _ON_INK.fullmatch(plain):
        return Distance(0)
    found = _DISTANCE.fullmatch(plain)
    if not found or _THOUSANDS_OF_MICRONS.search(plain):
        raise UserError(
            f'"{text[:40]}" is not a distance. Write millimeters, such as 2, 0.5, <1 or >10, or '
            '"on ink".'
        )
    mm = float(f"{float(found['number'].replace(',', '.')) * _MM_IN[found['unit']]:g}")
    bound = _BOUNDS[found["bound"]]
    if (mm and found["sign"] not in ("", "+")) or (not mm and bound == "<"):
        raise UserError(f'A distance to the ink cannot be negative, as "{text[:40]}" is.')
    if mm > MAX_DISTANCE_MM:
        raise UserError(f'"{text[:40]}" is too far for a distance to the ink. Is it in mm?')
    return Distance(mm, "" if (mm, bound) == (0, "≤") else bound)


def check_finding(finding: MarginFinding) -> None:
    """Refuse distances that contradict the histology."""
    given = [distance for distance in (finding.invasive, finding.dcis) if distance]
    if finding.histology != Histology.POSITIVE:
        if any(distance.is_on_ink for distance in given):
            raise UserError(
                f"A margin with tumor on the ink (0 mm) is positive, and cannot be "
                f'"{finding.histology}". Correct the histology or the distance.'
            )
    elif given and not any(distance.may_be_on_ink for distance in given):
        raise UserError(
            "A positive margin has tumor on the ink, but this one's is "
            f"{min(given, key=lambda distance: distance.mm).words} from it. Give 0 for the kind "
            'that is on the ink, or call the margin "close".'
        )


def parse_finding(histology: str, invasive_mm: str = "", dcis_mm: str = "") -> MarginFinding | None:
    """Return None if all three are blank."""
    kind, distances = (
        parse_histology(histology),
        (parse_distance(invasive_mm), parse_distance(dcis_mm)),
    )
    if kind is None:
        if any(distances):
            raise UserError(
                "A distance needs the margin's histology too: positive, close, negative or not "
                "assessable."
            )
        return None
    finding = MarginFinding(kind, *distances)
    check_finding(finding)
    return finding
