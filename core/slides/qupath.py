"""Exchange with QuPath. Its coordinates are full-resolution pixels from the slide's bounds."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.tables.numbers import Numbers
from core.tables.sheet import Sheet, read_text
from core.tables.size import check_bytes, first_bytes

FIELD_MARK = "Raman field (µm)"
"""The measurement by which a square is known as one of our fields, and read as its center."""
_AXIS_ROWS = 30


@dataclass(frozen=True)
class Point:
    name: str
    x_px: float
    y_px: float
    patient: str = ""
    slide_code: str = ""


def is_geojson(path: Path) -> bool:
    start = first_bytes(path).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith((b"{", b"[")) and not start[1:2].isalpha()


def _runs_like_an_axis(sheet: Sheet) -> bool:
    """A spectrum may be headed x and y too."""
    cells = [row[0] for _, row in islice(sheet.rows(), 1, _AXIS_ROWS + 1) if row]
    numbers = Numbers.of(cells, sheet.delimiter)
    try:
        xs = [numbers.parse(cell) for cell in cells]
    except ValueError:
        return False
    return len(xs) == _AXIS_ROWS and xs in (sorted(xs), sorted(xs, reverse=True))


def is_points_table(sheet: Sheet) -> bool:
    header = [cell.casefold() for cell in sheet.head[0][1] if cell]
    if header == ["x", "y"] and _runs_like_an_axis(sheet):
        return False
    return header[:2] == ["x", "y"] and set(header[2:]) <= {"c", "z", "t", "class", "name", "color"}


def read_points_table(sheet: Sheet) -> list[Point]:
    (_, header), *rows = sheet.rows()
    numbers = Numbers.of((cell for _, cells in rows for cell in cells[:2]), sheet.delimiter)
    points = []
    for number, cells in rows:
        row = dict(zip(map(str.casefold, header), cells, strict=False))
        try:
            x, y = (numbers.parse(row.get(axis, "")) for axis in "xy")
            points.append(_point(row.get("name", ""), [x, y], {}))
        except ValueError as error:
            raise UserError(f"{sheet.path}, row {number}: {error}. Correct that row.") from error
    return _some(sheet.path, points)


def read_geojson(path: Path) -> list[Point]:
    check_bytes(path)
    try:
        return _some(path, list(_points(json.loads(read_text(path)), {})))
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise UserError(
            f"{path} is damaged or is not GeoJSON ({error}). Export it again from QuPath."
        ) from error


def _some(path: Path, points: list[Point]) -> list[Point]:
    if not points:
        raise UserError(
            f"{path} holds no points. In QuPath, mark each target with the Points tool, as an "
            "annotation of its own named with the target's id, and export those."
        )
    return points


def _point(name: object, coordinates: Any, metadata: dict[str, Any]) -> Point:
    x, y = float(coordinates[0]), float(coordinates[1])
    if not math.isfinite(x + y):
        raise ValueError("a point has no position")
    patient, slide = (str(metadata.get(key) or "") for key in ("patient", "slide_code"))
    return Point(str("" if name is None else name).strip(), x, y, patient, slide)


def _points(node: Any, properties: dict[str, Any]) -> Iterator[Point]:
    if isinstance(node, list):
        for inner in node:
            yield from _points(inner, properties)
        return
    name, metadata = properties.get("name"), properties.get("metadata") or {}
    match node and node.get("type"):
        case "FeatureCollection":
            yield from _points(node["features"], {})
        case "GeometryCollection":
            yield from _points(node["geometries"], properties)
        case "Feature":
            yield from _points(node["geometry"], node.get("properties") or {})
        case "Point":
            yield _point(name, node["coordinates"], metadata)
        case "MultiPoint":
            # One name on several points does not say which target each is.
            alone = len(node["coordinates"]) == 1
            for coordinates in node["coordinates"]:
                yield _point(name if alone else "", coordinates, metadata)
        case "Polygon" if FIELD_MARK in (properties.get("measurements") or ()):
            xs, ys = zip(*(corner[:2] for corner in node["coordinates"][0]), strict=True)
            yield _point(name, [(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2], metadata)
