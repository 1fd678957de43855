"""What a study holds about margins and patients, as frozen records."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Literal, NamedTuple

from core.study.records import MeasurementId, Stamp

SAME_FACE = {
    "deep": "posterior",
    "superficial": "anterior",
    "cranial": "superior",
    "caudal": "inferior",
}
Bound = Literal["", "<", "≤", ">", "≥"]


class Site(NamedTuple):
    """Names one margin, however its specimen and its face are spelled. Make it with `of`."""

    patient: int | None
    specimen: str
    face: str

    @classmethod
    def of(cls, patient: int | None, specimen: str, margin: str) -> "Site":
        return cls(patient, specimen.casefold(), SAME_FACE.get(margin, margin))


class Histology(StrEnum):
    """The gravest first."""

    POSITIVE = "positive"
    CLOSE = "close"
    NOT_ASSESSABLE = "not assessable"
    NEGATIVE = "negative"

    def is_positive(self, close_too: bool = False) -> bool | None:
        if self == Histology.NOT_ASSESSABLE:
            return None
        return self == Histology.POSITIVE or (close_too and self == Histology.CLOSE)


@dataclass(frozen=True)
class Distance:
    """The least distance from tumor to ink. With a `bound`, `mm` is only a limit: under 1 mm."""

    mm: float
    bound: Bound = ""

    @property
    def is_on_ink(self) -> bool:
        return self.mm == 0 and not self.bound

    @property
    def may_be_on_ink(self) -> bool:
        return self.is_on_ink or self.bound in ("<", "≤")

    @property
    def text(self) -> str:
        """Return it as a table has it, in millimeters: 0, 0.5 or <1."""
        return f"{self.bound}{self.mm:g}"

    @property
    def words(self) -> str:
        bounds = {"<": "under ", "≤": "at most ", ">": "over ", "≥": "at least ", "": ""}
        return "on ink" if self.is_on_ink else f"{bounds[self.bound]}{self.mm:g} mm"


@dataclass(frozen=True)
class MarginFinding:
    """What a pathologist finds at one margin."""

    histology: Histology
    invasive: Distance | None = None
    dcis: Distance | None = None

    @property
    def words(self) -> str:
        distances = (("invasive", self.invasive), ("DCIS", self.dcis))
        given = (f"{kind} {distance.words}" for kind, distance in distances if distance)
        return ", ".join([self.histology.value, *given])


@dataclass(frozen=True)
class Statement:
    """One reader's word on a margin's histology. It replaces that reader's earlier ones."""

    stamp: Stamp
    specimen: str
    margin: str
    finding: MarginFinding | None
    """None where the reader took their statement back."""
    blind: bool
    stated: bool = False
    """It is blind only by its importer's word."""


@dataclass(frozen=True)
class Shave:
    """A specimen that replaces one margin of another specimen of the same patient."""

    seq: int
    specimen: str
    replaced_specimen: str
    replaced_margin: str
    """Empty where the declaration was taken back."""

    def is_like(self, other: "Shave") -> bool:
        """Return whether the two declare the same, however they spell it."""
        mine, theirs = (
            (s.specimen.casefold(), Site.of(None, s.replaced_specimen, s.replaced_margin))
            for s in (self, other)
        )
        return mine == theirs


def declared_shaves(history: Iterable[Shave]) -> list[Shave]:
    """Return the shaves that one patient's declarations leave standing."""
    latest = {shave.specimen.casefold(): shave for shave in history}
    return [shave for shave in latest.values() if shave.replaced_margin]


@dataclass(frozen=True)
class FormerSite:
    """Where a measurement belonged, and which spot it repeated, until that was changed."""

    until_seq: int
    site: Site
    repeat_of: int | None


@dataclass(frozen=True, eq=False)
class MarginRecords:
    """Each history is oldest first. Removed patients' are here too."""

    statements: dict[Site, tuple[Statement, ...]] = field(default_factory=dict)
    shaves: dict[int, tuple[Shave, ...]] = field(default_factory=dict)
    """By patient."""
    former_sites: dict[MeasurementId, tuple[FormerSite, ...]] = field(default_factory=dict)
    specimens: dict[int, tuple[int, str]] = field(default_factory=dict)
    """The patient and the name of each specimen that any of these refers to, by key."""
    last_seq: int = 0
    is_in_use: bool = False
    """Whether anybody has ever stated a margin's histology in this study."""
    withheld: frozenset[int | None] = frozenset()
    """In a reader's view, the patients on whom other readers' statements are left out."""

    def shaves_of(self, patient: int | None) -> list[Shave]:
        return declared_shaves(self.shaves.get(patient or 0, ()))

    @cached_property
    def readers(self) -> set[int]:
        """Return those who have stated any margin's histology."""
        return {made.stamp.reader for history in self.statements.values() for made in history}

    @cached_property
    def stated_sites(self) -> dict[int | None, list[Site]]:
        """Return, by patient, the margins that have any statement."""
        found: dict[int | None, list[Site]] = {}
        for site in self.statements:
            found.setdefault(site.patient, []).append(site)
        return found


@dataclass(frozen=True)
class PatientDetails:
    """Each is optional. None may identify the patient."""

    operation: str = ""
    side: str = ""
    diagnosis: str = ""
    neoadjuvant: str = ""
    age_group: str = ""


DETAIL_TITLES = {
    "operation": "Operation",
    "side": "Side",
    "diagnosis": "Diagnosis",
    "neoadjuvant": "Neoadjuvant treatment",
    "age_group": "Age group",
}
"""By the name of the field, which is also that of its column in a table."""
