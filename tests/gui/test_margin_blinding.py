"""The window says so before a margin loses its blind statement, or a spot its margin."""

from core.actions import grading
from core.actions.planned_readers import plan_readers
from core.results.cases import answer
from core.results.reader_view import ReaderView
from core.study.records import MARGINS
from core.study.store import Study
from gui import unblinding
from gui.dialogs import details
from gui.dialogs.form import FormDialog
from gui.dialogs.margins import MarginsDialog
from gui.widgets import select
from tests.acts import viewers
from tests.probing import Probing


def graded_medial_spot(trained_path, stated):
    with Study(trained_path) as study:
        bench = Probing(study)
        key = bench.probe("medial", "tumor", seen=False)
        grading.import_grade(study, "AB", key, 100, bench.reader("AB"), stated_blind=True)
        for margin in stated:
            bench.state(margin, "negative", by="AB")
    return key


def test_review_leaves_out_a_graded_target_whose_margin_waits_for_its_histology(user, trained_path):
    key = graded_medial_spot(trained_path, stated=["lateral"])
    user.open(trained_path)
    user.expect_message("histology of 5 margins of P5", "Only what I have finished")
    unblinding.before_review(user.window, user.session)
    targets = user.session.study.snapshot.targets
    assert viewers(targets[1]) and not viewers(targets[key])


def test_review_does_not_cost_the_margins_that_nobody_probed(user, trained_path):
    key = graded_medial_spot(trained_path, stated=["medial", "lateral", "superior", "inferior"])
    user.open(trained_path)
    user.expect_message("histology of 2 margins of P5", "Only what I have finished")
    unblinding.before_review(user.window, user.session)
    assert not viewers(user.session.study.snapshot.targets[key])


def test_a_study_that_states_only_probed_margins_does_not_wait_for_the_others(user, trained_path):
    key = graded_medial_spot(trained_path, stated=["medial"])
    user.open(trained_path)
    unblinding.before_review(user.window, user.session)
    assert viewers(user.session.study.snapshot.targets[key])


def test_a_target_that_was_seen_is_not_moved_without_a_word(user, trained_path):
    with Study(trained_path) as study:
        bench = Probing(study)
        key = bench.probe("medial", "tumor")
        bench.state("medial", "positive")
    user.open(trained_path)
    dialog = MarginsDialog(user.window, user.session, bench.patient, [key])
    dialog.margin.setCurrentText("lateral")
    dialog._set()
    assert "Accuracy per margin does not" in dialog.caution.text()

    def change_patient(form):
        select(form.fields["Patient"], 1)
        user.expect_message("histology stays with P5", "Change the patient")
        form.accept()

    user.expect(FormDialog, change_patient)
    details.edit_target(user.window, user.session, user.session.view.rows[key])
    assert user.session.snapshot.targets[key].patient == 1


def test_a_planned_reader_is_not_told_that_their_histology_is_optional(trained_path):
    graded_medial_spot(trained_path, stated=MARGINS)
    with Study(trained_path) as study:

        def hint():
            view = ReaderView(study, study.snapshot.reader_named("CD"))
            case = view.cases[-1].shown
            return answer.on_stating_blind(case, view.reader, view.has_margin_reference)

        plan_readers(study, "AB", ["CD"])
        assert hint().startswith("Enter the margins' histology first")
        plan_readers(study, "AB", [])
        assert "yours is optional" in hint()
