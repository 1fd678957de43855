"""Signing a case, and amending its signed report."""

from functools import partial

from PyQt6.QtWidgets import QDialogButtonBox, QLineEdit, QPlainTextEdit, QWidget

from core.actions import signing
from core.report.pdf.signed import report_to_sign
from core.results.cases import answer
from core.results.cases.case import Case
from core.results.cases.changes import changes_since
from core.results.cases.signature import Status
from gui.dialogs.form import FormDialog
from gui.dialogs.report import usual_paper
from gui.jobs import wait_for
from gui.messages import ask
from gui.session import Session

_WIDTH_PX = 620
_KEPT = "The study keeps the signed PDF for good. Training a new model later will not change it."
_UNCHANGED = (
    "Nothing has changed since this report was signed. To correct it, make the change on the "
    "case first, and then press Amend."
)


def sign_case(parent: QWidget, session: Session, case: Case) -> None:
    """Ask, and sign. A case that was signed before is amended."""
    raman, under_it = answer.at_a_glance(case, with_regions=False)
    first, cautions = f"Raman: {raman}.", [*case.cautions, answer.still_open(case)]
    if Status.of(case).is_current:
        ask(parent, _UNCHANGED, "Amend with no change")
    if case.signatures:
        reason = _ask_why(parent, session, case, [first, *cautions])
    else:
        question = f"Sign this report as {session.reader_name}? It is for {case.label}."
        said = [question, "\n".join([first, *under_it]), *cautions, _KEPT]
        ask(parent, "\n\n".join(filter(None, said)), "Sign", safe=0)
        reason = ""
    making = partial(report_to_sign, session.study, case, session.reader, usual_paper())
    made = wait_for(parent, "Making the report", partial(making, reason=reason))
    session.do(signing.sign, case, made.pdf, made.utc, reason)


def _ask_why(parent: QWidget, session: Session, case: Case, said: list[str]) -> str:
    changes, why = QPlainTextEdit(), QLineEdit()
    changes.setPlainText("\n".join(changes_since(case.signatures[-1], case)) or "Nothing.")
    changes.setReadOnly(True)
    changes.setTabChangesFocus(True)
    changes.setFixedHeight(8 * changes.fontMetrics().height())
    why.setPlaceholderText("The amended report prints this")
    intro = f"Amend {case.label}'s report as {session.reader_name}? The earlier one is kept."
    form = FormDialog(
        parent,
        "Amend the report",
        "\n\n".join(filter(None, [intro, *said])),
        {"What changed": changes, "Why": why},
        lambda: signing.checked_reason(case, why.text()),
    )
    form.resize(_WIDTH_PX, form.heightForWidth(_WIDTH_PX))
    if accept := form.buttons.button(QDialogButtonBox.StandardButton.Ok):
        accept.setText("Sign")
    why.setFocus()
    form.run()
    return why.text()
