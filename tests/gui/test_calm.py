"""What is in first sight, and the ways from the Patients page."""

from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QComboBox, QDialog, QFileDialog, QLabel, QListWidget, QTreeWidget

from core.actions import grading, targets
from core.review.calls import Call
from core.review.query import State
from core.study.records import Stage, TargetDetails
from core.study.store import Study
from gui.dialogs.gallery import GalleryDialog
from gui.panels.worklist import Heading
from tests.acts import unblind, viewers
from tests.gui.driver import click_button, click_cell, notices, pause, wait_until
from tests.simulated import build_study


def lines_of_patients(user):
    cells = user.page.table.cells
    return [
        {title: cells.index(line, n).data() for n, title in enumerate(cells.header)}
        for line in range(cells.size)
    ]


def test_review_shows_one_answer_and_folds_the_rest_in_a_small_window(user, trained_path):
    user.open(trained_path)
    user.window.resize(1280, 645)
    user.press("Ctrl+2")
    user.settle()
    page = user.page
    assert user.window.height() == 645 and page.beside.verticalScrollBar().maximum() == 0
    assert page.answer.headline.text() == f"Tumor signal, {page.current.p_tumor:.2f}"
    assert page.answer.grades.text() == "It was graded 0% tumor, blind."
    assert page.answer.bins.bin == page.current.bin and page.spectrum.isVisible()
    assert f"V_ER {page.current.v_er:.3f}" in page.networks.verdict.text()
    assert list(page.networks.bars.values) == ["Fingerprint", "High-wavenumber", "Two-region"]
    assert not any(box.isVisible() for box in page.findChildren(QComboBox))
    bold = [each for each in page.findChildren(QLabel) if each.isVisible() and each.font().bold()]
    assert bold == [page.answer.headline]

    click_button(page, " All scores and flags")
    assert "Derivative" in page.evidence.scores.spreads.accessibleName()
    assert "but it was graded 0% tumor" in page.evidence.scores.flags.text()


def test_the_arrow_keys_pass_over_headings_and_a_search_finds_any_target(user, trained_path):
    with Study(trained_path) as study:
        grading.grade(study, "AB", 1, 100)
    user.open(trained_path)
    user.press("Ctrl+2")
    worklist = user.page.list
    titles = [line.text for line in worklist.lines if isinstance(line, Heading)]
    assert titles[:2] == ["MISSED TUMOR · 1", "FALSE ALARM · 4"] and user.page.key == 1
    user.press("Up")
    assert worklist.selected_keys() == [1]
    user.press("Down")
    assert worklist.selected_keys() == [user.page.key] and user.page.current.false_alarm
    unlisted = next(row for row in user.results.rows.values() if row.group is None and row.key > 9)
    user.press("Ctrl+F")
    user.type(unlisted.target.label)
    assert user.page.key == unlisted.key


def test_a_double_click_confirms_one_target(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+2")
    user.see_slide()
    confirm = user.page.decision.confirm_button
    QTest.mouseClick(confirm, Qt.MouseButton.LeftButton)
    QTest.mouseDClick(confirm, Qt.MouseButton.LeftButton)
    assert sum(row.decided for row in user.results.rows.values()) == 1


def test_patients_opens_no_result_and_leads_from_step_to_step(user, trained_path):
    with Study(trained_path) as study:
        for key in range(1, 12):
            grading.grade(study, "CD", key, study.snapshot.targets[key].grades[0].value)
    user.open(trained_path, "CD", first="patients")
    first, second, *_ = lines_of_patients(user)
    assert (first["You graded"], first["Raman"], first["Next"]) == (
        "11 of 12",
        "Hidden until graded",
        "Grade 1 field",
    )
    assert second["Next"] == "Grade 12 fields" and first["Report"] == ""
    click_cell(user.page.table, 0, len(first) - 1)
    assert user.page.key == 12 and len(user.page.list.rows) == 12
    user.see_slide()
    user.press("4")
    click_button(user.page, "Go to Patients")
    assert lines_of_patients(user)[0]["Raman"] == "Not opened yet"
    assert not any(map(viewers, user.results.snapshot.targets.values()))
    assert notices(user) == ["Show the results of 4 patients…"]

    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+2", "Ctrl+4")
    assert user.page.current.summary.call == Call.TUMOR
    to_review = lines_of_patients(user)[0]["Next"]
    wait_until(lambda: user.window.view.top.waiting["review"])
    assert to_review.startswith(f"Review {user.window.view.top.waiting['review']} target")
    user.press("Space")
    while user.page.current.is_work:
        user.see_slide()
        user.press("C")
    pause(20)
    click_button(user.page, "Go to Patients")
    assert lines_of_patients(user)[0]["Next"] == "Sign"
    user.press("Space")
    assert user.page.name == "case" and user.page.patient == 1


def test_a_group_that_is_unfolded_comes_into_view(user, trained_path):
    with Study(trained_path) as study:
        for key in range(1, 45, 2):
            grading.grade(study, "AB", key, 100)
        grading.grade(study, "AB", 47, 25)
    user.open(trained_path)
    user.press("Ctrl+2")
    worklist, first = user.page.list, user.page.key
    last_work = worklist.rows[-1].key
    user.press("Ctrl+End")
    assert user.page.key == last_work
    user.press("Ctrl+Home")
    assert user.page.key == first
    fold = [getattr(line, "text", "") for line in worklist.lines].index(
        "1 missed, with only 25% tumor"
    )
    click_cell(worklist, fold, 0)
    assert worklist.lines[fold + 1].key == 47 and user.page.key == first
    assert (
        worklist.viewport().rect().contains(worklist.visualRect(worklist.cells.index(fold + 1, 0)))
    )


def test_a_later_reader_who_differs_is_in_first_sight(user, trained_path):
    with Study(trained_path) as study:
        unblind(study, "AB", [6])
        grading.grade(study, "CD", 6, 75)
    user.open(trained_path)
    user.window.view.review_targets([6])
    assert user.page.answer.grades.text() == (
        "It was graded 0% tumor, blind. A later blind grade differs: 75% tumor."
    )
    assert user.session.place.review_state != State.ALL


def test_the_gallery_opens_blind_from_patients_and_leads_to_the_field(user, trained_path):
    user.open(trained_path, first="patients")

    def pick(gallery):
        assert gallery.grouping.count() == 1 and gallery.grid.count() > 20
        gallery.grid.itemActivated.emit(gallery.grid.item(1))

    user.expect(GalleryDialog, pick)
    user.press("Ctrl+G")
    assert (user.page.name, user.page.key) == ("grade", 3)


def test_without_a_model_patients_offers_one_and_a_blind_reader_gets_no_count_by_grade(
    user, tmp_path
):
    with Study(path := build_study(tmp_path, graded=False, each=2)) as study:
        grading.grade(study, "AB", 1, 100)
    user.open(path, "CD", first="patients")
    user.expect(QFileDialog, QFileDialog.reject)
    click_button(user.page, "Load a model…")
    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+3")
    words = user.page.empty.words.text()
    assert "Training needs 5" in words and "1 at 100%" not in words


def test_rows_in_a_dialog_have_the_style_sheets_height(user, trained_path):
    user.open(trained_path, first="patients")

    def measure(dialog):
        (view,) = dialog.findChildren((QListWidget, QTreeWidget))
        first = view.visualRect(view.model().index(0, 0))
        assert view.indexAt(first.topLeft() + QPoint(0, 22)) == view.model().index(0, 0)
        dialog.reject()

    for command in ("Patients and slides…", "Make a packet…"):
        user.expect(QDialog, measure)
        user.choose(command)


def test_targets_without_a_patient_lead_to_review_though_they_cannot_be_signed(user, trained_path):
    with Study(trained_path) as study:
        key = targets.add_target(study, "AB", TargetDetails("Stray", None))
        grading.write_note(study, "AB", key, Stage.REVIEW, "later", deferred=True)
        unblind(study, "AB", [key])
    user.open(trained_path, first="patients")
    stray = lines_of_patients(user)[-1]
    assert (stray["Patient"], stray["Next"]) == ("No patient id", "Review 1 target")
