"""What the name of one folder or file says: a patient's id, a specimen, a margin, or nothing."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from core.ids import PERSON, patient_likeness


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


MARGINS = vocabulary(
    "anterior posterior superior inferior medial lateral deep superficial cranial caudal proximal "
    "distal"
)
SHORT_MARGINS = {
    "ant": "anterior",
    "post": "posterior",
    "sup": "superior",
    "inf": "inferior",
    "med": "medial",
    "lat": "lateral",
}
_SIDES = vocabulary("left right")
_OPERATIONS = vocabulary("lumpectomy mastectomy excision reexcision resection shave node")
_PIECES = vocabulary("specimen sample biopsy core piece block")
_CONTENTS = vocabulary(
    "spectra spectrum spectral spektren spectres espectros raman data daten raw processed corrected"
    " export exports exported txt text ascii csv spc wdf opus mat files output results measurements"
    " measured scans maps targets points spots sites slides slide he h e wsi histology histo svs"
    " pathology sections images image pictures photos photo gross macro qupath annotations grades"
    " tables docs notes misc other dark darks background backgrounds calibration standards margin"
    " margins specimens samples biopsies tissue and nm"
)
_OCCASIONS = vocabulary(
    "day week visit session run batch set series scan measurement repeat rep rescan redo copy spot"
    " point position pos location region area roi line map target section reader pre post op before"
    " after fresh frozen fixed ffpe old new final backup adjacent boundary upper lower inner outer"
    " top bottom re"
)
_GROUPS = vocabulary("site hospital center centre group arm cage controls treated")
_COLLECTIONS = vocabulary(
    "lab study project cohort trial experiment patients cases subjects mice desktop documents"
    " downloads home users tmp temp import inbox exp test version studies projects cohorts"
    " trials experiments research"
)
_DIAGNOSES = vocabulary("tumor tumour cancer normal healthy benign malignant control breast")
_NUMBERED = _OCCASIONS | _GROUPS
_COUNTED = _NUMBERED | _COLLECTIONS | {"margin", "shave"}
_KNOWN = (
    MARGINS | _SIDES | _OPERATIONS | _PIECES | _CONTENTS | _NUMBERED | _COLLECTIONS | _DIAGNOSES
)
_BESIDE_A_MARGIN = vocabulary(
    "margin specimen spot point pos site scan spectrum raman repeat redo again rep copy bg"
    " background dark cavity"
).union(MARGINS, SHORT_MARGINS, _SIDES, _OPERATIONS)
_ID_LIKE_A_MARGIN = re.compile(
    rf"(?<![^\W_])(?:{'|'.join(SHORT_MARGINS).upper()})-?\d{{2,}}(?=[\W_]+\w)"
)
"""The MED01 of MED01_3."""
_REPEAT = re.compile(r"(?i)[\W_]*(?<![a-z])(?:repeat|redo|again)[\W_]*\d*$")

_YEAR = r"(?:19|20)\d\d"
_DATE = rf"{_YEAR}[-_.][01]\d(?:[-_.][0-3]\d)?|[0-3]\d[-_.][0-3]\d[-_.]{_YEAR}"
_ASIDE = (
    rf"(?:{_DATE})(?!\d)|^{_YEAR}[01]\d[0-3]\d(?=[ _-]+[a-z])"
    r"|\d{3,4} ?nm|(?<=raman[ _-])(?:532|633|785|830|1064)$|(?<=\()\d(?=\)$)"
)
"""A date, a laser, or the number of a copy."""
_TOKEN = re.compile(rf"(?P<aside>{_ASIDE})|\d+|[^\W\d_]+", re.IGNORECASE)
_CLEAR_FOLDER = re.compile(
    rf"(?:{PERSON}|pt[ _-]?\d+)(?:[-_]\d+)*[a-z]?(?:[ _-]+[^\W\d_]{{2,}})*|patient[ _-]\w+",
    re.IGNORECASE,
)
_CLEAR_PREFIX = re.compile(rf"{PERSON}(?:-\d{{3,}})?[a-z]?(?![^\W_])", re.IGNORECASE)


class NameKind(Enum):
    """How much a folder's name looks like a patient's id."""

    CLEAR = auto()  # P1, Patient 12
    CODE = auto()  # 007, S24-0012, M10
    WORD = auto()  # Smith
    SHORT = auto()  # 1, A, T2
    PIECE = auto()  # specimen 2, Tumor 3
    YEAR = auto()  # 2024, which may also be an id
    INNER = auto()  # spectra, left, day 2: never a patient, and often inside one's folder
    GROUP = auto()  # site A, control: never a patient, and ids may start again in each
    OUTER = auto()  # study, Desktop: never a patient, nor inside one's folder


@dataclass(frozen=True)
class FolderName:
    kind: NameKind
    patient: str = ""
    """The id, if this is a patient's folder: P1 for "P1 left"."""
    detail: str = ""
    """What else in the name tells measurements apart: left, day 2; but not spectra."""


def words_of(name: str) -> list[str]:
    return [token[0].casefold() for token in _TOKEN.finditer(name)]


def _kind_of_id(text: str) -> NameKind:
    for kind, pattern in (
        (NameKind.CLEAR, _CLEAR_FOLDER),
        (NameKind.SHORT, r"(?i)\d\d?|[a-z]|t\d+"),
        (NameKind.YEAR, rf"(?i)[a-z _-]*{_YEAR}([01]\d[0-3]\d)?"),
        (NameKind.CODE, r"(?i)_*[a-z]{0,6}[ _-]?\d+([-_.][a-z]{0,2}\d+)*[a-z]?"),
    ):
        if re.fullmatch(pattern, text):
            return kind
    return NameKind.WORD


@lru_cache(maxsize=4096)
def read_folder_name(name: str) -> FolderName:
    tokens, words = list(_TOKEN.finditer(name)), words_of(name)

    def is_known(at: int) -> bool:
        is_count = re.fullmatch(r"\d\d?|[a-z]", words[at])
        counted = at > 0 and words[at - 1] in _COUNTED and is_count
        return bool(tokens[at]["aside"] or words[at] in _KNOWN or counted)

    unknown = [at for at in range(len(words)) if not is_known(at)]
    if len(words) == 1 and len(words[0]) == 1:
        unknown = [0]  # E or H alone is no "H&E"
    is_collection = re.fullmatch(r"(?i)v\d\d?", name) or _COLLECTIONS.intersection(words[-1:])
    if is_collection or (not unknown and _COLLECTIONS.intersection(words)):
        return FolderName(NameKind.OUTER)
    if not unknown or ("margin" in words and not any(map(str.isdigit, words))):
        kind = (
            NameKind.GROUP if _GROUPS.intersection(words) or "control" in words else NameKind.INNER
        )
        return FolderName(kind, detail="" if _CONTENTS.issuperset(words) else name)
    is_numbered = len(words) == 2 and re.fullmatch(r"\d+|[a-z]", words[1])
    if is_numbered and words[0] in _PIECES | _DIAGNOSES:
        return FolderName(NameKind.PIECE, name)

    # "2024-03-02 P1 left" is P1's folder. "Cancer 01" and "Control 01" stay apart.
    first, last = unknown[0], unknown[-1]
    if len(words) > last + 1 and tokens[last].end() == tokens[last + 1].start():
        last += len(words[last + 1]) == 1  # the E of P1E
    leads = all(tokens[at]["aside"] or words[at] in _CONTENTS - {"h", "e"} for at in range(first))
    start = tokens[first].start() if first and leads and len(words[first]) + last - first > 2 else 0
    if first and leads and _CLEAR_PREFIX.match(name, tokens[first].start()):
        start = tokens[first].start()
    end = tokens[last].end() if last + 1 < len(words) else len(name)
    core = name[start:end]
    if not re.search(r"\d", core):
        return FolderName(_kind_of_id(name), name)
    rest = " ".join(filter(None, [name[:start].strip(" _-."), name[end:].strip(" _-.()")]))
    return FolderName(_kind_of_id(core), core, "" if _CONTENTS.issuperset(words_of(rest)) else rest)


def clear_patient_in(stem: str) -> str:
    """Return the patient's id that clearly starts a name, such as the P1 of P1_superior_2."""
    match = _CLEAR_PREFIX.match(stem)
    return match[0] if match else ""


def looks_like_patient_id(name: str) -> bool:
    """Return whether a name is probably a patient's id, even with no other to compare it with."""
    kind = _kind_of_id(name)
    return kind is NameKind.CLEAR or (kind is NameKind.CODE and sum(map(str.isdigit, name)) > 1)


def is_same_patient(patient: str, other: str) -> bool:
    return patient_likeness(patient) == patient_likeness(other)


def is_another_patient(hint: str, patient: str) -> bool:
    """Return whether `hint` is another patient's id of the same form: P2 and P1, Lee and Ito."""
    hinted, other = patient_likeness(hint), patient_likeness(patient)
    same_form = re.sub(r"\d+", "0", hinted) == re.sub(r"\d+", "0", other)
    same_form = same_form or (hinted.isalpha() and other.isalpha())
    return hinted != other and (same_form or _kind_of_id(hint) is NameKind.CLEAR)


def id_prefixes(stem: str) -> list[str]:
    """Return each start of a file's name that could be an id, longest first."""
    ends = [gap.start() for gap in re.finditer(r"[\s_.-]+", stem) if gap.start()]
    return [stem, *(stem[:end] for end in reversed(ends))]


def _short_margins(name: str) -> set[str]:
    """Return the margins that a name abbreviates, as med_1 and post2 do.

    These words mean other things too, as in post_op_1 and med_power. So they count only where the
    name has nothing else but numbers, codes and words for a spot, and "post" needs one after it.
    Beside another margin it always counts, so that post-lat_2 names two, and so none.
    """
    name = _ID_LIKE_A_MARGIN.sub("", name)
    tokens, words = list(_TOKEN.finditer(name)), words_of(name)

    def is_plain(token: re.Match[str]) -> bool:
        neighbors = name[token.start() - 1 : token.start()], name[token.end() : token.end() + 1]
        is_code = len(token[0]) <= 3 and any(map(str.isdigit, neighbors))  # BR012, 50mW
        is_word = token[0].isalpha() and len(token[0]) > 1
        return not is_word or is_code or token[0].casefold() in _BESIDE_A_MARGIN

    if not all(map(is_plain, tokens)) or re.search(r"(?i)post[\W_]*op", name):
        return set()
    is_beside_another = len(SHORT_MARGINS.keys() & words) > 1
    return {
        SHORT_MARGINS[word]
        for word, after in pairwise([*words, ""])
        if word in SHORT_MARGINS
        if word != "post"
        or is_beside_another
        or after.isdigit()
        or after in ("margin", "shave", "spot")
    }


def margin_in(name: str, is_folder: bool) -> str:
    """Return the margin in a name: a usual one, or "skin" for a folder called "skin margin"."""
    words = words_of(name)
    named = MARGINS.intersection(words)
    if not is_folder or "margin" in words:
        named |= _short_margins(name)
    if not named and is_folder and "margin" in words:
        return " ".join(word for word in words if word != "margin")
    return min(named) if len(named) == 1 else ""


def specimen_in(name: str, is_folder: bool) -> str:
    """Return the specimen in a name, such as "left lumpectomy".

    In a file's name, "top left" may be a corner, so a side counts only at the start. A shave
    counts anywhere, and has a number only if the spot has its own, as in med_shave2_1.
    """
    words = words_of(name)
    pieces = _PIECES if is_folder else {"specimen"}
    said = [
        word
        for at, word in enumerate(words)
        if word in _SIDES | _OPERATIONS and word != "shave" and (is_folder or at == 0)
    ]
    for word, after in pairwise(words):
        if word in pieces and (after.isdigit() or len(after) == 1):
            said += [after.upper()] if word == "specimen" else [word, after.upper()]
    if "shave" in words and {"pre", "before", "no"}.isdisjoint(words[: words.index("shave")][-1:]):
        number = r"[\W_]*(\d\d?)$" if is_folder else r"(\d\d?)[\W_]+\d+(?![^\W_])"
        numbered = re.search(f"(?i)shave{number}", name)
        said.append(f"shave {int(numbered[1])}" if numbered else "shave")
    return " ".join(said)


class ShaveName(NamedTuple):
    """The parts of a specimen's name such as "left medial shave 2"."""

    specimen: str
    margin: str
    number: int | None = None

    @classmethod
    def read(cls, specimen: str, margin: str) -> "ShaveName | None":
        """Return the parts, if the specimen is named as a shave of this margin, or of any."""
        found = re.fullmatch(rf"(.*?) ?(?:{re.escape(margin)} )?\bshave(?: (\d+))?", specimen)
        return cls(found[1], margin, int(found[2]) if found[2] else None) if found else None

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.specimen, self.margin, "shave", str(self.number or "")]))


def is_named_as_repeat(stem: str) -> bool:
    return bool(_REPEAT.search(stem))


def without_repeat(stem: str) -> str:
    """Return the name of the spot's first try: med_1 for med_1_repeat2."""
    return _REPEAT.sub("", stem)
