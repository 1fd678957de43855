"""Whole commands, each beside the part of it that is only loading libraries."""

import os
import shutil
from pathlib import Path
from statistics import median

from tests.benchmarks import studies
from tests.benchmarks.timing import command, python, say


def scikit_learn():
    return python("-c", "import sklearn.linear_model")


def pandas():
    return python("-c", "import pandas")


def in_turns(work, baseline, turns):
    """The median seconds of both, so that a busy moment falls on each alike."""
    return map(median, zip(*((work(), baseline()) for _ in range(turns)), strict=True))


def run(folder):
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    # The first spectrum that is ever preprocessed waits for the compiler.
    python("-c", "import sklearn.linear_model, core.spectra.arpls as fit; fit.load()")
    time_demo(folder)
    if data := os.environ.get("RAMAN_REVIEW_TEST_DATA"):
        time_colon(folder, Path(data) / "studies/colon/spectra.csv")


def time_demo(folder):
    took, loading = command("demo", studies.original("demo"), "--no-window"), scikit_learn()
    say(
        "Building the demo (goal: 10 s)",
        f"{took:.1f} s ({took / loading:.1f}×)",
        f"{loading:.2f} s to import scikit-learn",
    )
    demo, pdf = studies.demo(folder), folder / "demo.pdf"
    full = command("report", demo, pdf, "--full")
    case = command("report", demo, folder / "case.pdf", "--patient", "Sim 8")
    say(
        "The demo's full PDF (goal: 15 s and 15 MB)",
        f"{full:.1f} s, {pdf.stat().st_size / 1e6:.1f} MB",
        f"{case:.1f} s for one patient without a slide",
    )


def time_colon(folder, table):
    study = folder / "colon.study"
    command("import", study, table)
    copies = [shutil.copy(study, folder / f"{number}.study") for number in range(3)]
    untrained = iter(copies)
    took, loading = in_turns(lambda: command("train", next(untrained)), scikit_learn, len(copies))
    say(
        "train on the colon study (goal: 2.5×)",
        f"{took:.1f} s ({took / loading:.1f}×)",
        f"{loading:.2f} s to import scikit-learn",
    )
    took, loading = in_turns(lambda: command("summary", copies[0]), pandas, 7)
    say(
        "summary on the colon study (goal: 1.5×)",
        f"{took:.2f} s ({took / loading:.1f}×)",
        f"{loading:.2f} s to import pandas",
    )
