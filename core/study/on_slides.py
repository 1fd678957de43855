"""Which slides a patient has, and where on them the measurements lie."""

from dataclasses import dataclass
from operator import attrgetter

from core.errors import UserError
from core.maps.alignment import Alignment, align
from core.study.records import MapPlacing, MapRecord, Measurement, SlideRecord, Target
from core.study.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class OnSlide:
    """Where a map lies."""

    slide: SlideRecord
    placing: MapPlacing
    alignment: Alignment


def may_lie_on(slide: SlideRecord, patient: int | None) -> bool:
    """Return whether a measurement of this patient may lie on the slide.

    A slide without a patient is anybody's, and a measurement without one may be on any slide.
    """
    return patient is None or slide.patient in (None, patient)


def _slides_open_to(snapshot: Snapshot, patient: int | None) -> list[SlideRecord]:
    """Return those on which `may_lie_on` allows the patient, without trying every slide."""
    if patient is None:
        return list(snapshot.slides.values())
    by_patient = snapshot.slides_by_patient
    return sorted([*by_patient.get(None, ()), *by_patient.get(patient, ())], key=attrgetter("key"))


def has_slide_for(snapshot: Snapshot, measurement: Measurement) -> bool:
    return None in snapshot.slides_by_patient or bool(slides_for(snapshot, measurement))


def slides_for(snapshot: Snapshot, measurement: Measurement) -> list[SlideRecord]:
    """Return the slides that a measurement may be placed on: its patient's, and nobody's."""
    return _slides_open_to(snapshot, measurement.patient)


def as_placed(snapshot: Snapshot, record: MapRecord, placing: MapPlacing | None) -> OnSlide | None:
    """Return where an alignment puts the map, or None if its slide is removed or another's."""
    slide = snapshot.slides.get(placing.slide or 0) if placing else None
    if placing is None or slide is None or not may_lie_on(slide, record.patient):
        return None
    try:
        alignment = align(placing.landmarks, record.step_mm, slide.mpp, record.has_scale)
    except UserError:  # only if the slide has since been given a very different scale
        return None
    return OnSlide(slide, placing, alignment)


def on_slide(snapshot: Snapshot, record: MapRecord) -> OnSlide | None:
    return as_placed(snapshot, record, next(reversed(record.placings), None))


def slide_under(snapshot: Snapshot, measurement: Measurement) -> SlideRecord | None:
    if isinstance(measurement, Target):
        return snapshot.slide_of(measurement.position)
    placed = on_slide(snapshot, snapshot.map(measurement.key))
    return placed.slide if placed else None


def case_patient(snapshot: Snapshot, measurement: Measurement) -> int | None:
    """Return the patient in whose case it is reported. A map without one goes with its slide."""
    if measurement.patient is None and isinstance(measurement, MapRecord):
        slide = slide_under(snapshot, measurement)
        return slide.patient if slide else None
    return measurement.patient


def patients_on(snapshot: Snapshot, slide: SlideRecord) -> set[int | None]:
    """Return the slide's patient or, if it has none, those of the targets and maps on it."""
    if slide.patient is not None:
        return {slide.patient}
    placed = (t for t in snapshot.targets.values() if t.position and t.position.slide == slide.key)
    aligned = (
        m for m in snapshot.maps.values() if m.placings and m.placings[-1].slide == slide.key
    )
    return {target.patient for target in placed} | {m.patient for m in aligned if m.patient}


def slides_of(snapshot: Snapshot, patient: int | None) -> list[SlideRecord]:
    possible = _slides_open_to(snapshot, patient)
    return [slide for slide in possible if patients_on(snapshot, slide) == {patient}]
