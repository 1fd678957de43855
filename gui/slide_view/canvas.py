"""Drawing a slide and what lies on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PyQt6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt, QTimer
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent, QTransform
from PyQt6.QtWidgets import QWidget

from core.report.colors import FIELD
from core.slides.slide import Slide, TileKey
from core.study.records import Position, SlideRecord, StudySettings
from gui.slide_view import overlays
from gui.slide_view.camera import FIELD_FILLS, Camera
from gui.slide_view.overlays import Marker
from gui.slide_view.tiles import Request, TileStore

GROUND = QColor("#7d7d7d")
_OVERVIEW_SIDES = 64, 190
_MOST_MARKERS = 200
_READABLE_FIELD = 180
_PARTIAL_FRAME_MS = 80


@dataclass(frozen=True)
class Scene:
    slide: SlideRecord | None = None
    settings: StudySettings = StudySettings()  # noqa: RUF009 (frozen)
    current: Position | None = None
    markers: Sequence[Marker] = ()
    upcoming: tuple[SlideRecord, Position] | None = None
    """Where the reader will probably go next. Its field is fetched ahead."""


class SlideCanvas(QWidget):
    def __init__(self, tiles: TileStore) -> None:
        super().__init__()
        self.tiles, self.scene = tiles, Scene()
        self.camera = Camera(QSizeF(self.size()), QPointF())
        self.show_overlays = self.show_overview = True
        self.ruler_px: QLineF | None = None
        self.dragged_px: QPointF | None = None
        self.is_sharp = False
        self._awaited: list[list[TileKey]] = []
        self._partial = QTimer(self)
        self._partial.setSingleShot(True)
        self._partial.timeout.connect(self.update)
        self._follows = ""
        self._turned: dict[int, tuple[float, bool]] = {}
        self.setMinimumSize(320, 240)
        tiles.arrived.connect(self._tile_arrived)
        tiles.opened.connect(self.update)

    def set_scene(self, scene: Scene) -> None:
        was, self.scene = self.scene.slide, scene
        if scene.slide != was:
            if was:
                self._turned[was.key] = self.camera.degrees, self.camera.flipped
            self.ruler_px = None
        if scene.slide and scene.slide != was:
            degrees, flipped = self._turned.get(scene.slide.key, (0, False))
            self.camera = replace(
                self.camera, mpp=scene.slide.mpp or (1, 1), degrees=degrees, flipped=flipped
            )
            self.frame_field()
        self.update()

    def look(self, camera: Camera, follows: str = "") -> None:
        """A camera that `follows` the field or the slide keeps it framed when the size changes."""
        if self.scene.slide:
            self.camera, self._follows = camera.kept_on(self.scene.slide.bounds_px), follows
            self.is_sharp = False
            self.update()

    def frame_field(self) -> None:
        at, slide = self.scene.current, self.scene.slide
        if at and slide and slide.mpp:
            self.look(self.camera.framing(at.x_px, at.y_px, self.scene.settings.field_um), "field")
        else:
            self.frame_slide()

    def frame_slide(self) -> None:
        if self.scene.slide:
            self.look(self.camera.fitting(self.scene.slide.bounds_px), "slide")

    def reframe(self, camera: Camera) -> None:
        self.camera = camera
        {"field": self.frame_field, "slide": self.frame_slide}.get(self._follows, self.update)()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.reframe(replace(self.camera, size=QSizeF(self.size())))

    def _tile_arrived(self) -> None:
        """A frame costs as much as several tiles, so tiles are drawn in batches."""
        record = self.scene.slide
        if record is None or not self._awaited:
            return
        if any(all(self.tiles.tile(record, key) for key in keys) for keys in self._awaited):
            self.update()
        elif not self._partial.isActive():
            self._partial.start(_PARTIAL_FRAME_MS)

    def _needed(self, slide: Slide, camera: Camera) -> list[TileKey]:
        """The tiles that make the view sharp, the middle ones first."""
        level = slide.level_for(camera.downsample / self.devicePixelRatioF())
        side = slide.tile_px * slide.levels[level].downsample
        x, y = camera.center_px.x() / side - 0.5, camera.center_px.y() / side - 0.5
        return sorted(
            slide.tiles_in(level, camera.area_px),
            key=lambda k: (k.column - x) ** 2 + (k.row - y) ** 2,
        )

    def _ahead(self) -> list[Request]:
        if self.scene.upcoming is None:
            return []
        record, at = self.scene.upcoming
        slide = self.tiles.state(record)
        if not isinstance(slide, Slide) or record.mpp is None:
            return [(record, None)] if slide is None else []
        camera = replace(self.camera, mpp=record.mpp).framing(
            at.x_px, at.y_px, self.scene.settings.field_um
        )
        return [
            (record, key) for key in self._needed(slide, camera) if not self.tiles.tile(record, key)
        ]

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), GROUND)
            painter.setFont(overlays.small_font(self.font()))
            record = self.scene.slide
            slide = self.tiles.state(record) if record else None
            if record and isinstance(slide, Slide):
                self._paint_tissue(painter, record, slide)
                if self.show_overlays:
                    self._paint_overlays(painter, record, slide)
            elif record and slide is None:
                self.tiles.want([(record, None)])
                overlays.draw_tag(painter, self.camera.middle, "Opening the slide…")

    def _paint_tissue(self, painter: QPainter, record: SlideRecord, slide: Slide) -> None:
        needed, top = self._needed(slide, self.camera), len(slide.levels) - 1
        missing = [key for key in needed if not self.tiles.tile(record, key)]
        coarse = [
            k for k in slide.tiles_in(top, record.bounds_px) if not self.tiles.tile(record, k)
        ]
        order = missing + coarse if slide.is_costly(top) else coarse + missing
        self.tiles.want([*((record, key) for key in order), *self._ahead()])
        self.is_sharp, self._awaited = not missing, [keys for keys in (missing, coarse) if keys]
        self._partial.stop()
        if missing:
            for level in sorted(
                {top, *range(needed[0].level + 1, min(top, needed[0].level + 3))}, reverse=True
            ):
                under = list(slide.tiles_in(level, self.camera.area_px))
                # Smoothing is slow, and of no use where a few pixels fill the view.
                smooth = level == top and slide.levels[top].downsample < 32 * self.camera.downsample
                self._paint_tiles(painter, record, slide, under, self.camera.to_screen, smooth)
        self._paint_tiles(painter, record, slide, needed, self.camera.to_screen)

    def _paint_tiles(
        self,
        painter: QPainter,
        record: SlideRecord,
        slide: Slide,
        keys: list[TileKey],
        to_screen: QTransform,
        smooth: bool = True,
    ) -> None:
        """One level's tiles meet at whole numbers of its own pixels, which leaves no seams."""
        if not keys:
            return
        downsample = slide.levels[keys[0].level].downsample
        overlap = 0.25 if self.camera.degrees % 90 else 0  # at a slant, rounding leaves pinholes
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.setTransform(QTransform.fromScale(downsample, downsample) * to_screen)
        for key in keys:
            if tile := self.tiles.tile(record, key):
                box = QRectF(tile.rect()).translated(
                    key.column * slide.tile_px, key.row * slide.tile_px
                )
                painter.drawImage(box.adjusted(0, 0, overlap, overlap), tile)
        painter.restore()

    def visible_markers(self) -> list[tuple[QPointF, Marker]]:
        to_screen, seen = self.camera.to_screen, QRectF(self.rect()).adjusted(-20, -20, 20, 20)
        placed = ((to_screen.map(marker.at_px), marker) for marker in self.scene.markers)
        return [(at, marker) for at, marker in placed if seen.contains(at)]

    def _paint_overlays(self, painter: QPainter, record: SlideRecord, slide: Slide) -> None:
        scene, camera, scaled = self.scene, self.camera, record.mpp is not None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        markers = self.visible_markers()
        field = QPolygonF()
        if (
            scene.current
            and scaled
            and scene.settings.field_um / camera.um_per_pixel > _READABLE_FIELD
        ):
            center_px = QPointF(scene.current.x_px, scene.current.y_px)
            field = overlays.field_outline(camera, center_px, scene.settings.field_um)
        for at, marker in markers:
            # Neighbors must not hide the tissue that is being graded.
            if len(markers) > _MOST_MARKERS or field.containsPoint(at, Qt.FillRule.OddEvenFill):
                overlays.draw_dot(painter, at, marker)
            else:
                overlays.draw_marker(painter, at, marker, labeled=len(markers) <= 45)
        if scene.current:
            at_px = self.dragged_px or QPointF(scene.current.x_px, scene.current.y_px)
            if scaled:
                sizes_um = scene.settings.field_um, scene.settings.spot_um
                overlays.draw_field(painter, camera, at_px, sizes_um, scene.current.approximate)
            else:
                here = Marker(0, at_px, "this target", "+", FIELD)
                overlays.draw_marker(painter, camera.to_screen.map(at_px), here, labeled=True)
        if self.ruler_px:
            overlays.draw_ruler(painter, camera, self.ruler_px, scaled)
        overlays.draw_scale(painter, camera, scaled)
        if overview := self.overview():
            self._paint_overview(painter, record, slide, *overview)

    def overview(self) -> tuple[QRectF, QTransform] | None:
        """Where the map is, and how the slide is drawn in it. None while the view is its equal."""
        record = self.scene.slide
        if not (record and self.show_overlays and self.show_overview):
            return None
        if self.camera.um_per_pixel > 0.7 * self.camera.fitting(record.bounds_px).um_per_pixel:
            return None
        # As large as fits beside a framed field, so that it hides none of it.
        beside = max(self.width(), self.height()) - FIELD_FILLS * min(self.width(), self.height())
        side = min(max(beside / 2 - 10, _OVERVIEW_SIDES[0]), _OVERVIEW_SIDES[1])
        small = replace(self.camera, size=QSizeF(side, side)).fitting(record.bounds_px)
        whole = QRectF(QPointF(*record.bounds_px[:2]), QPointF(*record.bounds_px[2:]))
        box = small.to_screen.mapRect(whole)
        shift = QTransform.fromTranslate(self.width() - 6 - box.right(), 6 - box.top())
        return shift.mapRect(box), small.to_screen * shift

    def _paint_overview(
        self, painter: QPainter, record: SlideRecord, slide: Slide, box: QRectF, to_map: QTransform
    ) -> None:
        painter.setClipRect(box)
        painter.fillRect(box, GROUND)
        keys = list(slide.tiles_in(len(slide.levels) - 1, record.bounds_px))
        self._paint_tiles(painter, record, slide, keys, to_map)
        view = (self.camera.to_screen.inverted()[0] * to_map).map(QPolygonF(QRectF(self.rect())))
        painter.setBrush(QColor(0, 0, 0, 0))
        for color, width in (("white", 3.5), ("black", 1.5)):
            painter.setPen(QPen(QColor(color), width))
            painter.drawPolygon(view)
        painter.drawRect(box)
        painter.setClipping(False)
