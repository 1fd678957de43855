"""The memory that a report with a page for each of 1,000 flagged targets takes."""

import numpy as np

from core.results.reading import read_results
from core.study.store import Study
from tests.benchmarks import studies
from tests.benchmarks.maps import measured
from tests.benchmarks.timing import command, say
from tests.simulated import SHIFT_CM, tissue, write_table

FLAGGED = 1000


def add_flagged(path):
    """Two readers differ on each. No two have the same field, which a PDF would store once."""
    with Study(path, write=False) as study:
        was = read_results(study)
    # No grade is blind on a slide whose map has been shown.
    mapped = {record.patient for record in was.snapshot.maps.values()}
    slides = [slide for slide in was.snapshot.slides.values() if slide.patient not in mapped]
    rng = np.random.default_rng(0)
    missing = FLAGGED - was.counts.flagged
    first = [["target", "patient", "reader", "quintile", "slide", "x_px", "y_px", *SHIFT_CM]]
    second = [first[0][:4]]
    for n, spectrum in enumerate(tissue(1, missing)[0]):
        slide = slides[n * len(slides) // missing]
        ids, at = [f"X{n}", was.snapshot.patient_label(slide.patient)], rng.uniform(0.2, 0.8, 2)
        first.append([*ids, "A", 25, slide.path, *(at * slide.bounds_px[2:]), *spectrum.intensity])
        second.append([*ids, "B", 50])
    tables = (write_table(path.with_name(f"{n}.csv"), t) for n, t in enumerate((first, second)))
    command("import", path, *tables)
    with Study(path, write=False) as study:
        results = read_results(study)
        assert results.counts.flagged == FLAGGED and all(r.opinion for r in results.rows.values())


def run(folder):
    study, pdf = studies.demo(folder), folder / "full.pdf"
    add_flagged(study)
    full_s, full_gb = measured("report", study, pdf, "--full")
    brief_s, brief_gb = measured("report", study, folder / "brief.pdf")
    say(
        "report --full on 1,000 flagged targets",
        f"{full_s:.0f} s, {full_gb:.2f} GB of memory, a file of {pdf.stat().st_size / 1e6:.0f} MB",
        f"{brief_s:.0f} s and {brief_gb:.2f} GB without --full",
    )
