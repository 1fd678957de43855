"""Names of bands, in a strip above a plot, each tied to its band by a line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from core.report.style import ShiftAxis, families
from core.spectra.bands import assignment_near

STRIP_IN = 0.37
_LEADER_IN = 0.1
_SIZE_PT = 7.5
_PADDING_IN = 0.07


@dataclass(frozen=True)
class BandMark:
    shift_cm: float
    color: str
    symbol: str = ""

    @property
    def number(self) -> str:
        return f"{self.symbol}{self.shift_cm:.0f}"

    @property
    def named(self) -> str:
        near = assignment_near(self.shift_cm)
        return f"{near.name}\n{self.number}" if near else self.number


def band_label(shift_cm: float) -> str:
    near = assignment_near(shift_cm)
    return f"{shift_cm:.0f} {near.name}" if near else f"{shift_cm:.0f}"


def spread(
    positions: Sequence[float], widths: float | Sequence[float], low: float, high: float
) -> list[float]:
    """Move ascending positions as little as possible, so that labels at them do not overlap."""
    if not positions:
        return []
    room = np.broadcast_to(widths, len(positions))
    packed = room.cumsum() - room / 2
    # Labels that would overlap form a block, which is centered on where they want to be.
    blocks: list[list[float]] = []
    for start in np.array(positions) - packed:
        blocks.append([start])
        while len(blocks) > 1 and np.mean(blocks[-2]) > np.mean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    starts = np.array([np.mean(block) for block in blocks for _ in block])
    return list((starts.clip(low, high - room.sum()) + packed).tolist())


@lru_cache(maxsize=2000)
def text_width_in(text: str, size_pt: float) -> float:
    font = FontProperties(family=families([text]), size=size_pt)
    lines = (text_to_path.get_text_width_height_descent(t, font, False) for t in text.split("\n"))
    return max(width for width, _, _ in lines) / 72


def _width_in(text: str) -> float:
    return text_width_in(text, _SIZE_PT) + _PADDING_IN


def _fitting(marks: Sequence[BandMark], room_in: float) -> dict[BandMark, str]:
    """Choose each mark's text. In a short strip the last lose their names, then their labels."""
    texts = {mark: mark.number for mark in marks}
    while sum(map(_width_in, texts.values())) > room_in:
        texts.popitem()
    for mark in list(texts):
        if sum(map(_width_in, (texts | {mark: mark.named}).values())) <= room_in:
            texts[mark] = mark.named
    return texts


def label_bands(axes: Axes, axis: ShiftAxis, marks: Sequence[BandMark]) -> list[Artist]:
    """Label the bands, given strongest first. Leave `STRIP_IN` free above the axes."""
    left, right = axes.get_xlim()
    width_in, height_in = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    texts = _fitting([mark for mark in marks if left <= axis.x(mark.shift_cm) <= right], width_in)
    shown = sorted(texts, key=lambda mark: mark.shift_cm)
    at = axis.x([mark.shift_cm for mark in shown]).tolist()
    widths = [_width_in(texts[mark]) / width_in * (right - left) for mark in shown]
    where, foot = axes.get_xaxis_transform(), 1 + _LEADER_IN / height_in
    artists: list[Artist] = []
    for mark, x, place in zip(shown, at, spread(at, widths, left, right), strict=True):
        style = {"transform": where, "color": mark.color, "clip_on": False}
        leader = Line2D([x, place], [1, foot], linewidth=0.7)
        label = axes.text(place, foot, texts[mark], ha="center", va="bottom", size=_SIZE_PT)
        artists += [axes.add_artist(leader), label]
        leader.set(**style)
        label.set(linespacing=1.05, **style)
    return artists
