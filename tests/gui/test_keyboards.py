"""Key events as each system delivers them from French, Czech and Russian keyboards."""

import sys

import pytest
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from core.study.records import NOT_ASSESSABLE
from tests.simulated import build_study

X11_CODES = {"0": 19, "1": 10, "2": 11, "3": 12, "4": 13, "X": 53}
MAC_CODES = {"0": 29, "1": 18, "2": 19, "3": 20, "4": 21, "X": 7}
PLAIN = Qt.KeyboardModifier.NoModifier


def press(user, typed, place, repeated=False):
    """`place` is what the same key types on a US keyboard."""
    virtual = MAC_CODES[place] if sys.platform == "darwin" else ord(place)
    for kind in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
        key = ord(typed.upper())
        event = QKeyEvent(kind, key, PLAIN, X11_CODES[place], virtual, 0, typed, repeated)
        QApplication.sendEvent(user._focus(), event)


def grades(user):
    return [grade.value for t in user.session.snapshot.targets.values() for grade in t.grades]


@pytest.fixture
def grader(user, tmp_path):
    user.open(build_study(tmp_path, graded=False))
    return user


def test_grade_keys_work_on_french_czech_and_russian_keyboards_and_the_keypad(grader):
    for typed, place in zip("à&'éěšч", "014223X", strict=True):
        grader.see_slide()
        press(grader, typed, place)
    grader.see_slide()
    QTest.keyClick(grader._focus(), Qt.Key.Key_2, Qt.KeyboardModifier.KeypadModifier)
    assert sorted(grades(grader)) == [NOT_ASSESSABLE, 0, 25, 50, 50, 50, 75, 100]


def test_a_key_held_down_or_typed_into_a_text_box_gives_no_grade(grader):
    grader.see_slide()
    press(grader, "é", "2", repeated=True)
    grader.page.search.setFocus()
    press(grader, "é", "2")
    press(grader, "ч", "X")
    assert grader.page.search.text() == "éч" and grades(grader) == []
