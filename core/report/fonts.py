"""The program's typeface, and another font for each character that it lacks.

The window imports this as it starts, so Matplotlib is loaded only where it is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from pathlib import Path

FAMILY = "Inter Review"
SECOND_FAMILY = "DejaVu Sans"
"""It comes with Matplotlib, and has many more symbols and scripts."""
_PREFERRED = ("WenQuanYi Micro Hei", "Microsoft YaHei", "SimSun", "Arial Unicode MS", "Heiti TC")


@dataclass(frozen=True)
class Font:
    family: str
    path: Path


@cache
def bundled(bold: bool = False) -> Font:
    name = f"InterReview-{'Bold' if bold else 'Regular'}.ttf"
    return Font(FAMILY, Path(str(files("resources") / "fonts" / name)))


def bundled_files() -> list[Path]:
    return [bundled().path, bundled(bold=True).path]


def _second() -> Font:
    from matplotlib import get_data_path

    return Font(SECOND_FAMILY, Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf")


@cache
def _characters(path: Path) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return frozenset(FT2Font(str(path)).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _can_embed(path: Path) -> bool:
    from reportlab.pdfbase.ttfonts import TTFontFile

    try:
        TTFontFile(str(path))
    except Exception:  # PostScript outlines, bitmaps, or a license that forbids it
        return False
    return True


@cache
def _installed() -> list[Font]:
    from matplotlib import font_manager, get_data_path

    # Its list is cached on disk, and so lacks fonts that were installed since.
    manager = font_manager.fontManager
    known = {entry.fname for entry in manager.ttflist}
    for path in set(font_manager.findSystemFonts()) - known:
        if _characters(Path(path)):
            try:
                manager.addfont(path)
            except (OSError, RuntimeError, NotImplementedError):
                continue
    bundled_folder = get_data_path()
    plain = [
        e for e in manager.ttflist if e.style == "normal" and not e.fname.startswith(bundled_folder)
    ]
    plain.sort(key=lambda e: (e.name not in _PREFERRED, e.weight not in (400, "normal"), e.name))
    return [Font(entry.name, Path(entry.fname)) for entry in plain]


@cache
def font_for(character: str) -> Font | None:
    code = ord(character)
    if character.isspace() or code in _characters(bundled().path):
        return bundled()
    if code in _characters(_second().path):
        return _second()
    return next(
        (f for f in _installed() if code in _characters(f.path) and _can_embed(f.path)), None
    )


def runs(text: str) -> Iterator[tuple[Font, str]]:
    """Split text into stretches of one font. A character in no font is named by its number."""
    if text.isascii() and text.isprintable():
        yield bundled(), text
        return
    for font, characters in groupby(text, font_for):
        yield font or bundled(), "".join(c if font else f"[U+{ord(c):04X}]" for c in characters)
