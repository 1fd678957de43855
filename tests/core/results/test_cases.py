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
from core.demo.spectra import Patient
from core.errors import UserError
from core.models.settings import Settings
from core.results import evaluation
from core.results.cases import answer
from core.results.cases.case import Case, Urgency
from core.results.cases.signature import Status
from core.results.reading import read_results
from core.scoring.scoring import score_new_targets, score_study
from core.scoring.training import train_study
from core.slides.shapes import Category, Drawing, Form, Shape
from core.spectra.spectrum import Spectrum
from core.study.records import NOT_ASSESSABLE, Position, TargetDetails, now_utc
from core.study.store import Study
from tests.acts import decide, move, unblind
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


def test_the_first_line_names_the_margins_with_tumor(new_patient):
    case = new_patient(deep="tumor", medial="tumor")
    assert answer.headline(case) == (
        "007: tumor called at 2 of 6 targets, on the deep and medial margins."
    )
    first = answer.cells(case, case.margins[0])
    assert first[:4] + first[5:] == ["deep", "1", "1", "0", "no slide yet"]
    assert not answer.not_probed(case) and case.model.fingerprint in answer.model_in_words(
        case.own_results
    )


def test_without_margins_it_names_the_targets(new_patient):
    case = new_patient(as_margins=False, deep="tumor", medial="tumor")
    assert "at deep_1 and medial_1" in answer.headline(case)


def test_no_calls_come_before_the_targets_without_tumor(new_patient):
    case = new_patient(deep="blank", medial="blank")
    assert answer.headline(case) == (
        "007: no call at 2 of 6 targets, on the deep and medial margins, where tumor is not ruled "
        "out; no tumor called at the other 4."
    )
    assert answer.in_short(case) == "2 no call"


def test_a_margin_that_nobody_probed_is_named_and_listed_first(new_patient):
    case = new_patient(FACES[:4])
    assert answer.headline(case) == "007: no tumor called at the 4 targets probed."
    assert answer.not_probed(case) == "Not probed: lateral and medial."
    assert answer.cells(case, case.margins[0])[:2] == ["lateral", "not probed"]
    assert answer.in_short(case) == "2 margins not probed"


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
    assert answer.headline(case).endswith(
        "histology shows none at 1 of those targets; histology shows tumor at 1 other target, on "
        "the deep margin; tumor to ink: invasive 0.4 mm (deep)."
    )
    (deep,) = [margin for margin in case.margins if margin.name == "deep"]
    assert answer.cells(case, deep)[5:] == ["50%, 0%", "invasive 0.4 mm"]
    draw(trained, Form.LINE, Category.INK, [(150, 0), (150, 900)], "medial")
    assert answer.headline(Case.of(read_results(trained), 1)).endswith(
        "on the deep margin; ink on invasive tumor (medial)."
    )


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
        "excluded: 1 of 2 targets, at T3, where tumor is not ruled out; no tumor called at the "
        "other 1."
    )
    assert (answer.in_short(case), case.urgency) == ("1 excluded", Urgency.OPEN)


def test_a_tumors_tissue_type_counts_without_a_grade_and_a_moved_grade_says_so(healthy):
    grading.grade(healthy, "AB", 1, NOT_ASSESSABLE)
    grading.set_tissue(healthy, "AB", 1, "invasive")
    unblind(healthy, "AB", [3])
    move(healthy, "AB", 3, Position(1, 1900, 1400))
    case = first_case(healthy)
    assert answer.finding(case).startswith("histology shows tumor at 1 target, at T1")
    assert answer.cells(case, case.margins[1])[5] == "0% before a move"


def test_each_specimen_has_its_own_distance_to_the_same_margins_ink(healthy):
    patients.assign_slide(healthy, "AB", 2, 1)
    move(healthy, "AB", 3, Position(2, 900, 900))
    for slide, key, specimen in ((1, 1, "left"), (2, 3, "right")):
        specimens.set_margin(healthy, "AB", [key], specimen, "deep")
        draw(healthy, Form.OUTLINE, Category.INVASIVE, [(9, 9), (300, 9), (300, 300)], slide=slide)
        draw(healthy, Form.LINE, Category.INK, [(200, 0), (200, 900)], "deep", slide)
    case = first_case(healthy)
    assert answer.finding(case).startswith("ink on invasive tumor (deep (left) and deep (right))")
    assert answer.in_short(case).startswith("tumor on slide")


def test_a_specimen_is_one_however_it_is_capitalized(healthy):
    specimens.set_margin(healthy, "AB", [1], "Left", "skin")
    specimens.set_margin(healthy, "AB", [3], "left", "skin")
    assert [margin.title for margin in first_case(healthy).margins] == ["skin"]


def test_a_case_on_a_drifted_instrument_is_not_calm(trained):
    patient, rng = patients.add_patient(trained, "AB", "P9"), np.random.default_rng(1)
    key = targets.add_target(trained, "AB", TargetDetails("T1", patient))
    targets.set_spectrum(trained, "AB", key, Patient(9, 1, 1, 1).spectrum(rng, 0.8, 0))
    score_new_targets(trained, "AB")
    case = Case.of(read_results(trained), patient)
    assert answer.finding(case) == "no tumor called at the 1 target probed."
    assert (answer.in_short(case), case.urgency) == ("instrument drifted", Urgency.OPEN)


def test_a_model_from_mixed_fields_leads_with_its_accuracy_for_any_tumor(trained):
    assert read_results(trained).model.any_tumor is None
    for key in (1, 13, 25, 37):
        grading.grade(trained, "AB", key, 25)
    train_study(trained, "AB", Settings(headline="papers"))
    results = read_results(trained)
    found = evaluation.accuracy(results.table, evaluation.Fields.ANY_TUMOR)
    assert results.model.any_tumor == found and found.tumor == results.model.accuracy.tumor + 4
    assert f"of {found.tumor} targets with any tumor" in answer.model_in_words(results)


def signed(study):
    unblind(study, "AB", range(1, 13))
    case = Case.of(read_results(study), 1)
    signing.sign(study, readers.sign_in(study, "AB"), case, b"as it was", now_utc())


def status(study):
    return Status.of(Case.of(read_results(study), 1))


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda study: grading.grade(study, "CD", 1, 25), "superseded"),
        (lambda study: decide(study, "AB", 6, 100), "superseded"),
        (outline, "superseded"),
        (lambda study: signing.set_comment(study, "AB", 1, "Later"), "superseded"),
        (lambda study: specimens.set_margin(study, "AB", [1], None, "deep"), "superseded"),
        (lambda study: specimens.set_photo(study, "AB", 1, b"photo"), "superseded"),
        (
            lambda study: score_study(
                study, "AB", replace(read_results(study).model, min_likeness=0.3)
            ),
            "superseded",
        ),
        (lambda study: grading.grade(study, "CD", 13, 25), "signed"),
        (lambda study: signing.set_comment(study, "AB", 2, "Another patient"), "signed"),
    ],
)
def test_a_change_to_the_case_supersedes_its_signed_report_which_is_kept(trained, change, word):
    assert status(trained).word == "draft"
    signed(trained)
    assert status(trained).word == "signed"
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
