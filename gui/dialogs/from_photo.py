"""Carrying the targets on the specimen photo over to a slide, by pairs of landmarks."""

from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QWidget

from core.maps.alignment import Landmark
from core.review.placement import Placement, Way
from core.study.records import SlideRecord, Target
from gui.dialogs.pairing import SLIDE, PairingDialog
from gui.panels.laying_out import placer_on, proposed_markers
from gui.panels.target_span import TargetSpan
from gui.session import Session
from gui.slide_view.layers import PictureLayer, Scene
from gui.slide_view.overlays import Marker
from gui.slide_view.slide_layer import SlideLayer, surface_of
from gui.slide_view.target_layers import TargetsLayer
from gui.slide_view.view import SlideView
from gui.widgets import STRETCH, label

_PHOTO = "photo"


class PhotoDialog(PairingDialog):
    """Proposes a `placement`, and stores nothing. Its markers tell no result."""

    def __init__(
        self, parent: QWidget, session: Session, target: Target, slide: SlideRecord
    ) -> None:
        super().__init__(parent, session, _PHOTO, "Place the targets")
        self.setWindowTitle("Place from the specimen photo")
        assert target.patient
        self._slide = slide
        self.placement: Placement | None = None
        self.span = TargetSpan(self._show)
        self.span.offer(session.snapshot, target, slide, Way.PHOTO)
        self.views = {side: SlideView() for side in (_PHOTO, SLIDE)}
        self._targets = {side: TargetsLayer() for side in self.views}
        self._photo = PictureLayer(QImage.fromData(session.study.photo(target.patient) or b""))
        tissue = SlideLayer(self.views[SLIDE], session.tiles)
        tissue.slide = slide
        for side, surface, ground in (
            (_PHOTO, self._photo.surface, self._photo),
            (SLIDE, surface_of(slide), tissue),
        ):
            layers = [ground, self._targets[side], self._layers[side]]
            self.views[side].set_scene(Scene(surface, layers))
        self.views[_PHOTO].setAccessibleName("Specimen photo")
        self._arrange(self.views, {_PHOTO: [self.span, STRETCH], SLIDE: [label(slide.name)]})
        self._save.setDefault(True)
        self._show()

    def _fit_and_draw(self, landmarks: list[Landmark] | None) -> tuple[str, str]:
        snapshot, image = self._session.snapshot, self._photo.image
        targets, width, height = self.span.chosen(snapshot), image.width(), image.height()
        placer = placer_on(self._session, self._slide)
        fit = placer.from_photo(targets, (width, height), landmarks) if landmarks else None
        self.placement = fit
        self._targets[_PHOTO].markers = [
            Marker(target.key, QPointF(at[0] * width, at[1] * height), target.label)
            for target in targets
            if (at := target.details.on_photo)
        ]
        self._targets[SLIDE].markers = proposed_markers(snapshot, fit)
        for view in self.views.values():
            view.update()
        return (fit.in_words, fit.caution) if fit else ("", "")
