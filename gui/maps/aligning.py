"""Aligning a map with a slide, by clicking the same features on both."""

from PyQt6.QtCore import QPointF
from PyQt6.QtWidgets import QWidget

from core.actions.maps import align_map
from core.maps.alignment import Landmark, align
from core.results.map_results import MapResult
from core.slides.frames import Point
from core.study.on_slides import slides_for
from core.study.records import SlideRecord
from gui.dialogs.pairing import SLIDE, PairingDialog
from gui.maps.chooser import LayerChooser
from gui.maps.legend import OpacitySlider
from gui.maps.view import MapView, Without
from gui.panels.slide_tabs import SlideTabs
from gui.session import Session
from gui.widgets import STRETCH, boxed, label, row

_MAP = "map"
_PREVIEW_PERCENT = 35


class AlignDialog(PairingDialog):
    """Aligns a map with a slide by pairs of pins.

    It never shows the model's output, which would pull the map toward the tumor.
    """

    def __init__(
        self, parent: QWidget, session: Session, result: MapResult, slide: SlideRecord | None
    ) -> None:
        super().__init__(parent, session, _MAP, "Save the alignment")
        self.setWindowTitle(f"Align {result.title}")
        self._result = result
        self.views = {side: MapView(session) for side in (_MAP, SLIDE)}
        self.chooser = chooser = LayerChooser(offers_probability=False)
        self.tabs = SlideTabs(self._slide_changed)
        self.tabs.offer(slides_for(session.snapshot, result.record), slide)
        self._opacity = OpacitySlider(self._show)
        self._preview = boxed(row(label("Map over the slide", "faint"), self._opacity))
        self._arrange(
            self.views,
            {_MAP: [label("Map"), chooser, STRETCH], SLIDE: [self.tabs, STRETCH, self._preview]},
            [chooser.problem, chooser.progress],
        )
        chooser.changed.connect(self._show)
        self.finished.connect(chooser.stop)
        self._slide_changed()
        self._opacity.setValue(_PREVIEW_PERCENT)
        chooser.show_map(result, may_see_results=False)

    def _slide_changed(self) -> None:
        placed = self._result.on_slide
        is_here = placed is not None and placed.slide == self.tabs.chosen
        self._start_with(placed.placing.landmarks if placed and is_here else ())

    def _from_surface(self, at_px: QPointF) -> Point:
        return self.views[_MAP].to_map_mm(at_px)

    def _to_surface(self, at: Point) -> QPointF:
        return self.views[_MAP].to_surface(at)

    def _fit_and_draw(self, landmarks: list[Landmark] | None) -> tuple[str, str]:
        slide, result, record = self.tabs.chosen, self._result, self._result.record
        assert slide
        fit = align(landmarks, record.step_mm, slide.mpp, record.has_scale) if landmarks else None
        on_map, on_slide = self.views.values()
        on_map.show_map(result, Without.NOTHING, [self._layers[_MAP]])
        on_slide.show_on_slide(result, slide, fit, [self._layers[SLIDE]])
        on_slide.map.opacity = self._opacity.opacity
        for view in self.views.values():
            view.show_picture(self.chooser.layer)
        self._preview.setVisible(fit is not None)
        return (fit.in_words, fit.caution) if fit else ("", "")

    def accept(self) -> None:
        assert self.tabs.chosen
        self._session.do(align_map, self._result.key, self.tabs.chosen.key, self.landmarks)
        super().accept()
