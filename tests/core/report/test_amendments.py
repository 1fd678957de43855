"""A signed case keeps its model, and a report that is signed again says why and what changed."""

import io
import re
from dataclasses import replace

import pytest

from core.actions import removal, signing, targets
from core.actions.histology import declare_shave
from core.actions.locking import lock_model, unlock_model
from core.errors import UserError
from core.models.settings import Settings
from core.report.case_accuracy import leading_accuracy
from core.report.pdf.document import report_bytes
from core.report.pdf.options import PatientScope, ReportOptions
from core.report.pdf.signed import as_signed
from core.results.cases import answer
from core.results.cases.case import Case
from core.results.cases.changes import changes_since
from core.results.cases.signature import Stage, Status
from core.results.progress import progress_by_patient
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_targets, score_study
from core.scoring.training import train_study
from tests.acts import decide, unblind
from tests.core.report.test_case_report import everything_in, sign
from tests.core.report.test_reports import pages_of
from tests.probing import OPERATOR, Probing, spectrum_of


@pytest.fixture
def signed(trained):
    """A signed case with S48 (medial, tumor), S49 and S50 (lateral)."""
    probing = Probing(trained)
    for margin, kind in (("medial", "tumor"), ("lateral", "fat"), ("lateral", "fat")):
        probing.probe(margin, kind)
    probing.state("medial", "close", "1", by=OPERATOR)
    unblind(trained, OPERATOR, [49, 50, 51])
    probing.pdf = sign(trained, OPERATOR, probing.patient)
    return probing


def case_of(probing):
    return Case.of(read_results(probing.study), probing.patient)


def printed(probing, **options):
    study, scope = probing.study, PatientScope(probing.patient)
    pdf = report_bytes(study, read_results(study), ReportOptions(scope, **options))
    return re.sub(r"Report made .*? UTC", "", " ".join(pages_of(io.BytesIO(pdf))))


def load_a_model_that_gives_no_calls(study):
    model = read_results(study).model
    score_study(study, "AB", replace(model, name="Mute", verdict="too-little-signal"))


def test_retraining_changes_nothing_of_a_signed_case(signed):
    study, before = signed.study, case_of(signed)
    lock_model(study, "AB")
    later = Probing(study, "P6")
    later.probe("medial", "tumor")
    later.state("medial", "positive")
    text = printed(signed)
    assert Status.of(case_of(signed)).stage == Stage.SIGNED and "Validation on 1 patient" in text
    decide(study, "AB", 6, 100)
    unlock_model(study, "AB", "Another threshold")
    train_study(study, "AB", Settings(headline="papers", threshold=0.3))
    on_screen = ReaderView(study, signed.reader(OPERATOR)).case_of(signed.patient).case
    for case in (case_of(signed), on_screen):
        assert case.present.model.title != case.model.title == before.model.title
        assert [line.cells for line in case.lines] == [line.cells for line in before.lines]
        assert Status.of(case).stage == Stage.SIGNED and not answer.by_the_present_model(case)
    assert as_signed(study, case) == signed.pdf and printed(signed) == text
    assert before.model.name not in printed(signed, coded=True)


def test_a_present_model_that_differs_is_named_and_can_amend_the_report(signed):
    load_a_model_that_gives_no_calls(signed.study)
    assert "The present model would answer otherwise: indeterminate on the" in printed(signed)
    signing.set_comment(signed.study, OPERATOR, signed.patient, "Seen again")
    sign(signed.study, OPERATOR, signed.patient, "A comment")
    assert answer.raman(case_of(signed)) == "Tumor signal on the medial margin"
    text = everything_in(sign(signed.study, OPERATOR, signed.patient, "New model", True))
    assert (
        re.search(r"Model was .*, now Mute", text) and "was tumor signal, now indeterminate" in text
    )
    case = case_of(signed)
    assert case.present is None and Status.of(case).stage == Stage.AMENDED


def test_a_decision_under_a_later_model_is_not_open_in_the_signed_case(signed):
    load_a_model_that_gives_no_calls(signed.study)
    decide(signed.study, OPERATOR, 49, 100)
    case = case_of(signed)
    assert case.rows[0].decided and case.present.rows[0].decided
    assert "not yet reviewed" not in printed(signed)


def test_the_next_step_of_a_changed_case_is_named_as_its_button_is(signed):
    signing.set_comment(signed.study, OPERATOR, signed.patient, "Seen again")
    lines = progress_by_patient(ReaderView(signed.study, signed.reader(OPERATOR)))
    assert lines[-1].next_step.words == "Amend"


def test_a_spectrum_that_only_the_present_model_has_scored_brings_the_case_to_it(signed):
    train_study(signed.study, "AB", Settings(headline="papers"))
    signed.probe("superior", "tumor")
    case = case_of(signed)
    assert case.present is None and "superior" in answer.raman(case)
    assert Status.of(case).stage == Stage.CHANGED


def test_an_amended_report_says_why_and_what_changed_and_every_version_prints(
    cli, signed, tmp_path
):
    study, out = signed.study, tmp_path / "case.pdf"
    removal.remove_target(study, OPERATOR, 50)
    decide(study, OPERATOR, 51, None)
    removal.remove_target(study, OPERATOR, signed.probe("lateral", "tumor"))
    signed.state("medial", "positive", "0", by=OPERATOR)
    signing.set_comment(study, OPERATOR, signed.patient, "Deeper levels")
    with pytest.raises(UserError, match="Say why"):
        sign(study, OPERATOR, signed.patient, "  ")
    second = sign(study, OPERATOR, signed.patient, "Levels were cut")
    for text in (everything_in(second), printed(signed)):
        for words in (
            "Amended case report: P5",
            "Why it was amended: Levels were cut",
            "Target S49: removed (no tumor signal).",
            "Target S50: histology is now excluded.",
            "Target S51: added and removed again (tumor signal).",
            "Medial margin: histology was close, invasive 1 mm, now positive, invasive on ink.",
            'Comment is now "Deeper levels"',
        ):
            assert words in text
    coded = printed(signed, coded=True)
    assert "Amended" in coded and "evels" not in coded

    def by_command(*options, status=0):
        return cli(
            "report", study.path, out, "--patient", "P5", "--replace", *options, status=status
        )

    by_command("--signed")
    assert out.read_bytes() == second
    by_command("--signed-version", "1")
    (first,) = pages_of(out)
    assert "SUPERSEDED by the amended report" in first and "Deeper levels" not in first
    assert "has 2 signed versions" in by_command("--signed-version", "3", status=1)


def test_a_tumor_signal_that_came_and_went_after_signing_outdates_the_report(signed):
    study = signed.study
    original = study.raw(study.snapshot.targets[50].spectrum)[0]
    for spectrum in (spectrum_of("tumor"), original):
        targets.set_spectrum(study, OPERATOR, 50, spectrum)
        score_new_targets(study, OPERATOR)
    case = case_of(signed)
    assert answer.raman(case) == "Tumor signal on the medial and lateral margins"
    assert Status.of(case).stage == Stage.CHANGED


def test_an_amendment_names_a_second_reader_who_differs_and_a_shave(signed):
    study = signed.study
    signed.state("medial", "negative")
    declare_shave(study, OPERATOR, signed.patient, "more", "", "lateral")
    case = case_of(signed)
    assert Status.of(case).changes(case) == [
        "Medial margin: histology was close, invasive 1 mm, now close, invasive 1 mm, readers "
        "differ.",
        "Lateral margin: shave is now more.",
        "More: added (not probed).",
    ]


def test_a_case_leads_with_accuracy_by_margin_of_patients_who_were_seen(signed):
    study, later = signed.study, Probing(signed.study, "P6")
    lock_model(study, "AB")
    key = later.probe("medial", "fat", seen=False)
    later.state("medial", "positive")
    assert "Per margin" not in printed(signed)
    unblind(study, "Another", [key])
    text = printed(signed)
    assert text.index("Per margin: sensitivity 0.0%") < text.index("For comparison only")
    text = printed(later)
    assert "Raman: No tumor signal" in text and "Histology: Medial positive" in text
    assert "Raman missed 1 positive margin" in text and "no slide yet" not in text
    later.probe("medial", "tumor", "second specimen", seen=False)
    assert "Per margin: sensitivity 0.0%" in leading_accuracy(case_of(signed))
    blind_to_it = ReaderView(study, signed.reader(OPERATOR)).case_of(signed.patient).case
    assert leading_accuracy(blind_to_it) == ""


def test_a_report_signed_before_facts_were_kept_is_amended_with_what_the_study_tells(signed):
    signature = replace(case_of(signed).signatures[-1], facts="")
    removal.remove_target(signed.study, OPERATOR, 50)
    decide(signed.study, OPERATOR, 51, None)
    changes = changes_since(signature, case_of(signed))
    assert {"Target S50: now excluded.", "Removed, before or since: S49."} < set(changes)
