"""A simulated instrument that saves spectra in a folder, for trying out a watched folder."""

from itertools import count
from pathlib import Path

import numpy as np

from core.demo.spectra import LASER_NM, Patient
from core.ids import patient_likeness
from core.study.records import MARGINS
from core.study.snapshot import Snapshot

_BLOODY_FILE, _INKED_FILE = 3, 9
"""Early, so that whoever tries the bench meets both."""


def next_patient(snapshot: Snapshot) -> str:
    used = set(
        map(patient_likeness, [*snapshot.patients.values(), *snapshot.removed.patients.values()])
    )
    labels = (f"Sim {number}" for number in count(1))
    return next(label for label in labels if patient_likeness(label) not in used)


class Instrument:
    """Measures a specimen that has tumor on two of its margins. Its shaves have none."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._rng = rng = np.random.default_rng(seed)
        self._person = Patient.draw(rng)
        self._involved = rng.choice(MARGINS, 2, replace=False).tolist()
        self._files = 0

    def measure(self, margin: str = "", is_shave: bool = False) -> Path:
        """Save a spot of that margin, or else of healthy tissue. Its name tells no margin."""
        rng = self._rng
        self._files += 1
        is_tumor = margin in self._involved and not is_shave
        fat, tumor = (0, rng.uniform(0.4, 0.8)) if is_tumor else (rng.uniform(0.3, 0.9), 0)
        spectrum = self._person.spectrum(
            rng, fat, tumor, inked=self._files == _INKED_FILE, bloody=self._files == _BLOODY_FILE
        )
        path = self._folder / f"spot {self._files}.txt"
        points = np.column_stack([spectrum.shift_cm, spectrum.intensity])
        np.savetxt(path, points, "%.3f\t%d", header=f"Simulated spectrum at {LASER_NM:.0f} nm")
        return path
