from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from gui.dialogs.bench import BenchDialog
from gui.watching import WatchForm
from tests.core.importing.test_watching import FAT, TUMOR, rows_of, text_of
from tests.gui.driver import click_button, wait_until


def test_the_bench_shows_only_the_newest_file_and_leads_to_the_case(user, trained_path, tmp_path):
    folder = tmp_path / "exports"
    folder.mkdir()

    def fill_in(form):
        QTest.keyClicks(form.folder, str(folder))
        QTest.keyClicks(form.patient, "N1")
        click_button(form, "Watch and see the calls")

    def measure(bench):
        def see(words):
            wait_until(lambda: bench.call.text() == words)

        (folder / "a.txt").write_bytes(text_of(TUMOR, 1))
        see("Tumor called")
        (folder / "b.txt").write_bytes(rows_of(text_of(FAT, 2), 800))
        see("Reading…")
        assert bench.subject.text().startswith("b.txt") and not bench.detail.text()
        (folder / "b.txt").write_bytes(text_of(FAT, 2))
        see("No tumor called")
        assert bench.background.text() == "No background was subtracted."
        assert "networks" in bench.detail.text() and bench.list.topLevelItemCount() == 2
        folder.rename(tmp_path / "away")
        see("Folder not reached")
        QTest.keyClick(bench, Qt.Key.Key_Escape)

    user.open(trained_path)
    user.expect(WatchForm, fill_in)
    user.expect(BenchDialog, measure)
    user.choose("Watch a folder…")
    assert user.window.view.page_name == "case" and user.page.current.label == "N1"
    assert {"a", "b"} <= {row.target.label for row in user.session.view.disclosed_rows}
