"""The window: opening and closing studies, and the menus."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QByteArray, Qt, QTimer
from PyQt6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QStackedWidget

from core import __version__
from core.actions.recovery import open_study
from core.errors import Cancelled, UserError
from core.home import demo_path
from core.progress import Progress
from core.results.reader_view import ReaderView
from core.study.faults import DamagedStudy
from core.study.packet_records import peek
from core.study.records import NO_READER
from core.study.store import Study
from gui import jobs, preferences
from gui.dialogs.reader import ask_reader, confirm_packets_reader
from gui.dialogs.shortcuts import ShortcutSheet
from gui.keys import AnyKeyboard
from gui.messages import StudyWindow, ask, ask_file, ask_where_to_save, run_dialog, tell
from gui.pages.welcome import WelcomePage
from gui.recovery import go_back
from gui.session import Session
from gui.study_problems import tell_if_not_backed_up
from gui.theme import THEMES, apply_theme, icon
from gui.widgets import action, dropped_paths

if TYPE_CHECKING:
    from gui.packet_view import PacketView
    from gui.study_view import StudyView

_ABOUT = (
    f"Raman Review {__version__}\n\nFor research use only, not for diagnosis. Free software under "
    "the GNU General Public License, version 3."
)


class MainWindow(StudyWindow):
    def __init__(self) -> None:
        super().__init__()
        self.view: StudyView | None = None
        self.packet_view: PacketView | None = None
        """Stands in place of `view` while the open study is a packet."""
        self.setWindowIcon(icon())
        self.setAcceptDrops(True)
        AnyKeyboard(self)
        self._is_recovering = False
        # Queued, so that whatever met the damage has ended before its study is closed.
        self.damaged.connect(self._recover, Qt.ConnectionType.QueuedConnection)
        self.resize(1366, 720)
        if not self.restoreGeometry(QByteArray.fromHex(preferences.text("window").encode())):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._opening = [
            action(self, "New study…", "Ctrl+N", self.new_study),
            action(
                self,
                "Open a study…",
                "Ctrl+O",
                lambda: self.open_study(
                    ask_file(self, "Open a study", "Studies (*.study);;All files (*)")
                ),
            ),
            action(self, "Open the simulated demo", "", lambda: self.open_demo(demo_path())),
        ]
        self._close, self._quit = (
            action(self, "Close the study", "Ctrl+W", self.close_study),
            action(self, "Quit", "Ctrl+Q", self.close),
        )
        self._themes = [
            action(self, f"{name} theme", "", partial(self._set_theme, name), True)
            for name in THEMES
        ]
        self._help = [
            action(self, "Keys", ["?", "F1"], self._show_keys),
            action(self, "About", "", partial(tell, self, _ABOUT)),
        ]
        self._set_theme(preferences.text("theme", THEMES[0]))  # or the pages keep the old font
        self.welcome = WelcomePage(
            [(command.text(), command.trigger) for command in self._opening], self.open_study
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(self.welcome)
        self.setCentralWidget(self._stack)
        self._show_welcome()

    def _set_theme(self, name: str) -> None:
        preferences.remember("theme", name)
        apply_theme(name)
        for theme, command in zip(THEMES, self._themes, strict=True):
            command.setChecked(theme == name)

    def _show_welcome(self) -> None:
        self.setWindowTitle("Raman Review")
        self.welcome.refresh()
        self._build_menus()

    # Studies

    def new_study(self) -> None:
        path = ask_where_to_save(self, "New study", "New study", {".study": "Study"})
        if path.exists():
            raise UserError(
                f"{path.name} already exists, and a study is never overwritten. Choose another "
                "name."
            )
        Study.create(path).close()
        self.open_study(path)

    def open_demo(self, path: Path) -> None:
        def build(progress: Progress) -> None:
            from core.demo.build import ensure_demo

            ensure_demo(path, progress)

        if not path.exists():
            jobs.wait_for(self, "Building the simulated demo", build)
        self.open_study(path, as_demo=True)

    def open_study(self, path: Path, as_demo: bool = False) -> None:
        if (shown := self.view or self.packet_view) and shown.session.study.path == path.resolve():
            self.close_study()
        study, unsigned = jobs.wait_for(self, "Opening the study", partial(_read, path))
        try:
            if as_demo and not unsigned.simulated:
                raise UserError(f"{path} is a real study. Give the demo another name.")
            readers, packet = unsigned.snapshot.readers, unsigned.snapshot.packet
            if packet:
                confirm_packets_reader(self, study.path, readers[packet.reader])
                reader = packet.reader
            else:
                reader = min(readers) if as_demo else ask_reader(self, study, unsigned)
            self.close_study()
            session = Session(study, reader, unsigned)
        except BaseException:
            study.close()
            raise
        view = self._view_for(session)
        view.page_changed.connect(self._build_menus)
        self._stack.addWidget(view)
        self._stack.setCurrentWidget(view)
        mark = " (simulated data)" if unsigned.simulated else ""
        self.setWindowTitle(f"{path.stem.replace('[*]', '')}{mark} – Raman Review")
        preferences.note_opened(study.path)
        view.start()

    def _view_for(self, session: Session) -> "StudyView | PacketView":
        if session.snapshot.packet:
            from gui.packet_view import PacketView

            self.packet_view = PacketView(session)
            closing = self.packet_view.wants_closing
            closing.connect(self.close_study, Qt.ConnectionType.QueuedConnection)
            return self.packet_view
        from gui.study_view import StudyView

        self.view = StudyView(session)
        return self.view

    def _recover(self, error: DamagedStudy) -> None:
        if self._is_recovering or error.backup is None:
            return
        self._is_recovering = True
        try:
            go_back(self, error.path, error.backup, self.close_study)
        finally:
            self._is_recovering = False
        self.open_study(error.path)

    def close_study(self) -> None:
        if view := self.view or self.packet_view:
            if self.view:
                self.view.confirm_leaving()
            if self.view and self.view.modeling.job:
                ask(
                    self,
                    "A model is still being worked on. Stop that, and close the study?",
                    "Stop and close",
                )
            jobs.stop_all()
            view.drop_pages()
            view.session.close()
            self.view = self.packet_view = None
            self._stack.removeWidget(view)
            view.deleteLater()
            self._show_welcome()
            if not self._is_recovering:
                tell_if_not_backed_up(self, view.session.study)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        try:
            self.close_study()
        except Cancelled:
            if event:
                event.ignore()
            return
        preferences.remember("window", self.saveGeometry().toHex().data().decode())

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        paths = dropped_paths(event.mimeData()) if event else []
        if event and paths and (self.view or paths[0].suffix == ".study"):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        paths = dropped_paths(event.mimeData()) if event else []
        # Later, because the program that the files came from waits until this returns.
        if paths and paths[0].suffix == ".study":
            QTimer.singleShot(0, partial(self._take_studies, paths))
        elif paths and self.view:
            QTimer.singleShot(0, partial(self.view.commands.import_files, paths))

    def _take_studies(self, paths: list[Path]) -> None:
        """Open a study that was dropped. Packets that are dropped on a study are merged."""
        if self.view and any(map(peek, paths)):
            self.view.commands.merge_packets(paths)
        else:
            self.open_study(paths[0])

    # Menus

    def _menus(self) -> dict[str, list[Sequence[QAction]]]:
        """Return each menu's groups of commands."""
        view = self.view
        if view is None:
            leaving = [self._close, self._quit] if self.packet_view else [self._quit]
            plain: dict[str, list[Sequence[QAction]]] = {
                "&Study": [self._opening, leaving],
                "&View": [self._themes],
                "&Help": [self._help],
            }
            return self.packet_view.menus(plain) if self.packet_view else plain
        commands, model = view.commands, view.modeling
        menus: dict[str, list[Sequence[QAction]]] = {
            "&Study": [
                self._opening,
                [commands.importing, commands.specimens, commands.restore],
                [commands.settings, commands.contaminants],
                [view.watch, view.simulate],
                [view.switch_reader, *commands.of_readers],
                [commands.report, commands.export, commands.back_up],
                [self._close, self._quit],
            ],
            "&Patient": [],
            "&Target": [],
            "M&ap": [],
            "S&lide": [],
            "&Model": [
                [model.train, model.load, model.save, model.resample],
                [model.lock, model.unlock],
            ],
            "&View": [list(view.page_commands.values()), [commands.gallery], self._themes],
            "&Help": [self._help],
        }
        for title, groups in view.page.menus(commands.of_target).items() if view.page else ():
            menus[title][1:1] = groups
        return menus

    def _build_menus(self) -> None:
        bar = self.menuBar()
        assert bar
        for old in bar.actions():
            if menu := old.menu():
                menu.deleteLater()
        bar.clear()
        for title, groups in self._menus().items():
            if groups and (menu := bar.addMenu(title)):
                for group in groups:
                    menu.addSeparator()
                    menu.addActions(group)

    def _show_keys(self) -> None:
        commands = {
            title: [command for group in groups for command in group]
            for title, groups in self._menus().items()
        }
        page_groups = {
            title.replace("&", ""): commands.pop(title, [])
            for title in ("&Patient", "&Target", "M&ap", "S&lide")
        }
        rest = [command for group in commands.values() for command in group]
        run_dialog(ShortcutSheet(self, {**page_groups, "Everything else": rest}))


def _read(path: Path, _progress: Progress) -> tuple[Study, ReaderView]:
    """Open a study, with a view that is nobody's until it is known who is reading."""
    study = open_study(path)
    try:
        return study, ReaderView(study, NO_READER)
    except BaseException:
        study.close()
        raise
