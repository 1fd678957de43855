"""The shape of a target's marker, which tells its call on screen and on paper."""

from core.review.calls import Call

MARKER_CORNERS: dict[Call | None, list[tuple[float, float]]] = {
    Call.TUMOR: [(0, -1.25), (1.2, 0.85), (-1.2, 0.85)],
    Call.NONE: [(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0)],
}
"""Across and down, in radii of the disc that any other marker is."""
