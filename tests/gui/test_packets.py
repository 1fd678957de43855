"""Sending a packet, reading it on another computer, and merging it."""

import shutil

import pytest
from PyQt6.QtTest import QTest

from core.actions import grading
from core.actions.specimens import set_margin
from core.slides import clean_dicom
from core.study.store import Study
from gui import packet_view, preferences
from gui.dialogs.form import FormDialog
from gui.dialogs.importing import ImportDialog
from gui.dialogs.packets import PacketDialog
from gui.panels.case_margins import HISTOLOGY
from tests.gui.driver import click_button, click_cell, pause, wait_until
from tests.gui.mouse import drag
from tests.gui.test_dialogs import drop
from tests.packets import READER, Elsewhere


@pytest.fixture
def go_to_computer(user, tmp_path, monkeypatch):
    def go(name):
        user.quit()
        monkeypatch.setenv("RAMAN_REVIEW_HOME", str(tmp_path / name))
        user.start()

    return go


def commands(user):
    menus = (title.menu() for title in user.window.menuBar().actions())
    return {command.text() for menu in menus for command in menu.actions() if command.isVisible()}


def test_a_packet_is_read_elsewhere_and_merged_for_a_consensus(
    user, trained_path, tmp_path, go_to_computer, monkeypatch
):
    with Study(trained_path) as study:
        set_margin(study, "AB", [1, 2], None, "medial")
    (outbox := tmp_path / "outbox").mkdir()

    def fill_in(dialog):
        QTest.keyClicks(dialog.reader, READER)
        click_button(dialog, "None")
        dialog.accept()
        assert dialog.problem.text() == "Tick at least one patient."
        dialog.patients.tick({1})
        assert not dialog.wait.isChecked()
        dialog.wait.click()
        user.expect_file(outbox)
        user.expect_message("even for patients who are not in this packet: P2, P3 and P4")
        dialog.accept()

    go_to_computer("sender")
    user.open(trained_path, first="patients")
    user.expect(PacketDialog, fill_in)
    user.choose("Make a packet…")

    go_to_computer("reader")
    folder = shutil.move(outbox / "Packet for Dr Lee", tmp_path / "their desktop")
    user.window.open_study(path := folder / "Packet for Dr Lee.study")
    user.settle()
    packet = user.window.packet_view
    assert not commands(user) & {"Import…", "Review", "Model", "Train…", "Move the target"}
    for key in "040404040424":  # AB has 0% for T6 and T11, and agrees on the rest
        wait_until(lambda: packet.page.slide.view.is_sharp)
        user.press(key)
    assert "6 margins to state" in packet.page.notice.words.text()
    click_button(packet.page.notice, "Go to Patients")
    user.press("Ctrl+D")
    user.settle()
    drag(packet.page.slide.view, (400, 400), (900, 400), (900, 900), (400, 900))
    click_cell(table := packet.page.table, 0, HISTOLOGY)
    QTest.keyClick(table.menu, "N")
    monkeypatch.setattr(packet_view, "show_folder", (shown := []).append)
    user.expect_message("still have 5 margins to state", "Close and show the file")
    click_button(packet.top, "Send back…")
    wait_until(lambda: user.window.packet_view is None)
    assert shown == [folder]
    returned = shutil.copy(path, tmp_path / "returned.study")
    shutil.rmtree(folder)

    go_to_computer("sender")
    user.open(trained_path, first="patients")
    user.expect_message("New from Dr Lee: 12 grades, 1 annotation and 1 margin.", "Merge")
    drop(user.window, returned)
    wait_until(lambda: "Merged" in user.window.view.top.message.toolTip() or user.surprises)
    user.expect(FormDialog, FormDialog.accept)
    user.choose("Consensus")
    assert [row.key for row in user.page.list.rows] == [6, 11]
    for key in "41":
        user.see_slide()
        user.press(key)
    rows = user.results.rows
    assert [rows[key].grades.reference for key in (1, 2, 6, 11)] == [0, 100, 100, 25]

    user.expect(ImportDialog, lambda dialog: drop(dialog, returned))
    user.expect_message("Nothing new from Dr Lee")
    user.choose("Import…")
    user.expect_file(returned)
    user.expect_message("This packet is for Dr Lee", "Cancel")
    user.choose("Open a study…")
    assert user.session.reader_name == preferences.text("reader") == "AB"


def test_the_sender_is_asked_about_slides_that_cannot_be_cleaned(
    user, trained_path, tmp_path, monkeypatch
):
    monkeypatch.setattr(clean_dicom, "shows_its_label", lambda _path: True)
    user.open(trained_path, first="patients")
    for answer, note, files in (
        ("Leave such files out", "Left out: Slide 1", 0),
        ("Send them as they are", "Copied as scanned: Slide 1", 1),
    ):

        def fill_in(dialog):
            dialog.reader.setCurrentText(READER)
            dialog.patients.tick({1})
            dialog.accept()

        (outbox := tmp_path / answer).mkdir()
        user.expect(PacketDialog, fill_in)
        user.expect_message("Slide 1, which cannot be cleaned", answer)
        user.expect_file(outbox)
        user.expect_message(note)
        user.choose("Make a packet…")
        assert len(list(outbox.rglob("*.tif"))) == files


def test_a_reader_who_has_the_slides_shows_their_folder(user, trained):
    elsewhere = Elsewhere(trained, patients={1, 2})
    elsewhere.study.close()
    shutil.copy(trained.snapshot.slides[1].path, elsewhere.folder / "beside it.tif")
    user.window.open_study(elsewhere.written.path)
    packet = user.window.packet_view
    assert "1 slide is not with this packet" in packet.banner.words.text()
    user.expect_file(trained.path.parent)
    click_button(packet.banner, "Choose their folder…")
    pause(20)
    assert not packet.banner.isVisible()
    assert packet.session.snapshot.slides[2].path == trained.snapshot.slides[2].path


def test_a_packet_that_cannot_be_saved_says_so_first(user, trained):
    with (elsewhere := Elsewhere(trained, patients={1})).study:
        user.window.open_study(elsewhere.written.path)
        packet = user.window.packet_view
        assert packet.banner.words.text().startswith("Nothing can be saved in this packet")
        assert "saved as you go" not in packet.top.message.toolTip()


def test_review_waits_for_a_planned_reader_until_somebody_decides_otherwise(user, trained_path):
    with Study(trained_path) as study:
        grading.grade(study, "CD", 1, 0)

    def plan(form):
        form.fields["Wait for"].tick({2})
        form.accept()

    user.open(trained_path, first="patients")
    user.expect(FormDialog, plan)
    user.choose("Planned readers…")
    user.expect_message("The results of 47 targets wait for CD.", "Only what is ready")
    user.press("Ctrl+2")
    assert [row.key for row in user.session.view.disclosed_rows] == [1]
    user.press("Ctrl+4")
    assert {(each.why_no_answer, each.next_step) for each in user.page.patients} == {
        ("Waits for CD", None)
    }
    user.open_case("P2")
    assert user.page.panel.caution.words.text() == "The results wait for CD."
    user.expect_message("The results of 12 targets wait for CD.", "Show without waiting")
    click_button(user.page.panel, "Show the results…")
    assert "12 targets did not wait for CD" in " ".join(user.results.remarks)
