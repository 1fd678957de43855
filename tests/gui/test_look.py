import pytest
from PyQt6.QtGui import QColor

from gui.tokens import COLORS, ICON_GRAY

GROUNDS = ("window", "card", "hover", "selected", "notice")
INKS = ("text", "faint", "accent", "caution", "good", "bad")
PAIRS = [
    *((ink, ground) for ink in INKS for ground in GROUNDS),
    *((call, f"{call}_ground") for call in ("tumor", "no_tumor", "indeterminate")),
    ("on_filled", "filled"),
    ("on_filled", "filled_hover"),
]


def contrast(*colors):
    """WCAG 2's ratio."""

    def luminance(name):
        parts = QColor(name).getRgbF()[:3]
        red, green, blue = (
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(luminance, colors))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("dark", [False, True])
def test_every_ink_can_be_read_on_every_ground(dark):
    assert contrast("black", "white") == pytest.approx(21)
    ratios = {pair: contrast(*(COLORS[token][dark] for token in pair)) for pair in PAIRS}
    assert {pair: ratio for pair, ratio in ratios.items() if ratio < 4.5} == {}
    assert contrast(ICON_GRAY, COLORS["card"][dark]) >= 3
