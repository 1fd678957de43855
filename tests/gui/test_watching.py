from dataclasses import replace

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from core.actions.settings import change_settings
from core.study.store import Study
from gui.dialogs.bench import BenchDialog
from gui.dialogs.next_patient import PatientForm, WatchForm
from gui.watching import watch_folder, watch_simulation
from tests.core.importing.test_watching import FAT, TUMOR, rows_of, text_of
from tests.gui.at_the_bench import AtTheBench, type_patient
from tests.gui.driver import click_button, wait_until


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


def test_the_margins_fill_in_by_key_click_and_name(user, trained_path, folder):
    def measure(dialog):
        bench = AtTheBench(dialog, folder)
        assert "cannot grade them blind" in dialog.about.text()
        bench.press("5")
        assert bench.save("last.txt", text_of(TUMOR, 1)) == "Last spot, medial: Tumor signal"
        (folder / "last.txt").write_bytes(rows_of(text_of(FAT, 2), 800))
        wait_until(lambda: dialog.last.text().endswith("Reading…"))
        assert bench.save("last.txt", text_of(FAT, 2)) == "Last spot, medial: No tumor signal"
        assert dialog.answer.text() == "Tumor signal: medial" and len(dialog.files.told) == 2
        assert "no separate background file" in dialog.detail.text()
        bench.press("S")
        bench.save("shaved.txt", text_of(FAT, 3))
        bench.click("Lateral")
        bench.save("dry.txt", text_of(None, 4))
        assert "press R first" in dialog.next.text()
        user.expect_message("Indeterminate: lateral.", "Cancel")
        bench.press("Esc")
        assert bench.is_measuring
        bench.press("R")
        assert dialog.next.text() == "Next: a repeat of dry, on lateral"
        bench.save("wet.txt", text_of(FAT, 5))
        bench.save("post2.txt", text_of(FAT, 6))
        bench.save("slip.txt", text_of(FAT, 7))
        bench.press("1", "M")
        wait_until(lambda: dialog.last.text().startswith("Last spot, anterior"))
        assert bench.tiles == {
            "Anterior": "No tumor signal",
            "Posterior": "No tumor signal",
            "Superior": "Not probed",
            "Inferior": "Not probed",
            "Medial": "Tumor signal",
            "Lateral": "No tumor signal",
            "Medial shave": "No tumor signal",
        }
        folder.rename(folder.with_name("away"))
        wait_until(lambda: dialog.banner.words.text().startswith("Folder not reached"))
        user.expect_message("Not probed: superior and inferior.", "Finish")
        bench.press("Esc")

    user.open(trained_path, first="patients")
    user.expect(WatchForm, type_patient("N1", folder))
    user.expect(BenchDialog, measure)
    click_button(user.page, "Measure a patient…")
    user.settle()
    assert user.window.view.page_name == "case"
    assert {"last", "slip"} <= {row.target.label for row in user.session.view.disclosed_rows}


def test_the_next_patient_is_one_step_and_gets_nothing_of_the_last(user, trained_path, folder):
    def meanwhile(name, patient):
        def save_and_type(form):
            (folder / f"{name}.txt").write_bytes(text_of(FAT, len(name)))
            type_patient(patient)(form)

        return save_and_type

    def measure(dialog):
        bench = AtTheBench(dialog, folder)
        bench.press("5")
        bench.save("a.txt", text_of(TUMOR, 1))
        user.expect(PatientForm, meanwhile("given up", "P1"))
        user.expect_message("P1 is in the study already", "Cancel")
        bench.press("N")
        wait_until(lambda: not user.expected and bench.is_measuring)
        wait_until(lambda: dialog.last.text() == "Last file: Not imported")
        assert bench.save("b.txt", text_of(FAT, 2)).startswith("Last spot, medial")
        user.expect(PatientForm, meanwhile("between", "N2"))
        bench.press("N")
        wait_until(lambda: dialog.patient.text() == "Patient N2")
        assert set(bench.tiles.values()) == {"Not probed"}
        assert "between.txt" in dialog.banner.words.text()
        assert bench.save("a.txt", text_of(FAT, 4)).startswith("Last spot, no margin")
        click_button(dialog, "Finish  (Esc)")

    user.open(trained_path)
    user.expect(WatchForm, type_patient("N1", folder))
    user.expect(BenchDialog, measure)
    last = watch_folder(user.window, user.session)
    snapshot = user.session.snapshot
    seen = [ids for ids in map(snapshot.ids_of, snapshot.targets.values()) if ids[0][0] == "N"]
    assert snapshot.patients[last] == "N2" and seen == [("N1", "a"), ("N1", "b"), ("N2", "a")]


def test_the_simulated_instrument_measures_where_it_is_told(user, trained_path):
    def measure(dialog):
        bench = AtTheBench(dialog, dialog.watcher.folder)
        bench.press("6")
        for spots in range(1, 5):
            bench.press("Space")
            wait_until(lambda spots=spots: dialog.watcher.board.spots == spots)
        assert [name for name, call in bench.tiles.items() if call != "Not probed"] == ["Lateral"]
        user.expect_message("Not probed: anterior, posterior", "Next patient")
        bench.press("N")
        wait_until(lambda: dialog.patient.text() == "Patient Sim 2")
        QTest.keyClick(dialog, Qt.Key.Key_Escape)

    with Study(trained_path) as study:
        change_settings(study, "AB", replace(study.snapshot.settings, simulated=True))
    user.open(trained_path)
    user.expect_message("cannot grade this patient blind", "Start measuring")
    user.expect(BenchDialog, measure)
    last = watch_simulation(user.window, user.session)
    assert user.session.snapshot.patients[last] == "Sim 1"
