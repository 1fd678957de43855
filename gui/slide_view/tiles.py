"""Opening slides, reading their tiles and watching their files, on worker threads."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from PIL import Image
from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QImage

from core.errors import UserError
from core.slides.cache import ByteCache
from core.slides.identity import KnownSlide, open_slide
from core.slides.slide import Slide, SlideChanged, TileKey
from core.slides.source import Area
from core.slides.watch import FileWatch

CACHE_BYTES = 160 * 2**20
_OPEN_SLIDES = 4
_WORKERS = 3
_WATCH_SECONDS = 0.5

Request = tuple[KnownSlide, TileKey | None]
"""Without a tile, a request to open the slide."""


def to_qimage(image: Image.Image) -> QImage:
    pixels = image.tobytes("raw", "RGBX")
    wrapped = QImage(pixels, *image.size, 4 * image.width, QImage.Format.Format_RGBX8888)
    return wrapped.convertToFormat(QImage.Format.Format_RGB32)


@dataclass(frozen=True)
class Tile:
    image: QImage
    unreadable: tuple[Area, ...]


@dataclass(frozen=True)
class _Opened:
    state: Slide | str
    watch: FileWatch


def _identity(known: KnownSlide) -> Hashable:
    return known.path, known.fingerprint, known.bounds_px, known.orientation


def _read(slide: Slide, key: TileKey) -> Tile:
    picture = slide.tile(key)
    return Tile(to_qimage(picture.image), picture.unreadable)


class TileStore(QObject):
    """Opens slides and caches their tiles, for the GUI thread.

    That thread waits for a file only where a method says so. A slide whose files change is
    forgotten, and so is checked again before any more is shown.
    """

    arrived = pyqtSignal()
    opened = pyqtSignal()
    found_damage = pyqtSignal()
    _loaded = pyqtSignal(object, object)
    _changed = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cache = ByteCache[Tile](CACHE_BYTES)
        self.has_met_damage = False
        """Whether any tile that was ever read had an unreadable part."""
        self._slides: OrderedDict[Hashable, _Opened] = OrderedDict()
        self._wanted: list[tuple[int, Request]] = []
        self._taken: set[Request] = set()
        self._wake = threading.Condition()
        self._closed = threading.Event()
        self._on_costly = False
        self._loaded.connect(self._store)
        self._changed.connect(self._forget_tiles, Qt.ConnectionType.QueuedConnection)
        jobs = [self._work] * _WORKERS + [self._watch]
        self._workers = [threading.Thread(target=job, name="tiles", daemon=True) for job in jobs]
        for worker in self._workers:
            worker.start()

    def state(self, known: KnownSlide) -> Slide | str | None:
        """Return the slide, or why it cannot be opened, or None if that is not known yet."""
        with self._wake:
            opened = self._slides.get(_identity(known))
            if opened:
                self._slides.move_to_end(_identity(known))
            return opened.state if opened else None

    def open(self, known: KnownSlide) -> Slide | str:
        """Open the slide as its files are at this moment. Any thread may call, and waits."""
        self._drop_if_changed(_identity(known))
        return self._open(known)

    def _open(self, known: KnownSlide) -> Slide | str:
        if state := self.state(known):
            return state
        watch = FileWatch([known.path])
        try:
            slide = open_slide(known)
            opened = _Opened(slide, slide.watch)
        except UserError as error:
            opened = _Opened(str(error), watch)
        with self._wake:
            self._slides[_identity(known)] = opened
            while len(self._slides) > _OPEN_SLIDES:
                self._slides.popitem(last=False)
        return opened.state

    def _drop_if_changed(self, identity: Hashable) -> None:
        opened = self._slides.get(identity)
        if opened and opened.watch.has_changed():
            with self._wake:
                if self._slides.pop(identity, None) and not self._closed.is_set():
                    self._changed.emit()

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            with self._wake:
                identities = list(self._slides)
            for identity in identities:
                self._drop_if_changed(identity)

    def _forget_tiles(self) -> None:
        self.cache = ByteCache(CACHE_BYTES)
        self.opened.emit()

    def try_again(self) -> None:
        """Forget the failures, as after a relink or once a drive is back."""
        with self._wake:
            self._slides.clear()
        self._forget_tiles()

    def tile(self, known: KnownSlide, key: TileKey) -> Tile | None:
        return self.cache.get((known.fingerprint, known.orientation, key))

    def read_now(self, known: KnownSlide, slide: Slide, key: TileKey) -> Tile:
        """Return a tile, waiting for the file if it is not in the cache."""
        tile = self.tile(known, key) or _read(slide, key)
        self._keep(known, key, tile)
        return tile

    def _keep(self, known: KnownSlide, key: TileKey | None, tile: Tile) -> None:
        self.cache.put((known.fingerprint, known.orientation, key), tile, tile.image.sizeInBytes())
        self.has_met_damage |= bool(tile.unreadable)

    def want(self, asker: object, requests: Sequence[Request], is_urgent: bool = True) -> None:
        """Queue requests in order of need, in place of this asker's that are not yet begun."""
        with self._wake:
            fresh = [(id(asker), request) for request in requests if request not in self._taken]
            others = [wish for wish in self._wanted if wish[0] != id(asker)]
            self._wanted = fresh + others if is_urgent else others + fresh
            self._wake.notify(len(fresh))

    def close(self) -> None:
        with self._wake:
            self._closed.set()
            self._wake.notify_all()
        for worker in self._workers:
            worker.join(0.5)

    def _is_costly(self, request: Request) -> bool:
        opened, key = self._slides.get(_identity(request[0])), request[1]
        slide = opened.state if opened else None
        return isinstance(slide, Slide) and key is not None and slide.is_costly(key.level)

    def _take(self) -> tuple[Request, bool] | None:
        """Wait for the next request, and return it with whether it is costly.

        Only one worker at a time takes a costly tile, so that the others stay quick.
        """
        with self._wake:
            while not self._closed.is_set():
                for _, request in self._wanted:
                    costly = self._is_costly(request)
                    if request not in self._taken and not (costly and self._on_costly):
                        self._wanted = [wish for wish in self._wanted if wish[1] != request]
                        self._taken.add(request)
                        self._on_costly |= costly
                        return request, costly
                self._wake.wait()
        return None

    def _work(self) -> None:
        while taken := self._take():
            (known, key), costly = taken
            outcome: Tile | Exception | None = None
            try:
                slide = self._open(known)
                if key and isinstance(slide, Slide):
                    outcome = _read(slide, key)
            except SlideChanged:
                self._drop_if_changed(_identity(known))
            except Exception as error:
                outcome = error
            with self._wake:
                self._on_costly &= not costly
                if not self._closed.is_set():
                    self._loaded.emit(taken[0], outcome)

    def _store(self, request: Request, outcome: Tile | Exception | None) -> None:
        if isinstance(outcome, Exception):
            raise outcome  # and it stays taken, so that it is not asked for again and again
        with self._wake:
            self._taken.discard(request)
        if outcome is None:
            self.opened.emit()
            return
        self._keep(*request, outcome)
        self.arrived.emit()
        if outcome.unreadable:
            self.found_damage.emit()
