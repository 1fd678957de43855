"""Colors for screen and paper. All are safe for color-blind readers, and none is the only cue."""

BIN_FILL = {1: "#0b5cad", 2: "#6cc0f0", 3: "#f2f2f2", 4: "#ffd633", 5: "#e86a00"}
BIN_TEXT = {1: "#ffffff", 2: "#000000", 3: "#000000", 4: "#000000", 5: "#000000"}
NO_BIN = "#6b6b6b"
HEALTHY, TUMOR = "#0b5cad", "#bf5000"
ACCENT = "#094c90"
"""For the headings of a report."""
INK, FAINT, PAPER = "#1b2330", "#5f6877", "#ffffff"
GRAY, RULE, WASH = "#8a8a8a", "#c4c9d1", "#e3e6ea"
"""For marks that matter less, for thin lines, and for shaded areas. None is for text."""
FIVE_LINES = (HEALTHY, "#4aa8de", GRAY, "#d9a800", TUMOR)
NETWORK_LINES = (HEALTHY, TUMOR, "#009e73", INK, GRAY, "#b05fa0")
PINNED = ("#009e73", "#b05fa0", "#8c6d1f", "#4aa8de")
BAND = "#f4e9bd"
FIELD = "#00e07a"
ANNOTATION = {
    "tumor": "#ff8a1f",
    "invasive": "#ff4d3d",
    "in situ": "#ffd633",
    "LCIS": "#d9a6ff",
    "healthy": "#6cc0f0",
    "ink": "#4d6bff",
    "necrosis": "#b5a68a",
    "other": "#f2f2f2",
}
"""By class. Each is drawn with a dark edge and named in words."""
RESIDUAL = "#8a2be2"
ON_DARK = {
    INK: "#e8ebf0",
    FAINT: "#a6aebb",
    PAPER: "#1e2228",
    RULE: "#565e6b",
    WASH: "#3a404a",
    HEALTHY: "#7cbcff",
    TUMOR: "#ffa05c",
    BAND: "#5a4d22",
    RESIDUAL: "#cfa3ff",
    PINNED[2]: "#c9a850",
}
"""What a plot's colors become in a dark window. The others show well on either ground."""
