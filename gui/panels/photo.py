"""A patient's specimen photo or sketch, with the targets placed on it."""

from collections.abc import Callable, Sequence
from functools import partial

from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QImage, QResizeEvent
from PyQt6.QtWidgets import QMenu, QSizePolicy, QWidget

from core.actions import specimens
from core.report.colors import FIELD
from core.review.worklist import Row
from gui.session import Session
from gui.slide_view.layers import PictureLayer, Scene
from gui.slide_view.overlays import Marker
from gui.slide_view.target_layers import TargetsLayer
from gui.slide_view.view import Mode, SlideView
from gui.widgets import button, column, label, row, section

_MOST_OFFERED = 60
_ROOMY_PX = 230


class PhotoPanel(QWidget):
    """Shows a specimen photo. It knows nothing of results: its page marks each target."""

    picked = pyqtSignal(int)

    def __init__(self, session: Session, mark: Callable[[Row, QPointF], Marker]) -> None:
        super().__init__()
        self._session = session
        self._mark = mark
        self.may_change: Callable[[], bool] = lambda: True
        self._rows: Sequence[Row] = ()
        self._current: int | None = None
        self._placing: Row | None = None
        self._version: tuple[int, int] | None = None
        self._picture = PictureLayer(QImage())
        self.targets = TargetsLayer(self.picked.emit)
        self.view = SlideView()
        self.view.show_overview = False
        self.view.setMinimumSize(160, 130)
        self.view.setAccessibleName("Specimen photo")
        self.view.placed.connect(self._place)
        self._title, self.words = section("Specimen"), label()
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._menu = QMenu(self)
        self._place_button = button("Place a target…", self._offer_targets, "link")
        self._done = button("Done", partial(self.begin_placing, None), "link")
        for placing_button in (self._place_button, self._done):
            placing_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        top = row(self._title, (self.words, 1), self._place_button, self._done)
        self.setLayout(column(top, (self.view, 1), spacing=3))

    @property
    def has_photo(self) -> bool:
        return self._version is not None

    def show_patient(self, patient: int | None, rows: Sequence[Row], current: int | None) -> None:
        """Show a patient's photo with `rows`, those of their targets that may be shown."""
        photos = self._session.snapshot.photos
        version = (patient, photos[patient]) if patient and patient in photos else None
        if version != self._version:
            photo = self._session.study.photo(version[0]) if version else None
            self._version = version
            self._picture = PictureLayer(QImage.fromData(photo or b""))
            self._placing = None
        self._rows = rows
        self._current = current
        self._draw()

    def _marker(self, target: Row, at: tuple[float, float]) -> Marker:
        size = self._picture.image.size()
        at_px = QPointF(at[0] * size.width(), at[1] * size.height())
        if target.key == self._current:
            return Marker(target.key, at_px, target.target.label, "•", FIELD)
        return self._mark(target, at_px)

    def _mark_targets(self) -> None:
        """A small picture has only the current target, since the others would hide it."""
        has_all = self._current is None or self._placing or self.height() >= _ROOMY_PX
        shown = (target for target in self._rows if has_all or target.key == self._current)
        placed = [(target, target.target.details.on_photo) for target in shown]
        self.targets.markers = [self._marker(target, at) for target, at in placed if at]

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._mark_targets()

    def _draw(self) -> None:
        self._mark_targets()
        surface = self._picture.surface if self.has_photo else None
        self.view.set_scene(Scene(surface, [self._picture, self.targets]))
        self.view.set_mode(Mode.PLACE if self._placing else Mode.PAN)
        placing = self._placing
        self.words.setText(f"Click where {_named(placing)} was." if placing else "")
        self._title.setVisible(not placing)
        self._place_button.setVisible(not placing and not self._session.study.read_only)
        self._done.setVisible(placing is not None)

    def _offer_targets(self) -> None:
        self._menu.clear()
        order = sorted(
            self._rows, key=lambda r: (r.key != self._current, bool(r.target.details.on_photo))
        )
        for target in order[:_MOST_OFFERED]:
            words = _named(target) + (", again" if target.target.details.on_photo else "")
            self._menu.addAction(words.replace("&", "&&"), partial(self.begin_placing, target))
        self._menu.popup(self._place_button.mapToGlobal(self._place_button.rect().bottomLeft()))

    def begin_placing(self, target: Row | None) -> None:
        self._placing = target
        self._draw()

    def _place(self, at_px: QPointF) -> None:
        target, size = self._placing, self._picture.image.size()
        at = at_px.x() / size.width(), at_px.y() / size.height()
        if target and all(0 <= share <= 1 for share in at) and self.may_change():
            rest = (r for r in self._rows if r.key != target.key and not r.target.details.on_photo)
            upcoming = None if target.target.details.on_photo else next(rest, None)
            self._session.do(specimens.place_on_photo, target.key, at)
            self.begin_placing(upcoming)


def _named(target: Row) -> str:
    details = target.target.details
    return f"{details.label} ({details.margin})" if details.margin else details.label
