"""A reader elsewhere, with a packet."""

import shutil
from itertools import count

from core.actions import annotations, grading
from core.actions.histology import state_histology
from core.packets.merging import merge
from core.packets.returned import read_packet
from core.packets.slide_files import Sending
from core.packets.writing import write_packet
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study.store import Study

SENDER, READER = "AB", "Dr Lee"
_numbers = count(1)


def square(x=100, side=200, category=Category.TUMOR, label=""):
    corners = [(x, 100), (x + side, 100), (x + side, 100 + side), (x, 100 + side)]
    return Drawing(Shape.through(Form.OUTLINE, corners), category, label)


class Elsewhere:
    """Writes a packet of the study, and has it open."""

    def __init__(self, home, reader=READER, patients=None, sending=Sending.NONE, **how):
        self.name, self.folder = reader, home.path.parents[1] / f"packet {next(_numbers)}"
        self.written = write_packet(home, SENDER, self.folder, reader, patients, sending, **how)
        self.study = Study(self.written.path)

    def do(self, action, *args):
        return action(self.study, self.name, *args)

    def grade(self, key, value):
        return self.do(grading.grade, key, value)

    def draw(self, slide, drawing):
        return self.do(annotations.draw, slide, drawing)

    def state(self, patient, margin, *finding, specimen=""):
        self.do(state_histology, patient, specimen, margin, *finding)

    def sent(self):
        """Return a copy of the .study alone, as it is now."""
        inbox = self.folder.parent / f"inbox {next(_numbers)}"
        inbox.mkdir()
        return inbox / shutil.copy(self.study.path, inbox)

    def merge_into(self, home):
        return merged(home, self.sent())


def merged(home, path):
    return merge(home, SENDER, read_packet(path))
