"""A simulated case that has everything: probed margins, a graded slide, outlines and a map."""

from pathlib import Path

import numpy as np

from core.actions import annotations, grading, maps, patients, specimens, targets
from core.arrays import FloatArray
from core.demo import sketch
from core.demo.cohort import READER, add_slide
from core.demo.outlines import Outlines
from core.demo.section import HEIGHT_PX, WIDTH_PX, TissueSection
from core.demo.spectra import LASER_NM, SHIFT_CM, Patient
from core.demo.spots import PROBED_UM, spots_at_margins
from core.maps.alignment import Landmark
from core.maps.measured import MeasuredMap
from core.spectra.readers.base import scan_of
from core.study.records import MeasurementDetails, Position, TargetDetails
from core.study.store import Study

_STEP_MM = 0.22
_TURN = np.radians(7)
_MM_TO_PX = 1000 * np.array([[np.cos(_TURN), np.sin(_TURN)], [-np.sin(_TURN), np.cos(_TURN)]])
_MIDDLE_PX = np.array([WIDTH_PX, HEIGHT_PX]) / 2
_SLIP_PX = 30
"""By how much a click on a landmark misses it."""


def _on_slide_px(points_mm: FloatArray) -> FloatArray:
    return np.asarray(points_mm @ _MM_TO_PX + _MIDDLE_PX)


def _measured_map(section: TissueSection, person: Patient, rng: np.random.Generator) -> MeasuredMap:
    """Measure a grid that lies askew on the section. Some outer points miss the tissue."""
    grid_mm = np.mgrid[-19:20, -25:26][::-1].reshape(2, -1).T * _STEP_MM
    kept, spectra = [], []
    for index, (x, y) in enumerate(_on_slide_px(grid_mm).tolist()):
        is_on_slide = 0 < x < WIDTH_PX and 0 < y < HEIGHT_PX
        if is_on_slide and (tissue := section.share(section.tissue, x, y, PROBED_UM)) > 0.3:
            mix = [section.share(k, x, y, PROBED_UM) / tissue for k in (section.fat, section.nests)]
            spectra.append(
                person.spectrum(rng, mix[0], mix[1]) if tissue > 0.5 else person.failed(rng)
            )
            kept.append(index)
    counts = np.array([spectrum.intensity for spectrum in spectra], np.float32)
    scan = scan_of("the demo", SHIFT_CM, "", counts, laser_nm=LASER_NM, stage_mm=grid_mm[kept])
    return MeasuredMap.of(scan)


def _landmarks(rng: np.random.Generator) -> list[Landmark]:
    map_mm = np.array([(-3.6, -2.4), (3.7, -2.5), (3.6, 2.3), (-3.5, 2.6)])
    clicked_px = _on_slide_px(map_mm) + rng.normal(0, _SLIP_PX, map_mm.shape)
    return [Landmark((x, y), (u, v)) for x, y, u, v in np.hstack([map_mm, clicked_px]).tolist()]


def add_mapped_case(
    study: Study,
    label: str,
    section: TissueSection,
    outlines: Outlines,
    path: Path,
    rng: np.random.Generator,
) -> int:
    person, patient = Patient.draw(rng), patients.add_patient(study, READER, label)
    slide = add_slide(study, patient, path)
    specimens.set_photo(study, READER, patient, sketch.sketch_of(outlines))
    for number, spot in enumerate(spots_at_margins(section, outlines), 1):
        on_photo = sketch.place_of(spot.x_px, spot.y_px)
        details = TargetDetails(f"M{number}", patient, margin=spot.margin, tissue=spot.tissue)
        key = targets.add_target(study, READER, details)
        targets.set_spectrum(study, READER, key, person.spectrum(rng, spot.fat, spot.tumor))
        specimens.place_on_photo(study, READER, key, on_photo)
        targets.move(study, READER, {key: Position(slide, spot.x_px, spot.y_px)})
        grading.grade(study, READER, key, spot.quintile)
    for drawing in (*outlines.drawings(), outlines.healthy()):
        annotations.draw(study, READER, slide, drawing)
    measured = _measured_map(section, person, rng)
    key = maps.add_map(study, READER, MeasurementDetails("simulated-1", patient), measured)
    maps.align_map(study, READER, key, slide, _landmarks(rng))
    return patient
