"""One of a case's maps, only for looking."""

from collections.abc import Callable

from PyQt6.QtGui import QPainter
from PyQt6.QtWidgets import QWidget

from core.results.map_results import MapResult
from core.study.records import SlideRecord
from gui.maps.legend import MapLegend
from gui.maps.view import USUAL_OPACITY, MapView, Without, usual_backdrop
from gui.panels.annotating import show_annotations
from gui.session import Session
from gui.slide_view.annotation_layers import AnnotationsLayer
from gui.slide_view.camera import Camera
from gui.slide_view.overlays import Marker
from gui.slide_view.target_layers import TargetsLayer
from gui.widgets import column


class _BareAnnotations(AnnotationsLayer):
    """The picture is too small for their words, which the case gives beside it."""

    def paint(self, painter: QPainter, camera: Camera) -> None:
        super().paint(painter, camera)
        self.tags = ()


class CaseMap(QWidget):
    def __init__(self, session: Session, markers_on: Callable[[SlideRecord], list[Marker]]) -> None:
        super().__init__()
        self._session = session
        self._markers_on = markers_on
        self.view = MapView(session)
        self.legend = MapLegend()
        self._annotations = _BareAnnotations()
        self._targets = TargetsLayer()
        self.setLayout(column((self.view, 1), self.legend, spacing=2))

    def show_map(self, result: MapResult, has_regions: bool) -> None:
        """Until its regions have been found, only what lies under the map is shown."""
        view, layer = self.view, result.probability_layer if has_regions else None
        slide, backdrop = result.on_slide.slide if result.on_slide else None, usual_backdrop(result)
        show_annotations(self._annotations, self._session, slide)
        self._targets.markers = self._markers_on(slide) if slide else ()
        view.show_map(result, backdrop, [self._annotations, self._targets])
        view.map.opacity = 1 if backdrop == Without.NOTHING else USUAL_OPACITY
        view.show_picture(layer)
        self.legend.show_layer(layer)
        self.legend.setVisible(layer is not None)
