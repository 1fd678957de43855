import openpyxl
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent
from PyQt6.QtWidgets import QComboBox, QInputDialog, QLabel

from core.actions.contaminants import add_contaminant
from core.demo.spectra import SHIFT_CM
from core.models.contaminants import Contaminant
from core.spectra.spectrum import Spectrum
from core.study.store import Study
from gui import jobs
from gui.dialogs.form import FormDialog
from gui.dialogs.importing import ImportDialog
from gui.dialogs.shortcuts import ShortcutSheet
from gui.dialogs.specimens import SpecimensDialog
from tests.contaminated import BLUE_INK
from tests.gui.driver import click_button, wait_until
from tests.simulated import tissue, write_slide, write_spectrum, write_table


def drop(widget, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    how = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    widget.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *how))


def pick(dialog, name, text):
    box = next(
        box
        for box in dialog.preview.matches.widget().findChildren(QComboBox)
        if box.accessibleName() == name
    )
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())
    wait_until(jobs.is_idle)


def test_a_new_study_is_imported_from_a_drop_with_columns_words_and_ids_put_right(user, tmp_path):
    for index, spectrum in enumerate(tissue(1, 2)[0]):
        write_spectrum(tmp_path / "in" / "Private Name" / f"s{index}.txt", spectrum)
    rows = [["Sample", "spectrum", "label"], ["A", "s0.txt", "normal"], ["B", "s1.txt", "Adenoma"]]
    write_table(tmp_path / "in" / "Private Name" / "list.csv", rows)
    user.expect_file(tmp_path / "new")
    user.expect_reader("AB")
    user.press("Ctrl+N")
    assert user.page.empty.isVisible()

    def put_right(dialog):
        wait_until(jobs.is_idle)
        assert (
            'no "target" column' in dialog.preview.problems.toPlainText()
            and not dialog.go.isEnabled()
        )
        pick(dialog, "Sample", "target")
        assert '"adenoma" (row 3)' in dialog.preview.problems.toPlainText()
        pick(dialog, "adenoma", "100%")
        dialog.patient_source.setCurrentText("Each folder is a patient")
        dialog.patient_source.activated.emit(dialog.patient_source.currentIndex())
        wait_until(jobs.is_idle)
        cells = dialog.preview.targets.cells
        assert (
            cells.index(0, 1).data() == "Private Name"
            and len(dialog.preview.plot.figure.axes[0].lines) == 2
        )
        cells.setData(cells.index(0, 1), "P7")
        wait_until(jobs.is_idle)
        assert "Will add 2 targets, 2 spectra and 2 grades" in dialog.summary.text()
        assert not user.session.study.snapshot.targets
        user.expect_file(tmp_path / "blank.xlsx")
        user.expect_message("Fill in a row per target")
        click_button(dialog, "Save a blank table…")
        click_button(dialog, "Import")

    user.expect(ImportDialog, put_right)
    drop(user.window, tmp_path / "in")
    wait_until(lambda: user.results.rows or user.surprises)
    user.settle()
    assert [
        (r.patient, r.target.label, r.grades.reference) for r in user.results.rows.values()
    ] == [("P7", "A", 0), ("P7", "B", 100)]
    assert b"Private Name" not in (tmp_path / "new.study").read_bytes()
    assert openpyxl.load_workbook(tmp_path / "blank.xlsx").active["A1"].value == "target"

    user.press("Ctrl+1", "2", "4")  # without slides there is only normal or tumor
    assert user.results.rows[1].grades.own[user.session.reader] == 100
    assert user.page.spectrum.width() > 500 and not user.page.slide.isVisible()


def test_patients_slides_and_targets_are_added_renamed_and_removed(user, trained_path, tmp_path):
    user.open(trained_path)

    def answer(text):
        user.expect(QInputDialog, lambda box: (box.setTextValue(text), box.accept()))

    def edit(dialog):
        answer("P5")
        click_button(dialog, "Add a patient…")
        dialog.tree.setCurrentItem(dialog.tree.topLevelItem(4))
        user.expect_file(write_slide(tmp_path / "extra.tif", seed=9))
        click_button(dialog, "Add a slide…")
        dialog.tree.setCurrentItem(dialog.tree.topLevelItem(4).child(0))
        answer("<b>Deeper</b>")
        click_button(dialog, "Rename…")
        dialog.tree.setCurrentItem(dialog.tree.topLevelItem(0))
        user.expect_message("12 targets", "Remove")
        click_button(dialog, "Remove…")
        dialog.accept()

    user.expect(SpecimensDialog, edit)
    user.choose("Patients and slides…")
    study = user.session.snapshot
    assert list(study.patients.values()) == ["P2", "P3", "P4", "P5"] and len(study.targets) == 36
    assert (study.slides[5].name, study.slides[5].patient) == ("<b>Deeper</b>", 5)

    def rename(form):
        form.fields["Id"].setText("T14")
        form.accept()
        assert "already has a target" in form.problem.text()
        form.fields["Id"].setText("<i>13")
        form.accept()

    user.expect(FormDialog, rename)
    user.press("F2")
    assert (
        user.page.title.text() == "<i>13 · P2"
        and user.page.title.textFormat() == Qt.TextFormat.PlainText
    )
    assert user.window.view.bottom.saved.text() == "✓ Saved"


def test_backup_export_and_the_sheet_of_keys(user, trained_path, tmp_path):
    user.open(trained_path)
    user.expect_file(tmp_path / "copy.study")
    user.choose("Back up study…")
    with Study(tmp_path / "copy.study") as copy:
        assert len(copy.snapshot.targets) == 48
    user.expect_file(tmp_path / "out.csv")
    user.choose("Export results…")
    assert (
        len((tmp_path / "out.csv").read_text("utf-8").splitlines()) == 49
        and not user.session.view.hidden().targets
    )

    def read(sheet):
        assert {"Grade 75% tumor", "Ctrl+Z", "Hide all overlays"} <= {
            one.text() for one in sheet.findChildren(QLabel)
        }
        sheet.accept()

    user.expect(ShortcutSheet, read)
    user.press("?")


def test_a_file_that_is_no_study_leaves_the_open_one_open(user, trained_path, tmp_path):
    user.open(trained_path)
    (tmp_path / "a.study").write_text("hello")
    user.expect_file(tmp_path / "a.study")
    user.expect_message("not a Raman Review study")
    user.press("Ctrl+O")
    assert user.session.study.path == trained_path


def test_every_page_fits_a_small_screen(user, trained_path):
    user.open(trained_path)
    for keys in ("Ctrl+1", "Ctrl+2", "Ctrl+3"):
        user.press(keys)
        user.settle()
        needed = user.window.minimumSizeHint()
        assert needed.width() <= 1366 and needed.height() <= 690


def test_an_ink_is_listed_and_can_be_removed(user, trained_path):
    with Study(trained_path) as study:
        ink = Contaminant("Green ink", Spectrum.of(SHIFT_CM, BLUE_INK(SHIFT_CM)))
        add_contaminant(study, "AB", ink)
    user.open(trained_path)
    user.expect(FormDialog, lambda dialog: click_button(dialog, "Remove"))
    user.choose("Inks…")
    assert not user.session.snapshot.contaminants
    user.expect_message("set its role to contaminant")
    user.choose("Inks…")
