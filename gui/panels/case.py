"""One patient's case: the answer, the margins, the comment and the signature."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import QSignalBlocker, QTimer, pyqtSignal
from PyQt6.QtWidgets import QFormLayout, QMenu, QPlainTextEdit, QWidget

from core.actions import signing, specimens
from core.errors import Cancelled
from core.results.cases import answer
from core.results.cases.case import Case
from core.results.cases.lines import CLOSE_MEANS, Line
from core.results.cases.signature import Stage, Status
from core.words import capitalized, count
from gui.dialogs import case_details
from gui.dialogs.margins import MarginsDialog
from gui.messages import ask, run_dialog
from gui.panels.case_margins import DISTANCE_HINT, MarginTable
from gui.panels.case_model import CaseModel
from gui.panels.case_targets import CaseTargets
from gui.session import Session
from gui.tokens import GAP, PAD, TIGHT
from gui.widgets import (
    STRETCH,
    Banner,
    ElidedLabel,
    Offer,
    boxed,
    button,
    column,
    label,
    row,
    scrolling,
    set_role,
)

_SAVE_AFTER_MS = 3_000


class CasePanel(QWidget):
    """Shows a case or, to a reader who is still blind, its margins without anything from Raman."""

    wants_back = pyqtSignal()
    wants_results = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.case: Case | None = None
        self._is_blind = self._lists_every_face = False
        self._stored_comment = ""
        self._agreed_to_amend: tuple[int | None, int] | None = None
        """The patient, and how many signatures their case had then."""
        self.patient = ElidedLabel(role="heading")
        self.about = ElidedLabel(role="faint")
        self.headline, self.under_it = label(role="answer", wrap=True), label(wrap=True)
        self.histology = ElidedLabel(role="answer")
        """One line whatever is entered, so that the table does not move under the pointer."""
        self.missed, self.caution = Banner(), Banner()
        self._make_margins()
        self.targets = CaseTargets()
        self._make_comment()
        self.model = CaseModel()
        self.present_answer = label(role="faint", wrap=True)
        self._amend_anew = button("Amend with it…", partial(self._sign, True), "link")
        self._present = boxed(row((self.present_answer, 1), self._amend_anew, spacing=GAP))
        self.status = ElidedLabel()
        self.pdf = button("PDF…", self.report)
        self.sign = button("Sign…", self._sign, "primary")
        self._show_results = button("Show the results…", self._ask_for_results, "primary")
        self._arrange()

    def _make_margins(self) -> None:
        self.table = MarginTable(self._session, self.may_change)
        self.table.wants_shave.connect(self._declare_shave)
        self.problem = label(role="bad", wrap=True)
        self.table.refused.connect(self._say_problem)
        self.table.stored.connect(partial(self._say_problem, role="caution"))
        self._how_to_enter = label(f"{DISTANCE_HINT} {CLOSE_MEANS}", "small", wrap=True)
        self._list_faces = button("State the histology by margin", self._show_every_face, "link")
        self._accept = button("", self._accept_proposals, "link")
        self.menu = QMenu(self)
        self._edit = button("Edit the case…", self._offer_commands, "link")

    def _make_comment(self) -> None:
        self.comment = QPlainTextEdit()
        self.comment.setAccessibleName("Comment")
        self.comment.setPlaceholderText("Comment, for the report")
        self.comment.setTabChangesFocus(True)
        self.comment.setFixedHeight(3 * self.fontMetrics().height() + 6)
        self.comment.setReadOnly(bool(self._session.study.read_only))
        self._saving = QTimer(self)
        self._saving.setSingleShot(True)
        self._saving.timeout.connect(self._save_comment)
        self.comment.textChanged.connect(self._comment_typed)

    def _arrange(self) -> None:
        back = button("‹ Patients", self.wants_back.emit, "link")
        self._answers = QFormLayout()
        self._answers.setVerticalSpacing(TIGHT)
        self._answers.setHorizontalSpacing(PAD)
        self._answers.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, its_answer in (("Raman", self.headline), ("Histology", self.histology)):
            self._answers.addRow(label(name, "faint"), its_answer)
        self.body = scrolling(
            column(
                self._answers,
                self.table,  # what comes and goes is under it, so that its rows stay in place
                self.problem,
                self.missed,
                self.caution,
                self._present,
                self._how_to_enter,
                row(self._list_faces, self._accept, STRETCH),
                self.under_it,
                self.targets,
                self.comment,
                self.model,
                STRETCH,
            )
        )
        self.setLayout(
            column(
                row(back, self.patient, (self.about, 1), self._edit, spacing=GAP),
                (self.body, 1),
                row((self.status, 1), self.pdf, self.sign, self._show_results, spacing=GAP),
            )
        )

    # Showing

    def show_case(self, case: Case, has_regions: bool) -> None:
        """Show a case. Call `save` before showing another patient's."""
        self._show_margins(case, is_blind=False)
        raman, said = answer.at_a_glance(case, has_regions)
        shown_apart = answer.stated(case), answer.missed(case)
        self._say(case, raman, [words for words in said if words not in shown_apart])
        offers = [("Check the classes…", self._check_classes)] if case.unchecked else []
        self.caution.say(
            case.why_unsignable if offers else "", *(offers if self._can_change else ())
        )
        if self.comment.toPlainText().strip() != case.comment and not self._has_new_comment:
            self._show_comment(case.comment)
        self._stored_comment = case.comment
        self.model.show_case(case)
        self._show_status(case)

    def show_blind(self, case: Case, why: str, *offers: Offer) -> None:
        self._show_margins(case, is_blind=True)
        can_state = self._can_change and case.patient is not None
        session = self._session
        hint = answer.on_stating_blind(case, session.reader, session.view.has_margin_reference)
        self._say(case, "The results are hidden", [hint] if can_state else [])
        self.caution.say(why, *offers)
        self.model.show_case(None)
        self._present.hide()
        self.status.setText("")

    def _show_margins(self, case: Case, is_blind: bool) -> None:
        if self.case is None or (self.case.patient, self._is_blind) != (case.patient, is_blind):
            if self.case and self._has_new_comment:  # a new result has closed the case meanwhile
                typed = self.case.patient, self.comment.toPlainText()
                QTimer.singleShot(0, partial(self._session.do, signing.set_comment, *typed))
            self._stored_comment, self._lists_every_face = "", False
            self._show_comment("")
            self._say_problem("")
        self.case, self._is_blind = case, is_blind
        self.patient.setText(case.label)
        self.about.setText(" · ".join(answer.about(case)))
        can_state = self._can_change and case.patient is not None
        is_wanted = (
            (case.lines and case.snapshot.margins.is_in_use) or case.ink or not case.measurements
        )
        lines = case.listed(can_state and (self._lists_every_face or bool(is_wanted)))
        self.table.show_lines(lines, is_blind, can_state)
        self.table.setVisible(bool(lines))
        self._how_to_enter.setVisible(can_state and not all(line.finding for line in lines))
        self._list_faces.setVisible(can_state and not lines)
        proposed = len(self._proposed_lines())
        self._accept.setText(f"Accept what the outlines propose for {count(proposed, 'margin')}")
        self._accept.setVisible(can_state and bool(proposed))
        self._edit.setVisible(self._can_change)
        self.targets.show_case(case, is_blind)
        for part in (self.comment, self.pdf, self.sign):
            part.setVisible(not is_blind)
        self._show_results.setVisible(is_blind)

    def _say(self, case: Case, raman: str, under_it: list[str]) -> None:
        self.headline.setText(raman)
        unstated = "not stated by you yet" if self._is_blind else "not stated yet"
        self.histology.setText(capitalized(answer.histology(case) or unstated))
        self._answers.setRowVisible(self.histology, not self.table.isHidden())
        self.missed.say(answer.missed(case))
        self.under_it.setText("\n".join(under_it))
        self.under_it.setVisible(bool(under_it))

    def _show_comment(self, comment: str) -> None:
        with QSignalBlocker(self.comment):
            self.comment.setPlainText(comment)

    def _say_problem(self, words: str, role: str = "bad") -> None:
        set_role(self.problem, role)
        self.problem.setText(words)
        self.problem.setVisible(bool(words))

    def _show_status(self, case: Case) -> None:
        status = Status.of(case)
        self.status.setText(status.in_words)
        set_role(self.status, "caution" if status.stage == Stage.CHANGED else "faint")
        can_sign = self._can_change and bool(case.measurements) and not case.why_unsignable
        self.sign.setText("Amend…" if status.signatures else "Sign…")
        self.sign.setEnabled(can_sign)
        set_role(self.sign, "" if status.is_current else "primary")
        self.pdf.setEnabled(bool(case.measurements))
        self.present_answer.setText(answer.by_the_present_model(case))
        self._present.setVisible(bool(self.present_answer.text()))
        self._amend_anew.setVisible(can_sign)

    # Changing

    @property
    def _can_change(self) -> bool:
        return not self._session.study.read_only

    def may_change(self) -> bool:
        """Ask before the first change to a signed case."""
        case = self.case
        if not (case and case.signatures and (self._is_blind or Status.of(case).is_current)):
            return True
        if self._agreed_to_amend != (signed := (case.patient, len(case.signatures))):
            question = (
                f"{case.label}'s report is signed. If you change the case, the report will need "
                "an amendment, and prints as out of date until it has one."
            )
            try:
                ask(self, question, "Change the case")
            except Cancelled:
                return False
            self._agreed_to_amend = signed
        return True

    def _change(self, command: Callable[[], None]) -> None:
        if self.may_change():
            command()

    def _offer_commands(self) -> None:
        self.menu.clear()
        self.save()
        if (case := self.case) is None:
            return
        asking, has_patient = (self, self._session, case), case.patient is not None
        commands: list[tuple[str, Callable[[], None], bool]] = [
            ("The patient's details…", partial(case_details.edit_details, *asking), has_patient),
            ("The targets' margins…", self._edit_margins, bool(case.rows)),
            ("Another margin…", partial(case_details.add_margin, *asking), has_patient),
            ("Declare a shave…", self._declare_shave, has_patient),
        ]
        for shave in case.snapshot.margins.shaves_of(case.patient):
            taking_back = partial(case_details.take_back_shave, *asking, shave.specimen)
            commands.append((f'"{shave.specimen}" is no shave…', taking_back, True))
        for words, command, applies in commands:
            if applies:
                self.menu.addAction(words.replace("&", "&&"), partial(self._change, command))
        if case.present and not case.why_unsignable:
            self.menu.addAction("Amend with the present model…", partial(self._sign, True))
        self.menu.popup(self._edit.mapToGlobal(self._edit.rect().bottomLeft()))

    def _show_every_face(self) -> None:
        self._lists_every_face = True
        self._session.changed.emit()

    def _proposed_lines(self) -> list[Line]:
        lines = (line for line in self.table.rows if isinstance(line, Line))
        return [line for line in lines if line.proposal and line.finding is None]

    def _accept_proposals(self) -> None:
        self.save()
        found = [(line.margin, line.proposal) for line in self._proposed_lines()]
        if self.may_change():
            self._session.do(specimens.state_findings, found)

    def _declare_shave(self, line: Line | None = None) -> None:
        if self.case and self.may_change():
            chosen = line or self.table.line_at(self.table.currentIndex())
            case_details.declare_shave(self, self._session, self.case, chosen)

    def _edit_margins(self) -> None:
        if self.case:
            line = self.table.line_at(self.table.currentIndex())
            keys = [target.key for target in line.margin.rows] if line else []
            run_dialog(MarginsDialog(self, self._session, self.case.patient, keys))

    def _check_classes(self) -> None:
        from gui.dialogs.qupath_questions import check_case

        if self.case:
            check_case(self, self._session, self.case)

    @property
    def _has_new_comment(self) -> bool:
        return self.comment.toPlainText().strip() != self._stored_comment

    def _comment_typed(self) -> None:
        if self._has_new_comment and not self.may_change():
            self._show_comment(self._stored_comment)
        else:
            self._saving.start(_SAVE_AFTER_MS)

    def _save_comment(self) -> None:
        self._saving.stop()
        if self.case and self._has_new_comment:
            self._session.do(signing.set_comment, self.case.patient, self.comment.toPlainText())

    def save(self) -> None:
        """Store what is being typed."""
        self.table.finish_typing()
        self._save_comment()

    # Results and reports

    def _ask_for_results(self) -> None:
        self.save()
        self.wants_results.emit()

    def report(self) -> None:
        from gui.dialogs.report import ReportDialog

        if self._is_blind:
            self._ask_for_results()
        self.save()
        if not self._is_blind:
            run_dialog(ReportDialog(self, self._session, [], self.case))

    def _sign(self, with_present_model: bool = False) -> None:
        from gui.dialogs.signing import sign_case

        self.save()
        if case := self.case and (self.case.present if with_present_model else self.case):
            sign_case(self, self._session, case)
