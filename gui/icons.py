"""Icons, from the Remix set that qtawesome brings."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from PyQt6.QtGui import QIcon

from gui.tokens import ICON_GRAY


@cache
def _icon_font() -> Any:
    """Load the one set. `qtawesome.icon` would install all of its fonts into a Windows profile."""
    from qtawesome.iconic_font import IconicFont

    folder = Path(str(files("qtawesome"))) / "fonts"
    (font,), (names,) = folder.glob("remixicon*.ttf"), folder.glob("remixicon*.json")
    return IconicFont(("ri", font.name, names.name, str(folder)))


def named_icon(name: str) -> QIcon:
    """Return an icon by its name in the set, such as "ruler-line"."""
    made: QIcon = _icon_font().icon(f"ri.{name}", color=ICON_GRAY)
    return made


@cache
def arrow(is_open: bool) -> QIcon:
    """Return the mark of something that unfolds. It is the style sheet's own."""
    return QIcon(str(files("resources").joinpath("down.svg" if is_open else "right.svg")))
