"""A slide's tissue, as the tiles that the view needs."""

from dataclasses import replace

from PyQt6.QtCore import QRectF, QTimer
from PyQt6.QtGui import QPainter, QTransform
from PyQt6.QtWidgets import QWidget

from core.slides.frames import square_px
from core.slides.identity import KnownSlide
from core.slides.slide import Slide, TileKey
from gui.slide_view import overlays
from gui.slide_view.camera import Camera
from gui.slide_view.layers import Focus, SceneLayer, Surface
from gui.slide_view.tiles import Request, TileStore

_PARTIAL_FRAME_MS = 80
AHEAD_AFTER_MS = 20
"""Work for the next target waits until this one is on the screen, or it would hold that up."""


def surface_of(slide: KnownSlide) -> Surface:
    return Surface(slide.fingerprint, slide.bounds_px, slide.mpp)


class SlideLayer(SceneLayer):
    """Paints the tiles of `slide`, and only tissue that is known to be that slide's."""

    is_overlay = False

    def __init__(self, view: QWidget, tiles: TileStore) -> None:
        self._view, self._tiles = view, tiles
        self.slide: KnownSlide | None = None
        self.upcoming: tuple[KnownSlide, Focus] | None = None
        """Where the reader will probably go next. It is fetched ahead."""
        self._awaited: list[list[TileKey]] = []
        self._partial = QTimer(view)
        self._partial.setSingleShot(True)
        self._partial.timeout.connect(view.update)
        self._fetching_ahead = QTimer(view)
        self._fetching_ahead.setSingleShot(True)
        self._fetching_ahead.timeout.connect(self._fetch_ahead)
        self._camera: Camera | None = None
        # Through a timer that dies with the view, so that no signal outlives it.
        arrival = QTimer(view)
        arrival.setSingleShot(True)
        arrival.timeout.connect(self._tile_arrived)
        tiles.arrived.connect(arrival.start)
        tiles.opened.connect(view.update)

    def _tile_arrived(self) -> None:
        """Schedule a repaint. A frame costs as much as several tiles, so they are batched."""
        known = self.slide
        if known is None or not self._awaited:
            return
        if any(all(self._tiles.tile(known, key) for key in keys) for keys in self._awaited):
            self._view.update()
        elif not self._partial.isActive():
            self._partial.start(_PARTIAL_FRAME_MS)

    def _needed(self, slide: Slide, camera: Camera) -> list[TileKey]:
        """Return the tiles that make the view sharp, the middle ones first."""
        level = slide.level_for(camera.downsample / self._view.devicePixelRatioF())
        side = slide.tile_px * slide.levels[level].downsample
        x, y = camera.center_px.x() / side - 0.5, camera.center_px.y() / side - 0.5
        return sorted(
            slide.tiles_in(level, camera.area_px),
            key=lambda k: (k.column - x) ** 2 + (k.row - y) ** 2,
        )

    def _ahead(self, camera: Camera) -> list[Request]:
        if self.upcoming is None:
            return []
        known, focus = self.upcoming
        slide = self._tiles.state(known)
        if not isinstance(slide, Slide) or known.mpp is None:
            return [(known, None)] if slide is None else []
        there = replace(camera, mpp=known.mpp).framing(focus.center_px, focus.side_um)
        return [(known, k) for k in self._needed(slide, there) if not self._tiles.tile(known, k)]

    def _fetch_ahead(self) -> None:
        if self._camera:
            self._tiles.want(self._fetching_ahead, self._ahead(self._camera), is_urgent=False)

    def is_unreadable(self, camera: Camera, focus: Focus, wait: bool = False) -> bool:
        """Return whether the square shows no tissue. Without `wait`, go by the tiles at hand."""
        if not (wait or self._tiles.has_met_damage):
            return False
        known = self.slide
        slide = self._tiles.state(known) if known else None
        if known is None or known.mpp is None or not isinstance(slide, Slide):
            return False
        area_px = square_px((focus.center_px.x(), focus.center_px.y()), focus.side_um, known.mpp)
        downsample = camera.framing(focus.center_px, focus.side_um).downsample
        level = slide.level_for(downsample / self._view.devicePixelRatioF())
        keys = list(slide.tiles_in(level, area_px))
        at_hand = [tile for key in keys if (tile := self._tiles.tile(known, key))]
        if wait and all(tile.unreadable for tile in at_hand):
            at_hand = []
            for key in keys:
                at_hand.append(self._tiles.read_now(known, slide, key))
                if not at_hand[-1].unreadable:
                    break
        return slide.is_wholly_unreadable(area_px, (a for t in at_hand for a in t.unreadable))

    def paint(self, painter: QPainter, camera: Camera) -> None:
        known = self.slide
        slide = self._tiles.state(known) if known else None
        self.is_complete = isinstance(slide, str)
        if known and isinstance(slide, Slide):
            self._paint_tissue(painter, camera, known, slide)
        elif known and slide is None:
            self._tiles.want(self, [(known, None)])
            overlays.draw_tag(painter, camera.middle, "Opening the slide…")
        elif isinstance(slide, str):
            overlays.draw_tag(painter, camera.middle, slide)

    def paint_overview(self, painter: QPainter, to_overview: QTransform) -> None:
        if self.slide and isinstance(slide := self._tiles.state(self.slide), Slide):
            keys = list(slide.tiles_in(len(slide.levels) - 1, self.slide.bounds_px))
            self._paint_tiles(painter, slide, keys, to_overview)

    def _paint_tissue(
        self, painter: QPainter, camera: Camera, known: KnownSlide, slide: Slide
    ) -> None:
        needed, top = self._needed(slide, camera), len(slide.levels) - 1
        missing = [key for key in needed if not self._tiles.tile(known, key)]
        coarse = [k for k in slide.tiles_in(top, known.bounds_px) if not self._tiles.tile(known, k)]
        order = missing + coarse if slide.is_costly(top) else coarse + missing
        self._tiles.want(self, [(known, key) for key in order])
        self._camera = camera
        self._fetching_ahead.start(AHEAD_AFTER_MS)
        self.is_complete = not missing
        self._awaited = [keys for keys in (missing, coarse) if keys]
        self._partial.stop()
        if missing:
            finer = range(needed[0].level + 1, min(top, needed[0].level + 3))
            for level in sorted({top, *finer}, reverse=True):
                under = list(slide.tiles_in(level, camera.area_px))
                # Smoothing is slow, and of no use where a few pixels fill the view.
                smooth = level == top and slide.levels[top].downsample < 32 * camera.downsample
                self._paint_tiles(painter, slide, under, camera.to_screen, smooth)
        self._paint_tiles(painter, slide, needed, camera.to_screen)

    def _paint_tiles(
        self,
        painter: QPainter,
        slide: Slide,
        keys: list[TileKey],
        to_screen: QTransform,
        smooth: bool = True,
    ) -> None:
        """Paint one level's tiles. They meet at whole pixels of that level, leaving no seams."""
        if not keys or self.slide is None:
            return
        downsample = slide.levels[keys[0].level].downsample
        is_slanted = to_screen.m11() and to_screen.m12()
        # Rounding leaves pinholes at a slant, and a seam where an edge halves a screen pixel.
        overlap = 0.25 if is_slanted else 0.02
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.setTransform(QTransform.fromScale(downsample, downsample) * to_screen)
        for key in keys:
            if tile := self._tiles.tile(self.slide, key):
                corner = key.column * slide.tile_px, key.row * slide.tile_px
                box = QRectF(tile.image.rect()).translated(*corner)
                painter.drawImage(box.adjusted(0, 0, overlap, overlap), tile.image)
