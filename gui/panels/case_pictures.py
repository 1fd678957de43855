"""A case's specimen photo, and its slides and maps."""

from collections.abc import Callable
from dataclasses import replace

from PyQt6.QtCore import QPointF, pyqtSignal
from PyQt6.QtWidgets import QWidget

from core.actions import specimens
from core.photos import read_photo
from core.results.cases.case import Case
from core.results.map_results import MapResult
from core.review.worklist import Row
from core.study.records import SlideRecord
from gui.maps.of_case import CaseMap
from gui.messages import ask_file
from gui.panels.legend import BinLegend, result_marker
from gui.panels.photo import PhotoPanel
from gui.panels.slide_tabs import SlideBeside
from gui.session import Session
from gui.slide_view.overlays import Marker
from gui.tokens import GAP
from gui.widgets import STRETCH, boxed, button, choice, column, label, row, section, set_options

_LEAST_VIEW_PX = 160, 110


class CasePictures(QWidget):
    wants_target = pyqtSignal(int)
    wants_map = pyqtSignal(int)

    def __init__(self, session: Session, may_change: Callable[[], bool]) -> None:
        super().__init__()
        self._session, self._may_change = session, may_change
        self._case: Case | None = None
        self._is_blind = self._has_regions = False
        self.photo = PhotoPanel(session, self._marker)
        self.photo.may_change = may_change
        self.photo.picked.connect(self.wants_target)
        self._add_photo = button("Add a photo…", self.choose_photo, "link")
        self._no_photo = boxed(row(section("Specimen"), STRETCH, self._add_photo))
        self.chosen = choice("Slide or map", then=self._show_chosen)
        self.slide = SlideBeside(session, self._markers_on)
        self.slide.tabs.hide()
        self.map = CaseMap(session, self._markers_on)
        for view in (self.photo.view, self.slide.view, self.map.view):
            view.setMinimumSize(*_LEAST_VIEW_PX)
            view.show_overview = False
        self._open_map = button("Open the map", self._open, "link")
        self._no_slide = label("No slide or map yet.", "faint")
        self.legend = BinLegend()
        self.setLayout(
            column(
                self._no_photo,
                (self.photo, 100),
                row(section("Slides and maps"), (self.chosen, 1), self._open_map, spacing=GAP),
                self._no_slide,
                (self.slide, 100),
                (self.map, 115),
                self.legend,
                STRETCH,
            )
        )

    def show_case(self, case: Case, is_blind: bool, has_regions: bool) -> None:
        if self._case is None or self._case.patient != case.patient:
            self.chosen.clear()
        self._case, self._is_blind, self._has_regions = case, is_blind, has_regions
        self.photo.show_patient(case.patient, case.rows, None)
        self.photo.setVisible(case.has_photo)
        self._no_photo.setVisible(not case.has_photo)
        self._add_photo.setVisible(bool(case.patient) and not self._session.study.read_only)
        maps = [(f"Map {result.record.label}", f"map {result.key}") for result in case.maps]
        set_options(self.chosen, [*maps, *((s.name, f"slide {s.key}") for s in case.slides)])
        self.chosen.setVisible(bool(self.chosen.count()))
        self._no_slide.setVisible(not self.chosen.count())
        is_placed = any(row.position or row.target.details.on_photo for row in case.rows)
        self.legend.setVisible(case.is_scored and is_placed)
        self._show_chosen()

    def _chosen(self) -> MapResult | SlideRecord | None:
        case = self._case
        every: list[MapResult | SlideRecord] = [*case.maps, *case.slides] if case else []
        return every[self.chosen.currentIndex()] if every else None

    def _show_chosen(self) -> None:
        chosen = self._chosen()
        self.slide.offer([chosen] if isinstance(chosen, SlideRecord) else [], None)
        for part in (self.map, self._open_map):
            part.setVisible(isinstance(chosen, MapResult))
        if isinstance(chosen, MapResult):
            self.map.show_map(chosen, self._has_regions)

    def _open(self) -> None:
        if isinstance(chosen := self._chosen(), MapResult):
            self.wants_map.emit(chosen.key)

    def _marker(self, target: Row, at_px: QPointF) -> Marker:
        if self._is_blind:
            return Marker(target.key, at_px, target.target.label)
        return replace(result_marker(target, at_px), label=target.target.label)

    def _markers_on(self, slide: SlideRecord) -> list[Marker]:
        return [
            self._marker(target, QPointF(target.position.x_px, target.position.y_px))
            for target in (self._case.rows if self._case else [])
            if target.position and target.position.slide == slide.key
        ]

    def choose_photo(self) -> None:
        if self._case and self._case.patient and self._may_change():
            photo = read_photo(ask_file(self, "Choose a photo or sketch of the specimen"))
            self._session.do(specimens.set_photo, self._case.patient, photo)
