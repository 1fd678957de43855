"""Plots on a dark screen.

Every plot is drawn in the colors of paper. A dark window swaps them on its own figure, just before
it paints. No setting is shared, so a PDF that is being made meanwhile stays light.
"""

from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.collections import Collection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from core.report.colors import ON_DARK

_ON_LIGHT = {dark: light for light, dark in ON_DARK.items()}
_COLORED: dict[type[Artist], tuple[str, ...]] = {
    Text: ("color",),
    Line2D: ("markerfacecolor", "markeredgecolor", "color"),
    Patch: ("facecolor", "edgecolor"),
    Collection: ("facecolor", "edgecolor"),
}


def _swap(artist: Artist, part: str, swaps: dict[str, str]) -> None:
    old = [(to_hex(rgba), rgba[3]) for rgba in to_rgba_array(getattr(artist, f"get_{part}")())]
    new: list[Any] = [(swaps.get(color, color) if alpha else color, alpha) for color, alpha in old]
    if new != old:
        getattr(artist, f"set_{part}")(new if isinstance(artist, Collection) else new[0])


def recolor(artists: Iterable[Artist], dark: bool) -> None:
    """Give the artists the colors for a dark ground, or those of paper. Twice does no harm."""
    for artist in artists:
        for kind, parts in _COLORED.items():
            for part in parts if isinstance(artist, kind) else ():
                _swap(artist, part, ON_DARK if dark else _ON_LIGHT)
        if isinstance(artist, Text) and (box := artist.get_bbox_patch()):
            recolor([box], dark)
