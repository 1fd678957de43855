"""Each command of a simulated validation study, on 400 patients against 40."""

import csv

import numpy as np

from tests.benchmarks.timing import command, say
from tests.margin_study import histology_table, spots_table

MARGINS = ("medial", "lateral", "deep", "anterior", "superior", "inferior")
KINDS = (("tf", "positive"), ("ff", "close"), ("ff", "negative"), ("ff", "negative"))


def plan(prefix, patients):
    rng = np.random.default_rng(patients)
    return {
        f"{prefix}{number:03}": {margin: KINDS[rng.integers(len(KINDS))] for margin in MARGINS}
        for number in range(patients)
    }


def as_files(table, folder):
    """Write each row of the table as an instrument would, in a folder for each patient."""
    with table.open() as file:
        header, *rows = csv.reader(file)
    for number, (_, patient, _, margin, _, *counts) in enumerate(rows):
        path = folder / patient / f"{margin}_{number % 2 + 1}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(map("{}\t{}\n".format, header[5:], counts)))
    return folder


def times(folder, patients):
    folder.mkdir()
    study, training, validation = folder / "trial.study", plan("T", patients), plan("V", patients)
    graded = spots_table(folder / "graded.csv", training, 1, graded=True)
    files = as_files(spots_table(folder / "later.csv", validation, 2), folder / "spectra")
    histology = histology_table(folder / "histology.csv", validation, specimen="")
    steps = {
        "import of a table": ["import", graded],
        "train": ["train"],
        "lock": ["lock"],
        "import of a folder, with scoring": ["import", files, "--patients-from-folders"],
        "packet": ["packet", folder / "packet", "--reader", "Colleague"],
        "import of histology": ["import", histology],
        "summary": ["summary"],
        "export to .csv": ["export", folder / "targets.csv"],
        "export to .xlsx": ["export", folder / "targets.xlsx"],
        "export --margins": ["export", folder / "margins.csv", "--margins"],
        "report": ["report", folder / "study.pdf"],
        "report --patient": ["report", folder / "case.pdf", "--patient", "V003"],
    }
    return {name: command(verb, study, *rest) for name, (verb, *rest) in steps.items()}


def run(folder):
    small, large = times(folder / "small", 20), times(folder / "large", 200)
    for name, took in large.items():
        say(
            f"400 patients and 4,800 targets, {name} (goal: 12×)",
            f"{took:.1f} s ({took / small[name]:.1f}×)",
            f"{small[name]:.1f} s for a tenth",
        )
