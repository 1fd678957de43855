"""Studies that several benchmarks need. Each is built once in a run, and then copied."""

import os
import shutil
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import command
from tests.simulated import SHIFT_CM, tissue, write_table

SHARED = "RAMAN_REVIEW_BENCHMARK_STUDIES"
"""Names the folder that they are built in."""
CROWD = 5_000


def original(name):
    path = Path(os.environ[SHARED], name, f"{name}.study")
    path.parent.mkdir(exist_ok=True)
    return path


def _copy(name, build, folder):
    """A study finds its slides by their path from it, so its whole folder is copied."""
    path = original(name)
    if not path.exists():
        build(path)
    return shutil.copytree(path.parent, folder / name) / path.name


def demo(folder):
    return _copy("demo", lambda path: command("demo", path, "--no-window"), folder)


def crowded(folder):
    """Trained, with 5,000 targets on one large slide. Other patients' graded spectra teach it."""
    return _copy("crowded", _build_crowded, folder)


def _build_crowded(path):
    from tests.benchmarks.slide import HEIGHT, WIDTH, write_large_slide

    slide, rng = write_large_slide(path.with_name("large.tif")), np.random.default_rng(0)
    rows = [["target", "patient", "quintile", "slide", "x_px", "y_px", *SHIFT_CM.round(2)]]
    for n, spectrum in enumerate(tissue(1, CROWD, seed=1)[0]):
        at_px = (rng.uniform(0.1, 0.9, 2) * (WIDTH, HEIGHT)).astype(int)
        rows.append([n, "P1", "", slide.name, *at_px, *spectrum.intensity.astype(int)])
    for n, (spectrum, patient, label) in enumerate(zip(*tissue(10, 20), strict=True)):
        ids = [f"T{n}", f"P{patient + 2}"]
        rows.append([*ids, 100 * label, "", "", "", *spectrum.intensity.astype(int)])
    table = write_table(path.with_name("table.csv"), rows)
    command("import", path, table)
    table.unlink()
    command("train", path)
