"""A simulated validation study, as the tables that a lab would import.

A margin is given as its spots and its histology. A spot is t for tumor, f for fat, or n for noise,
which gets no call.
"""

import numpy as np

from core.demo.spectra import SHIFT_CM, Patient
from tests.simulated import write_table

TRAINING = {
    f"T{number}": {
        "medial": ("tttf", "positive"),
        "lateral": ("fff", "negative"),
        "deep": ("ttf", "positive"),
        "anterior": ("ff", "close" if number % 2 else "negative"),
    }
    for number in range(1, 6)
}
VALIDATION = {
    "V1": {
        "medial": ("tf", "positive"),
        "lateral": ("ff", "negative"),
        "Shave A/medial": ("f", "negative"),
    },
    "V2": {"medial": ("ff", "positive"), "deep": ("tn", "close"), "lateral": ("f", "negative")},
    "V3": {"medial": ("fn", "positive"), "lateral": ("ff", "close")},
    "V4": {"medial": ("nf", "negative"), "lateral": ("f", "negative"), "deep": ("", "positive")},
    "V5": {"medial": ("ff", "negative"), "lateral": ("t", "not assessable"), "deep": ("t", "")},
    "V6": {"medial": ("f", "negative"), "deep": ("t", "negative")},
    "V7": {"deep": ("t", "positive"), "Shave A/deep": ("tt", "positive")},
    "V8": {"deep": ("f", "close"), "medial": ("f", "negative")},
}


def _margins(plan):
    for patient, margins in plan.items():
        for name, (spots, histology) in margins.items():
            shave, _, margin = name.rpartition("/")
            yield patient, shave, margin, spots, histology


def spots_table(path, plan, seed, graded=False, specimen="Lump"):
    rng = np.random.default_rng(seed)
    people, rows = {patient: Patient.draw(rng) for patient in plan}, []
    for patient, shave, margin, spots, _ in _margins(plan):
        for spot in spots:
            mix = (0, rng.uniform(0.5, 0.9)) if spot == "t" else (rng.uniform(0.4, 0.9), 0)
            counts = people[patient].spectrum(rng, *mix).intensity
            if spot == "n":
                counts = rng.normal(1000, 30, len(SHIFT_CM))
            label = ("tumor" if spot == "t" else "normal") if graded else ""
            target = f"{patient}-{len(rows) + 1}"
            rows.append([target, patient, shave or specimen, margin, label, *counts.round(1)])
    header = ["target", "patient", "specimen", "margin", "label", *SHIFT_CM.round(3)]
    return write_table(path, [header, *rows])


def histology_table(path, plan, specimen="Lump"):
    distances = {"positive": "0", "close": "<1", "negative": ">2"}
    rows = [
        [patient, shave or specimen, margin, histology, distances.get(histology, "")]
        + ([specimen, margin] if shave else ["", ""])
        for patient, shave, margin, _, histology in _margins(plan)
        if histology
    ]
    header = ["patient", "specimen", "margin", "histology", "invasive_mm"]
    return write_table(path, [[*header, "replaces_specimen", "replaces_margin"], *rows])
