"""A patient's specimen photo or sketch, shown while placing targets."""

from PyQt6.QtCore import QRect, Qt
from PyQt6.QtGui import QImage, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from gui.session import Session


class PhotoPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._photo = session, b""
        self.image = QImage()
        self.setMinimumHeight(150)
        self.setAccessibleName("Specimen photo")
        self.hide()

    def show_patient(self, patient: int | None) -> None:
        photo = (self._session.study.photo(patient) if patient else None) or b""
        if photo != self._photo:
            self._photo, self.image = photo, QImage.fromData(photo)
            self.update()
        self.setVisible(bool(photo))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        box = QRect(
            self.rect().topLeft(),
            self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio),
        )
        box.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(box, self.image)
