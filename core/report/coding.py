"""Results with every id and name replaced by a code, and without what anybody typed.

Codes come from permanent keys, so they stay the same from one report to the next.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from core.blinding.grades import grades_of
from core.results.cases.signature import Status
from core.results.map_results import MapResult
from core.results.results import Results
from core.results.runs import Run
from core.review.margins import USUAL_MARGINS, other_faces
from core.review.worklist import Row
from core.study.margin_records import MarginRecords, PatientDetails, Shave, Site, Statement
from core.study.records import (
    MARGINS,
    TISSUE_TYPES,
    Annotation,
    AnnotationHistory,
    MapRecord,
    Measurement,
    MeasurementDetails,
    Target,
    TargetDetails,
)
from core.study.snapshot import Removed, Snapshot

T = TypeVar("T")
_TYPED_DETAILS = ("operation", "diagnosis", "neoadjuvant")


def target_code(key: int) -> str:
    return f"#{key}"


def patient_code(key: int | None) -> str:
    return "" if key is None else f"Case {key}"


def _reader_code(key: int) -> str:
    return f"R{key}"


def _numbered(words: Iterable[str], prefix: str, kept: Container[str] = ()) -> dict[str, str]:
    """Give each word a code, in order of first use. Those in `kept` name nobody, and get none."""
    distinct = dict.fromkeys(word for word in words if word and word not in kept)
    return {word: f"{prefix}{number}" for number, word in enumerate(distinct, 1)}


def _map_values(records: dict[int, T], code: Callable[[T], T]) -> dict[int, T]:
    return {key: code(record) for key, record in records.items()}


def _places_in(records: MarginRecords) -> Iterator[tuple[str, str]]:
    """Yield every specimen and margin that these records name."""
    for site in records.statements:
        yield site.specimen, site.face
    for shave in chain(*records.shaves.values()):
        yield from [(shave.specimen, ""), (shave.replaced_specimen, shave.replaced_margin)]
    for former in chain(*records.former_sites.values()):
        yield former.site.specimen, former.site.face


class _Codes:
    """Replaces a lab's own words by codes, the same in every part of one study."""

    def __init__(self, snapshot: Snapshot) -> None:
        targets = [
            target.details
            for _, target in sorted((snapshot.targets | snapshot.removed.targets).items())
        ]
        everything: list[TargetDetails | MeasurementDetails] = [*targets]
        everything += [
            record.details for record in (snapshot.maps | snapshot.removed.maps).values()
        ]
        inks = [annotation.drawing.margin for annotation in snapshot.annotations.values()]
        places = [(details.specimen, details.margin) for details in everything]
        places += _places_in(snapshot.margins)
        self._margins = _numbered([*(margin for _, margin in places), *inks], "M", USUAL_MARGINS)
        self._specimens = _numbered((specimen.casefold() for specimen, _ in places), "")
        details = [vars(own) for _, own in sorted(snapshot.patient_details.items())]
        self._typed_details = {
            name: _numbered((own[name].casefold() for own in details), f"{name} ", ("yes", "no"))
            for name in _TYPED_DETAILS
        }
        folders = (measurement.folder_patient for measurement in snapshot.measurements())
        self._folders = _numbered(folders, "folder ")
        self._tissues = _numbered((details.tissue for details in targets), "type ", TISSUE_TYPES)

    def _margin(self, margin: str) -> str:
        return margin if margin in USUAL_MARGINS else self._margins.get(margin, "")

    def _specimen(self, specimen: str) -> str:
        """A shaving, known by its name, has no other faces. It must keep that when coded."""
        number = self._specimens.get(specimen.casefold())
        kind = "specimen" if other_faces(specimen, MARGINS[:1]) else "shaving"
        return f"{kind} {number}" if number else ""

    def _site(self, site: Site) -> Site:
        return Site(site.patient, self._specimen(site.specimen), self._margin(site.face))

    def _shave(self, shave: Shave) -> Shave:
        own, replaced = self._specimen(shave.specimen), self._specimen(shave.replaced_specimen)
        return Shave(shave.seq, own, replaced, self._margin(shave.replaced_margin))

    def _statement(self, statement: Statement) -> Statement:
        specimen, margin = self._specimen(statement.specimen), self._margin(statement.margin)
        return replace(statement, specimen=specimen, margin=margin)

    def _margin_records(self, records: MarginRecords) -> MarginRecords:
        return replace(
            records,
            statements={
                self._site(site): tuple(map(self._statement, statements))
                for site, statements in records.statements.items()
            },
            shaves=_map_values(records.shaves, lambda shaves: tuple(map(self._shave, shaves))),
            former_sites={
                which: tuple(replace(former, site=self._site(former.site)) for former in history)
                for which, history in records.former_sites.items()
            },
            specimens=_map_values(records.specimens, lambda was: (was[0], self._specimen(was[1]))),
        )

    def _patient_details(self, details: PatientDetails) -> PatientDetails:
        typed = {name: getattr(details, name).casefold() for name in _TYPED_DETAILS}
        codes = {name: self._typed_details[name].get(text, text) for name, text in typed.items()}
        return replace(details, **codes)

    def _folder(self, measurement: Measurement) -> str:
        return "" if measurement.patient else self._folders.get(measurement.folder_patient, "")

    def target(self, target: Target) -> Target:
        was = target.details
        details = replace(
            was,
            label=target_code(target.key),
            specimen=self._specimen(was.specimen),
            margin=self._margin(was.margin),
            tissue=self._tissues.get(was.tissue, was.tissue),
        )
        return replace(
            target,
            details=details,
            folder_patient=self._folder(target),
            notes=tuple(replace(note, text="") for note in target.notes),
            adjudications=tuple(replace(decision, note="") for decision in target.adjudications),
        )

    def annotation(self, annotation: Annotation) -> Annotation:
        drawing = replace(
            annotation.drawing, label="", margin=self._margin(annotation.drawing.margin)
        )
        return replace(annotation, drawing=drawing)

    def map(self, record: MapRecord) -> MapRecord:
        was, label = record.details, f"#{record.key}"
        specimen, margin = self._specimen(was.specimen), self._margin(was.margin)
        details = MeasurementDetails(label, was.patient, specimen, margin)
        return replace(
            record, details=details, has_photo=False, folder_patient=self._folder(record)
        )

    def snapshot(self, snapshot: Snapshot) -> Snapshot:
        history, types = snapshot.annotation_history, snapshot.settings.tissue_types
        known = tuple(
            self._tissues.get(t, t) for t in types if t in (*TISSUE_TYPES, *self._tissues)
        )
        return replace(
            snapshot,
            settings=replace(snapshot.settings, tissue_types=known),
            readers={key: _reader_code(key) for key in snapshot.readers},
            patients={key: patient_code(key) for key in snapshot.patients},
            slides=_map_values(
                snapshot.slides, lambda slide: replace(slide, name=f"Slide {slide.key}")
            ),
            targets=_map_values(snapshot.targets, self.target),
            maps=_map_values(snapshot.maps, self.map),
            annotation_history=AnnotationHistory(
                _map_values(history.latest, self.annotation),
                _map_values(history.blind, self.annotation),
                history.last_seq,
            ),
            removed=Removed(
                patients={key: patient_code(key) for key in snapshot.removed.patients},
                targets=_map_values(snapshot.removed.targets, self.target),
                maps=_map_values(snapshot.removed.maps, self.map),
            ),
            photos={},
            comments={},
            signature_history={
                patient: tuple(replace(signed, reason="", facts="") for signed in signatures)
                for patient, signatures in snapshot.signature_history.items()
            },
            margins=self._margin_records(snapshot.margins),
            patient_details=_map_values(snapshot.patient_details, self._patient_details),
            locks=tuple(replace(lock, reason="") for lock in snapshot.locks),
        )


def coded_run(run: Run) -> Run:
    """Return the run without its model's name. The fingerprint still tells which model it is."""
    nameless = copy(run)
    nameless.model = replace(
        run.model, name="name withheld", settings=replace(run.model.settings, tissue="")
    )
    return nameless


def coded_status(status: Status) -> Status:
    signature = status.signature
    return replace(status, signer=_reader_code(signature.stamp.reader)) if signature else status


def _coded_row(row: Row, snapshot: Snapshot) -> Row:
    target, patient = snapshot.targets[row.key], patient_code(row.target.patient)
    return replace(
        row,
        target=target,
        patient=patient,
        slide=snapshot.slide_of(row.position),
        grades=grades_of(target, snapshot),
        id_order=Row.order_of(patient, target.label),
    )


def coded(results: Results) -> Results:
    snapshot = _Codes(results.snapshot).snapshot(results.snapshot)
    rows = sorted(
        (_coded_row(row, snapshot) for row in results.rows.values()), key=lambda r: r.id_order
    )

    def coded_map(result: MapResult) -> MapResult:
        return replace(result, record=snapshot.map(result.key), snapshot=snapshot)

    return replace(
        results,
        name="Coded study",
        snapshot=snapshot,
        run=coded_run(results.run) if results.run else None,
        earlier_run=lambda seq: coded_run(run) if (run := results.earlier_run(seq)) else None,
        rows={row.key: row for row in rows},
        maps=_map_values(results.maps, coded_map),
        removed_maps=_map_values(results.removed_maps, coded_map),
    )
