"""Choosing what goes into a packet. Whatever is not listed here stays out of it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from core.actions.readers import checked_name
from core.blinding.grades import grades_of, has_to_grade
from core.blinding.histology import has_to_state
from core.blinding.outlines import can_outline_blind
from core.errors import UserError
from core.results.margins import margins_of
from core.results.reading import read_results
from core.results.results import Results
from core.review.obstacles import obstacle
from core.study.labels import clean_label
from core.study.on_slides import patients_on, slides_of
from core.study.packet_file import Field
from core.study.packet_records import PacketSpecimen
from core.study.records import NO_READER, SlideRecord, StudySettings
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count, listing, natural

_DONE = "that {reader} has graded or been shown already"
_NO_FIELD = "with no position on a slide, or no scale"
_SHARED = "on a slide that also holds a patient who was not chosen"


@dataclass(frozen=True)
class Contents:
    reader: str
    settings: StudySettings
    patients: dict[int, str]
    slides: list[SlideRecord]
    fields: list[Field]
    specimens: list[PacketSpecimen]
    left_out: Counter[str]
    """How many of the chosen patients' targets are not in it, by the reason."""

    @property
    def in_words(self) -> str:
        margins = sum(len(specimen.margins) for specimen in self.specimens)
        parts = {
            f"{count(len(self.fields), 'field')} to grade": self.fields,
            f"{count(margins, 'margin')} to state": margins,
            count(len(self.slides), "slide"): self.slides,
        }
        held = listing(words for words, any_there in parts.items() if any_there)
        return f"{held}, of {count(len(self.patients), 'patient')}" if self.patients else held

    @property
    def notes(self) -> list[str]:
        return [
            f"Left out: {count(number, 'target')} {why.format(reader=self.reader)}."
            for why, number in self.left_out.items()
        ]


def patients_named(study: Study, labels: Iterable[str]) -> set[int]:
    known = {label: key for key, label in study.snapshot.patients.items()}
    wanted = list(map(clean_label, labels))
    if unknown := [f'"{label}"' for label in wanted if label not in known]:
        have = f" Its patients are {listing(sorted(known, key=natural), 20)}." if known else ""
        raise UserError(f"The study has no patient {listing(unknown)}.{have}")
    return {known[label] for label in wanted}


def contents_for(study: Study, name: str, patients: Collection[int] | None = None) -> Contents:
    """List a reader's packet: by default for every patient on whom they have blind work left."""
    results = read_results(study)
    snapshot, name = results.snapshot, checked_name(name)
    if snapshot.packet:
        raise UserError(f"{study.path.name} is itself a packet. Make packets from its study.")
    reader = snapshot.reader_named(name) or NO_READER
    chosen: set[int | None] = {*snapshot.patients, None} if patients is None else set(patients)
    owners = {key: patients_on(snapshot, slide) for key, slide in snapshot.slides.items()}
    closed = {snapshot.slides[k].fingerprint for k, own in owners.items() if own - {*chosen, None}}
    allowed = {k for k, s in snapshot.slides.items() if owners[k] and s.fingerprint not in closed}
    fields, left_out = _fields(snapshot, reader, chosen, allowed)
    specimens = list(_specimens(results, reader, chosen))
    if patients is None:
        maps = (m for m in snapshot.maps.values() if can_outline_blind(snapshot, m, reader))
        chosen = {field.patient for field in fields} | {specimen.patient for specimen in specimens}
        chosen |= {record.patient for record in maps if slides_of(snapshot, record.patient)}
    needed = {field.position.slide for field in fields}
    needed |= {key for key in allowed if owners[key] <= chosen}
    slides = [slide for key, slide in snapshot.slides.items() if key in needed]
    contents = Contents(
        snapshot.readers.get(reader, name),
        _settings(snapshot),
        {
            key: label
            for key, label in snapshot.patients.items()
            if key in chosen or any(slide.patient == key for slide in slides)
        },
        slides,
        fields,
        specimens,
        left_out,
    )
    if not (slides or specimens):
        nothing = f"There is nothing for {name} to read: no field to grade, and no margin to state."
        raise UserError(" ".join([nothing, *contents.notes]))
    return contents


def _settings(snapshot: Snapshot) -> StudySettings:
    settings = snapshot.settings
    return StudySettings(
        field_um=settings.field_um,
        spot_um=settings.spot_um,
        spectrum_while_grading=False,
        simulated=settings.simulated,
        asks_tissue=snapshot.uses_tissue,
        tissue_types=settings.tissue_types,
    )


def _fields(
    snapshot: Snapshot, reader: int, patients: Collection[int | None], slides: Collection[int]
) -> tuple[list[Field], Counter[str]]:
    fields, left_out = [], Counter[str]()
    for target in snapshot.targets.values():
        slide, details = snapshot.slide_of(target.position), target.details
        if (target.patient or (slide.patient if slide else None)) not in patients:
            continue
        if not has_to_grade(reader, target, grades_of(target, snapshot)):
            left_out[_DONE] += 1
        elif not (slide and target.position) or obstacle(target, snapshot):
            left_out[_NO_FIELD] += 1
        elif slide.key not in slides:
            left_out[_SHARED] += 1
        else:
            where = details.patient, details.specimen, details.margin
            fields.append(Field(target.key, target.label, *where, target.position))
    return fields, left_out


def _specimens(
    results: Results, reader: int, patients: Collection[int | None]
) -> Iterator[PacketSpecimen]:
    """Yield the margins to state. Which of them others have stated plays no part in that."""
    snapshot = results.snapshot
    unstated = replace(snapshot, margins=replace(snapshot.margins, statements={}))
    rows, maps = defaultdict(list), defaultdict(list)
    for row in results.rows.values():
        rows[row.target.patient].append(row)
    for result in results.maps.values():
        maps[result.record.patient].append(result)
    for patient in (key for key in snapshot.patients if key in patients):
        margins = defaultdict(list)
        every_face = snapshot.margins.is_in_use
        for margin in margins_of(
            unstated, patient, rows[patient], maps[patient], every_face=every_face
        ):
            if has_to_state(snapshot, reader, margin.site):
                margins[margin.specimen].append(margin.name)
        measured = [*(row.target for row in rows[patient]), *(m.record for m in maps[patient])]
        for name, own in margins.items():
            on_it = [m for m in measured if m.details.specimen.casefold() == name.casefold()]
            keys = (tuple(m.key for m in on_it if m.kind == kind) for kind in ("target", "map"))
            yield PacketSpecimen(patient, name, tuple(own), *keys)
