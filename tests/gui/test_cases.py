"""The Cases page, as somebody who scores a new patient's margins meets it."""

import pytest
from PIL import Image
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest

from core.actions import grading, patients, targets
from core.results.reading import read_results
from core.study.model_file import save_model
from core.study.records import TargetDetails
from core.study.store import Study
from gui.dialogs.margins import MarginsDialog
from tests.gui.driver import click_button
from tests.gui.test_blinding import unblinded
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


def test_scoring_a_study_without_grades_leads_to_its_case_and_its_margins(user, scored):
    assert scored.headline.text() == "007: tumor called at 2 of 5 targets, at T2 and T4."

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
    click_button(scored, "Margins…")
    assert scored.headline.text().endswith("2 of 5 targets, on the deep and medial margins.")
    assert scored.not_probed.text() == "Not probed: anterior, inferior, lateral and superior."
    scored.table.activated.emit(scored.table.cells.index(0, 0))
    assert user.page.name == "review" and {row.key for row in user.page.list.rows} == {2, 3}


def test_targets_are_placed_on_the_photo_before_any_slide(user, scored, tmp_path):
    Image.new("RGB", (800, 600), "pink").save(tmp_path / "specimen.png")
    user.expect_file(tmp_path / "specimen.png")
    click_button(scored, "Add a photo…")
    user.settle()
    view = scored.photo.view
    scored.photo.begin_placing(scored.case.rows[0])
    for x, y in ((200, 300), (600, 150)):
        at = view.camera.to_screen.map(QPointF(x, y)).toPoint()
        QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=at)
    click_button(scored.photo, "Done")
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
    click_button(page, "Show this case…")
    assert unblinded(user) == list(range(1, 13))
    page.panel.comment.setFocus()
    user.type("Of P1 alone")
    user.open_case("P2")
    click_button(page, "Show this case…")
    assert page.current.label == "P2" and page.panel.comment.toPlainText() == ""
    assert user.session.snapshot.comments == {1: "Of P1 alone"}
    user.open_case("P3")
    assert not page.panel.isVisible() and "10 targets" in page.empty.words.text()
