"""A patient's specimen photo or sketch, shown while placing targets."""

from pathlib import Path

from PyQt6.QtCore import QBuffer, QRect, Qt
from PyQt6.QtGui import QImage, QImageReader, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from core.errors import UserError
from gui.session import Session

_LONGEST_SIDE = 2000


def read_photo(path: Path) -> bytes:
    """As a JPEG of modest size, upright, on white, and without the camera's metadata."""
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    image = reader.read()
    if image.isNull():
        raise UserError(f"{path} could not be read as a picture. Choose a JPEG or PNG file.")
    size = image.size()
    if max(size.width(), size.height()) > _LONGEST_SIDE:
        size.scale(_LONGEST_SIDE, _LONGEST_SIDE, Qt.AspectRatioMode.KeepAspectRatio)
    flat, buffer = QImage(size, QImage.Format.Format_RGB32), QBuffer()
    flat.fill(Qt.GlobalColor.white)
    with QPainter(flat) as painter:
        painter.drawImage(
            0, 0, image.scaled(size, transformMode=Qt.TransformationMode.SmoothTransformation)
        )
    flat.save(buffer, "JPEG", 88)
    return buffer.data().data()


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
