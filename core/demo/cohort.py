"""The simulated patients whose graded targets train the demo's model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.actions import annotations, grading, patients, readers, targets
from core.demo.outlines import Outlines
from core.demo.section import HEIGHT_PX, WIDTH_PX
from core.demo.spectra import Patient
from core.demo.spots import Spot, quintile_of
from core.slides.fingerprint import fingerprint
from core.study.records import Position, TargetDetails
from core.study.store import Study

READER, SECOND_READER = "Demo reader", "Simulated second reader"
_LEFT_TO_GRADE = {4: 12}
_READ_TWICE = (3, 4)
"""Both by the patient's index. The patients before these are finished."""


@dataclass(frozen=True)
class Mishaps:
    """The numbers of a patient's spots at which something goes wrong or is left undone."""

    ungraded: list[int]
    mismatched: int | None
    """The section was cut at another depth than the probe heard."""
    inked: int | None
    bloody: int | None
    failed: int | None

    @classmethod
    def draw(cls, rng: np.random.Generator, index: int, spots: list[Spot]) -> "Mishaps":
        order = rng.permutation(len(spots)).tolist()
        left = _LEFT_TO_GRADE.get(index, 0)
        pure = [n for n in order[left:] if spots[n].quintile in (0, 100)]
        return cls(
            ungraded=order[:left],
            mismatched=pure[0] if index in (0, 1, 3) else None,
            inked=pure[1] if index % 2 == 0 else None,
            bloody=pure[1] if index in (1, 3) else None,
            failed=pure[2] if index == 2 else None,
        )


@dataclass(frozen=True)
class Subject:
    """One patient, before any of it is in the study."""

    index: int
    rng: np.random.Generator
    person: Patient
    spots: list[Spot]
    mishaps: Mishaps

    @classmethod
    def draw(cls, seed: int, index: int, spots: list[Spot]) -> "Subject":
        rng = np.random.default_rng([seed, 100 + index])
        return cls(index, rng, Patient.draw(rng), spots, Mishaps.draw(rng, index, spots))

    @property
    def blots_px(self) -> list[tuple[float, float]]:
        inked = self.mishaps.inked
        return [] if inked is None else [(self.spots[inked].x_px, self.spots[inked].y_px)]


def add_slide(study: Study, patient: int, path: Path) -> int:
    bounds = 0, 0, WIDTH_PX, HEIGHT_PX
    return patients.add_slide(study, READER, patient, path, fingerprint(path), bounds, (1, 1))


def _add_target(study: Study, subject: Subject, number: int, label: str, patient: int) -> int:
    spot, mishaps, rng = subject.spots[number], subject.mishaps, subject.rng
    region = "H" if spot.involved < 0.1 else "T" if spot.involved > 0.9 else "B"
    stage_mm = 12 + spot.x_px / 1000, 20 - spot.y_px / 1000
    details = TargetDetails(label, patient, region=region, stage_mm=stage_mm, margin=spot.margin)
    key = targets.add_target(study, READER, details)
    fat, tumor = spot.fat, spot.tumor
    if number == mishaps.mismatched:
        fat, tumor = (0.7, 0.0) if spot.quintile else (0.0, 0.6)
    spectrum = subject.person.spectrum(
        rng, fat, tumor, number == mishaps.inked, number == mishaps.bloody
    )
    if number == mishaps.failed:
        spectrum = subject.person.failed(rng)
    targets.set_spectrum(study, READER, key, spectrum)
    return key


def _grade_target(study: Study, subject: Subject, number: int, key: int, second: int) -> None:
    spot = subject.spots[number]
    grading.grade(study, READER, key, spot.quintile)
    tissue = "cautery or ink" if number == subject.mishaps.inked else spot.tissue
    grading.set_tissue(study, READER, key, tissue)
    if subject.index in _READ_TWICE:
        judged = spot.involved + subject.rng.normal(0, 0.09) * (0 < spot.involved < 1)
        seen = quintile_of(max(judged, 0.01 * bool(spot.involved)))
        grading.import_grade(study, READER, key, seen, second)


def add_subject(study: Study, subject: Subject, first: int, path: Path, outlines: Outlines) -> int:
    """Add a patient with slide, grades, and targets numbered from `first`. Return the key."""
    patient = patients.add_patient(study, READER, f"Sim {subject.index + 1}")
    second = readers.sign_in(study, SECOND_READER)
    slide = add_slide(study, patient, path)
    for number, spot in enumerate(subject.spots):
        key = _add_target(study, subject, number, f"T{first + number:03}", patient)
        targets.move(study, READER, {key: Position(slide, spot.x_px, spot.y_px)})
        if number not in subject.mishaps.ungraded:
            _grade_target(study, subject, number, key, second)
    # The other reader's, so that they stay hidden until the slide's last field is graded.
    drawn = [annotations.Imported(drawing, reader=SECOND_READER) for drawing in outlines.drawings()]
    annotations.take_in(study, READER, slide, drawn, stated_blind=False)
    return patient
