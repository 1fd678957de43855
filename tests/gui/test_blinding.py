import re
import shutil
from dataclasses import replace

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QAbstractItemView, QWidget

from core.actions import grading, targets
from core.actions.settings import change_settings
from core.study.records import Shown, StudySettings
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.dialogs.gallery import GalleryDialog
from gui.dialogs.reader import ReaderDialog
from tests.acts import viewers
from tests.gui.driver import click_button, notices, wait_until
from tests.simulated import build_study

ROLES = [Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.DecorationRole]


def everything_in(user):
    """Every text, tooltip, cell, marker and plotted line of the window, visible or not."""
    found = [user.window.windowTitle()]
    for item in [*user.window.view.findChildren(QWidget), *user.window.findChildren(QAction)]:
        for name in (
            "text",
            "toolTip",
            "statusTip",
            "accessibleName",
            "placeholderText",
            "toPlainText",
        ):
            found += [getattr(item, name)()] if hasattr(item, name) else []
        if isinstance(item, QAbstractItemView) and (model := item.model()):
            cells = (model.index(r, c) for r in range(model.rowCount()) for c in range(4))
            found += [str(cell.data(role)) for cell in cells for role in ROLES if cell.isValid()]
    figure = user.page.spectrum.canvas.figure
    found += [text.get_text() for text in figure.findobj(Text)]
    found += [str(np.nansum(line.get_ydata()).round(4)) for line in figure.findobj(Line2D)]
    found += [str(len(axes.collections)) for axes in figure.axes]
    return found + [str(marker) for marker in user.page.slide.targets.markers]


def test_the_grade_page_of_a_trained_study_is_that_of_an_ungraded_untrained_one(
    user, trained_path, tmp_path
):
    (tmp_path / "plain").mkdir()
    seen = []
    for path in (build_study(tmp_path / "plain", graded=False), trained_path):
        user.open(path, "CD")
        user.press("1", "W")
        user.settle()
        view = user.see_slide()
        wait_until(lambda: user.window.view.top.waiting["grade"] == 47)
        seen.append(
            (
                sorted(everything_in(user)),
                view.grab().toImage(),
                user.page.spectrum.canvas.grab().toImage(),
            )
        )
        user.quit()
        user.start()
    assert set(seen[0][0]) ^ set(seen[1][0]) == set() and seen[0] == seen[1]
    text = " ".join(seen[1][0])
    assert "T48" in text and "Slide 1" in text
    assert not re.search(r"Private_|\.tif|\bAB\b|P\(tumor\)|V_ER|⚑|discordant|healthy ±", text)


def test_a_missing_slide_is_not_named_is_not_graded_and_can_be_relinked(
    user, trained_path, tmp_path
):
    moved = shutil.move(next(trained_path.parent.glob("1_*")), tmp_path)
    user.open(trained_path, "CD")
    wait_until(lambda: "Slide 1 is missing" in " ".join(everything_in(user)))
    assert "Private_" not in " ".join(everything_in(user))
    user.press("4")
    assert user.page.key == 1 and not user.page.current.grades.own.get(user.session.reader)
    user.expect_file(moved)
    click_button(user.page, "Find the file…")
    user.see_slide()
    user.press("4")
    assert user.page.key == 2


def unblinded(user):
    with Study(user.session.study.path, write=False) as stored:
        return [
            key
            for key, t in stored.snapshot.targets.items()
            if user.session.reader in viewers(t, Shown.GRADES)
        ]


def test_a_reader_is_asked_once_and_a_limited_review_keeps_them_blind_for_the_rest(
    user, trained_path
):
    user.open(trained_path, "CD")
    user.press("0", "4", "0")
    for keys in ("Ctrl+2", "Ctrl+3", "Ctrl+E", "Ctrl+P"):
        if keys == "Ctrl+E":
            user.expect_file(trained_path.with_name("out.csv"))
        user.expect_message("45 targets still to grade", "Cancel")
        user.press(keys)
    assert user.window.view.page_name == "grade" and unblinded(user) == []

    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+2", "I")
    user.page.list_all()
    user.settle()
    assert (
        [row.key for row in sorted(user.page.list.rows, key=lambda r: r.key)]
        == unblinded(user)
        == [1, 2, 3]
    )
    assert {marker.key for marker in user.page.slide.targets.markers} < {1, 2, 3}
    assert user.page.evidence.similar.grid.count() == 0

    user.press("Ctrl+1", "4", "Ctrl+2")
    assert unblinded(user) == [1, 2, 3, 4] and user.session.snapshot.targets[4].grades[-1].blind
    user.press("Ctrl+3")
    assert list(user.session.view.results.rows) == [1, 2, 3, 4]
    user.expect_message("still to grade", "Show everything")
    click_button(user.page.status, "You stay blind for 44 targets. Show all…")
    user.press("Ctrl+1", "2")
    assert len(unblinded(user)) == 48
    assert (
        user.results.rows[5].grades.reference,
        user.results.rows[5].grades.final,
    ) == (0, 50)


def test_the_next_reader_at_the_same_window_starts_blind(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+3")
    seen_behind, models = [], user.page

    def arrive(dialog):
        seen_behind.append(models.isVisible())
        dialog.name.setText("CD")
        dialog.accept()

    user.expect(ReaderDialog, arrive)
    user.choose("Change reader…")
    assert user.page.name == "patients" and "CD" in user.window.view.top.reader.text()
    assert user.window.view.top.waiting == {"grade": 48, "review": 0}
    user.press("Ctrl+1")
    assert user.page.status.words.text() == "0 of 48 graded" and unblinded(user) == []
    assert seen_behind == [False]

    def look(gallery):
        assert gallery.grouping.count() == 1 and gallery.grid.count() == 1
        gallery.grid.itemActivated.emit(gallery.grid.item(0))

    user.expect(GalleryDialog, look)
    user.press("0", "4", "Ctrl+G")
    assert user.page.key == 1


def test_a_setting_hides_the_spectrum_and_each_grade_records_it(user, trained_path):
    with Study(trained_path) as study:
        change_settings(study, "AB", StudySettings(spectrum_while_grading=False))
    user.open(trained_path, "CD")
    user.press("0")
    assert not user.page.spectrum.isVisible()
    assert [grade.spectrum_shown for grade in user.results.snapshot.targets[1].grades] == [
        True,
        False,
    ]


def test_blindness_is_not_given_up_where_there_is_nothing_to_see(user, tmp_path):
    user.open(build_study(tmp_path, graded=False))
    user.press("0", "4", "Ctrl+3")
    assert user.window.view.page_name == "model" and unblinded(user) == []
    grading.grade(user.session.study, "CD", 9, 100)
    user.session.refresh()
    assert not user.session.view.results.rows and "You stay blind" in notices(user)[0]


def test_the_naked_eye_call_is_hidden_until_the_target_is_graded(user, trained_path):
    with Study(trained_path) as study:
        targets.edit_target(study, "AB", 1, replace(study.snapshot.targets[1].details, region="T"))
    user.open(trained_path, "CD")
    offered = []

    def confirm(form):
        offered.append("Naked-eye call" in form.fields)
        form.accept()

    user.expect(FormDialog, confirm)
    user.expect(FormDialog, confirm)
    user.press("F2", "0", "P", "F2")
    assert offered == [False, True] and user.page.current.target.details.region == "T"
