"""A sketch of a simulated specimen, from the front and from behind."""

import io

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from core.arrays import FloatArray
from core.demo.outlines import Outlines
from core.demo.section import HEIGHT_PX, INKS, WIDTH_PX

_SIZE = np.array([1200, 800])
_FRONT = np.array([470, 400]), 0.072
_BACK = np.array([1035, 650]), 0.026
"""Each view's middle, and its pixels for one of the slide's."""
_MIDDLE_PX = np.array([WIDTH_PX, HEIGHT_PX]) / 2
_LABELS = {
    "superior": (470, 95),
    "inferior": (470, 765),
    "medial": (62, 400),
    "lateral": (895, 400),
    "anterior": (470, 325),
    "posterior": (1035, 525),
}


def _in_view(points_px: ArrayLike, from_behind: bool) -> FloatArray:
    middle, scale = _BACK if from_behind else _FRONT
    mirror = (-1, 1) if from_behind else (1, 1)
    return np.asarray(middle + (points_px - _MIDDLE_PX) * mirror * scale)


def place_of(x_px: float, y_px: float, from_behind: bool = False) -> tuple[float, float]:
    """Return where a slide's pixel lies on the sketch, in shares of its width and height."""
    across, down = (_in_view((x_px, y_px), from_behind) / _SIZE).tolist()
    return across, down


def sketch_of(outlines: Outlines) -> bytes:
    """Draw the specimen from the front and from behind, and return it as a JPEG."""
    edge_px = shapely.get_coordinates(outlines.tissue.exterior)
    image = Image.new("RGB", tuple(_SIZE.tolist()), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(32)
    for from_behind in (False, True):
        draw.polygon(_in_view(edge_px, from_behind).ravel().tolist(), (247, 226, 176))
        for margin, line in outlines.ink_px.items():
            points = _in_view(line, from_behind).ravel().tolist()
            draw.line(points, INKS[margin], 5 if from_behind else 10, "curve")
    for margin, at in _LABELS.items():
        draw.text(at, margin, (60, 60, 60), font, "mm")
    draw.text((20, 20), "Simulated specimen", (110, 110, 110), font)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()
