"""Targets' H&E fields as a grid of pictures."""

from collections.abc import Sequence

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QIcon, QImage, QPixmap
from PyQt6.QtWidgets import QListView, QListWidget, QListWidgetItem

from core.progress import Progress
from core.review.field_picture import field_picture
from core.review.worklist import Row
from core.slides.slide import Slide
from gui.jobs import Latest
from gui.session import Session
from gui.slide_view.canvas import GROUND
from gui.slide_view.tiles import to_qimage

_AT_A_TIME = 6


class FieldGrid(QListWidget):
    picked = pyqtSignal(int)

    def __init__(self, session: Session, side: int) -> None:
        super().__init__()
        self._session, self._side, self._loading = session, side, Latest()
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMovement(QListView.Movement.Static)
        self.setIconSize(QSize(side, side))
        self.setSpacing(4)
        self.setAccessibleName("Fields")
        self.itemActivated.connect(
            lambda item: self.picked.emit(item.data(Qt.ItemDataRole.UserRole))
        )

    def show_fields(self, captioned: Sequence[tuple[Row, str]]) -> None:
        self.clear()
        pictured = bool(self._session.snapshot.slides)
        blank = QPixmap(self._side, self._side)
        blank.fill(GROUND)
        for row, caption in captioned:
            item = QListWidgetItem(QIcon(blank) if pictured else QIcon(), caption, self)
            item.setData(Qt.ItemDataRole.UserRole, row.key)
            item.setSizeHint(
                QSize(self._side + 8, self._side * pictured + 4 * self.fontMetrics().height())
            )
        self._load([row for row, _ in captioned], 0)

    def stop(self) -> None:
        self._loading.drop()

    def _load(self, rows: list[Row], start: int) -> None:
        tiles, field_um = self._session.tiles, self._session.snapshot.settings.field_um
        side_px = round(self._side * self.devicePixelRatioF())

        def read(progress: Progress) -> dict[int, QImage]:
            images = {}
            for index, row in enumerate(rows[start : start + _AT_A_TIME], start):
                progress(0, "Reading fields")
                if (
                    row.slide
                    and row.slide.mpp
                    and row.position
                    and isinstance(slide := tiles.open(row.slide), Slide)
                ):
                    images[index] = to_qimage(
                        field_picture(slide, row.slide, row.position, field_um, side_px).image
                    )
            return images

        def show(images: dict[int, QImage]) -> None:
            for index, image in images.items():
                icon = QIcon(picture := QPixmap.fromImage(image))
                icon.addPixmap(picture, QIcon.Mode.Selected)  # a selection must not tint the stain
                if item := self.item(index):
                    item.setIcon(icon)
            self._load(rows, start + _AT_A_TIME)

        if start < len(rows):
            self._loading.request(read, show)
        else:
            self.stop()
