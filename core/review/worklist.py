"""A target with all that is known of it."""

from dataclasses import dataclass, field

from core.blinding.grades import Grades
from core.review.calls import Call
from core.review.flags import Flag
from core.review.groups import Group, undecided_group
from core.review.opinion import Opinion
from core.study.records import NOT_ASSESSABLE, Position, SlideRecord, Target
from core.words import natural

_UNLISTED = len(Group) + 1
FLAG_WORDS = {
    Flag.NO_CALL: "indeterminate",
    Flag.READERS_DIFFER: "readers differ",
    Flag.DISCORDANT: "call and grade differ",
    Flag.OUTLIER: "grade doubted",
    Flag.DISAGREEMENT: "networks disagree",
    Flag.SPLIT: "networks split",
    Flag.UNCERTAIN: "network unsure",
}
"""The weightiest first."""


@dataclass(eq=False, slots=True)
class Row:
    """One target with its grades, the model's opinion and its flags.

    It is never changed once made. What lists filter and sort by is worked out ahead, for speed.
    """

    target: Target
    patient: str
    slide: SlideRecord | None
    grades: Grades
    opinion: Opinion | None
    flags: dict[Flag, str]
    id_order: tuple[str, str]
    is_decided_later: bool = False
    """It was decided under a later model than the one whose `opinion` this is."""
    key: int = field(init=False)
    p_outlier: float | None = field(init=False)
    decided: bool = field(init=False)
    group: Group | None = field(init=False)
    """Where the worklist has it, if at all."""
    waiting: bool = field(init=False)
    """It is flagged or deferred, and has no decision that holds."""
    priority: float = field(init=False)
    """Its group's number, and a fraction for its place within the group."""
    search_text: str = field(init=False)

    def __post_init__(self) -> None:
        self.key, grade = self.target.key, self.grades.judged_against
        self.p_outlier = self.opinion.p_outlier(grade) if self.opinion else None
        self.decided = self.grades.adjudication is not None and not self.reopened
        is_back = bool(self.grades.adjudication or self.grades.deferral)
        self.group = (
            Group.DECIDED
            if self.decided
            else undecided_group(self.call, self.has_tumor, grade, self.flags, is_back)
        )
        self.waiting = not self.decided and (is_back or bool(self.flags))
        self.priority = (self.group or _UNLISTED) + self._place_in_group()
        self.search_text = f"{self.target.label}\n{self.patient}".casefold()

    def _place_in_group(self) -> float:
        """Return a fraction: the most marked first, then the indeterminate, then the deferred."""
        if self.grades.deferral:
            return 0.9
        if self.p_tumor is None:
            return 0.8
        if self.group == Group.DISAGREEMENT:
            return 0.5 - (self.v_er or 0)
        if self.group == Group.MISSED:  # the most tumor first, and then the surest miss
            return (100 - (self.grades.judged_against or 0) + 20 * self.p_tumor) / 200
        doubt = self.p_outlier if self.group == Group.AGREEING else self.p_tumor
        return (1 - (doubt or 0)) / 2

    @staticmethod
    def order_of(patient: str, label: str) -> tuple[str, str]:
        return natural(patient), natural(label)

    @property
    def position(self) -> Position | None:
        return self.target.position if self.slide else None

    @property
    def p_tumor(self) -> float | None:
        return self.opinion.p_tumor if self.opinion else None

    @property
    def bin(self) -> int | None:
        return self.opinion.bin if self.opinion else None

    @property
    def v_er(self) -> float | None:
        return self.opinion.v_er if self.opinion else None

    @property
    def call_changed(self) -> bool:
        """Return whether the model's call is no longer the one that the adjudicator saw."""
        decision = self.grades.adjudication
        if decision is None or self.opinion is None or self.is_decided_later:
            return False
        return decision.call != self.opinion.call

    @property
    def reopened(self) -> str:
        """Say why the decision, which still holds, needs another look, or return ""."""
        if self.call_changed:
            return "The model's call has changed since this target was decided."
        if self.grades.contradicted:
            return "A blind grade given since this target was decided differs."
        if self.grades.moved_since_decision:
            return "This target was moved to another field after it was decided."
        return "It was deferred after it was decided." if self.grades.deferral else ""

    @property
    def call(self) -> Call:
        return Call.of(self.opinion.call if self.opinion else None)

    @property
    def has_tumor(self) -> bool | None:
        """Return what the grades say. Readers who differ on how much may agree that there is."""
        grade = self.grades.judged_against
        if grade is None:
            return self.grades.has_tumor
        return None if grade == NOT_ASSESSABLE else grade > 0

    @property
    def missed(self) -> bool:
        """Return whether the field has tumor and the model found no tumor signal."""
        return self.call == Call.NO_TUMOR and self.has_tumor is True

    @property
    def false_alarm(self) -> bool:
        return self.call == Call.TUMOR and self.has_tumor is False

    @property
    def is_work(self) -> bool:
        """Return whether it is among the targets that Review keeps in sight until decided."""
        return self.group is not None and self.group.is_work

    @property
    def has_dissenting_network(self) -> bool:
        """Return whether a band network calls tumor and the headline does not (Kothari et al.
        2021).
        """
        return bool(self.opinion and self.opinion.dissenters)

    @property
    def why(self) -> str:
        """Return the weightiest reason to look at the target, in a word or two."""
        if self.grades.deferral:
            return "deferred"
        if self.reopened:
            return "reopened"
        if self.missed or self.false_alarm:
            return "missed" if self.missed else "false alarm"
        if self.opinion and self.opinion.misfit and self.opinion.misfit.contaminant:
            return self.opinion.misfit.contaminant.lower()
        return next((word for flag, word in FLAG_WORDS.items() if flag in self.flags), "")

    @property
    def blind_in_short(self) -> str:
        """Return the distinct blind grades, as in 25/50%."""
        return _in_short(*sorted(set(self.grades.blind.values())))

    @property
    def grades_in_short(self) -> str:
        """Return the reference or else the blind grades, then a final grade that differs: 0→50%."""
        state = self.grades
        before = self.blind_in_short if state.reference is None else _in_short(state.reference)
        if state.excluded:
            return "excl."
        if state.final in (None, state.reference):
            return before
        return f"{before.removesuffix('%')}→{_in_short(state.final)}"


def _in_short(*grades: int | None) -> str:
    words = ["X" if grade == NOT_ASSESSABLE else str(grade) for grade in grades]
    return "/".join(words) + ("%" if words and words[-1] != "X" else "")
