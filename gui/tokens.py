"""The window's one set of spacing, type and colors. The style sheet is filled in from these."""

TIGHT, GAP, PAD = 4, 8, 14
"""Pixels within a group, between groups, and inside a card's edge."""

TYPE_PX = {"small": 12, "body": 13, "heading": 15, "answer": 19, "near": 20, "title": 26, "far": 34}

COLORS = {
    #          light      dark
    "window": ("#f3f4f6", "#191b1f"),
    "card": ("#ffffff", "#24272c"),
    "hover": ("#f1f4f8", "#2e3239"),
    "selected": ("#e2ecfa", "#2a3b54"),
    "line": ("#e1e4e9", "#373b43"),
    "edge": ("#c0c6d0", "#596070"),
    "text": ("#1c2330", "#e9ebee"),
    "faint": ("#576070", "#abb2bd"),
    "accent": ("#0b5cad", "#8cc2ff"),
    "filled": ("#0b5cad", "#2a6cbb"),
    "filled_hover": ("#094c90", "#225a9e"),
    "on_filled": ("#ffffff", "#ffffff"),
    "notice": ("#fff4d1", "#453a18"),
    "caution": ("#7d5200", "#f2c55c"),
    "good": ("#1a6b34", "#7bd694"),
    "bad": ("#b3261e", "#ffa49c"),
    "tumor": ("#8f3a00", "#ffcda3"),
    "tumor_ground": ("#fde6d2", "#5a3210"),
    "no_tumor": ("#0b5cad", "#b0d6ff"),
    "no_tumor_ground": ("#dfecfa", "#1d3a59"),
    "indeterminate": ("#404856", "#dadde2"),
    "indeterminate_ground": ("#e9ebef", "#3a3e46"),
}
ICON_GRAY = "#747d8c"
"""Icons and arrows have one color, which stands out on light and on dark."""
