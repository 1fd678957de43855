"""Where on the patient's specimens a spot at the bench is."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.importing.entries import TargetEntry
from core.study.margin_records import Shave, Site
from core.study.records import Target
from core.study.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Place:
    """One margin of one specimen. It is the same place however they are spelled."""

    specimen: str
    margin: str
    replaces: "Place | None" = None
    """Set on a shave, which the study may not have yet."""

    @classmethod
    def named(cls, specimen: str, margin: str, shaves: Sequence[Shave]) -> "Place":
        for shave in shaves:
            if shave.specimen.casefold() == specimen.casefold():
                replaced = cls.named(shave.replaced_specimen, shave.replaced_margin, shaves)
                return cls(specimen, margin, replaced)
        return cls(specimen, margin)

    @classmethod
    def of(cls, target: Target, snapshot: Snapshot) -> "Place":
        details = target.details
        return cls.named(
            details.specimen, details.margin, snapshot.margins.shaves_of(target.patient)
        )

    @classmethod
    def in_file(cls, entry: TargetEntry) -> "Place":
        provenance = entry.provenance
        return cls(entry.specimen or provenance.specimen, entry.margin or provenance.margin)

    @property
    def _site(self) -> Site:
        return Site.of(None, self.specimen if self.margin else "", self.margin)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._site == other._site

    def __hash__(self) -> int:
        return hash(self._site)

    @property
    def main_specimen(self) -> str:
        """Return its specimen or, for a shave, the one that was shaved first."""
        return self.replaces.main_specimen if self.replaces else self.specimen

    @property
    def words(self) -> str:
        if not (self.margin and self.specimen):
            return self.margin or "no margin"
        is_named_for_it = self.margin in self.specimen.casefold()
        return self.specimen if is_named_for_it else f"{self.margin} ({self.specimen})"


NOWHERE = Place("", "")


@dataclass(frozen=True)
class Placing:
    """Where a file's spot goes."""

    place: Place
    repeat_of: int | None
    words: str
    """What the operator should know of that, if anything."""
