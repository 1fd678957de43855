"""Icons, from the Remix set that qtawesome brings.

Its font is read directly. Importing qtawesome takes a tenth of a second, and its icons are drawn
anew in Python for every frame of the slide under them.
"""

import json
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPixmap

from gui.tokens import ICON_GRAY

_SIDES_PX = (16, 20, 24, 32, 48)
"""A button's icon on screens that are scaled by 100% to 300%."""
_FILLS = 0.875


@cache
def _icon_font() -> tuple[str, dict[str, str]]:
    """Return the font's family, and each icon's character code by its name."""
    package = find_spec("qtawesome")
    assert package and package.submodule_search_locations
    folder = Path(package.submodule_search_locations[0]) / "fonts"
    (font,), (names,) = folder.glob("remixicon*.ttf"), folder.glob("remixicon*.json")
    family = QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(font)))[0]
    return family, json.loads(names.read_bytes())


@cache
def named_icon(name: str) -> QIcon:
    """Return an icon by its name in the set, such as "ruler-line"."""
    family, codes = _icon_font()
    icon, font, character = QIcon(), QFont(family), chr(int(codes[name], 16))
    for side_px in _SIDES_PX:
        font.setPixelSize(round(_FILLS * side_px))
        picture = QPixmap(side_px, side_px)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setFont(font)
            painter.setPen(QColor(ICON_GRAY))
            painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, character)
        icon.addPixmap(picture)
    return icon


@cache
def arrow(is_open: bool) -> QIcon:
    """Return the mark of something that unfolds. It is the style sheet's own."""
    return QIcon(str(files("resources").joinpath("down.svg" if is_open else "right.svg")))
