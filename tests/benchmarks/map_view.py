"""Opening a study on its map of 100,000 points, and panning it over a large slide.

The map is a hard one: its tumor calls and no-calls are scattered all over it, but for a strip of
patches that are large enough to be regions.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from tests.acts import see_maps
from tests.benchmarks.timing import ROOT, say, seconds

COLUMNS, ROWS, STEP_MM = 400, 250, 0.04


def write_study(folder):
    from core.actions import annotations, maps, patients
    from core.maps.alignment import Landmark
    from core.maps.measured import MeasuredMap
    from core.models.settings import Settings
    from core.scoring.training import train_study
    from core.slides.fingerprint import fingerprint
    from core.slides.shapes import Category, Drawing, Form, Shape
    from core.spectra.readers.base import scan_of
    from core.study.records import MeasurementDetails
    from core.study.store import Study
    from tests import simulated_maps
    from tests.benchmarks.slide import HEIGHT, MPP, WIDTH, write_large_slide
    from tests.simulated import build_study

    spectra = simulated_maps.map_spectra(simulated_maps.grid_mm(), failed=range(12))
    chosen = np.random.default_rng(0).integers(len(spectra), size=COLUMNS * ROWS)
    patches = chosen[: COLUMNS // 20 * 3].reshape(3, -1).repeat(20, axis=0).repeat(20, axis=1)
    chosen[: patches.size] = patches.ravel()
    points_mm = np.indices((ROWS, COLUMNS))[::-1].reshape(2, -1).T * STEP_MM
    cube = spectra.astype(np.float32)[chosen]
    scan = scan_of("map", simulated_maps.SHIFT_CM, "", cube, stage_mm=points_mm)
    to_px = np.array([[0.97, -0.24], [0.24, 0.97]]) * 1000 / MPP
    corners_mm = np.array([(0, 0), (16, 0), (16, 10), (0, 10)])
    corners_px = (corners_mm - (8, 5)) @ to_px.T + (WIDTH / 2, HEIGHT / 2)
    pairs = [
        Landmark(tuple(mm), tuple(px))
        for mm, px in zip(corners_mm.tolist(), corners_px.tolist(), strict=True)
    ]
    file = write_large_slide(folder / "large.tif")
    with Study(build_study(folder)) as study:
        patient = patients.add_patient(study, "AB", "P9")
        bounds_px = 0, 0, WIDTH, HEIGHT
        slide = patients.add_slide(
            study, "AB", patient, file, fingerprint(file), bounds_px, (MPP, MPP)
        )
        key = maps.add_map(study, "AB", MeasurementDetails("M1", patient), MeasuredMap.of(scan))
        maps.align_map(study, "AB", key, slide, pairs)
        ink = Shape.through(Form.LINE, [(90_000, 1000), (90_000, 79_000)])
        annotations.draw(study, "AB", slide, Drawing(ink, Category.INK, "", "deep"))
        train_study(study, "AB", Settings())
        see_maps(study, "AB", [key], "a benchmark")
        return study.path


def look(path):
    """In a process of its own, which has loaded only what the welcome window needs."""
    from PyQt6.QtCore import QPointF
    from PyQt6.QtWidgets import QApplication

    from tests.gui.driver import Driver, wait_until

    app, user = QApplication([]), Driver()
    user.expect_reader("AB")
    start = time.perf_counter()
    user.window.open_study(path)
    app.processEvents()
    on_patients_s = time.perf_counter() - start
    user.window.view.go("maps")
    view = user.page.pane.view
    wait_until(lambda: view.is_sharp and view.picture)
    on_map_s = time.perf_counter() - start
    wait_until(lambda: view.regions.names)
    say(
        f"Opening a study until its map of {COLUMNS * ROWS:,} points is on its slide",
        f"{on_map_s:.2f} s (goal: under 2 s), and {time.perf_counter() - start:.2f} s until its "
        f"{len(user.page.current.regions):,} regions are listed",
        f"{on_patients_s:.2f} s until its Patients page",
    )
    user.settle()

    def frames():
        times = []
        for turn in np.linspace(0, 4 * np.pi, 300):
            view.look(view.camera.panned(10 * QPointF(np.cos(turn), np.sin(turn))))
            times.append(seconds(view.repaint))
            app.processEvents()
        return np.percentile(times, 95) * 1000

    view.setFixedSize(1100, 850)
    user.window.resize(1800, 1050)
    for name, frame in (("the whole map", view.frame_field), ("4×", lambda: view.magnify(4))):
        took = []
        for view.show_overlays in (False, True):
            frame()
            wait_until(lambda: view.is_sharp)
            took.append(frames())
        work = f"Frames while panning that map at {name}, 95th percentile"
        say(work, f"{took[1]:.1f} ms (goal: under 16 ms)", f"{took[0]:.1f} ms for the bare slide")
    user.leave()


def run(folder):
    own = {"QT_QPA_PLATFORM": "offscreen", "RAMAN_REVIEW_HOME": str(folder / "home")}
    line = [sys.executable, "-m", __name__, write_study(folder)]
    subprocess.run(line, check=True, cwd=ROOT, env=own | dict(os.environ))


if __name__ == "__main__":
    look(Path(sys.argv[1]))
