"""The case page, as somebody who scores a new patient and states the margins meets it."""

import re

import pytest
from PIL import Image
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QLabel, QLineEdit

from core.actions import grading, patients, targets
from core.actions.histology import state_histology
from core.results.reading import read_results
from core.slides.shapes import Category, Form
from core.study.model_file import save_model
from core.study.records import MARGINS, TargetDetails
from core.study.store import Study
from gui.chips import CALL_ROLE
from gui.dialogs.form import FormDialog
from gui.dialogs.margins import MarginsDialog
from gui.panels.case_margins import DCIS, HISTOLOGY, INVASIVE
from tests.acts import unblind
from tests.core.results.test_cases import draw, outline
from tests.gui.driver import click_button, click_cell, pause
from tests.gui.test_blinding import unblinded
from tests.probing import PATHOLOGIST, Probing
from tests.simulated import tissue


@pytest.fixture
def scored(user, trained, tmp_path):
    """Patient 007, whose T2 and T4 are tumor, just scored with a loaded model."""
    save_model(read_results(trained).model, tmp_path / "model.json")
    with Study.create(tmp_path / "new.study") as study:
        patient = patients.add_patient(study, "AB", "007")
        for number, spectrum in enumerate(tissue(1, 5, seed=5)[0], 1):
            key = targets.add_target(study, "AB", TargetDetails(f"T{number}", patient))
            targets.set_spectrum(study, "AB", key, spectrum)
    user.open(tmp_path / "new.study")
    user.expect_file(tmp_path / "model.json")
    user.expect_message("5 targets still to grade", "Show everything")
    user.choose("Load a model…")
    return user.page.panel


def edit(panel, command):
    click_button(panel, "Edit the case…")
    panel.menu.close()
    (found,) = [action for action in panel.menu.actions() if action.text() == command]
    found.trigger()


def test_scoring_a_study_without_grades_leads_to_its_case_and_its_margins(user, scored):
    assert scored.headline.text() == "Tumor signal at T2 and T4" and not scored.table.isVisible()
    assert scored.targets.title.startswith("5 targets without a margin: tumor signal at 2")

    def set_margins(dialog):
        for lines, margin in (((1, 2), "deep"), ((3,), "medial")):
            dialog.table.clearSelection()
            for line in lines:
                at = dialog.table.visualRect(dialog.table.cells.index(line, 0)).center()
                held = Qt.KeyboardModifier.ControlModifier
                QTest.mouseClick(dialog.table.viewport(), Qt.MouseButton.LeftButton, held, at)
            QTest.keyClicks(dialog.margin, margin)
            click_button(dialog, "Set")
        click_button(dialog, "Close")

    user.expect(MarginsDialog, set_margins)
    edit(scored, "The targets' margins…")
    assert scored.headline.text() == "Tumor signal on the deep and medial margins"
    assert scored.under_it.text() == "Not probed: anterior, superior, inferior and lateral."
    scored.table.setCurrentIndex(scored.table.cells.index(1, 0))
    user.press_in(scored.table, Qt.Key.Key_Return)
    assert user.page.name == "review" and {row.key for row in user.page.list.rows} == {2, 3}


def test_targets_are_placed_on_the_photo_before_any_slide(user, scored, tmp_path):
    Image.new("RGB", (800, 600), "pink").save(tmp_path / "specimen.png")
    user.expect_file(tmp_path / "specimen.png")
    click_button(user.page, "Add a photo…")
    user.settle()
    view = user.page.pictures.photo.view
    user.page.pictures.photo.begin_placing(scored.case.rows[0])
    for x, y in ((200, 300), (600, 150)):
        at = view.camera.to_screen.map(QPointF(x, y)).toPoint()
        QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=at)
    click_button(user.page.pictures.photo, "Done")
    places = [row.target.details.on_photo for row in scored.case.rows]
    assert places == [
        *(pytest.approx(at, abs=0.01) for at in ((0.25, 0.5), (0.75, 0.25))),
        *[None] * 3,
    ]
    user.press("Ctrl+2")
    user.page.list_all()
    assert user.page.photo.has_photo and len(user.page.photo.targets.markers) == 2


def test_a_finished_patient_is_shown_while_others_stay_blind_and_keeps_their_comment(
    user, trained_path
):
    with Study(trained_path) as study:
        for key, row in list(read_results(study).rows.items())[:26]:
            grading.grade(study, "CD", key, row.grades.reference)
    user.open(trained_path, "CD")
    user.open_case("P1")
    page = user.page
    click_button(page, "Show the results…")
    assert unblinded(user) == list(range(1, 13))
    page.panel.comment.setFocus()
    user.type("Of P1 alone")
    user.open_case("P2")
    click_button(page, "Show the results…")
    assert page.current.label == "P2" and page.panel.comment.toPlainText() == ""
    assert user.session.snapshot.comments == {1: "Of P1 alone"}
    user.open_case("P3")
    assert not page.panel.comment.isVisible() and "10 targets" in page.panel.caution.words.text()


@pytest.fixture
def blind(user, trained_path):
    """The page of P5, whose medial margin has a tumor signal, for a reader who has not seen it."""
    with Study(trained_path) as study:
        probing = Probing(study)
        probing.probe("medial", "tumor")
        probing.probe("lateral", "fat")
    user.open(trained_path, PATHOLOGIST)
    user.open_case("P5")
    return user.page.panel


def click(table, margin, column):
    titles = [getattr(line, "title", "") for line in table.rows]
    click_cell(table, titles.index(margin), column)


def choose(table, key):
    assert table.menu.isVisible()
    QTest.keyClick(table.menu, key)


def type_distance(user, table, margin, column, text):
    click(table, margin, column)
    (editor,) = [editor for editor in table.findChildren(QLineEdit) if editor.isVisible()]
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    pause(20)


def stated(user):
    lines = user.page.current.shown.lines
    return {line.title: line.finding.words for line in lines if line.finding}


def test_a_blind_reader_states_the_margins_in_place_and_then_shows_the_results(user, blind):
    table = blind.table
    cells = [table.cells.index(r, c) for r in range(len(table.rows)) for c in range(7)]
    said = [f"{cell.data()} {cell.data(Qt.ItemDataRole.ToolTipRole)}" for cell in cells]
    said += [part.text() for part in user.page.findChildren(QLabel)]
    assert not re.search(r"(?<!\+ )Tumor signal|0\.9|>0|of 1", " ".join(said))
    assert not any(cell.data(CALL_ROLE) for cell in cells) and not blind.sign.isVisible()

    type_distance(user, table, "medial", INVASIVE, "0")
    type_distance(user, table, "lateral", DCIS, "0,5")
    assert table.menu.actions()[0].text() == "Which histology goes with 0.5 mm?"
    choose(table, "C")
    assert not blind.problem.isVisible()
    click(table, "superior", HISTOLOGY)
    choose(table, "N")
    type_distance(user, table, "superior", INVASIVE, "-1")
    assert "Superior: not stored" in blind.problem.text()
    assert stated(user) == {
        "superior": "negative",
        "medial": "positive, invasive on ink",
        "lateral": "close, DCIS 0.5 mm",
    }
    assert not unblinded(user)

    user.expect_message("cannot be undone", "Show the results")
    click_button(blind, "Show the results…")
    assert blind.headline.text() == "Tumor signal on the medial margin"
    click(table, "medial", HISTOLOGY)
    choose(table, "C")
    (medial,) = [line for line in blind.case.lines if line.title == "medial"]
    assert medial.finding.words == "close"
    assert medial.margin.histology.reference.words == "positive, invasive on ink"
    blind.model.set_open(True)
    user.settle()
    assert "Per margin: sensitivity 100.0%" in blind.model.words.text()


def test_entries_say_what_else_they_did_and_a_missed_margin_stands_out_in_place(user, blind):
    table = blind.table
    type_distance(user, table, "lateral", DCIS, "3")
    QTest.keyClick(table.menu, Qt.Key.Key_Escape)
    assert "Lateral: not stored. 3 mm needs" in blind.problem.text() and stated(user) == {}
    click(table, "lateral", HISTOLOGY)
    choose(table, "N")
    type_distance(user, table, "lateral", DCIS, "0")
    assert "now positive, and no longer negative" in blind.problem.text()
    assert not blind.missed.isVisible()
    order, top = [line.title for line in table.rows], table.y()

    user.expect_message("There is no slide yet for 2 targets", "Show the results")
    click_button(blind, "Show the results…")
    assert ([line.title for line in table.rows], table.y()) == (order, top)
    assert blind.missed.words.text() == "Raman missed 1 positive margin: lateral (no tumor signal)."
    assert table.cells.index(order.index("lateral"), HISTOLOGY).data() == "Positive, missed ▾"


def test_a_blind_reader_is_told_what_their_histology_would_count_for(user, trained_path):
    with Study(trained_path) as study:
        probing = Probing(study)
        unblind(study, PATHOLOGIST, [probing.probe("medial", "tumor")])
        for margin in ("lateral", "superior", "inferior"):
            probing.probe(margin, "fat")
    user.open(trained_path, PATHOLOGIST)
    user.open_case("P5")
    said = user.page.panel.under_it
    assert "for anterior, posterior and medial goes in the report, but" in said.text()
    for margin in MARGINS:
        state_histology(user.session.study, "CD", probing.patient, "", margin, "negative")
    user.session.refresh()
    assert said.text().endswith("so yours is not needed.") and stated(user) == {}


def test_a_signed_case_asks_once_before_it_changes(user, blind):
    assert not blind.caution.isVisible()  # without a slide, nothing can be graded
    user.expect_message("cannot be undone", "Show the results")
    click_button(blind, "Show the results…")
    user.expect_message("Sign this report", "Sign")
    click_button(blind, "Sign…")
    user.expect_message("make the change on the case first", "Cancel")
    click_button(blind, "Amend…")
    user.expect_message("will need an amendment", "Cancel")
    QTest.keyClicks(blind.comment, "x")
    user.expect_message("will need an amendment", "Cancel")
    click(blind.table, "medial", HISTOLOGY)
    choose(blind.table, "N")
    assert (stated(user), blind.comment.toPlainText()) == ({}, "")
    user.expect_message("will need an amendment", "Change the case")
    for margin in ("medial", "lateral"):
        click(blind.table, margin, HISTOLOGY)
        choose(blind.table, "N")
    assert len(stated(user)) == 2 and "changed since" in blind.status.text()


def test_a_distance_that_is_being_typed_stays_with_its_patient(user, blind):
    click(blind.table, "medial", INVASIVE)
    QTest.keyClicks(blind.table.findChild(QLineEdit), "on ink")
    user.session.refresh()
    user.window.view.open_case(1)
    pause(20)
    (site,) = user.session.snapshot.margins.statements
    assert (site.patient, site.face, stated(user)) == (5, "medial", {})


def test_what_is_being_typed_survives_a_spot_that_changes_the_page(user, blind):
    user.expect_message("cannot be undone", "Show the results")
    click_button(blind, "Show the results…")
    blind.comment.setPlainText("Half a thought")
    click(blind.table, "lateral", DCIS)
    QTest.keyClicks(blind.table.findChild(QLineEdit), "on i")
    Probing(user.session.study, "P6").probe("deep", "fat")
    targets.edit_target(user.session.study, "AB", 51, TargetDetails("S50", 5, margin="deep"))
    user.session.refresh()
    pause(20)
    (editor,) = [editor for editor in blind.table.findChildren(QLineEdit) if editor.isVisible()]
    QTest.keyClicks(editor, "nk\r")
    pause(20)
    assert stated(user) == {"lateral": "positive, DCIS on ink"}
    assert user.session.study.snapshot.comments == {5: "Half a thought"}


def test_a_shave_and_the_patients_details_are_entered_on_the_case(user, blind):
    def details(form):
        form.fields["Operation"].setCurrentText("lumpectomy")
        form.fields["Side"].setCurrentText("R")
        form.accept()

    user.expect(FormDialog, details)
    edit(blind, "The patient's details…")
    assert blind.about.text() == "right lumpectomy"
    user.expect(FormDialog, FormDialog.accept)
    click(blind.table, "medial", HISTOLOGY)
    choose(blind.table, "S")
    assert blind.table.rows[-2] == "medial shave: the final medial margin"
    click(blind.table, "medial shave", HISTOLOGY)
    choose(blind.table, "N")
    assert stated(user) == {"medial shave": "negative"}


def test_what_the_outlines_propose_is_stored_only_once_it_is_accepted(user, trained_path):
    with Study(trained_path) as study:
        outline(study)
        draw(study, Form.LINE, Category.INK, [(205, 0), (205, 900)], "medial")
    user.open(trained_path)
    user.open_case("P1")
    table = user.page.panel.table
    assert "Positive? ▾" in [table.cells.index(n, HISTOLOGY).data() for n in range(6)]
    assert stated(user) == {}
    click_button(user.page, "Accept what the outlines propose for 1 margin")
    assert stated(user) == {"medial": "positive, invasive on ink"}
