"""Works the bench screen with keys and clicks, and saves files as an instrument would."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest

from tests.gui.driver import wait_until


def type_patient(patient, folder=None):
    def fill_in(form):
        if folder:
            QTest.keyClicks(form.folder, str(folder))
        QTest.keyClicks(form.patient, patient)
        QTest.keyClick(form.patient, Qt.Key.Key_Return)

    return fill_in


class AtTheBench:
    def __init__(self, dialog, folder):
        self.dialog, self.folder = dialog, folder

    @property
    def tiles(self):
        return {widget.tile.title: widget.tile.words for widget in self.dialog.margins.tiles}

    @property
    def is_measuring(self):
        return self.dialog.next.text() != "No more files are taken"

    def press(self, *keys):
        self.dialog.activateWindow()
        wait_until(self.dialog.isActiveWindow)
        for key in keys:
            QTest.keyClick(self.dialog, QKeySequence(key)[0].key())

    def click(self, title):
        (widget,) = [each for each in self.dialog.margins.tiles if each.tile.title == title]
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)

    def save(self, name, content):
        """Return the line on the last file, once it is a spot. No spot comes at once on a key."""
        watcher, spots = self.dialog.watcher, self.dialog.watcher.board.spots
        for _ in range(2):
            wait_until(lambda looked_s=watcher.looked_s: watcher.looked_s > looked_s)
        (self.folder / name).write_bytes(content)
        wait_until(lambda: sum(len(news.keys) for news in self.dialog.files.told) > spots)
        return self.dialog.last.text()
