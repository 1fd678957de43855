"""What a case says, and when its signature holds."""

from dataclasses import replace

import numpy as np
import pytest

from core.actions import (
    annotations,
    grading,
    patients,
    readers,
    removal,
    signing,
    specimens,
    targets,
)
from core.actions.histology import declare_shave, state_histology
from core.actions.patient_details import set_patient_details
from core.demo.spectra import Patient
from core.errors import UserError
from core.models.settings import Settings
from core.results import evaluation
from core.results.cases import answer, trust
from core.results.cases.case import Case, Urgency, histology_in_words
from core.results.cases.lines import by_specimen
from core.results.cases.signature import Status
from core.results.cases.summary import Summary
from core.results.hidden import Hidden
from core.results.reader_view import ListedCase, ReaderView
from core.results.reading import read_results
from core.review.calls import Call
from core.scoring.scoring import score_new_targets, score_study
from core.scoring.training import train_study
from core.slides.shapes import Category, Drawing, Form, Shape
from core.spectra.spectrum import Spectrum
from core.study.margin_records import PatientDetails
from core.study.records import NOT_ASSESSABLE, Position, TargetDetails, now_utc
from core.study.store import Study
from tests.acts import decide, move, unblind
from tests.probing import PATHOLOGIST, Probing
from tests.simulated import SHIFT_CM, tissue

FACES = ("anterior", "deep", "superior", "inferior", "medial", "lateral")


@pytest.fixture
def new_patient(trained, tmp_path):
    """Scores margins that are 'tumor', 'blank' or healthy with a loaded model."""

    def score(faces=FACES, as_margins=True, **kinds):
        spectra, _, labels = tissue(1, 14, seed=5)
        pools = {
            kind: [s for s, y in zip(spectra, labels, strict=True) if y == kind] for kind in (0, 1)
        }
        with Study.create(tmp_path / "new.study") as study:
            patient = patients.add_patient(study, "AB", "007")
            for face in faces:
                details = TargetDetails(f"{face}_1", patient, margin=face if as_margins else "")
                spectrum = pools[kinds.get(face) == "tumor"].pop()
                if kinds.get(face) == "blank":
                    spectrum = Spectrum.of(SHIFT_CM, 0 * SHIFT_CM + len(face))
                targets.set_spectrum(
                    study, "AB", targets.add_target(study, "AB", details), spectrum
                )
            score_study(study, "AB", read_results(trained).model)
            case = Case.of(read_results(study), patient)
            assert case.model
            return case

    return score


def summary(case):
    return Summary.of(ListedCase(case.patient, case.label, Hidden(), case, case))


def cells(case):
    return {line.title: line.cells[1:] for line in case.lines}


def test_the_first_line_names_the_margins_with_tumor(new_patient):
    case = new_patient(deep="tumor", medial="tumor")
    assert answer.headline(case) == "007: Tumor signal on the deep and medial margins."
    ((_, lines),) = by_specimen(case.lines)
    assert lines[1].cells[:3] == ["Deep", "Tumor signal", "1 of 1"]
    assert (summary(case).call, summary(case).where) == (Call.TUMOR, "deep, medial")
    assert not answer.not_probed(case)
    assert case.model.fingerprint in trust.model_in_words(case.own_results)


def test_a_target_without_a_margin_is_not_listed_as_one(new_patient):
    case = new_patient(as_margins=False, deep="tumor", medial="tumor")
    assert answer.raman(case) == "Tumor signal at deep_1 and medial_1" and case.lines == []
    assert answer.without_a_margin(case) == (
        "6 targets without a margin: tumor signal at 2, no tumor signal at 4."
    )


def test_an_indeterminate_margin_comes_before_those_without_a_signal(new_patient):
    case = new_patient(deep="blank", medial="blank")
    assert answer.finding(case) == (
        "Indeterminate on the deep and medial margins. Tumor is not ruled out where the result is "
        "indeterminate."
    )
    assert summary(case).call == Call.NONE


def test_a_margin_that_nobody_probed_is_named(new_patient):
    case = new_patient(FACES[:4])
    assert answer.finding(case) == "No tumor signal on the 4 margins probed."
    assert answer.not_probed(case) == "Not probed: medial and lateral."
    assert cells(case)["lateral"][0] == "Not probed"
    assert summary(case).where == "2 margins not probed"


def case_of(probing):
    return Case.of(read_results(probing.study), probing.patient)


def test_each_of_two_specimens_names_its_own_unprobed_margins(trained):
    probing = Probing(trained)
    for specimen, margins in (("left", FACES[:4]), ("right", ["medial"])):
        for margin in margins:
            probing.probe(margin, "fat", specimen)
    assert answer.not_probed(case_of(probing)) == (
        "Not probed: medial and lateral (left); anterior, posterior, superior, inferior and "
        "lateral (right)."
    )


def test_a_margin_that_keeps_a_withdrawn_signal_is_not_named_as_unprobed(trained):
    probing = Probing(trained)
    for margin in FACES[:4]:
        probing.probe(margin, "fat")
    removal.remove_target(trained, "AB", probing.probe("medial", "tumor"))
    case = case_of(probing)
    assert answer.raman(case) == "Tumor signal on the medial margin"
    assert answer.not_probed(case) == "Not probed: lateral."


def test_a_count_that_leaves_out_the_margins_targets_says_so(trained):
    probing = Probing(trained)
    probing.probe("", "tumor"), probing.probe("", "fat")
    assert summary(case_of(probing)).where == "1 of 2 targets"
    probing.probe("medial", "tumor")
    assert summary(case_of(probing)).where == "medial, 1 of 2 targets without a margin"


def test_a_shave_is_given_beside_the_margin_that_it_replaces(trained):
    probing = Probing(trained)
    probing.probe("medial", "tumor")
    declare_shave(trained, "AB", probing.patient, "medial shave", "", "medial")
    probing.probe("medial", "fat", "medial shave")
    probing.state("medial", "positive", "0")
    probing.state("medial", "negative", specimen="medial shave")
    case = case_of(probing)
    assert answer.raman(case) == "Tumor signal on the medial margin"
    assert (
        "The final medial margin is the medial shave: no tumor signal, histology negative."
        in answer.sentences(case)
    )
    main, shave = by_specimen(case.lines)
    cells = main[1][4].cells
    assert cells[0] == "Medial, shaved" and cells[4:6] == ["Positive", "On ink"]
    assert answer.still_open(case) == "Still open: 5 margins without histology."
    assert shave[0] == "medial shave: the final medial margin"


def test_no_tumor_signal_never_stands_alone_over_a_positive_margin(trained):
    probing = Probing(trained)
    probing.probe("medial", "fat")
    probing.state("medial", "negative")
    assert summary(case_of(probing)).histology == "1 of 6 stated, negative"
    probing.state("lateral", "positive")
    case = case_of(probing)
    assert answer.raman(case) == "No tumor signal on the 1 margin probed, but histology shows tumor"
    assert summary(case).histology == "Positive: lateral"


def test_every_margin_on_which_raman_and_histology_disagree_is_named(trained):
    probing = Probing(trained)
    kinds = {"posterior": "tumor", "superior": "fat", "inferior": "noise", "medial": "tumor"}
    for margin, kind in kinds.items():
        probing.probe(margin, kind)
    for margin in ("anterior", "superior", "inferior", "medial"):
        probing.state(margin, "positive")
    probing.state("posterior", "negative")
    case = case_of(probing)
    assert answer.sentences(case)[1:3] == [
        "Raman missed 3 positive margins: anterior (not probed), superior (no tumor signal) and "
        "inferior (indeterminate).",
        "Histology is negative on the posterior margin, despite a tumor signal.",
    ]
    assert answer.to_be_graded(case) == [] and "grade" not in answer.still_open(case)


def test_a_repeat_settles_an_indeterminate_spot_in_the_case_too(trained):
    probing = Probing(trained)
    probing.probe("medial", "fat", repeat_of=probing.probe("medial", "noise"))
    assert answer.finding(case_of(probing)) == "No tumor signal on the 1 margin probed."


def test_a_blind_reader_gets_the_margins_and_nothing_from_raman(trained):
    probing = Probing(trained)
    seen = probing.probe("medial", "tumor")
    probing.probe("lateral", "tumor")
    probing.state("medial", "positive", by="Another")
    probing.state("lateral", "close", "1")
    unblind(trained, PATHOLOGIST, [seen])
    listed = ReaderView(trained, probing.reader(PATHOLOGIST)).case_of(probing.patient)
    assert listed.case is None and Summary.of(listed) == Summary(histology="Close: lateral")
    assert cells(listed.shown)["medial"] == ["Not scored", "1 spot", "", "", "", ""]
    assert not any(row.opinion for row in listed.shown.rows)


def draw(study, form, category, points, margin="", slide=1):
    drawing = Drawing(Shape.through(form, points), category, margin=margin)
    return annotations.draw(study, "AB", slide, drawing)


def outline(study):
    square = [(100, 100), (200, 100), (200, 200), (100, 200)]
    return draw(study, Form.OUTLINE, Category.INVASIVE, square)


def test_histology_and_ink_stand_beside_the_calls(trained):
    specimens.set_margin(trained, "AB", [1, 3], None, "Deep")
    grading.grade(trained, "AB", 1, 50)
    outline(trained)
    draw(trained, Form.LINE, Category.INK, [(300, 0), (300, 900)], "posterior")
    case = Case.of(read_results(trained), 1)
    assert answer.sentences(case) == [
        "By the outlines: invasive 0.4 mm (deep).",
        "Histology shows tumor at T1 (deep), without a signal.",
        "Histology shows no tumor at T6, despite a signal.",
    ]
    draw(trained, Form.LINE, Category.INK, [(205, 0), (205, 900)], "medial")
    assert "By the outlines: invasive on ink (medial)." in answer.sentences(first_case(trained))


def test_outlines_propose_and_only_the_pathologist_states(trained):
    specimens.set_margin(trained, "AB", [1], None, "deep")
    outline(trained)
    for x, margin in ((300, "deep"), (205, "medial"), (800, "lateral")):
        draw(trained, Form.LINE, Category.INK, [(x, 0), (x, 900)], margin)
    proposed = [line for line in first_case(trained).lines if line.proposal]
    assert not any(line.finding for line in proposed)
    specimens.state_findings(trained, "AB", [(line.margin, line.proposal) for line in proposed])
    assert {
        line.title: line.finding.words for line in first_case(trained).lines if line.finding
    } == {
        "deep": "close, invasive 0.4 mm",
        "medial": "positive, invasive on ink",
        "lateral": "negative, invasive 2.4 mm",
    }
    assert "outlines" not in answer.finding(first_case(trained))
    state_histology(trained, "AB", 1, "", "medial", "negative")
    assert "By the outlines: invasive on ink (medial)." in answer.finding(first_case(trained))


@pytest.fixture
def healthy(trained):
    """P1 keeps T1 and T3, on slide 1, with no tumor called."""
    for key in {*range(1, 13)} - {1, 3}:
        removal.remove_target(trained, "AB", key)
    assert first_case(trained).urgency == Urgency.NONE_CALLED
    return trained


def first_case(study):
    return Case.of(read_results(study), 1)


def test_an_excluded_target_rules_nothing_out(healthy):
    decide(healthy, "AB", 3, None)
    case = first_case(healthy)
    assert answer.finding(case) == (
        "No tumor signal at the 2 targets probed. Excluded: T3, where tumor is not ruled out."
    )
    assert (summary(case).where, case.urgency) == ("1 excluded", Urgency.OPEN)


def test_a_tumors_tissue_type_counts_without_a_grade_and_a_moved_grade_says_so(healthy):
    grading.grade(healthy, "AB", 1, NOT_ASSESSABLE)
    grading.set_tissue(healthy, "AB", 1, "invasive")
    unblind(healthy, "AB", [3])
    move(healthy, "AB", 3, Position(1, 1900, 1400))
    case = first_case(healthy)
    assert answer.finding(case).endswith("Histology shows tumor at T1, without a signal.")
    assert histology_in_words(case.rows[1], case.snapshot) == "0% tumor before a move"


def test_each_specimen_has_its_own_distance_to_the_same_margins_ink(healthy):
    patients.assign_slide(healthy, "AB", 2, 1)
    move(healthy, "AB", 3, Position(2, 900, 900))
    for slide, key, specimen in ((1, 1, "left"), (2, 3, "right")):
        specimens.set_margin(healthy, "AB", [key], specimen, "deep")
        draw(healthy, Form.OUTLINE, Category.INVASIVE, [(9, 9), (300, 9), (300, 300)], slide=slide)
        draw(healthy, Form.LINE, Category.INK, [(200, 0), (200, 900)], "deep", slide)
    case = first_case(healthy)
    assert "invasive on ink (deep (left) and deep (right))" in answer.finding(case)
    assert summary(case).histology == "Tumor outlined on ink"


def test_ink_is_never_given_to_another_specimen_than_its_slides(healthy):
    patients.assign_slide(healthy, "AB", 2, 1)
    move(healthy, "AB", 3, Position(2, 900, 900))
    specimens.set_margin(healthy, "AB", [1], "left", "deep")
    specimens.set_margin(healthy, "AB", [3], "right", "")
    draw(healthy, Form.OUTLINE, Category.INVASIVE, [(9, 9), (300, 9), (300, 300)], slide=2)
    draw(healthy, Form.LINE, Category.INK, [(200, 0), (200, 900)], "deep", 2)
    case = first_case(healthy)
    assert not any(line.ink for line in case.lines) and case.histology_shows_tumor
    assert [line.title for line in case.listed(True) if line.proposal] == ["posterior (right)"]


def test_ink_of_no_known_specimen_holds_back_a_calmer_proposal(healthy):
    patients.assign_slide(healthy, "AB", 2, 1)
    specimens.set_margin(healthy, "AB", [1, 3], None, "deep")
    declare_shave(healthy, "AB", 1, "more", "", "deep")
    for slide, x in ((1, 1000), (2, 200)):
        draw(healthy, Form.OUTLINE, Category.INVASIVE, [(9, 9), (300, 9), (300, 300)], slide=slide)
        draw(healthy, Form.LINE, Category.INK, [(x, 0), (x, 900)], "deep", slide)
    case = first_case(healthy)
    assert not any(line.proposal for line in case.lines)
    assert "By the outlines: invasive on ink (deep)." in answer.sentences(case)


def test_a_specimen_that_is_named_like_a_heading_hides_no_other(healthy):
    specimens.set_margin(healthy, "AB", [1], None, "skin")
    specimens.set_margin(healthy, "AB", [3], "Main specimen", "skin")
    assert len(by_specimen(first_case(healthy).lines)) == 2


def test_a_specimen_is_one_however_it_is_capitalized(healthy):
    specimens.set_margin(healthy, "AB", [1], "Left", "skin")
    specimens.set_margin(healthy, "AB", [3], "left", "skin")
    assert list(cells(first_case(healthy))) == ["skin"]


def test_a_case_on_a_drifted_instrument_is_not_calm(trained):
    patient, rng = patients.add_patient(trained, "AB", "P9"), np.random.default_rng(1)
    key = targets.add_target(trained, "AB", TargetDetails("T1", patient))
    targets.set_spectrum(trained, "AB", key, Patient(9, 1, 1, 1).spectrum(rng, 0.8, 0))
    score_new_targets(trained, "AB")
    case = Case.of(read_results(trained), patient)
    assert answer.finding(case) == "No tumor signal at the 1 target probed."
    assert (summary(case).where, case.urgency) == ("instrument drifted", Urgency.OPEN)


def test_a_model_from_mixed_fields_leads_with_its_accuracy_for_any_tumor(trained):
    assert read_results(trained).model.any_tumor is None
    for key in (1, 13, 25, 37):
        grading.grade(trained, "AB", key, 25)
    train_study(trained, "AB", Settings(headline="papers"))
    results = read_results(trained)
    found = evaluation.accuracy(results.table, evaluation.Fields.ANY_TUMOR)
    assert results.model.any_tumor == found and found.tumor == results.model.accuracy.tumor + 4
    assert f"of {found.tumor} targets with any tumor" in trust.model_in_words(results)


def signed(study):
    unblind(study, "AB", range(1, 13))
    case = Case.of(read_results(study), 1)
    signing.sign(study, readers.sign_in(study, "AB"), case, b"as it was", now_utc())


def status(study):
    return Status.of(Case.of(read_results(study), 1))


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda study: grading.grade(study, "CD", 1, 25), "Changed since signing"),
        (lambda study: decide(study, "AB", 6, 100), "Changed since signing"),
        (outline, "Changed since signing"),
        (lambda study: signing.set_comment(study, "AB", 1, "Later"), "Changed since signing"),
        (
            lambda study: specimens.set_margin(study, "AB", [1], None, "deep"),
            "Changed since signing",
        ),
        (lambda study: specimens.set_photo(study, "AB", 1, b"photo"), "Changed since signing"),
        (
            lambda study: state_histology(study, "AB", 1, "", "deep", "close"),
            "Changed since signing",
        ),
        (lambda study: declare_shave(study, "AB", 1, "more", "", "deep"), "Changed since signing"),
        (
            lambda study: set_patient_details(study, "AB", 1, PatientDetails(side="left")),
            "Changed since signing",
        ),
        (
            lambda study: score_study(
                study, "AB", replace(read_results(study).model, min_likeness=0.3)
            ),
            "Signed",
        ),
        (lambda study: grading.grade(study, "CD", 13, 25), "Signed"),
        (lambda study: signing.set_comment(study, "AB", 2, "Another patient"), "Signed"),
    ],
)
def test_only_a_change_to_the_case_outdates_its_signed_report_which_is_kept(trained, change, word):
    assert status(trained).word == "Draft"
    signed(trained)
    assert status(trained).word == "Signed"
    change(trained)
    assert status(trained).word == word
    assert trained.signed_report(status(trained).signature) == b"as it was"


def test_nobody_signs_what_they_have_not_seen(trained):
    case = Case.of(read_results(trained), 1)
    with pytest.raises(UserError, match="has seen all"):
        signing.sign(trained, 1, case, b"", now_utc())
    unblind(trained, "AB", range(1, 13))
    decide(trained, "AB", 6, 100)
    with pytest.raises(UserError, match="changed meanwhile"):
        signing.sign(trained, 1, case, b"", now_utc())


def test_places_on_a_photo_go_with_it_and_with_the_patient(trained):
    with pytest.raises(UserError, match="no specimen photo"):
        specimens.place_on_photo(trained, "AB", 1, (0.5, 0.5))
    specimens.set_photo(trained, "AB", 1, b"first")
    for key in (1, 2):
        specimens.place_on_photo(trained, "AB", key, (0.25, 0.5))
    targets.edit_target(trained, "AB", 2, replace(trained.snapshot.targets[2].details, patient=2))
    assert [trained.snapshot.targets[key].details.on_photo for key in (1, 2)] == [(0.25, 0.5), None]
    specimens.set_photo(trained, "AB", 1, b"second")
    assert trained.snapshot.targets[1].details.on_photo is None
