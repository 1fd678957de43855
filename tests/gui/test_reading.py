"""Consensus, tissue types, notes, and a worklist that explains itself."""

import pytest

from core.actions import grading
from core.actions.settings import change_settings
from core.results import evaluation
from core.results.progress import fields_for_consensus
from core.review.query import State
from core.study.records import CONFIRMED, Shown, StudySettings
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.widgets import select
from tests.acts import unblind, viewers
from tests.gui.driver import click_button, notices
from tests.gui.test_blinding import everything_in
from tests.simulated import build_study

MISSED = 6
"""Tumor by its spectrum, and graded 0% by AB."""


def cells(user, key):
    index = [getattr(line, "key", None) for line in user.page.list.lines].index(key)
    return [user.page.list.cells.index(index, c).data() for c in range(len(user.page.header))]


def take_part(user):
    def answer(form):
        assert not user.page.isVisible()  # the other readers are at the screen already
        form.accept()

    user.expect(FormDialog, answer)


def change_reader(user, name):
    user.expect_reader(name)
    user.choose("Change reader…")
    user.press("Ctrl+1")


def grade_by_keys(user, *keys):
    for key in keys:
        user.see_slide()
        user.press(key)


@pytest.mark.parametrize("has_seen", [False, True])
def test_two_readers_grade_differ_agree_and_review(user, trained_path, has_seen):
    with Study(trained_path) as study:
        if has_seen:
            unblind(study, "AB", [MISSED])
    user.open(trained_path, "CD")
    grade_by_keys(user, "0", "3", "0", "4", "0")
    user.press("T")
    user.type("Nests 2 and 3")
    user.press("Return")
    grade_by_keys(user, "4")
    assert (
        fields_for_consensus(user.session.view) == 0
    )  # or it would give away that a grade differs

    at_stake = "1 field" if has_seen else "2 fields"  # the other's reference is fixed already
    user.expect_message(f"Blind grades differ on {at_stake}", "Consensus first")
    take_part(user)
    user.press("Ctrl+2")
    user.settle()
    page = user.page
    assert page.name == "consensus" and [row.key for row in page.list.rows] == [MISSED, 2]
    assert page.grades.text() == "AB: 0% tumor\nCD: 100% tumor\n    “Nests 2 and 3”"
    assert ("not the reference" in page.notice.words.text()) == has_seen
    grade_by_keys(user, "0", "Ctrl+Z", "4", "3")
    assert cells(user, MISSED)[2:] == ["0/100%", "✓ 100%"]

    user.expect_message("still to grade", "Only targets I have graded")
    user.press("Ctrl+2")
    results = user.results
    state = results.rows[MISSED].grades
    assert (state.reference, state.final) == ((0, 100) if has_seen else (100, None))
    assert {results.snapshot.readers[key] for key in state.consensus.together} == {"AB", "CD"}
    assert results.rows[2].grades.reference == 75 and "consensus" not in " ".join(notices(user))
    # 20 at 100% by AB alone, less the one agreed at 75%, and with this one if it counts.
    assert evaluation.accuracy(results.table).tumor == (19 if has_seen else 20)
    assert [row.key for row in user.session.view.disclosed_rows] == [1, 2, 3, 4, 5, 6]


def test_a_consensus_session_looks_the_same_with_and_without_a_model(user, trained_path, tmp_path):
    (tmp_path / "plain").mkdir()
    seen = []
    for path in (build_study(tmp_path / "plain"), trained_path):
        with Study(path) as study:
            for key, value in ((1, 25), (MISSED, 100), (4, 50), (18, 25)):
                grading.grade(study, "CD", key, value)
        user.open(path, "CD")
        take_part(user)
        user.choose("Consensus")
        user.press("W")
        user.settle()
        view, order = user.see_slide(), [row.key for row in user.page.list.rows]
        pictures = view.grab().toImage(), user.page.spectrum.canvas.grab().toImage()
        seen.append((order, sorted(everything_in(user)), pictures))
        user.quit()
        user.start()
    assert seen[0][0] == [MISSED, 4, 1, 18]
    assert set(seen[0][1]) == set(seen[1][1]) and seen[0] == seen[1]


def test_review_holds_back_a_field_for_its_consensus(user, trained_path):
    with Study(trained_path) as study:
        grading.grade(study, "CD", MISSED, 100)
    user.open(trained_path)
    user.press("Ctrl+2")
    target = user.session.snapshot.targets[MISSED]
    assert len(user.session.view.disclosed_rows) == 47 and not viewers(target)
    assert user.session.reader in viewers(
        target, Shown.GRADES
    )  # they know now that their grade differs
    take_part(user)
    click_button(user.page.status, "1 field waits for a consensus")
    assert user.page.current.key == MISSED


def test_a_note_stays_with_its_field_and_a_marked_field_waits(user, trained_path):
    user.open(trained_path, "CD")
    user.press("C", "T")
    user.type("Fold 0")
    user.press("PgDown")
    assert (user.page.key, user.page.note.words.text()) == (2, "")
    assert cells(user, 1)[2] == "come back" and not user.page.is_due(user.results.rows[1])
    user.type("Left behind on closing")
    user.quit()
    user.start()
    user.open(trained_path, "CD")
    assert user.page.note.words.text() == "Left behind on closing"
    user.press("P")
    assert user.page.note.words.text() == "Fold 0" and user.page.note.come_back.isChecked()
    change_reader(user, "EF")
    assert not any("Fold" in text for text in everything_in(user))


def test_tissue_is_out_of_sight_until_used_and_hidden_from_a_blind_reader(user, trained_path):
    user.open(trained_path, "CD")
    assert not user.page.tissue.isVisible() and not user.page.tissue.command.isEnabled()
    user.session.do(change_settings, StudySettings(asks_tissue=True))
    user.press("U")
    menu = user.page.tissue.menu()
    user.press_in(menu, "5")
    assert not menu.isVisible() and user.page.tissue.text() == "Tissue: invasive (U)"
    grade_by_keys(user, "4")
    assert user.page.key == 2
    change_reader(user, "EF")
    assert (user.page.key, user.page.tissue.text()) == (1, "Tissue: not noted (U)")


def test_the_list_is_filtered_and_a_standing_grade_needs_no_reason(user, trained_path):
    with Study(trained_path) as study:
        for key in (1, 3):
            grading.grade(study, "AB", key, 75)
    user.open(trained_path)
    user.press("Ctrl+2")
    page = user.page
    for state, keys in ((State.MISSED, {1, 3}), (State.FALSE_ALARM, {6, 18, 30, 42})):
        select(page.state, state)
        page.filter_changed()
        assert {row.key for row in page.list.rows} == keys
    assert cells(user, MISSED)[::3] == ["T6", "0%"]

    page.go_to(MISSED)
    user.see_slide()
    user.press("0", "Return")
    page.go_to(18)
    user.see_slide()
    user.press("C")
    for key in (MISSED, 18):
        made = user.results.rows[key].grades.adjudication
        assert (made.final, made.reason) == (0, CONFIRMED)

    page.go_to(30)
    user.press("T")
    user.type("Deeper cut ordered")
    user.choose("Defer the decision")
    assert page.key not in (MISSED, 18, 30) and cells(user, 30)[3] == "0% …"
    user.quit()
    user.start()
    user.open(trained_path)
    select(user.page.state, State.DEFERRED)
    user.page.filter_changed()
    assert user.page.key == 30 and user.page.decision.note.text() == "Deeper cut ordered"


def test_the_window_is_maximized_only_the_first_time(user):
    assert user.opened_maximized
    user.quit()
    user.start()
    assert not user.opened_maximized
