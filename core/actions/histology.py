"""Stating the histology of margins, and declaring shaves."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.actions.checks import check_patient
from core.blinding.disclosures import blindness
from core.blinding.histology import histology_of, is_blind_for, results_may_be_known_on
from core.blinding.sites import sites_by_patient
from core.errors import UserError
from core.review.findings import check_finding, parse_finding
from core.study.edit import Edit
from core.study.labels import checked_label, optional_label
from core.study.margin_records import MarginFinding, Shave, Site
from core.study.records import Blindness
from core.study.store import Study
from core.words import count


@dataclass(frozen=True)
class NewStatement:
    patient: int
    specimen: str
    margin: str
    finding: MarginFinding | None
    """None takes the reader's statement back."""
    reader: int
    utc: str = ""
    """When it was made, if not now."""


def _checked_names(edit: Edit, patient: int | None, specimen: str, margin: str) -> tuple[str, str]:
    if patient is None:
        raise UserError("A margin belongs to a patient. Give these targets a patient id first.")
    check_patient(edit, patient)
    return optional_label(specimen, "specimen"), checked_label(margin, "margin").lower()


def state_histology(
    study: Study,
    reader: int | str,
    patient: int,
    specimen: str,
    margin: str,
    histology: str | None,
    invasive_mm: str = "",
    dcis_mm: str = "",
) -> None:
    """Store a margin's histology and distances, as typed. None takes the reader's own back."""
    finding = None if histology is None else parse_finding(histology, invasive_mm, dcis_mm)
    with study.edit(reader) as edit:
        site = Site.of(patient, *_checked_names(edit, patient, specimen, margin))
        if histology_of(edit.snapshot(), site).own.get(edit.reader) != finding:
            new = NewStatement(patient, specimen, margin, finding, edit.reader)
            store_statements(edit, [new], is_imported=edit.reader_is_unknown)


def import_histology(
    study: Study, importer: int | str, given: Iterable[NewStatement], stated_blind: bool = False
) -> None:
    """Store statements that were made outside the window."""
    with study.edit(importer) as edit:
        stored = store_statements(edit, given, is_imported=True, stated_blind=stated_blind)
        if stated := list(stored.values()).count(Blindness.STATED):
            edit.log("stated that imported histology was given blind", count(stated, "margin"))


def store_statements(
    edit: Edit, given: Iterable[NewStatement], is_imported: bool, stated_blind: bool = False
) -> dict[int, Blindness]:
    """Store the statements, and return how each counts, by its seq."""
    snapshot, stored, blindness_by_seq = edit.snapshot(), {}, {}
    for new in given:
        names = _checked_names(edit, new.patient, new.specimen, new.margin)
        site = Site.of(new.patient, *names)
        if new.finding:
            check_finding(new.finding)
        may_know = is_imported and results_may_be_known_on(snapshot, site)
        how = blindness(not is_blind_for(snapshot, new.reader, site), may_know, stated_blind)
        with edit.acting_as(new.reader, new.utc):
            seq = edit.add_statement(new.patient, *names, new.finding, how, new.reader)
        stored[seq], blindness_by_seq[seq] = site, how
    _note_late_references(edit, stored)
    return blindness_by_seq


def _note_late_references(edit: Edit, stored: dict[int, Site]) -> None:
    """Whoever has seen a result is recorded again before seeing a later reference beside it."""
    snapshot = edit.snapshot()
    for seq, site in stored.items():
        histology = histology_of(snapshot, site)
        if site.patient and histology.is_late and histology.reference_seq == seq:
            stays = sites_by_patient(snapshot)[site.patient].telling(site)
            edit.note_late_histology({s.measurement.id for s in stays if s.disclosed_at}, seq)


# Shaves


def check_shave(patient: int | None, shave: Shave, declared: Iterable[Shave]) -> None:
    """Refuse a shave that does not fit the patient's other `declared` ones."""

    def replaced(by: Shave) -> Site:
        return Site.of(patient, by.replaced_specimen, by.replaced_margin)

    name = shave.specimen.casefold()
    others = {s.specimen.casefold(): s for s in declared if s.specimen.casefold() != name}
    for other in others.values():
        if replaced(other) == replaced(shave):
            raise UserError(
                f'"{other.specimen}" already replaces that {shave.replaced_margin} margin. A '
                f'second shave there replaces the margin of "{other.specimen}".'
            )
    under = replaced(shave).specimen
    while under in others:
        under = replaced(others[under]).specimen
    if under == name:
        raise UserError(
            f'"{shave.specimen}" cannot replace a margin of itself, or of its own shave. Give the '
            "shave a specimen name of its own."
        )


def declare_shave(
    study: Study,
    reader: int | str,
    patient: int,
    specimen: str,
    replaced_specimen: str,
    replaced_margin: str,
) -> None:
    """Record that `specimen` replaces one margin of another. Neither needs a measurement yet."""
    with study.edit(reader) as edit:
        replaced = _checked_names(edit, patient, replaced_specimen, replaced_margin)
        shave = Shave(0, checked_label(specimen, "shave"), *replaced)
        declared = edit.shaves_of(patient)
        if not any(shave.is_like(other) for other in declared):
            check_shave(patient, shave, declared)
            edit.add_shave(patient, shave.specimen, *replaced)


def take_back_shave(study: Study, reader: int | str, patient: int, specimen: str) -> None:
    """Make a shave an ordinary specimen again."""
    with study.edit(reader) as edit:
        check_patient(edit, patient)
        for shave in edit.shaves_of(patient):
            if shave.specimen.casefold() == specimen.casefold():
                edit.add_shave(patient, shave.specimen, shave.replaced_specimen, "")
