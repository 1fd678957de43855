"""Maps in the study file. A map's spectra are in chunks, and are read only when they are needed."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from msgspec import Struct

from core import codec
from core.arrays import BoolArray, FloatArray
from core.maps.alignment import Landmark
from core.maps.measured import MeasuredMap
from core.maps.raster import Raster
from core.slides.frames import Point
from core.spectra.readers.scan import Photo
from core.study import disclosure_rows
from core.study.records import FixedReference, MapPlacing, MapRecord, MeasurementDetails, Stamp

LAYOUT, PHOTO, SPECTRA, SATURATED = "layout", "photo", "spectra", "saturated"
_CHUNK_POINTS = 256
"""Preprocessed and scored together, so few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class MapLayout:
    """All of a map that is neither its spectra nor its photo."""

    shift_cm: FloatArray
    points_mm: FloatArray
    raster: Raster
    chunk_points: int


class _PackedLayout(Struct):
    """A MapLayout as it is stored, with the raster's index compressed."""

    shift_cm: FloatArray
    points_mm: FloatArray
    index: bytes
    columns: int
    corner_mm: Point
    pixel_mm: Point
    step_mm: float
    is_grid: bool
    chunk_points: int


def parts_of(measured: MeasuredMap) -> Iterator[tuple[str, int, bytes]]:
    """Each part's name, number and content."""
    scan, raster = measured.scan, measured.raster
    layout = _PackedLayout(
        shift_cm=scan.axis,
        points_mm=measured.points_mm,
        index=zlib.compress(raster.index.astype("<i4").tobytes(), 1),
        columns=raster.index.shape[1],
        corner_mm=raster.corner_mm,
        pixel_mm=raster.pixel_mm,
        step_mm=raster.step_mm,
        is_grid=raster.is_grid,
        chunk_points=_CHUNK_POINTS,
    )
    yield LAYOUT, 0, codec.encode(layout)
    if scan.photo:
        yield PHOTO, 0, codec.encode(scan.photo)
    for number, start in enumerate(range(0, len(scan), _CHUNK_POINTS)):
        rows = slice(start, start + _CHUNK_POINTS)
        with np.errstate(over="ignore"):
            content = scan.intensity[rows].astype("<f4", copy=False).tobytes()
        yield SPECTRA, number, content
        if scan.saturated is not None and scan.saturated[rows].any():
            yield SATURATED, number, zlib.compress(scan.saturated[rows].tobytes(), 1)


def layout_from(content: bytes) -> MapLayout:
    stored = codec.decode(content, _PackedLayout)
    index = np.frombuffer(zlib.decompress(stored.index), "<i4").reshape(-1, stored.columns)
    raster = Raster(index, stored.corner_mm, stored.pixel_mm, stored.step_mm, stored.is_grid)
    return MapLayout(stored.shift_cm, stored.points_mm, raster, stored.chunk_points)


def photo_from(content: bytes) -> Photo:
    return codec.decode(content, Photo)


def spectra_from(content: bytes, layout: MapLayout) -> FloatArray:
    return np.frombuffer(content, "<f4").reshape(-1, len(layout.shift_cm))


def saturated_from(content: bytes, layout: MapLayout) -> BoolArray:
    return np.frombuffer(zlib.decompress(content), bool).reshape(-1, len(layout.shift_cm))


def landmarks_text(landmarks: tuple[Landmark, ...]) -> str:
    pairs = [[*map(float, pair.map_mm), *map(float, pair.slide_px)] for pair in landmarks]
    return codec.encode(pairs).decode()


def _placing(row: sqlite3.Row) -> MapPlacing:
    pairs = msgspec.json.decode(row["landmarks"])
    landmarks = tuple(Landmark((x_mm, y_mm), (x_px, y_px)) for x_mm, y_mm, x_px, y_px in pairs)
    stamp = Stamp(row["seq"], row["reader"], row["utc"])
    return MapPlacing(stamp, row["slide"], landmarks, bool(row["blind"]))


def _fixed_reference(row: sqlite3.Row) -> FixedReference:
    mpp = None if row["mpp_x"] is None else (row["mpp_x"], row["mpp_y"])
    outlines = tuple(msgspec.json.decode(row["outlines"]))
    return FixedReference(row["seq"], row["placing"], mpp, outlines, row["given_late_by"])


def load(db: sqlite3.Connection, removed: bool = False) -> dict[int, MapRecord]:
    rows = db.execute("SELECT * FROM maps WHERE removed = ?", [removed]).fetchall()
    if not rows:
        return {}
    placings = defaultdict(list)
    for row in db.execute("SELECT * FROM map_placings JOIN events USING (seq) ORDER BY seq"):
        placings[row["map"]].append(_placing(row))
    disclosures = disclosure_rows.by_subject(
        db.execute(f"SELECT map, {disclosure_rows.COLUMNS} FROM disclosures WHERE map IS NOT NULL")
    )
    latest_references = {
        row["map"]: _fixed_reference(row)
        for row in db.execute("SELECT * FROM map_references ORDER BY key")
    }
    return {
        row["key"]: MapRecord(
            key=row["key"],
            details=MeasurementDetails(
                row["label"], row["patient"], row["specimen"], row["margin"]
            ),
            seq=row["seq"],
            digest=row["digest"],
            points=row["points"],
            step_mm=row["step_mm"],
            has_scale=bool(row["has_scale"]),
            span_cm=(row["from_cm"], row["to_cm"]),
            laser_nm=row["laser_nm"],
            has_photo=bool(row["has_photo"]),
            placings=tuple(placings[row["key"]]),
            fixed_reference=latest_references.get(row["key"]),
            disclosures=disclosures[row["key"]],
            is_removed=removed,
            folder_patient=row["folder_patient"],
            late_histology_seq=row["late_histology_seq"],
        )
        for row in rows
    }
