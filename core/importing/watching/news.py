"""What the bench is told. A probe sees one spot, so nothing here says "clear" or "negative"."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum

from core.importing.watching.places import NOWHERE, Place
from core.models.model import Model
from core.results.coverage import other_laser_reason
from core.results.results import Results
from core.review.calls import Call
from core.review.flags import Flag
from core.review.worklist import Row
from core.words import count, probability


class Verdict(Enum):
    """What became of a file, in the words shown. Of several spectra, the first listed here wins."""

    TUMOR = Call.TUMOR.words
    INDETERMINATE = Call.NONE.words
    NO_TUMOR = Call.NO_TUMOR.words
    MEASURE_AGAIN = "Measure again"
    """The file is broken or incomplete, and gave no spot."""
    NOT_IMPORTED = "Not imported"
    ARRIVING = "Reading…"
    PASSED_OVER = "Passed over"

    @property
    def call(self) -> Call | None:
        return next((call for call in Call if call.words == self.value), None)


@dataclass(frozen=True)
class News:
    """The state of one file. It replaces earlier news with the same `turn`."""

    turn: int
    """Rises with each writing of any file, so the highest is what was measured last."""
    file: str
    verdict: Verdict
    detail: str = ""
    target: str = ""
    can_import_anyway: bool = False
    """It was left out on a suspicion that the user may overrule."""
    background: str = ""
    """For a call, a sentence on what was subtracted."""
    keys: tuple[int, ...] = ()
    """The file's targets."""
    place: Place = NOWHERE
    placing: str = ""
    """Which spot it repeats, or why it is not on the margin that was chosen."""

    @property
    def in_full(self) -> str:
        return " ".join(filter(None, [self.detail, self.placing, self.background]))

    @property
    def line(self) -> str:
        where = f" ({self.place.words})" if self.place.margin else ""
        return f"{self.target or self.file}: {self.verdict.value}{where}. {self.in_full}".strip()


def _panel_in_words(row: Row) -> str:
    opinion = row.opinion
    if opinion is None or opinion.v_er is None:
        return ""
    if contrast := row.flags.get(Flag.DISAGREEMENT) or row.flags.get(Flag.SPLIT):
        return f"The networks disagree. {contrast}"
    if opinion.dissenters:
        return f"But {len(opinion.dissenters)} of the 3 band networks would call it tumor."
    if opinion.call and (opinion.p_panel or 0) <= 0.5:
        return "But none of the 3 band networks would call it tumor."
    return "The networks agree."


def _call(row: Row, model: Model | None) -> tuple[Verdict, str]:
    opinion, spectrum = row.opinion, row.target.spectrum
    if model and spectrum and (reason := other_laser_reason(spectrum.laser_nm, model)):
        return Verdict.INDETERMINATE, f"{reason} No spot measured with this laser can be called."
    if opinion is None or opinion.call is None:
        problem = opinion.problem if opinion else ""
        return Verdict.INDETERMINATE, problem or "This model gives no calls."
    verdict = Verdict.TUMOR if opinion.call else Verdict.NO_TUMOR
    chance = f"Tumor probability {probability(opinion.p_tumor)}."
    return verdict, f"{chance} {_panel_in_words(row)}".strip()


def news_of(turn: int, file: str, rows: Collection[Row], results: Results) -> News:
    calls = {row: _call(row, results.model) for row in rows}
    worst = min(rows, key=lambda row: list(Verdict).index(calls[row][0]))
    verdict, detail = calls[worst]
    if len(rows) > 1:
        same = sum(other is verdict for other, _ in calls.values())
        detail += f" So for {same} of the file's {count(len(rows), 'spectrum', 'spectra')}."
    keys, place = tuple(row.key for row in rows), Place.of(worst.target, results.snapshot)
    return News(turn, file, verdict, detail, worst.target.label, keys=keys, place=place)
