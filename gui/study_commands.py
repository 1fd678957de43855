"""What can be done to an open study from the menus."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PyQt6.QtCore import QDate, QObject, pyqtSignal
from PyQt6.QtWidgets import QWidget

from core.errors import UserError
from core.review.worklist import Row
from core.words import listing
from gui.dialogs import details
from gui.dialogs.contaminants import show_contaminants
from gui.jobs import wait_for
from gui.messages import ask_file, ask_where_to_save, run_dialog
from gui.session import Session
from gui.unblinding import before_writing_results
from gui.widgets import action

if TYPE_CHECKING:
    from gui.pages.cases import CasePage
    from gui.pages.target_page import TargetPage
    from gui.study_view import Page

_BLIND_PAGES = ("patients", "grade", "consensus")
_TARGET_PAGES = ("grade", "consensus", "review")
_EXPORTS = {".xlsx": "Excel, with the audit trail", ".csv": "CSV", ".geojson": "Fields for QuPath"}


class StudyCommands(QObject):
    """The Study menu's commands. Larger dialogs are imported on first use, for a quick start."""

    said = pyqtSignal(str)
    targets_changed = pyqtSignal()
    imported = pyqtSignal()
    wants_to_grade = pyqtSignal(int)
    wants_to_review = pyqtSignal(list)

    def __init__(self, view: QWidget, session: Session, page: Callable[[], "Page | None"]) -> None:
        super().__init__(view)
        self._view, self._session, self._any_page, add = view, session, page, partial(action, view)
        self.importing = add("Import…", "Ctrl+I", self.import_files)
        self.specimens = add("Patients and slides…", "", self._specimens)
        self.settings = add("Study settings…", "", partial(details.edit_settings, view, session))
        self.contaminants = add("Inks…", "", partial(show_contaminants, view, session))
        self.restore = add("Restore…", "", self._restore)
        self.report = add("PDF report…", "Ctrl+P", self._report)
        self.export = add("Export results…", "Ctrl+E", self._export)
        self.back_up = add("Back up study…", "", self._back_up)
        self.planned_readers = add("Planned readers…", "", self._plan_readers)
        self.make_packet = add("Make a packet…", "", self._make_packet)
        self.merge_packet = add("Merge a packet…", "", self._ask_for_packet)
        self.of_readers = [self.planned_readers, self.make_packet, self.merge_packet]
        self.gallery = add("Gallery of fields…", "Ctrl+G", self._gallery)
        self.of_target = [
            add("Target details…", "F2", self._edit_target),
            add("Specimens and margins…", "", self._edit_margins),
            add("Add a target…", "", partial(details.edit_target, view, session, None)),
            add(
                "Remove the target…",
                "",
                lambda: details.remove_target(view, session, self._target()),
            ),
        ]
        changes = self.importing, self.settings, self.contaminants, self.restore
        for changing in (*changes, *self.of_target, *self.of_readers):
            changing.setEnabled(not session.study.read_only)

    def _is_on(self, *names: str) -> bool:
        page = self._any_page()
        return page is not None and page.name in names

    def _page(self) -> "TargetPage | None":
        return cast("TargetPage", self._any_page()) if self._is_on(*_TARGET_PAGES) else None

    def _target(self) -> Row:
        page = self._page()
        if page is None or page.current is None:
            raise UserError("Choose a target on the Grade or the Review page first.")
        return page.current

    def _edit_target(self) -> None:
        details.edit_target(self._view, self._session, self._target())
        self.targets_changed.emit()  # with a patient, it may be due for that patient's networks

    def _edit_margins(self) -> None:
        from gui.dialogs.margins import MarginsDialog

        target = self._target()
        run_dialog(MarginsDialog(self._view, self._session, target.target.patient, [target.key]))

    def import_files(self, paths: Sequence[Path] = ()) -> None:
        from gui.dialogs.importing import ImportDialog

        self._session.study.require_writable()
        dialog = ImportDialog(self._view, self._session, paths)
        is_imported = run_dialog(dialog)
        if dialog.packets:
            self.merge_packets(dialog.packets)
        elif is_imported:
            self._session.tiles.try_again()
            self.said.emit(dialog.outcome)
            self.imported.emit()
            self.targets_changed.emit()

    def merge_packets(self, paths: Sequence[Path]) -> None:
        from gui.dialogs.packets import merge_packets

        if done := merge_packets(self._view, self._session, paths):
            self.said.emit(f"{done} View > Consensus takes up any differences.")

    def _ask_for_packet(self) -> None:
        self.merge_packets([ask_file(self._view, "Merge a packet", "Packets (*.study)")])

    def _make_packet(self) -> None:
        from gui.dialogs.packets import make_packet

        make_packet(self._view, self._session)

    def _plan_readers(self) -> None:
        from gui.dialogs.packets import edit_planned_readers

        edit_planned_readers(self._view, self._session)

    def _restore(self) -> None:
        from gui.dialogs.restore import restore

        restore(self._view, self._session)
        self.targets_changed.emit()

    def _specimens(self) -> None:
        from gui.dialogs.specimens import SpecimensDialog

        run_dialog(SpecimensDialog(self._view, self._session))

    def _report(self) -> None:
        from gui.dialogs.report import ReportDialog

        if self._is_on("case"):
            cast("CasePage", self._any_page()).report()
            return
        page = self._page()
        selected = page.list.selected_keys() if page else []
        before_writing_results(self._view, self._session, "A report")
        dialog = ReportDialog(self._view, self._session, selected)
        if run_dialog(dialog) and dialog.saved:
            self.said.emit(f"Saved {dialog.saved.name}.")

    def _export(self) -> None:
        from core.report.export import export

        session = self._session
        path = ask_where_to_save(
            self._view, "Export results", f"{session.view.name} results", _EXPORTS
        )
        before_writing_results(self._view, session, "An export")
        written = wait_for(
            self._view,
            "Exporting",
            partial(export, session.study, session.view.results, path, replace=[path]),
        )
        self.said.emit(f"Saved {listing(file.name for file in written)}.")

    def _back_up(self) -> None:
        session = self._session
        stem = f"{session.view.name} backup {QDate.currentDate().toString('yyyy-MM-dd')}"
        path = ask_where_to_save(self._view, "Back up study", stem, {".study": "Study"})
        wait_for(self._view, "Backing up", lambda _: session.study.back_up(path))
        self.said.emit(f"Saved {path.name}. Slides are not copied.")

    def _gallery(self) -> None:
        from gui.dialogs.gallery import GalleryDialog

        page = self._page()
        is_blind = self._is_on(*_BLIND_PAGES)
        dialog = GalleryDialog(self._view, self._session, is_blind)
        if not run_dialog(dialog):
            return
        if page:
            page.go_to(dialog.picked)
        elif is_blind:
            self.wants_to_grade.emit(dialog.picked)
        else:
            self.wants_to_review.emit([dialog.picked])
