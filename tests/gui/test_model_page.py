from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QPushButton

from core.actions import grading
from core.report.exhibits.catalog import EXHIBITS, Group, offered
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.widgets import Banner
from tests.gui.driver import click_button
from tests.probing import Probing
from tests.simulated import build_study


def open_page(user, path, reader="AB"):
    user.open(path, reader)
    user.press("Ctrl+3")
    user.settle()
    return user.page


def buttons(widget):
    return [button.text() for button in widget.findChildren(QPushButton) if button.isVisible()]


def test_the_answer_comes_first_and_its_mistakes_lead_to_review(user, trained_path):
    with Study(trained_path) as study:
        grading.grade(study, "AB", 1, 100)  # a healthy spectrum, which the model will have missed
    page = open_page(user, trained_path)
    rows = [row for row in user.results.rows.values() if row.opinion.call is not None]
    tumor = [row for row in rows if row.grades.reference > 0]
    healthy = [row for row in rows if row.grades.reference == 0]
    missed = {row.key for row in tumor if not row.opinion.call}
    spared = sum(not row.opinion.call for row in healthy) / len(healthy)
    assert page.overview.answer.text() == (
        f"Per spot: sensitivity {1 - len(missed) / len(tumor):.0%} and specificity {spared:.0%}"
    )
    assert "out of date" in page.overview.cautions.text()
    assert not page.views.isVisible() and not page.findChildren(Banner)

    link = page.overview.failures[0].link
    assert 1 in missed and link.text().startswith(f"{len(missed)} spot")
    QTest.mouseClick(link, Qt.MouseButton.LeftButton)
    user.settle()
    assert user.window.view.page_name == "review"
    assert {row.key for row in user.page.list.rows} == missed


def test_every_view_is_behind_a_question_and_escape_leads_back(user, trained_path):
    page = open_page(user, trained_path)
    (link,) = [
        button
        for button in page.overview.findChildren(QPushButton)
        if button.accessibleName() == Group.FAILURES.value
    ]
    QTest.mouseClick(link, Qt.MouseButton.LeftButton)
    user.settle()
    tree = page.views.contents
    groups = [tree.topLevelItem(index) for index in range(tree.topLevelItemCount())]
    assert [group.text(0) for group in groups if group.isExpanded()] == ["Where it fails"]
    listed = [group.child(n).text(0) for group in groups for n in range(group.childCount())]
    assert listed == [entry.title for entry in offered(user.results)]
    assert page.views.title.text() == EXHIBITS["quintile_by_bin"].title and page.views.view.exhibit

    user.press("Down")
    user.settle()
    assert page.views.title.text() == groups[1].child(1).text(0)
    user.press("Esc")
    user.settle()
    assert page.overview.isVisible() and not page.views.save.isEnabled()


def test_a_locked_model_offers_no_training_until_it_is_unlocked(user, trained_path):
    page = open_page(user, trained_path)
    user.expect_message("validation cohort", "Lock")
    click_button(page, "Lock the model…")
    user.settle()
    assert "Locked on" in page.overview.model_name.text()
    assert not {"Train again…", "Lock the model…"} & set(buttons(page))
    for command in ("Train…", "Load a model…"):
        user.expect_message("locked", "Cancel")
        user.choose(command)
    assert user.session.snapshot.lock

    def give_reason(dialog):
        dialog.fields["Reason"].setText("A new probe")
        click_button(dialog, "Unlock")

    assert "Unlock the model…" in buttons(page)
    user.expect_message("locked", "Unlock the model…")
    user.expect(FormDialog, give_reason)
    user.expect(FormDialog, lambda training: click_button(training, "Cancel"))
    user.press("Ctrl+T")
    user.settle()
    assert "A new probe" in page.overview.cautions.text() and "Train again…" in buttons(page)


def test_before_any_model_the_page_says_what_training_will_do(user, tmp_path):
    page = open_page(user, build_study(tmp_path))
    assert page.empty.isVisible() and "of 4 patients" in page.empty.words.text()
    click_button(page, "See the spectra")
    user.settle()
    assert page.views.view.exhibit.draw
    user.press("Esc")
    user.expect(FormDialog, lambda form: click_button(form, "Train"))
    click_button(page, "Train…")
    user.settle()
    user.settle()
    assert page.overview.isVisible() and page.overview.answer.text().startswith("Per spot")


def test_a_blind_reader_gets_no_figure_from_targets_that_are_hidden(user, trained_path):
    user.open(trained_path, "CD")
    user.press("0")
    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+3")
    user.settle()
    overview = user.page.overview
    assert "count here: 1 of 48" in overview.basis.text()
    assert "of 1 others" in overview.basis.text() and "sensitivity" not in overview.answer.text()


def test_with_histology_the_margins_lead_the_answer_and_the_failures(user, trained_path):
    with Study(trained_path) as study:
        patient = Probing(study)
        probed = {"medial": "tumor", "lateral": "fat", "superior": "noise", "inferior": "fat"}
        spots = {margin: patient.probe(margin, kind) for margin, kind in probed.items()}
        for margin in probed:
            patient.state(margin, "negative" if margin == "inferior" else "positive")
    user.open(trained_path, "Operator")
    user.expect_message("still to grade", "Show everything")
    user.press("Ctrl+3")
    user.settle()
    overview = user.page.overview
    assert overview.answer.text() == "Per margin: sensitivity 33% and specificity 100%"
    missed, alarms = overview.failures[:2]
    assert missed.detail.text() == "Of 3 positive margins; 1 indeterminate, which counts as wrong."
    assert alarms.none.isVisible() and alarms.none.text() == "0 margins with a false alarm"
    click_button(overview, "2 missed positive margins")
    assert {row.key for row in user.page.list.rows} == {spots["lateral"], spots["superior"]}
