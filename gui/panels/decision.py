"""A reader's decision on a target, until it is committed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PyQt6.QtWidgets import QLineEdit, QMenu, QWidget

from core.actions.grading import MAX_NOTE_LENGTH
from core.review.grade_words import grade_name
from core.review.worklist import Row
from core.study.records import CONFIRMED, NOT_ASSESSABLE, REASONS
from core.study.snapshot import Snapshot
from gui.panels.grade_bar import EXCLUDE, GradeBar, KeyButton
from gui.tokens import GAP
from gui.widgets import (
    STRETCH,
    ElidedLabel,
    action,
    boxed,
    button,
    choice,
    column,
    label,
    menu_button,
    row,
    select,
    set_role,
)


@dataclass(frozen=True)
class Draft:
    grade: int | None = None
    reason: str = ""
    note: str = ""


class DecisionPanel(QWidget):
    """Takes a final grade, reason and note. A draft is kept while the reader looks elsewhere.

    Confirming is one key, so the reason and the note show only once there is a use for them.
    """

    def __init__(self, commit: Callable[[Draft], None], defer: Callable[[str], None]) -> None:
        super().__init__()
        self._commit = commit
        self._defer = defer
        self._snapshot = Snapshot()
        self._target: Row | None = None
        self._grade: int | None = None
        self._stored = Draft()
        self._enabled = False
        self._awaits_reason = self._wants_details = False
        self.drafts: dict[int, Draft] = {}
        self.bar = GradeBar(self._choose, with_exclusion=True)
        self.reason = choice(
            "Reason",
            [("Reason…", ""), *((r.capitalize(), r) for r in REASONS)],
            self._reason_chosen,
        )
        self.reason.setMinimumContentsLength(13)
        self.note, self.status = QLineEdit(), ElidedLabel(role="faint")
        self.note.setPlaceholderText("Note (T)")
        self.note.setMaxLength(MAX_NOTE_LENGTH)
        self.note.textEdited.connect(self._edited)
        self.commit_button = button("Decide (Enter)", self.commit, "primary")
        self.confirm_button = KeyButton("C", self.confirm, "primary")
        self._or = label(role="faint")
        noting = action(self, "Write a note", "T", lambda: self._open(self.note.setFocus))
        deferring = action(self, "Defer the decision", "D", self.defer)
        self.commands = [
            action(self, "Choose the reason", "Y", lambda: self._open(self.reason.showPopup)),
            noting,
            action(self, "Confirm the grade that stands", "C", self.confirm),
            deferring,
        ]
        self.more = QMenu(self)
        self.more.addActions([self.bar.keys[NOT_ASSESSABLE], self.bar.keys[EXCLUDE]])
        self.more.addSeparator()
        self.more.addActions([noting, deferring])
        self.details = boxed(
            column(self.status, row(self.reason, (self.note, 1), self.commit_button))
        )
        choices = self.confirm_button, self._or, self.bar, STRETCH, menu_button("More", self.more)
        self.setLayout(column(self.details, row(*choices), spacing=GAP))

    @property
    def draft(self) -> Draft:
        return Draft(self._grade, self.reason.currentData(), self.note.text().strip())

    def show_target(self, target: Row | None, snapshot: Snapshot, enabled: bool) -> None:
        if (target and target.key) != (self._target and self._target.key):
            self._wants_details = False
        self._target, self._snapshot = target, snapshot
        self._enabled = enabled and target is not None
        made = target.grades.adjudication if target else None
        self._stored = (
            Draft(EXCLUDE if made.excluded else made.final, made.reason, made.note)
            if made
            else Draft()
        )
        if target and target.grades.deferral:
            self._stored = replace(self._stored, note=target.grades.deferral.text)
        shown = self.drafts.get(target.key, self._stored) if target else Draft()
        self._grade, self._awaits_reason = shown.grade, False
        select(self.reason, shown.reason)
        if self.note.text().strip() != shown.note:
            self.note.setText(shown.note)
        self.setEnabled(self._enabled)
        for command in self.commands:
            command.setEnabled(self._enabled)
        self._describe()

    def _open(self, then: Callable[[], object]) -> None:
        self._wants_details = True
        self._describe()
        if layout := self.layout():
            layout.activate()  # or a list would open where its box was
        then()

    def _describe(self, problem: str = "") -> None:
        has_slides, is_changed = bool(self._snapshot.slides), self.draft != self._stored
        standing = self._target.grades.final_or_reference if self._target else None
        can_confirm = standing is not None and not (is_changed and self._grade is not None)
        self.confirm_button.setText(f"Confirm {grade_name(standing, has_slides)}")
        self.confirm_button.setVisible(can_confirm)
        self._or.setText("or" if can_confirm else "Final grade")
        keys_only = {NOT_ASSESSABLE, EXCLUDE} - {self._grade}
        if can_confirm and standing is not None:
            keys_only.add(standing)
        self.bar.show_grade(self._grade, has_slides, self._enabled, keys_only)
        self.details.setVisible(bool(problem or is_changed or self._wants_details))
        name = self._target.target.label if self._target else ""
        unsaved = f"Not saved yet. Press Enter to decide {name}." if is_changed else ""
        self.status.setText(problem or unsaved or f"The decision on {name}")
        set_role(self.status, "bad" if problem else "caution" if is_changed else "faint")

    def _edited(self) -> None:
        if self._target:
            self.drafts[self._target.key] = self.draft
            if self.draft == self._stored:
                del self.drafts[self._target.key]
        self._wants_details = True
        self._describe()

    def _choose(self, grade: int) -> None:
        self._grade, self._awaits_reason = grade, False
        if self.draft.reason == CONFIRMED and not self._confirms:
            select(self.reason, "")
        self._edited()

    def _reason_chosen(self) -> None:
        self._edited()
        if self.draft.reason == CONFIRMED and self._grade is None:
            self.confirm()
        elif self._awaits_reason and self.draft.reason:
            self.commit()

    @property
    def _confirms(self) -> bool:
        return self._target is not None and self._grade in self._target.grades.confirmable

    def confirm(self) -> None:
        current_grade = self._target.grades.final_or_reference if self._target else None
        if current_grade is None:
            self._describe("No grade stands for this target. Choose its final grade.")
        elif self._enabled:
            self._commit(Draft(current_grade, CONFIRMED, self.draft.note))

    def defer(self) -> None:
        if self._enabled:
            self._defer(self.draft.note)

    def commit(self) -> None:
        if not self._enabled:
            return
        if self._grade is None:
            self._describe("Choose the final grade first, or exclude the target.")
        elif self.draft.reason:
            self._commit(self.draft)
        elif self._confirms:
            self._commit(replace(self.draft, reason=CONFIRMED))
        else:
            self._describe("Choose the reason.")
            self._awaits_reason = True
            self.reason.showPopup()
