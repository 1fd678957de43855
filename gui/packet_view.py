"""An open packet: the window with only what its reader can do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, QUrl, pyqtSignal
from PyQt6.QtGui import QAction, QDesktopServices
from PyQt6.QtWidgets import QStackedWidget, QWidget

from core.actions.slides import missing_slides, relink_from_folder
from core.errors import UserError
from core.packets.reading import what_is_left
from core.results.progress import fields_to_grade
from core.words import count
from gui.bars import PLACES, StatusBar, TopBar
from gui.jobs import drop_requests, wait_for
from gui.messages import ask, ask_folder, tell
from gui.pages.packet import PacketGradePage, PacketPatientsPage
from gui.session import Session
from gui.study_problems import ProblemBanner
from gui.widgets import Banner, action, button, column

_ABOUT = (
    "This is a packet: part of a colleague's study, for {reader} to read blind. It holds no Raman "
    "result, and nobody else's opinion.\n\nGrade each field under Grade. Under Patients, outline "
    "on the slides and state the margins. Everything is saved as you go."
)


def show_folder(folder: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(folder)))


class PacketView(QWidget):
    page_changed = pyqtSignal()
    wants_closing = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.page: PacketGradePage | PacketPatientsPage | None = None
        self.pages: dict[str, PacketGradePage | PacketPatientsPage] = {
            "patients": PacketPatientsPage(session),
            "grade": PacketGradePage(session),
        }
        self._going = [
            action(self, name.capitalize(), keys, partial(self.go, name))
            for name, keys in (("patients", "Ctrl+4"), ("grade", "Ctrl+1"))
        ]
        self._finding = action(self, "Find the slides…", "", self._find_slides)
        self._sending = action(self, "Send back…", "", self._send_back)
        about = _ABOUT.format(reader=session.reader_name)
        send = button("Send back…", self._sending.trigger)
        send.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.top = TopBar(session, send, partial(tell, self, about))
        self.top.reader.setToolTip("About this packet")
        has_fields = bool(session.snapshot.targets)
        self._going[1].setVisible(has_fields)
        for index, place in enumerate(PLACES):
            self.top.tabs.setTabVisible(
                index, place == "patients" or (place == "grade" and has_fields)
            )
        self.top.chosen.connect(self.go)
        self.bottom, self.banner, self._stack = StatusBar(session), Banner(), QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page)
            page.wants.connect(self._do)
        parts = self.top, ProblemBanner(session.study), self.banner, (self._stack, 1), self.bottom
        self.setLayout(column(*parts, spacing=0))
        session.tiles.opened.connect(self._show_missing)
        self.pages["patients"].slide.picked.connect(self._grade_field)

    def start(self) -> None:
        session = self.session
        if missing_slides(session.snapshot) and not session.study.read_only:
            self._look_in(session.study.path.parent, deep=False)
        self._show_missing()
        self.go("grade" if fields_to_grade(session.view) else "patients")
        if (left := what_is_left(session.view)) and not session.study.read_only:
            self.top.say(f"You have {left}. Everything is saved as you go.")

    def menus(
        self, of_window: dict[str, list[Sequence[QAction]]]
    ) -> dict[str, list[Sequence[QAction]]]:
        """Return the menus, given those that the window has without a study."""
        own = self.page.menus([]) if self.page else {}
        opening, *leaving = of_window["&Study"]
        return {
            "&Study": [opening, [self._finding, self._sending], *leaving],
            "&Target": own.get("&Target", []),
            "S&lide": own.get("S&lide", []),
            "&View": [self._going, *of_window["&View"]],
            "&Help": of_window["&Help"],
        }

    def go(self, name: str) -> None:
        if self.page is not (page := self.pages[name]):
            if self.page:
                self.page.leave()
            self.page = page
            self._stack.setCurrentWidget(page)
            self.bottom.seat(page.status)
            page.enter()
            self.page_changed.emit()
        self.top.mark(name)

    def _grade_field(self, key: int) -> None:
        self.go("grade")
        if isinstance(self.page, PacketGradePage):
            self.page.show_patient_from(key)

    def _do(self, name: str) -> None:
        if name in self.pages:
            self.go(name)
        else:
            self._send_back()

    def _show_missing(self) -> None:
        missing = len(missing_slides(self.session.snapshot))
        self._finding.setVisible(bool(missing))
        if why := self.session.study.read_only:
            self.banner.say(
                f"Nothing can be saved in this packet, because {why}. If it is on a locked drive "
                "or in a .zip, copy its whole folder to your computer, and open it there."
            )
            return
        words = (
            f"{count(missing, 'slide is', 'slides are')} not with this packet. If it came as a "
            ".zip, unpack all of it first. If you have the scans, they are known by their "
            "content, whatever they are called."
        )
        self.banner.say(words if missing else "", ("Choose their folder…", self._find_slides))

    def _look_in(self, folder: Path, deep: bool = True) -> int:
        session = self.session
        look = partial(relink_from_folder, session.study, session.reader, folder, deep=deep)
        found = wait_for(self, "Looking for the slides", look)
        session.refresh()
        session.tiles.try_again()
        self._show_missing()
        return found

    def _find_slides(self) -> None:
        self.session.study.require_writable()
        folder = ask_folder(self, "Choose the folder with the slides")
        if not (found := self._look_in(folder)):
            raise UserError(
                f"None of the missing slides is in {folder}. They must be the very scans that the "
                "study has, and not exports or new scans."
            )
        self.top.say(f"Found {count(found, 'slide')}.")

    def _send_back(self) -> None:
        if self.page:
            self.page.save_typed()
        path, left = self.session.study.path, what_is_left(self.session.view)
        state = (
            f"You still have {left}. You can send it now, and again later."
            if left
            else "You have finished. If you correct anything later, send it again."
        )
        words = (
            f"Send back this one file:\n\n{path.name}\n\nIt is in "
            f"{path.parent}. The slides need not go back.\n\n{state}"
        )
        ask(self, words, "Close and show the file", safe=0)
        show_folder(path.parent)
        self.wants_closing.emit()

    def drop_pages(self) -> None:
        self.bottom.seat(None)
        if self.page:
            self.page.leave()
        self.page = None
        drop_requests()
