"""The memory that a report with a page for each of 1,000 flagged targets takes."""

import numpy as np

from core.study.records import Details, Position
from core.study.store import Study
from core.workflow import grading, targets
from core.workflow.results import Results
from core.workflow.training import score_new_targets
from tests.benchmarks.maps import measured
from tests.benchmarks.timing import command, say
from tests.simulated import tissue

FLAGGED = 1000


def add_flagged(path):
    """Two readers differ on each. No two have the same field, which a PDF would store once."""
    rng = np.random.default_rng(0)
    with Study(path) as study:
        slides, missing = list(study.snapshot.slides.values()), FLAGGED
        missing -= Results.of(study).counts.flagged
        added = []
        with study.edit("A"):
            for n, spectrum in enumerate(tissue(1, missing)[0]):
                slide = slides[n * len(slides) // missing]
                key = targets.add_target(study, "A", Details(f"X{n}", slide.patient))
                targets.set_spectrum(study, "A", key, spectrum)
                at = rng.uniform(0.2, 0.8, 2) * slide.bounds_px[2:]
                targets.move(study, "A", {key: Position(slide.key, *at.tolist())})
                added.append(key)
        for reader, grade in (("A", 25), ("B", 50)):
            with study.edit(reader):
                for key in added:
                    grading.grade(study, reader, key, grade)
        score_new_targets(study, "A")
        assert Results.of(study).counts.flagged == FLAGGED


def run(folder):
    study, pdf = folder / "demo.study", folder / "full.pdf"
    command("demo", study, "--no-window")
    add_flagged(study)
    full_s, full_gb = measured("report", study, pdf, "--full")
    brief_s, brief_gb = measured("report", study, folder / "brief.pdf")
    say(
        "report --full on 1,000 flagged targets",
        f"{full_s:.0f} s, {full_gb:.2f} GB of memory, a file of {pdf.stat().st_size / 1e6:.0f} MB",
        f"{brief_s:.0f} s and {brief_gb:.2f} GB without --full",
    )
