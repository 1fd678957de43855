"""Simulated patients who were probed on their margins after the model was locked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from core.actions import patients, specimens, targets
from core.actions.histology import declare_shave, state_histology
from core.demo import sketch
from core.demo.cohort import READER, SECOND_READER
from core.demo.outlines import Outlines
from core.demo.spectra import Patient
from core.results.cases.case import Case
from core.spectra.spectrum import Spectrum
from core.study.margin_records import Histology
from core.study.records import MARGINS, TargetDetails
from core.study.store import Study

_ON_SKETCH_PX = {
    "anterior": ((4300, 4100), (6000, 4100)),
    "posterior": ((3000, 3900), (7200, 3900)),
    "superior": ((4200, 1200), (6000, 1200)),
    "inferior": ((4200, 6500), (6000, 6500)),
    "medial": ((1300, 3000), (1300, 4800)),
    "lateral": ((8900, 3000), (8900, 4800)),
}
"""Each margin's two spots, as a slide's pixels."""
_CLOSE_MM = 2
_HEARD_MM = 0.45
"""The probe's signal from tumor falls off by e with each such depth."""


@dataclass(frozen=True)
class Lumpectomy:
    """What is true of a specimen, and what happened at the bench. The calls are the model's."""

    tumor_mm: Mapping[str, float] = field(default_factory=dict)
    """The tumor's distance to the ink, on the margins that it comes near."""
    unprobed: str = ""
    bloody: str = ""
    """The margin with blood on a spot that was not measured again."""
    blotted: str = ""
    """And the one where it was blotted and measured again."""
    shaved: str = ""

    @property
    def shave(self) -> str:
        return f"{self.shaved} shave"


def _spectrum(
    person: Patient, rng: np.random.Generator, tumor_mm: float = np.inf, bloody: bool = False
) -> Spectrum:
    tumor = 0.7 * float(np.exp(-tumor_mm / _HEARD_MM))
    return person.spectrum(rng, rng.uniform(0.3, 0.9) * (1 - tumor / 0.7), tumor, bloody=bloody)


def add_probed(
    study: Study, label: str, truth: Lumpectomy, shape: Outlines, rng: np.random.Generator
) -> int:
    """Add a patient with two spots on each probed margin and no slide, and return the key."""
    person, patient = Patient.draw(rng), patients.add_patient(study, READER, label)
    specimens.set_photo(study, READER, patient, sketch.sketch_of(shape))
    keys: list[int] = []

    def measure(spectrum: Spectrum, margin: str, specimen: str = "", again: bool = False) -> int:
        repeat_of = keys[-1] if again else None
        details = TargetDetails(f"M{len(keys) + 1}", patient, specimen, margin, repeat_of=repeat_of)
        keys.append(targets.add_target(study, READER, details))
        targets.set_spectrum(study, READER, keys[-1], spectrum)
        return keys[-1]

    for margin, spots_px in _ON_SKETCH_PX.items():
        for number, at_px in enumerate(() if margin == truth.unprobed else spots_px):
            tumor_mm = truth.tumor_mm.get(margin, np.inf) + number
            is_bloody = number == 1 and margin in (truth.bloody, truth.blotted)
            key = measure(_spectrum(person, rng, tumor_mm, is_bloody), margin)
            if is_bloody and margin == truth.blotted:
                key = measure(_spectrum(person, rng, tumor_mm), margin, again=True)
            on_photo = sketch.place_of(*at_px, from_behind=margin == "posterior")
            specimens.place_on_photo(study, READER, key, on_photo)
    if truth.shaved:
        declare_shave(study, READER, patient, truth.shave, "", truth.shaved)
        for _ in range(3):
            measure(_spectrum(person, rng), truth.shaved, truth.shave)
    return patient


def state_margins(study: Study, patient: int, truth: Lumpectomy, rng: np.random.Generator) -> None:
    """Have the second reader, who has seen no result, state every margin as it truly is."""
    for margin in MARGINS:
        mm = truth.tumor_mm.get(margin, int(rng.integers(3, 15)))
        near = Histology.CLOSE if mm else Histology.POSITIVE
        histology = near if mm < _CLOSE_MM else Histology.NEGATIVE
        distance = ">10" if mm > 10 else str(mm)
        state_histology(study, SECOND_READER, patient, "", margin, histology, distance)
    if truth.shaved:
        shave = truth.shave, truth.shaved
        state_histology(study, SECOND_READER, patient, *shave, Histology.NEGATIVE)


def accept_outlines(study: Study, case: Case) -> None:
    """Have the second reader accept what the outlines propose. The other faces are far off."""
    assert case.patient
    proposals = {line.margin.name: line.proposal for line in case.lines}
    for margin in MARGINS:
        found = proposals.get(margin)
        histology = found.histology if found else Histology.NEGATIVE
        distance = found.invasive.text if found and found.invasive else ">10"
        state_histology(study, SECOND_READER, case.patient, "", margin, histology, distance)
