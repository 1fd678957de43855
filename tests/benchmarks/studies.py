"""Studies that several benchmarks need. Each is built once in a run, and then copied."""

import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np

from core.actions import grading, histology, locking, patients, readers, targets
from core.actions.disclosing import disclose
from core.models.settings import Settings
from core.review.findings import parse_finding
from core.scoring.scoring import score_new_targets
from core.scoring.training import train_study
from core.slides.fingerprint import fingerprint
from core.study.records import MARGINS, Position, TargetDetails
from core.study.store import Study
from tests.benchmarks.timing import command
from tests.simulated import SHIFT_CM, slide_pixels, tissue, write_slide, write_table

SHARED = "RAMAN_REVIEW_BENCHMARK_STUDIES"
"""Names the folder that they are built in."""
CROWD = 5_000
READER = "AB"
SPOTS = 4 * len(MARGINS)
_TRAINING_PATIENTS = 8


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


def clinical(folder, size):
    """`size` patients, each with a slide and six margins. READER has finished all but the last."""
    return _copy(f"clinical {size}", partial(_build_clinical, size), folder)


def _build_clinical(size, path):
    with Study.create(path) as study:
        readers.sign_in(study, READER)
        _add_patients(study, range(_TRAINING_PATIENTS))
        train_study(study, READER, Settings())
        locking.lock_model(study, READER)
        _add_patients(study, range(_TRAINING_PATIENTS, size - 1))
        finished = [target.id for target in study.snapshot.targets.values()]
        _add_patients(study, [size - 1], is_read=False)
        score_new_targets(study, READER)
        disclose(study, READER, finished, "a benchmark")


def _add_patients(study, numbers, is_read=True):
    for number in numbers:
        with study.edit(READER):
            _add_patient(study, number, is_read)


def _add_patient(study, number, is_read):
    """Every second margin has tumor. One grade is wrong, which gives Review something to flag."""
    patient = patients.add_patient(study, READER, f"P{number + 1}")
    pixels = slide_pixels(768, 512, seed=number)
    file = write_slide(study.path.with_name(f"{number}.tif"), (8, 8), pixels=pixels)
    facts = file, fingerprint(file), (0, 0, 768, 512), (8, 8)
    slide = patients.add_slide(study, READER, patient, *facts)
    spectra, _, labels = tissue(1, SPOTS, seed=number)
    places = {}
    for n, spectrum in enumerate(spectra):
        details = TargetDetails(f"T{n + 1}", patient, margin=MARGINS[n % 6])
        key = targets.add_target(study, READER, details)
        targets.set_spectrum(study, READER, key, spectrum, None)
        places[key] = Position(slide, 80 + 120 * (n % 6), 70 + 120 * (n // 6))
    targets.move(study, READER, places)
    if is_read:
        for n, key in enumerate(places):
            grading.grade(study, READER, key, 100 * int(labels[n] != (n == 5)))
        reader = study.snapshot.reader_named(READER)
        findings = (parse_finding("positive" if label else "negative") for label in labels)
        by_margin = zip(MARGINS, findings, strict=False)
        stated = [histology.NewStatement(patient, "", *each, reader) for each in by_margin]
        histology.import_histology(study, READER, stated, stated_blind=True)
