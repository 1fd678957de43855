"""The whole job, from grading to the report."""

from PyQt6.QtCore import QEvent, QPoint, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from core.report.exhibits.catalog import offered
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.dialogs.report import ReportDialog
from gui.messages import log_path
from gui.panels.opinion import AnswerPanel
from tests.core.report.test_reports import pages_of
from tests.gui.driver import click_button, notices, wait_until
from tests.simulated import build_study


def enter(dialog):
    QTest.keyClick(dialog, Qt.Key.Key_Return)


def grades(user):
    reader = user.session.reader
    return [row.grades.own.get(reader) for row in user.results.rows.values()]


def test_grade_train_adjudicate_close_reopen_and_report_by_keys(user, tmp_path):
    user.open(path := build_study(tmp_path, graded=False))
    given = [100 * (index % 2 != (index == 7)) for index in range(48)]
    user.press(*(str(grade // 25) for grade in given))
    user.expect(FormDialog, enter)
    user.press("Ctrl+T")
    user.settle()
    user.press("Ctrl+2")
    first = user.page.current
    assert first.waiting and first.target.label in user.page.title.text()
    assert f"{first.p_tumor:.2f}" in user.page.answer.headline.text()
    user.press("3", "T")
    user.type("4 nests at the edge")
    user.press("Return", "S", "Return")  # it asks for the reason: section depth
    second = user.page.current
    assert second.key != first.key
    user.press("E", "Y", *["Down"] * 4, "Return", "Return")
    place = user.page.key
    user.quit()

    user.start()
    user.open(path)
    assert (user.window.view.page_name, user.page.key) == ("review", place)
    rows = user.results.rows
    assert [row.grades.reference for row in rows.values()] == given
    assert rows[first.key].p_tumor == first.p_tumor
    kept = [rows[row.key].grades.adjudication for row in (first, second)]
    assert [(d.final, d.excluded, d.reason, d.note) for d in kept] == [
        (75, False, "section depth", "4 nests at the edge"),
        (None, True, "ink or artifact", ""),
    ]

    def save(dialog):
        wait_until(dialog.save.isEnabled)
        assert (
            dialog.view.page_count > 3
            and dialog.view.grab().toImage().pixelColor(30, 30).lightness() == 255
        )
        user.expect_file(tmp_path / "report")
        enter(dialog)

    user.expect(ReportDialog, save)
    user.press("Ctrl+P")
    text = " ".join(pages_of(tmp_path / "report.pdf"))
    assert all(part in text for part in ("final grade 75%", "4 nests at the edge", "excluded: "))


def test_twenty_key_presses_grade_twenty_fields_and_a_held_key_grades_one(user, trained_path):
    user.open(trained_path, "CD")
    user.press(*"01234X1234" * 2)
    assert grades(user) == [0, 25, 50, 75, 100, -1, 25, 50, 75, 100] * 2 + [None] * 28
    view = user.see_slide()
    assert view.camera.center_px.x() == user.session.snapshot.targets[21].position.x_px

    held = QApplication.focusWidget()
    QTest.keyPress(held, "4")
    for _ in range(10):
        QApplication.sendEvent(
            held,
            QKeyEvent(
                QEvent.Type.KeyPress, Qt.Key.Key_4, Qt.KeyboardModifier.NoModifier, "4", True
            ),
        )
    QTest.keyRelease(held, "4")
    assert grades(user)[20:23] == [100, None, None] and user.page.key == 22

    user.press("Ctrl+Z", "Ctrl+Z")
    assert grades(user)[18:21] == [75, None, None] and user.page.key == 20
    assert user.page.list.selected_keys() == [20]
    user.press("Ctrl+F")
    user.type("T3")
    assert grades(user).count(None) == 29 and len(user.page.list.rows) == 11


def test_a_grade_that_could_not_be_saved_is_never_shown_as_saved(user, trained_path):
    user.open(trained_path, "CD")
    user.session.study._db.execute("PRAGMA query_only = ON")
    user.expect_message("Could not save")
    click_button(user.page, "50%")
    assert (
        user.page.key == 1
        and grades(user)[0] is None
        and "NOT saved" in user.window.view.bottom.saved.text()
    )
    assert not any(button.isChecked() for button in user.page.bar.buttons.values())
    user.session.study._db.execute("PRAGMA query_only = OFF")
    user.press("2")
    assert grades(user)[0] == 50 and user.window.view.bottom.saved.text() == "✓ Saved"


def test_an_unexpected_error_is_shown_and_logged_and_the_window_stays_up(
    user, trained_path, monkeypatch
):
    user.open(trained_path)
    user.press("Ctrl+2")
    with monkeypatch.context() as patch:
        patch.setattr(AnswerPanel, "show_target", lambda *_: 1 / 0)
        user.expect_message("Something unexpected")
        user.press("N")
    assert "ZeroDivisionError" in log_path().read_text()
    user.press("P")
    assert user.page.current.target.label in user.page.title.text()


def test_a_decision_is_not_dropped_without_a_word_and_can_be_undone(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+2", "2", "N", "P")
    key = user.page.key
    assert user.page.decision.draft.grade == 50
    user.expect_message("not finished", "Cancel")
    assert not user.window.close()
    user.press("Return", "O", "Return")
    assert user.results.rows[key].grades.final == 50
    user.press("Ctrl+Z")
    assert user.page.key == key and user.page.current.waiting


def test_training_can_be_cancelled_and_the_window_works_meanwhile(user, trained_path):
    user.open(trained_path, "CD")
    user.expect(FormDialog, enter)
    user.press("Ctrl+T", "0")
    assert user.window.view.modeling.job and grades(user)[0] == 0
    click_button(user.window.view.modeling.progress, "Cancel")
    user.settle()
    assert len(user.session.study.snapshot.runs) == 1


def test_a_second_window_is_read_only_and_says_who_has_the_study(user, trained_path):
    with Study(trained_path) as holder:
        holder.name_holder("Dr Holder")
        user.open(trained_path)
        assert "in use by Dr Holder" in user.window.view.bottom.read_only.notices[0].text
        before = grades(user)
        user.press("3")
        user.press("Ctrl+3")
        user.expect_message("cannot be recorded")
        click_button(user.page.status, notices(user)[0])
        assert grades(user) == before and not user.session.view.results.rows


def test_the_models_page_saves_loads_resamples_and_leads_to_targets(
    user, trained_path, tmp_path, monkeypatch
):
    monkeypatch.setattr("gui.modeling.SPLITS", 2)
    user.open(trained_path)
    user.press("Ctrl+3")
    models = user.page
    user.choose("Test reproducibility")
    assert user.results.model.reproducibility.splits == 2
    user.expect_file(tmp_path / "model.json")
    user.choose("Save the model…")
    for entry in offered(user.results):
        models.choose(entry.id)
        user.settle()
        assert models.views.caption.text() or "Working" not in models.views.view.empty.words.text()

    models.choose("quintile_by_bin")
    user.settle()
    table = models.views.view.table
    QTest.mouseClick(
        table.viewport(),
        Qt.MouseButton.LeftButton,
        pos=table.visualRect(table.cells.index(4, 5)).center(),
    )
    assert user.page.list.rows and {
        (row.grades.reference, row.bin) for row in user.page.list.rows
    } == {(0, 5)}

    user.press("Ctrl+3")
    models.choose("v_er")
    user.settle()
    canvas, extreme = (
        models.views.view.canvas,
        max(user.results.rows.values(), key=lambda row: row.v_er),
    )
    canvas.draw()
    x, y = canvas.figure.axes[0].transData.transform((extreme.v_er, extreme.opinion.v_ra["FP"]))
    QTest.mouseClick(
        canvas, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(canvas.height() - y))
    )
    assert user.window.view.page_name == "review" and user.page.list.has(extreme.key)

    user.expect_file(tmp_path / "model.json")
    user.choose("Load a model…")
    assert "was trained on it" in user.page.answer.why.text()


def test_the_spectrums_views_pins_and_readout(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+2", "K", "N")
    panel, pinned = user.page.spectrum, user.page.list.rows[0].target.label

    def legend():
        user.settle()
        return [text.get_text() for text in panel.canvas.plot.axes.get_legend().get_texts()]

    assert legend() == ["this target", "healthy ± 1σ", "tumor ± 1σ", pinned]
    assert "HIGHER" in panel.title.text()
    whole = panel.canvas.plot.axes.get_xlim()
    user.press("B")
    assert "toward tumor" in legend() and ": pushed toward" in panel.caption.text()
    user.press("S")
    assert legend() == ["raw", "baseline"] and panel.canvas.plot.axes.get_xlim() == whole
    user.press("Z")
    assert panel.canvas.plot.axes.get_xlim() == (600, 1200)
    panel.canvas.hovered.emit(1005)
    assert "near 1003, phenylalanine" in panel.title.text()
    user.press("I")
    user.settle()
    assert user.page.evidence.similar.grid.count() == 6
    user.press("I")
    assert (
        "Graded" in user.page.evidence.history.text()
        and "Unblinded" in user.page.evidence.history.text()
    )
