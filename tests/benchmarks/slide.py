"""Jumping and panning on a 100,000 × 80,000 pixel slide."""

import itertools
import os
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import tifffile
from PyQt6.QtCore import QEventLoop, QPointF
from PyQt6.QtWidgets import QApplication

from core.demo.textures import Textures
from core.slides.fingerprint import fingerprint
from core.study.records import SlideRecord
from gui.slide_view.layers import Focus, Scene
from gui.slide_view.slide_layer import SlideLayer, surface_of
from gui.slide_view.target_layers import Field, TargetsLayer
from gui.slide_view.tiles import TileStore
from gui.slide_view.view import SlideView
from tests.benchmarks.timing import say, seconds

WIDTH, HEIGHT, MPP, VIEW = 100_000, 80_000, 0.25, (1100, 850)


def write_large_slide(path):
    textures = Textures.draw(0)
    crops = [
        np.asarray(t)[n : n + 256, :256]
        for t in (textures.stroma, textures.tumor, textures.fat)
        for n in (0, 300)
    ]
    tiles = [imagecodecs.jpeg8_encode(crop.copy(), level=50) for crop in crops]
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for step in (1, 4, 16, 64):
            height, width = HEIGHT // step, WIDTH // step
            tiff.write(
                itertools.islice(itertools.cycle(tiles), -(-height // 256) * -(-width // 256)),
                shape=(height, width, 3),
                dtype="u1",
                tile=(256, 256),
                compression="jpeg",
                photometric="ycbcr",
                subfiletype=int(step > 1),
                metadata=None,
                resolution=(1e4 / MPP / step,) * 2,
                resolutionunit="CENTIMETER",
            )
    return path


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app, path = QApplication([]), write_large_slide(folder / "large.tif")
    record = SlideRecord(
        1, None, "Large", path, fingerprint(path), (0, 0, WIDTH, HEIGHT), (MPP, MPP)
    )
    tiles, plain, rng = TileStore(app), openslide.OpenSlide(path), np.random.default_rng(0)
    view = SlideView()
    view.resize(*VIEW)
    tissue, targets, at_px = SlideLayer(view, tiles), TargetsLayer(), QPointF(5000, 5000)
    tissue.slide, targets.field = record, Field(at_px, (1000, 85))
    view.set_scene(Scene(surface_of(record), [tissue, targets], Focus(at_px, 1000)))
    view.show()

    def somewhere():
        return QPointF(rng.uniform(9000, WIDTH - 9000), rng.uniform(9000, HEIGHT - 9000))

    def jump(um_per_pixel):
        view.look(replace(view.camera, center_px=somewhere(), um_per_pixel=um_per_pixel))
        while not view.is_sharp:
            app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def read_plainly(um_per_pixel):
        downsample, at = um_per_pixel / MPP, somewhere()
        level = plain.get_best_level_for_downsample(downsample * 1.02)
        size = [round(side * downsample / plain.level_downsamples[level]) for side in VIEW]
        plain.read_region((int(at.x()), int(at.y())), level, size)

    jump(1)
    memory = []
    for name, um_per_pixel in (
        ("40×", 0.25),
        ("20×", 0.5),
        ("10×", 1),
        ("a framed field", 1000 / 0.82 / VIEW[1]),
    ):
        times = [
            (seconds(jump, um_per_pixel), seconds(read_plainly, um_per_pixel)) for _ in range(125)
        ]
        ours, theirs = np.median(times, axis=0) * 1000
        figure = f"{ours:.0f} ms, {ours / theirs:.2f}× (goal: at most 1×)"
        say(f"Jump at {name}, until sharp", figure, f"{theirs:.0f} ms for read_region")
        memory.append(f"{resident_mb():.0f}")
    say(
        "Memory after 500 jumps",
        f"{memory[-1]} MB (goal: under 600 MB, and flat)",
        f"{', '.join(memory[:-1])} MB after 125, 250 and 375",
    )

    def frames(step):
        times = []
        for _ in range(400):
            view.look(view.camera.panned(QPointF(*step)))
            times.append(seconds(view.repaint))
            app.processEvents()
        return np.percentile(times, 95) * 1000

    say(
        "Frames while panning, 95th percentile",
        f"{frames((-25, -15)):.1f} ms (goal: under 16 ms)",
        f"{frames((0, 0)):.1f} ms standing still",
    )
    tiles.close()
