"""The import dialog on a lab's folders."""

import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox

from core.study.store import Study
from gui import jobs
from gui.dialogs.import_files import MARGIN, PATIENT, REMARK, ROLE
from gui.dialogs.importing import ImportDialog
from tests.core.importing.lab import Lab
from tests.core.importing.lab_layouts import CASES, laid_out, stored
from tests.gui.driver import click_button, pause, wait_until
from tests.probing import Probing


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def importing(user, lab):
    """Opens the dialog on some files, lets `work` use it, and presses Import."""

    def importing(names, work):
        def use(dialog):
            settle()
            work(dialog)
            settle()
            click_button(dialog, "Import")

        if user.window.view is None:
            Study.create(lab.study).close()
            user.open(lab.study)
        user.expect(ImportDialog, use)
        user.window.view.commands.import_files([lab / name for name in names.split()])
        user.settle()

    return importing


def settle():
    pause(5)
    wait_until(jobs.is_idle)


def shown(dialog, column):
    cells = dialog.preview.files.cells
    return {cells.index(r, 0).data(): cells.index(r, column).data() for r in range(cells.size)}


def click(dialog, name, column, keys=Qt.KeyboardModifier.NoModifier):
    table = dialog.preview.files
    index = table.cells.index(list(shown(dialog, 0)).index(name), column)
    at = table.visualRect(index).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, keys, at)


def type_over(dialog, text):
    table = dialog.preview.files
    QTest.keyClick(table, Qt.Key.Key_F2)
    editor = table.indexWidget(table.currentIndex())
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    settle()


def test_the_parent_of_patients_folders_is_proposed_as_such_and_each_file_can_be_changed(
    user, lab, importing
):
    lab.spectra("x/P1/T1.txt", "x/P1/T2.txt", "x/P2/T1.txt", "x/stray.txt")
    lab.spectrum("x/P1/dark.txt", 10)
    Image.new("RGB", (300, 200), "brown").save(lab / "x/P2/gross.jpg")

    def work(dialog):
        assert "each folder gives its patient: P1 and P2" in dialog.proposal.words.text()
        assert list(shown(dialog, PATIENT).values()) == ["P1", "P1", "P1", "P2", "P2", ""]
        roles = shown(dialog, ROLE)
        assert (roles["P1/dark.txt"], roles["P2/gross.jpg"]) == ("background", "photo")
        assert "stray.txt" in dialog.summary.text() and not dialog.go.isEnabled()
        click(dialog, "stray.txt", PATIENT)
        type_over(dialog, "P2")
        assert dialog.go.isEnabled() and dialog.isVisible()

        click(dialog, "P1/dark.txt", ROLE)
        wait_until(QApplication.activePopupWidget)
        choices = dialog.preview.files.findChild(QComboBox).view()
        QTest.keyClick(choices, Qt.Key.Key_End)
        QTest.keyClick(choices, Qt.Key.Key_Return)
        settle()
        assert shown(dialog, ROLE)["P1/dark.txt"] == "skip"

        click(dialog, "P1/T1.txt", MARGIN)
        click(dialog, "P1/T2.txt", MARGIN, Qt.KeyboardModifier.ShiftModifier)
        type_over(dialog, "Deep")

    importing("x", work)
    assert lab.levels() == {
        ("P1", "T1"): 1000,
        ("P1", "T2"): 2000,
        ("P2", "T1"): 3000,
        ("P2", "stray"): 4000,
    }
    margins = {ids: row.target.details.margin for ids, row in lab.rows().items()}
    assert [ids for ids in margins if margins[ids] == "deep"] == [("P1", "T1"), ("P1", "T2")]
    assert user.session.study.photo(2) and not user.session.snapshot.slides


def test_a_proposal_can_be_declined(lab, importing):
    lab.spectra("x/Monday/a.txt", "x/Friday/b.txt")
    importing("x", lambda dialog: click_button(dialog, "They are not patients"))
    assert list(lab.rows()) == [("", "a"), ("", "b")]


def test_each_problem_is_cured_with_a_click(lab, importing):
    lab.write("first.csv", "target,patient\nT1,007\n")
    importing("first.csv", lambda dialog: None)
    lab.write("t.csv", "Sample,Patient ID,% tumor\n1,7,25\n2,,50\n3,8,100\n")
    lab.write("cut.wdf", "WDF1")

    def work(dialog):
        for answer in ("Match the columns", "Yes, as above", "Skip 1 file", "Yes, the same"):
            assert not dialog.go.isEnabled()
            click_button(dialog, answer)
            settle()

    importing("t.csv cut.wdf", work)
    grades = {ids: row.grades.reference for ids, row in lab.rows().items()}
    assert grades == {("007", "1"): 25, ("007", "2"): 50, ("007", "T1"): None, ("8", "3"): 100}


def test_the_laser_is_asked_for_when_a_file_is_in_nm(lab, importing):
    lab.write("a.txt", "Wavelength (nm)\tCounts\n" + "".join(f"{850 + n}\t5\n" for n in range(20)))

    def work(dialog):
        assert dialog.laser.isVisible() and not dialog.go.isEnabled()
        dialog.laser.wavelength.setFocus()
        QTest.keyClicks(dialog.laser.wavelength, "785,0")
        QTest.keyClick(dialog.laser.wavelength, Qt.Key.Key_Return)

    importing("a.txt", work)
    spectrum = lab.rows()["", "a"].target.spectrum
    assert spectrum.span_cm[0] == pytest.approx(1e7 / 785 - 1e7 / 850)


@pytest.mark.parametrize("stated", [False, True])
def test_whether_grades_were_blind_is_asked_only_for_scored_targets(
    user, lab, importing, trained_path, stated
):
    user.open(trained_path)
    lab.write("new.csv", "target,patient,quintile,reader\nN1,P1,25,CD\n")
    lab.write("late.csv", "target,patient,quintile,reader\nT1,P1,25,CD\n")

    def not_asked(dialog):
        assert not dialog.blind.isVisible()

    def answer(dialog):
        assert "1 grade" in dialog.blind.words.text() and dialog.blind.isVisible()
        if stated:
            QTest.keyClick(dialog.blind.yes, Qt.Key.Key_Space)

    importing("new.csv", not_asked)
    importing("late.csv", answer)
    given = user.results.snapshot.targets[1].grades[-1]
    assert (given.value, given.blind, given.stated) == (25, stated, stated)


@pytest.mark.parametrize(("source", "name"), CASES)
def test_each_layout_in_the_dialog(request, user, lab, source, name):
    layout, folder = laid_out(request, source, name, lab.root)

    def use(dialog):
        settle()
        if "--patient " in layout.options:
            QTest.keyClicks(dialog.patient, layout.options.split()[-1])
            QTest.keyClick(dialog.patient, Qt.Key.Key_Return)
            settle()
        for answer in layout.clicks:
            click_button(dialog, answer)
            settle()
        texts = [dialog.summary.text(), dialog.notes.text(), dialog.labels.words.text()]
        said = " ".join([*texts, *(file for file, why in shown(dialog, REMARK).items() if why)])
        expected = layout.says if layout.targets else layout.refusal
        assert [words for words in expected if words not in said] == [], said
        assert dialog.go.isEnabled() == bool(layout.targets), said
        click_button(dialog, "Import" if layout.targets else "Cancel")

    Study.create(lab.study).close()
    user.open(lab.study)
    user.expect(ImportDialog, use)
    user.window.view.commands.import_files([folder / file for file in layout.files.split()])
    user.settle()
    assert stored(user.session.study) == sorted(layout.targets.split())


def test_a_table_of_margins_is_previewed_without_its_histology_and_asked_about(
    user, trained_path, lab, importing
):
    with Study(trained_path) as study:
        Probing(study).probe("medial", "tumor")
    user.open(trained_path)
    lab.write("m.csv", "patient,margin,histology,side\nP5,medial,positive,L\n")

    def state_that_it_was_blind(dialog):
        cells = dialog.preview.cases.cells
        assert dialog.preview.cases.isVisible()
        assert [cells.index(r, 3).data() for r in range(2)] == ["add margin finding", "add side"]
        assert "1 margin finding" in dialog.blind.words.text()
        dialog.blind.yes.click()

    importing("m.csv", state_that_it_was_blind)
    ((statement,),) = user.session.study.snapshot.margins.statements.values()
    assert statement.blind and statement.stated
