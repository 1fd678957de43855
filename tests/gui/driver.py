"""Works the real window with keys and the mouse, and answers its dialogs."""

import time
import traceback
from collections import deque

from PyQt6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit, QMessageBox

from core.results.reading import read_results
from gui import jobs
from gui.dialogs.reader import ReaderDialog
from gui.main_window import MainWindow
from gui.messages import log_path


def pause(milliseconds):
    """Unlike QTest.qWait, this lets Python's other threads run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
    for _ in range(3):  # on a busy machine the loop may have gone round only once
        QApplication.processEvents()


def wait_until(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        pause(5)


def click_button(parent, text):
    (found,) = [
        b
        for b in parent.findChildren(QAbstractButton)
        if b.text().replace("&", "") == text and b.isVisible()
    ]
    assert found.isEnabled(), text
    QTest.mouseClick(found, Qt.MouseButton.LeftButton)


def click_cell(table, line, column):
    index = table.model().index(line, column)
    table.scrollTo(index)
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(index).center()
    )


def notices(user):
    return [notice.text for notice in user.page.status.notices]


class Driver:
    def __init__(self):
        self.expected, self.surprises, self._met = deque(), [], []
        self._watch = QTimer()
        self._watch.timeout.connect(self._look)
        self._watch.start(10)
        self.window = None
        self.start()

    def start(self):
        self.window = MainWindow()
        self.opened_maximized = self.window.isMaximized()
        self.window.showNormal()
        self.window.resize(1366, 700)

    @property
    def page(self):
        return self.window.view.page

    @property
    def session(self):
        return self.window.view.session

    @property
    def results(self):
        """The whole study's, which the window itself never gets."""
        return read_results(self.session.study)

    def _look(self):
        dialog = QApplication.activeModalWidget()
        if (
            dialog is None
            or type(dialog).__name__ == "_Waiting"
            or any(dialog is d for d in self._met)
        ):
            return
        self._met.append(dialog)
        QTimer.singleShot(0, lambda: self._answer(dialog))

    def _answer(self, dialog):
        try:
            assert self.expected and isinstance(dialog, self.expected[0][0]), getattr(
                dialog, "text", dialog.windowTitle
            )()
            self.expected.popleft()[1](dialog)
        except Exception:
            self.surprises.append(
                traceback.format_exc() + (log_path().read_text() if log_path().exists() else "")
            )
            dialog.close()

    def expect(self, kind, answer):
        self.expected.append((kind, answer))

    def expect_message(self, words, answer="OK"):
        def read(box):
            assert words in box.text(), box.text()
            click_button(box, answer)

        self.expect(QMessageBox, read)

    def expect_file(self, path):
        def type_name(dialog):
            name = dialog.findChild(QLineEdit, "fileNameEdit")
            name.setText(str(path))
            QTest.keyClick(name, Qt.Key.Key_Return)

        self.expect(QFileDialog, type_name)

    def expect_reader(self, name):
        def type_name(dialog):
            if dialog.name.isReadOnly():
                dialog.known.setCurrentRow(0)
            else:
                QTest.keyClicks(dialog.name, name)
            QTest.keyClick(dialog.name, Qt.Key.Key_Return)

        self.expect(ReaderDialog, type_name)

    def open(self, path, reader="AB", first="grade"):
        """A reader who starts on Patients goes on to `first`."""
        self.expect_reader(reader)
        self.window.open_study(path)
        if self.window.view and self.page.name == "patients":
            self.window.view.go(first)
        self.settle()

    def open_case(self, patient):
        """Click a patient on the Patients page."""
        self.press("Ctrl+4")
        labels = [each.listed.label for each in self.page.patients]
        click_cell(self.page.table, labels.index(patient), 0)
        self.settle()

    def settle(self):
        wait_until(lambda: jobs.is_idle() or self.surprises)
        pause(15)
        assert self.surprises == [], "\n".join(self.surprises)

    def see_slide(self):
        view = self.page.slide.view
        wait_until(lambda: view.is_sharp)
        return view

    def _focus(self):
        if QApplication.activePopupWidget() is None and not self.window.isActiveWindow():
            self.window.activateWindow()
            wait_until(self.window.isActiveWindow)
        return QApplication.focusWidget() or self.window

    def press(self, *keys):
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(self._focus(), combination.key(), combination.keyboardModifiers())
            QApplication.processEvents()

    def press_in(self, widget, key):
        QTest.keyClick(widget, key)
        QApplication.processEvents()

    def type(self, text):
        QTest.keyClicks(self._focus(), text)

    def choose(self, text):
        """A command in the menus."""
        menus = [title.menu() for title in self.window.menuBar().actions()]
        (found,) = [one for menu in menus for one in menu.actions() if one.text() == text]
        assert found.isEnabled()
        found.trigger()
        self.settle()

    def quit(self):
        assert self.window.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def leave(self):
        if self.window.view:
            jobs.stop_all()
            self.window.view.modeling.job = None
            self.window.view.drop_pages()
        self.quit()
        self._watch.stop()
