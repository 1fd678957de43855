"""A reader's decision on a target, until it is committed."""

from collections.abc import Callable
from dataclasses import dataclass

from PyQt6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from core.review.worklist import Row
from core.study.records import REASONS, Snapshot, grade_in_words
from gui.panels.grade_bar import EXCLUDE, GradeBar
from gui.widgets import action, button, choice, column, label, row, select, set_role

MAX_NOTE_LENGTH = 20_000


@dataclass(frozen=True)
class Draft:
    grade: int | None = None
    reason: str = ""
    note: str = ""


class DecisionPanel(QWidget):
    """A draft is kept for its target while the reader looks at others."""

    def __init__(self, commit: Callable[[Draft], None]) -> None:
        super().__init__()
        self._commit, self._study = commit, Snapshot()
        self._target: Row | None = None
        self._grade: int | None = None
        self._stored, self._enabled, self._awaits_reason = Draft(), False, False
        self.drafts: dict[int, Draft] = {}
        self.bar = GradeBar(self._choose, with_exclusion=True)
        self.reason = choice(
            "Reason",
            [("Reason…", ""), *((r.capitalize(), r) for r in REASONS)],
            self._reason_chosen,
        )
        self.reason.setMinimumContentsLength(16)
        self.note, self.status = QLineEdit(), label(role="faint")
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.note.setPlaceholderText("Note (T)")
        self.note.setMaxLength(MAX_NOTE_LENGTH)
        self.note.textEdited.connect(self._edited)
        self.commit_button = button("Commit (Enter)", self.commit, "primary")
        self.commands = [
            action(self, "Choose the reason", "Y", self.reason.showPopup),
            action(self, "Write a note", "T", self.note.setFocus),
        ]
        fields = row(self.reason, (self.note, 1), self.commit_button)
        self.setLayout(column(self.bar, fields, self.status, spacing=4))

    @property
    def draft(self) -> Draft:
        return Draft(self._grade, self.reason.currentData(), self.note.text().strip())

    def show_target(self, target: Row | None, study: Snapshot, enabled: bool) -> None:
        self._target, self._study, self._enabled = target, study, enabled and target is not None
        made = target.standing.adjudication if target else None
        self._stored = (
            Draft(EXCLUDE if made.excluded else made.final, made.reason, made.note)
            if made
            else Draft()
        )
        shown = self.drafts.get(target.key, self._stored) if target else Draft()
        self._grade, self._awaits_reason = shown.grade, False
        select(self.reason, shown.reason)
        if self.note.text().strip() != shown.note:
            self.note.setText(shown.note)
        self.setEnabled(self._enabled)
        for command in self.commands:
            command.setEnabled(self._enabled)
        self._describe()

    def _describe(self, problem: str = "") -> None:
        self.bar.show_grade(self._grade, bool(self._study.slides), self._enabled)
        made = self._target.standing.adjudication if self._target else None
        name = self._target.target.label if self._target else ""
        words = f"Choose the final grade of {name}, or exclude it." * self._enabled
        if self.draft != self._stored:
            words = f"Not saved yet. Enter commits it, for {name} alone."
        elif made:
            outcome = "Excluded" if made.excluded else f"Final grade {grade_in_words(made.final)}"
            words = f"✓ {outcome}, by {self._study.readers[made.stamp.reader]}, {made.stamp.when}"
        self.status.setText(problem or words)
        set_role(
            self.status, "bad" if problem else "strong" if self.draft != self._stored else "faint"
        )

    def _edited(self) -> None:
        if self._target:
            self.drafts[self._target.key] = self.draft
            if self.draft == self._stored:
                del self.drafts[self._target.key]
        self._describe()

    def _choose(self, grade: int) -> None:
        self._grade, self._awaits_reason = grade, False
        self._edited()

    def _reason_chosen(self) -> None:
        self._edited()
        if self._awaits_reason and self.draft.reason:
            self.commit()

    def commit(self) -> None:
        if not self._enabled:
            return
        if self._grade is None:
            self._describe("Choose the final grade first, or exclude the target.")
        elif not self.draft.reason:
            self._describe("Choose the reason.")
            self._awaits_reason = True
            self.reason.showPopup()
        else:
            self._commit(self.draft)
