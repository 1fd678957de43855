"""A case's comment and signature. A signature is a name, not a password."""

from core.actions.checks import check_patient
from core.errors import UserError
from core.results.cases.case import Case
from core.results.cases.changes import facts
from core.results.cases.signature import digest
from core.results.reading import read_results
from core.study.store import Study

MAX_COMMENT_LENGTH = 5_000
MAX_REASON_LENGTH = 500


def set_comment(study: Study, reader: int | str, patient: int | None, text: str) -> None:
    if len(text) > MAX_COMMENT_LENGTH:
        raise UserError(f"A comment can have at most {MAX_COMMENT_LENGTH:,} characters.")
    with study.edit(reader) as edit:
        check_patient(edit, patient)
        if text.strip() != edit.before.comments.get(patient, ""):
            edit.add_comment(patient, text.strip())


def checked_reason(case: Case, reason: str) -> str:
    """Return why the case is signed again, as it is stored. A first signature has no reason."""
    reason = " ".join(reason.split()) if case.signatures else ""
    if case.signatures and not reason:
        raise UserError("This case has been signed before. Say why its report is amended.")
    if len(reason) > MAX_REASON_LENGTH:
        raise UserError(f"The reason can have at most {MAX_REASON_LENGTH:,} characters.")
    return reason


def sign(study: Study, reader: int, case: Case, pdf: bytes, utc: str, reason: str = "") -> None:
    """Keep `pdf`, the report of `case` that bears this reader's name, this time and the reason.

    To amend a report with the present model, give it the case's `present`.
    """
    with study.edit(reader) as edit:
        current = Case.of(read_results(study), case.patient)
        if current.present and digest(current.present) == digest(case):
            current = current.present
        if not current.measurements or not current.is_open_to(reader):
            raise UserError("Only a reader who has seen all of a patient's results can sign.")
        if current.why_unsignable:
            raise UserError(current.why_unsignable)
        if digest(current) != digest(case) or len(current.signatures) != len(case.signatures):
            raise UserError("The case changed meanwhile. Look at it again, and then sign.")
        reason, run = checked_reason(current, reason), current.run.seq if current.run else None
        edit.add_signature(case.patient, digest(case), pdf, utc, run, reason, facts(current))
