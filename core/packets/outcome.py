"""What merging a packet brings, in words that tell no grade."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum

from core.words import count, listing


class Work(Enum):
    GRADE = "grade", "grades"
    CORRECTION = "corrected grade", "corrected grades"
    TAKING_BACK = "grade taken back", "grades taken back"
    NOTE = "note", "notes"
    TISSUE = "tissue type", "tissue types"
    OUTLINE = "annotation", "annotations"
    OUTLINE_CHANGE = "changed or deleted annotation", "changed or deleted annotations"
    MARGIN = "margin", "margins"


def _in_words(work: Counter[Work]) -> str:
    return listing(count(work[kind], *kind.value) for kind in Work if work[kind])


@dataclass
class Outcome:
    reader: str
    has_work: bool
    """Whether the reader has done anything in the packet, merged before or not."""
    merged: Counter[Work] = field(default_factory=Counter)
    not_blind: Counter[Work] = field(default_factory=Counter)
    late: int = 0
    """How many fields got a blind grade after somebody had seen their result."""
    ungraded: int = 0
    renamed: dict[str, None] = field(default_factory=dict)
    refused: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """By the reason, the names of what is not merged."""

    def summary(self, is_done: bool) -> str:
        if self.merged:
            return f"{'Merged' if is_done else 'New'} from {self.reader}: {_in_words(self.merged)}."
        if self.refused:
            return f"Nothing {'was' if is_done else 'can be'} merged from {self.reader}."
        if self.has_work:
            return f"Nothing new from {self.reader}: this work was merged before."
        return f"{self.reader} has done nothing in this copy. Is it the one that came back?"

    @property
    def problems(self) -> list[str]:
        return [f"Not merged, for {listing(who, 12)}: {why}." for why, who in self.refused.items()]

    @property
    def notes(self) -> list[str]:
        said = {
            f"Merged under the id that it has now: {listing(self.renamed, 12)}.": self.renamed,
            f"Not blind, since {self.reader} has been shown results or others' grades here: "
            f"{_in_words(self.not_blind)}.": self.not_blind,
            f"Somebody has already seen the results of {count(self.late, 'field')}. There the "
            "grades count for agreement, but change no reference that was fixed.": self.late,
            f"Still to grade in this packet: {count(self.ungraded, 'field')}.": (
                self.has_work and self.ungraded
            ),
        }
        return [words for words, applies in said.items() if applies]
