"""A validation study from its training to its report, with keys and clicks."""

from io import BytesIO

from pypdf import PdfReader

from gui.dialogs.bench import BenchDialog
from gui.dialogs.next_patient import PatientForm, WatchForm
from gui.dialogs.report import ReportDialog
from gui.dialogs.training import TrainingDialog
from gui.panels.case_margins import HISTOLOGY
from tests.core.importing.test_watching import FAT, TUMOR, text_of
from tests.gui.at_the_bench import AtTheBench, type_patient
from tests.gui.driver import click_button, wait_until
from tests.gui.test_cases import choose, click
from tests.simulated import build_study

FOUND = {
    "N1": {"medial": "P", "lateral": "N", "superior": "C", "medial shave": "N", "anterior": "P"},
    "N2": {"anterior": "N", "posterior": "N", "inferior": "N"},
}
"""The key that the pathologist presses for each margin: positive, close or negative."""


def measure_two_patients(user, folder):
    def measure(dialog):
        bench = AtTheBench(dialog, folder)
        bench.save("med_1.txt", text_of(TUMOR, 1))
        bench.press("6")
        bench.save("a.txt", text_of(None, 2))
        bench.press("R")
        bench.save("b.txt", text_of(FAT, 3))
        bench.click("Superior")
        bench.save("c.txt", text_of(FAT, 4))
        bench.press("5", "S")
        bench.save("d.txt", text_of(FAT, 5))
        assert dialog.answer.text() == "Tumor signal: medial (shaved)"
        user.expect(PatientForm, type_patient("N2"))
        bench.press("N")
        wait_until(lambda: dialog.patient.text() == "Patient N2")
        for seed, (name, mix) in enumerate({"ant_1": FAT, "post2": FAT, "inf_3": None}.items(), 6):
            bench.save(f"{name}.txt", text_of(mix, seed))
        user.expect_message("Indeterminate: inferior.", "Finish")
        click_button(dialog, "Finish  (Esc)")

    user.press("Ctrl+4")
    user.expect(WatchForm, type_patient("N1", folder))
    user.expect(BenchDialog, measure)
    click_button(user.page, "Measure a patient…")
    user.settle()


def test_train_lock_measure_enter_margins_blind_and_report_the_validation(user, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    user.open(build_study(tmp_path))
    user.expect(TrainingDialog, lambda dialog: click_button(dialog, "Train"))
    user.press("Ctrl+T")
    user.settle()
    user.expect_message("validation cohort", "Lock")
    user.choose("Lock the model…")
    locked = user.results.model.fingerprint

    measure_two_patients(user, folder)
    assert user.page.panel.patient.text() == "N2" and user.results.model.fingerprint == locked

    user.expect_reader("CD")
    user.choose("Change reader…")
    for patient, margins in FOUND.items():
        user.open_case(patient)
        assert user.page.current.case is None
        for margin, key in margins.items():
            click(user.page.panel.table, margin, HISTOLOGY)
            choose(user.page.panel.table, key)

    pages = []

    def read(dialog):
        wait_until(lambda: dialog.pdf)
        pages.extend(page.extract_text() for page in PdfReader(BytesIO(dialog.pdf)).pages)
        click_button(dialog, "Cancel")

    user.press("Ctrl+4")
    user.expect_message("no longer", "Show everything")
    user.expect(ReportDialog, read)
    user.press("Ctrl+P")
    user.settle()
    first = " ".join(pages[0].split())
    assert (
        first.index("Validation on 2 patients")
        < first.index("Per margin")
        < first.index("Training")
    )
    # The repeated margin counts as right, and the one that stayed indeterminate as wrong.
    assert "1 of 1 positive margins found, 5 of 6 others" in first
    assert "1 of 1 positive patients found, 0 of 1 others" in first
    assert "1 positive margin that nobody probed" in first
