"""Opening slides and reading their tiles on worker threads."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QImage

from core.errors import UserError
from core.slides.cache import ByteCache
from core.slides.slide import Slide, TileKey
from core.study.records import SlideRecord
from core.workflow.slides import open_slide

CACHE_BYTES = 160 * 2**20
_OPEN_SLIDES = 4
_WORKERS = 3

Request = tuple[SlideRecord, TileKey | None]
"""Without a tile, a request to open the slide."""


def to_qimage(image: Image.Image) -> QImage:
    pixels = image.tobytes("raw", "RGBX")
    wrapped = QImage(pixels, *image.size, 4 * image.width, QImage.Format.Format_RGBX8888)
    return wrapped.convertToFormat(QImage.Format.Format_RGB32)


class TileStore(QObject):
    """For the GUI thread, except `open`. Nothing here waits for a file."""

    arrived = pyqtSignal()
    opened = pyqtSignal()
    _loaded = pyqtSignal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cache = ByteCache[QImage](CACHE_BYTES)
        self._slides: OrderedDict[Path, Slide | str] = OrderedDict()
        self._wanted: list[Request] = []
        self._taken: set[Request] = set()
        self._wake, self._closed, self._on_costly = threading.Condition(), False, False
        self._loaded.connect(self._store)
        self._workers = [
            threading.Thread(target=self._work, name="tiles", daemon=True) for _ in range(_WORKERS)
        ]
        for worker in self._workers:
            worker.start()

    def state(self, record: SlideRecord) -> Slide | str | None:
        """The slide, or why it cannot be opened, or None if that is not known yet."""
        with self._wake:
            if record.path in self._slides:
                self._slides.move_to_end(record.path)
            return self._slides.get(record.path)

    def open(self, record: SlideRecord) -> Slide | str:
        """Any thread but the GUI's."""
        slide = self.state(record)
        if slide is None:
            try:
                slide = open_slide(record)
            except UserError as error:
                slide = str(error)
            with self._wake:
                self._slides[record.path] = slide
                while len(self._slides) > _OPEN_SLIDES:
                    self._slides.popitem(last=False)
        return slide

    def try_again(self) -> None:
        """Forget the failures, as after a relink or once a drive is back."""
        with self._wake:
            self._slides.clear()
        self.cache = ByteCache(CACHE_BYTES)
        self.opened.emit()

    def tile(self, record: SlideRecord, key: TileKey) -> QImage | None:
        return self.cache.get((record.key, key))

    def want(self, requests: Sequence[Request]) -> None:
        """In order of need. Whatever was wanted before, and is not yet begun, is dropped."""
        with self._wake:
            self._wanted = [request for request in requests if request not in self._taken]
            self._wake.notify_all()

    def close(self) -> None:
        with self._wake:
            self._closed = True
            self._wake.notify_all()
        for worker in self._workers:
            worker.join(0.5)

    def _is_costly(self, request: Request) -> bool:
        slide, key = self._slides.get(request[0].path), request[1]
        return isinstance(slide, Slide) and key is not None and slide.is_costly(key.level)

    def _take(self) -> tuple[Request, bool] | None:
        """Only one worker at a time takes a costly tile, so that the others stay quick."""
        with self._wake:
            while not self._closed:
                for request in self._wanted:
                    costly = self._is_costly(request)
                    if request not in self._taken and not (costly and self._on_costly):
                        self._wanted.remove(request)
                        self._taken.add(request)
                        self._on_costly |= costly
                        return request, costly
                self._wake.wait()
        return None

    def _work(self) -> None:
        while taken := self._take():
            (record, key), costly = taken
            outcome: QImage | Exception | None = None
            try:
                slide = self.open(record)
                if key and isinstance(slide, Slide):
                    outcome = to_qimage(slide.tile(key).image)
            except Exception as error:
                outcome = error
            with self._wake:
                self._on_costly &= not costly
                if not self._closed:
                    self._loaded.emit(taken[0], outcome)

    def _store(self, request: Request, outcome: QImage | Exception | None) -> None:
        if isinstance(outcome, Exception):
            raise outcome  # and it stays taken, so that it is not asked for again and again
        with self._wake:
            self._taken.discard(request)
        if outcome is None:
            self.opened.emit()
        else:
            self.cache.put((request[0].key, request[1]), outcome, outcome.sizeInBytes())
            self.arrived.emit()
