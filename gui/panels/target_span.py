"""Choosing which of a specimen's targets are placed together."""

from collections.abc import Callable

from PyQt6.QtWidgets import QWidget

from core.review.placement import Way, specimen_targets, usual_span
from core.study.records import SlideRecord, Target
from core.study.snapshot import Snapshot
from gui.widgets import choice, label, row, select, set_options


class TargetSpan(QWidget):
    """From one target to another, in id order."""

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__()
        self._keys: list[int] = []
        self.first = choice("First target", then=changed)
        self.last = choice("Last target", then=changed)
        self.setLayout(row(label("Targets"), self.first, label("to"), self.last))

    def offer(self, snapshot: Snapshot, target: Target, slide: SlideRecord, way: Way) -> None:
        """Offer the targets of this one's specimen, and choose the likely ones."""
        offered = specimen_targets(snapshot, target)
        usual = usual_span(snapshot, target, slide, way)
        self._keys = [sibling.key for sibling in offered]
        for box, end in ((self.first, usual[0]), (self.last, usual[-1])):
            set_options(box, [(sibling.label, sibling.key) for sibling in offered])
            select(box, end.key)

    def chosen(self, snapshot: Snapshot) -> list[Target]:
        start, end = sorted([self.first.currentIndex(), self.last.currentIndex()])
        keys = self._keys[start : end + 1]
        return [snapshot.targets[key] for key in keys if key in snapshot.targets]
