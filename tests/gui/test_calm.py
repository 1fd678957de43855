"""What is in first sight, and the ways from the Patients page."""

from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QComboBox, QLabel

from core.actions import grading
from core.review.calls import Call
from core.study.store import Study
from gui.panels.worklist import Heading
from tests.acts import viewers
from tests.gui.driver import click_button, click_cell, notices, pause, wait_until


def lines_of_patients(user):
    cells = user.page.table.cells
    return [
        {title: cells.index(line, n).data() for n, title in enumerate(cells.header)}
        for line in range(cells.size)
    ]


def test_review_shows_one_answer_and_folds_the_rest_in_a_small_window(user, trained_path):
    user.open(trained_path)
    user.window.resize(1280, 645)
    user.press("Ctrl+2")
    user.settle()
    page = user.page
    assert user.window.height() == 645 and page.beside.verticalScrollBar().maximum() == 0
    assert page.answer.headline.text() == f"Tumor signal, {page.current.p_tumor:.2f}"
    assert page.answer.grades.text() == "It was graded 0% tumor, blind."
    assert page.answer.bins.bin == page.current.bin and page.spectrum.isVisible()
    assert f"V_ER {page.current.v_er:.3f}" in page.networks.verdict.text()
    assert list(page.networks.bars.values) == ["Fingerprint", "High-wavenumber", "Two-region"]
    assert not any(box.isVisible() for box in page.findChildren(QComboBox))
    bold = [each for each in page.findChildren(QLabel) if each.isVisible() and each.font().bold()]
    assert bold == [page.answer.headline]

    click_button(page, " All scores and flags")
    assert "Derivative" in page.evidence.scores.spreads.accessibleName()
    assert "but it was graded 0% tumor" in page.evidence.scores.flags.text()


def test_the_arrow_keys_pass_over_headings_and_a_search_finds_any_target(user, trained_path):
    with Study(trained_path) as study:
        grading.grade(study, "AB", 1, 100)
    user.open(trained_path)
    user.press("Ctrl+2")
    worklist = user.page.list
    titles = [line.text for line in worklist.lines if isinstance(line, Heading)]
    assert titles[:2] == ["MISSED TUMOR · 1", "FALSE ALARM · 4"] and user.page.key == 1
    user.press("Up")
    assert worklist.selected_keys() == [1]
    user.press("Down")
    assert worklist.selected_keys() == [user.page.key] and user.page.current.false_alarm
    unlisted = next(row for row in user.results.rows.values() if row.group is None and row.key > 9)
    user.press("Ctrl+F")
    user.type(unlisted.target.label)
    assert user.page.key == unlisted.key


def test_a_double_click_confirms_one_target(user, trained_path):
    user.open(trained_path)
    user.press("Ctrl+2")
    user.see_slide()
    confirm = user.page.decision.confirm_button
    QTest.mouseClick(confirm, Qt.MouseButton.LeftButton)
    QTest.mouseDClick(confirm, Qt.MouseButton.LeftButton)
    assert sum(row.decided for row in user.results.rows.values()) == 1


def test_patients_opens_no_result_and_leads_from_step_to_step(user, trained_path):
    with Study(trained_path) as study:
        for key in range(1, 12):
            grading.grade(study, "CD", key, study.snapshot.targets[key].grades[0].value)
    user.open(trained_path, "CD", first="patients")
    first, second, *_ = lines_of_patients(user)
    assert (first["You graded"], first["Raman"], first["Next"]) == (
        "11 of 12",
        "Hidden until graded",
        "Grade 1 field",
    )
    assert second["Next"] == "Grade 12 fields" and first["Report"] == ""
    click_cell(user.page.table, 0, len(first) - 1)
    assert user.page.key == 12 and len(user.page.list.rows) == 12
    user.see_slide()
    user.press("4")
    click_button(user.page, "Go to Patients")
    assert lines_of_patients(user)[0]["Raman"] == "Not opened yet"
    assert not any(map(viewers, user.results.snapshot.targets.values()))
    assert notices(user) == ["Show the results of 4 patients…"]

    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+2", "Ctrl+4")
    assert user.page.current.summary.call == Call.TUMOR
    to_review = lines_of_patients(user)[0]["Next"]
    wait_until(lambda: user.window.view.top.waiting["review"])
    assert to_review.startswith(f"Review {user.window.view.top.waiting['review']} target")
    user.press("Space")
    while user.page.current.is_work:
        user.see_slide()
        user.press("C")
    pause(20)
    click_button(user.page, "Go to Patients")
    assert lines_of_patients(user)[0]["Next"] == "Sign"
    user.press("Space")
    assert user.page.name == "case" and user.page.patient == 1
