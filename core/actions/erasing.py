"""Erasing a patient who has withdrawn consent. Unlike a removal, it cannot be undone."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from core import codec
from core.errors import UserError
from core.ids import patient_likeness
from core.models.model import Model
from core.progress import Progress, silent, stage
from core.results import map_parts, run_parts
from core.results.cases.case import Case, measurements_by_case
from core.results.cases.signature import digest
from core.results.held_out import patients_with_copies
from core.results.reading import read_results
from core.results.run_parts import Outcome
from core.study import creation, old_copies
from core.study.belongings import Belongings
from core.study.erasure import Erasure, Traces
from core.study.labels import clean_label
from core.study.records import Measurement, RunRecord
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count, listing


def patient_named(study: Study, label: str) -> int:
    """Return the key of the patient with exactly this id, who may have been removed."""
    everyone = study.snapshot.patients | study.snapshot.removed.patients
    keys = [key for key, known in everyone.items() if known == clean_label(label)]
    if len(keys) > 1:
        raise UserError(
            f'{len(keys)} patients have the id "{label}", counting removed ones. Erase them in '
            "the window, under Study > Patients and slides."
        )
    if not keys:
        have = f" Its patients are {listing(everyone.values(), 20)}." if everyone else ""
        raise UserError(f'The study has no patient "{label}".{have}')
    return keys[0]


def _belongings(study: Study, patient: int) -> Belongings:
    study.require_writable()
    if not study.snapshot.any_patient_label(patient):
        raise UserError("That patient is no longer in the study.")
    return Belongings.of(study.snapshot, patient)


def _set_aside(study: Study) -> str:
    return listing(f'"{path.name}"' for path in old_copies.set_aside_beside(study.path))


def question(study: Study, patient: int) -> str:
    """Return what to ask first: what goes, and what cannot be reached."""
    theirs, label = _belongings(study, patient), study.snapshot.any_patient_label(patient)
    sizes = {"target": len(theirs.targets), "map": len(theirs.maps), "slide": len(theirs.slides)}
    held = listing(count(size, kind) for kind, size in sizes.items() if size)
    with_all = f", their {held}, with all spectra, photos, grades, notes, scores and signed reports"
    set_aside = _set_aside(study)
    paragraphs = [
        f"Erase patient {label} for good? This is for withdrawn consent, and cannot be undone.",
        f"What goes: their id{with_all if held else ''}. The id also goes from the audit trail "
        "and from other patients' notes and labels. The automatic backups are replaced by a new "
        f"one.{f' Deleted too: {set_aside}.' if set_aside else ''}",
        "What stays: the fact that one patient was erased. A model that learned from them is out "
        "of date until you train again. Other patients' signed reports are not changed.",
        "What this cannot reach, and you must see to yourself: slide and spectrum files, exports, "
        "PDFs, packets, saved models, and your own backups and copies of the study.",
    ]
    if strays := _from_their_folder(study.snapshot, theirs, label):
        paragraphs.append(
            f"Not erased: {strays} without a patient, from a folder or file named "
            f"{label}. If they are this patient's, give them to the patient first."
        )
    return "\n\n".join(paragraphs)


def _from_their_folder(snapshot: Snapshot, theirs: Belongings, label: str) -> str:
    """Count in words the targets and maps that have no patient, but may well be this one's."""
    kinds: dict[str, Iterable[Measurement]] = {
        "target": (snapshot.targets | snapshot.removed.targets).values(),
        "map": (snapshot.maps | snapshot.removed.maps).values(),
    }
    sizes = {
        kind: sum(
            patient_likeness(found.folder_patient) == patient_likeness(label)
            for found in measurements
            if found.patient is None and not theirs.includes((kind, found.key))
        )
        for kind, measurements in kinds.items()
    }
    return listing(count(size, kind) for kind, size in sizes.items() if size)


def erase_patient(
    study: Study, reader: int | str, patient: int, progress: Progress = silent
) -> list[str]:
    """Erase the patient from the study and its automatic backups. Return what to tell the user."""
    set_aside = _set_aside(study)
    progress(0, "Copying the study")
    with study.rewriting(stage(progress, 0.6, 1)) as (draft, draft_path):
        theirs = _belongings(study, patient)
        progress(0.2, "Erasing the patient")
        was_signed, digests = study.snapshot.signatures, _digests_of_signed_cases(study)
        erasure = Erasure(draft, study.path.parent, study.snapshot, reader, theirs)
        with creation.unprotected(draft):
            renamed = [_erase_from_run(study, erasure, run) for run in study.snapshot.runs]
            traces = erasure.erase_rows()
        progress(0.4, "Checking the study")
        with Study(draft_path, write=False) as erased:
            new_digests = _digests_of_signed_cases(erased)
        for case, new in new_digests.items():
            if was_signed[case].digest == digests.get(case) != new:
                erasure.keep_signed(was_signed[case].stamp.seq, new)
    if any(renamed):
        traces.signed.update(filter(None, new_digests))
    return list(_in_words(study.snapshot, traces, set_aside))


def _digests_of_signed_cases(study: Study) -> dict[int | None, str]:
    if not study.snapshot.signatures:
        return {}
    results = read_results(study)
    parts = measurements_by_case(results)
    signed = results.snapshot.signatures.keys() & parts.keys()
    return {patient: digest(Case.of(results, patient, parts[patient])) for patient in signed}


def _erase_from_run(study: Study, erasure: Erasure, run: RunRecord) -> bool:
    """Take the patient's scores out of a run. Return whether the model's name had their id."""
    seq, theirs, model = run.stamp.seq, erasure.theirs, None
    for key in theirs.maps:
        erasure.replace_run_part(seq, map_parts.scores_part(key), ())
    with suppress(*codec.ERRORS):  # a run that the migration could not read is no obstacle
        model = run_parts.read_model(study.run_part(run.parent or seq, run_parts.MODEL))
    _erase_from_outcome(study, erasure, seq, model)
    if run.parent:
        return False

    maps = map_parts.read_training_maps(study.run_part(seq, map_parts.TRAINING_MAPS))
    if not theirs.maps.isdisjoint(maps):
        others = [part for key, part in maps.items() if key not in theirs.maps]
        erasure.replace_run_part(
            seq, map_parts.TRAINING_MAPS, map_parts.write_training_maps(others)
        )
    digests = frozenset(model.trained_on if model else ())
    if any(m.is_among(digests) for m in erasure.before.measurements() if theirs.includes(m.id)):
        erasure.note_learned_from(seq)
    *nameless, name = study.run_part(seq, run_parts.MODEL)
    new_name = erasure.scrubber.text(name.decode()).encode()
    if new_name != name:
        erasure.replace_run_part(seq, run_parts.MODEL, [*nameless, new_name])
    return new_name != name


def _erase_from_outcome(study: Study, erasure: Erasure, seq: int, model: Model | None) -> None:
    pieces = study.run_part(seq, run_parts.OUTCOME)
    try:
        outcome = run_parts.read_outcome(pieces)
    except codec.ERRORS:  # there is none, or it is of no use and may hold their scores
        erasure.replace_run_part(seq, run_parts.OUTCOME, ())
        return
    entries, theirs = outcome.entries, erasure.theirs
    rows = [row for row, entry in enumerate(entries) if entry.target not in theirs.targets]
    if len(rows) == len(entries):
        return
    erasure.replace_run_part(seq, run_parts.OUTCOME, run_parts.write_outcome(_only(outcome, rows)))
    # What the erased rows showed, of who taught the model, still decides what is held out.
    if found := set(filter(None, patients_with_copies(model, entries) if model else ())):
        known = run_parts.read_patients(study.run_part(seq, run_parts.TRAINING_PATIENTS))
        patients = run_parts.write_patients(sorted(found.union(known)))
        erasure.replace_run_part(seq, run_parts.TRAINING_PATIENTS, patients)


def _only(outcome: Outcome, rows: list[int]) -> Outcome:
    scores = outcome.scores
    kept = replace(
        scores,
        repeats={name: numbers[rows] for name, numbers in scores.repeats.items()},
        measures={name: numbers[rows] for name, numbers in scores.measures.items()},
        problems=tuple(scores.problems[row] for row in rows),
        headline=scores.headline[rows],
        threshold=scores.threshold[rows],
        above_threshold=scores.above_threshold[rows],
    )
    return replace(outcome, entries=tuple(outcome.entries[row] for row in rows), scores=kept)


def _in_words(snapshot: Snapshot, traces: Traces, set_aside: str) -> Iterator[str]:
    yield "The patient is erased. The automatic backups were replaced by one without them."
    if set_aside:
        yield f"Deleted too: {set_aside}."
    current = next((run for run in reversed(snapshot.runs) if run.parent is None), None)
    if current and current.erased_patients:
        yield "The model learned from an erased patient, and is out of date. Train again."
    if signed := sorted(map(snapshot.any_patient_label, traces.signed)):
        yield (
            f"The signed reports of {listing(signed, 20)} are kept as they were signed, and may "
            "still name the erased patient or show a measurement of theirs."
        )
    if slides := [
        snapshot.slides[key].name for key in sorted(traces.slides) if key in snapshot.slides
    ]:
        yield (
            f"The path of {listing(slides)} had the id in it. Rename the file or its folder, then "
            "press Find the file under Study > Patients and slides."
        )
    if traces.namesakes:
        yield f"These ids contain the erased one, and stay: {listing(traces.namesakes)}."
