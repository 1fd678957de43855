"""Dragging a point of a ragged outline of 5,000 vertices, beside ink, on a large slide."""

import os
import time

import numpy as np

from tests.benchmarks.timing import say, seconds

VERTICES = 5000


def write_study(folder):
    from core.actions import annotations, patients, targets
    from core.slides.fingerprint import fingerprint
    from core.slides.shapes import Category, Drawing, Form, Shape
    from core.study.records import Position, TargetDetails
    from core.study.store import Study
    from tests.benchmarks.slide import HEIGHT, MPP, WIDTH, write_large_slide

    turns = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    rays = np.column_stack([np.cos(turns), np.sin(turns)])
    radii_px = 28_000 + 2500 * np.sin(9 * turns) + 600 * np.sin(90 * turns)
    radii_px += np.random.default_rng(0).normal(0, 40, VERTICES)
    middle_px = WIDTH / 2, HEIGHT / 2
    tumor = Shape.through(Form.OUTLINE, middle_px + radii_px[:, None] * rays)
    ink = Shape.through(Form.LINE, middle_px + 37_000 * rays[:1000])
    file = write_large_slide(folder / "large.tif")
    with Study.create(folder / "outline.study") as study:
        patient = patients.add_patient(study, "AB", "P1")
        facts = file, fingerprint(file), (0, 0, WIDTH, HEIGHT), (MPP, MPP)
        slide = patients.add_slide(study, "AB", patient, *facts)
        key = targets.add_target(study, "AB", TargetDetails("T1", patient))
        targets.move(study, "AB", {key: Position(slide, *middle_px)})
        annotations.draw(study, "AB", slide, Drawing(tumor, Category.TUMOR))
        annotations.draw(study, "AB", slide, Drawing(ink, Category.INK, margin="deep"))
    return study.path


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder / "home")
    from PyQt6.QtCore import QPoint, QPointF, Qt
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from tests.gui.driver import Driver

    app, user, left = QApplication([]), Driver(), Qt.MouseButton.LeftButton
    user.open(write_study(folder))
    view = user.see_slide()
    view.setFixedSize(1100, 850)
    user.window.resize(1800, 1050)

    def outline():
        return next(iter(user.session.snapshot.annotations.values())).drawing.shape

    def on_the_edge():
        ring_px = outline().strokes_px()[0]
        return QPointF(*ring_px[ring_px.sum(axis=1).argmax()])

    def step(to):
        """The GUI thread's processor time, which other programs do not lengthen."""
        start = time.thread_time()
        QTest.mouseMove(view, to)
        view.repaint()
        return time.thread_time() - start

    def drag(start):
        """Return the 95th percentile of a move with its frame, and the release, in ms."""
        turns = np.linspace(0, 3.5 * np.pi, 200)
        way = [start + QPoint(int(50 * np.sin(t)), int(50 - 50 * np.cos(t))) for t in turns]
        QTest.mousePress(view, left, pos=start)
        frames = [step(to) for to in way]
        release = seconds(lambda: (QTest.mouseRelease(view, left, pos=way[-1]), view.repaint()))
        app.processEvents()
        return 1000 * np.percentile(frames, 95), 1000 * release

    def close_up():
        view.magnify(10)
        view.look(view.camera.panned(view.camera.middle - view.camera.to_screen.map(on_the_edge())))

    for name, frame in (("the whole slide", view.frame_slide), ("10×", close_up)):
        frame()
        user.see_slide()
        view.show_overlays = False
        bare_ms, _ = drag(QPoint(300, 300))
        view.show_overlays = True
        QTest.mouseClick(view, left, pos=view.camera.to_screen.map(on_the_edge()).toPoint())
        user.settle()
        frame()
        user.see_slide()
        before = outline()
        frame_ms, release_ms = drag(view.camera.to_screen.map(on_the_edge()).toPoint())
        assert outline() != before
        say(
            f"Frames while dragging an outline of {VERTICES:,} vertices at {name}, 95th percentile",
            f"{frame_ms:.1f} ms of processor time with its distance to ink (goal: under 16 ms), "
            f"and {release_ms:.0f} ms to store it",
            f"{bare_ms:.1f} ms to pan the bare slide",
        )
        user.press("Ctrl+Z")
    user.leave()
