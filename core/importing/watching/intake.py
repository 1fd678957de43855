"""One watched file into the study, through the ordinary import, and never twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from core.actions import targets
from core.actions.checks import details_of
from core.actions.histology import declare_shave, take_back_shave
from core.actions.specimens import set_margin
from core.ids import target_likeness
from core.importing.apply import import_found
from core.importing.entries import Gathered, Options, TargetEntry
from core.importing.watching.folder import stem_of
from core.importing.watching.places import Place, Placing
from core.importing.watching.wholeness import completes, is_part_of
from core.study import watch_rows
from core.study.records import Target, TargetDetails
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.study.watch_rows import WatchedFile

_COMPARED = 6


@dataclass
class StoredTargets:
    """The keys of a file's targets."""

    new: list[int] = field(default_factory=list)
    """The targets that the file added, or whose spectrum it completed."""
    added: list[int] = field(default_factory=list)
    repeated: list[int] = field(default_factory=list)


@dataclass
class Intake:
    study: Study
    reader: int | str
    options: Options
    watch: int
    """Where in the audit trail the watching began."""
    files: list[WatchedFile]
    """The files of every watch so far, oldest first."""

    def store(
        self, file: WatchedFile, found: Gathered, placings: Sequence[Placing]
    ) -> StoredTargets:
        """Store a file's spots, each with its placing. One that is known stays where it is."""
        study, stored = self.study, StoredTargets()
        with study.edit(self.reader) as edit:
            fresh: dict[str, TargetEntry] = {}
            placing_of: dict[str, Placing] = {}
            for entry, placing in zip(found.entries, placings, strict=True):
                if entry.digest not in fresh and not self._is_known(entry, file, stored):
                    fresh[entry.digest] = _placed(entry, placing.place)
                    placing_of[entry.digest] = placing
            if fresh:
                found = replace(found, entries=_with_free_ids(list(fresh.values()), edit.before))
                import_found(study, self.reader, found, self.options)
            for digest, placing in placing_of.items():
                key = edit.targets_that_had(digest)[-1]
                details = replace(details_of(edit, key), repeat_of=placing.repeat_of)
                if placing.repeat_of:
                    targets.edit_target(study, self.reader, key, details)
                self._declare_shave(details, placing.place)
                stored.added.append(key)
            stored.new += stored.added
            records = [replace(file, target=key) for key in (*stored.repeated, *stored.new)]
            watch_rows.add_files(edit, self.watch, records)
        self.files += records
        return stored

    def move(self, keys: Sequence[int], place: Place) -> None:
        with self.study.edit(self.reader) as edit:
            was = details_of(edit, keys[0])
            set_margin(self.study, self.reader, keys, place.specimen, place.margin)
            self._declare_shave(details_of(edit, keys[0]), place)
            if was.patient and _is_unused_shave(
                edit.snapshot(), was.patient, was.specimen, self.watch
            ):
                take_back_shave(self.study, self.reader, was.patient, was.specimen)

    def _declare_shave(self, details: TargetDetails, place: Place) -> None:
        """Declare a shave with its first spot, so that one begun by mistake leaves no trace."""
        if (old := place.replaces) and details.patient and details.specimen == place.specimen:
            shave = place.specimen, old.specimen, old.margin
            declare_shave(self.study, self.reader, details.patient, *shave)

    def change_backgrounds(self, entries: Mapping[int, TargetEntry]) -> None:
        """Give stored targets, by their keys, the backgrounds of these entries."""
        with self.study.edit(self.reader):
            for key, entry in entries.items():
                assert entry.spectrum
                targets.set_spectrum(self.study, self.reader, key, entry.spectrum, entry.background)

    def _is_known(self, entry: TargetEntry, file: WatchedFile, stored: StoredTargets) -> bool:
        assert entry.spectrum
        snapshot = self.study.snapshot
        everyone = snapshot.removed.targets | snapshot.targets
        for target in everyone.values():
            if target.spectrum and target.spectrum.digest == entry.digest:
                stored.repeated.append(target.key)
                return True
        namesakes = [earlier for earlier in self.files if earlier.name == file.name]
        recent = [*self.files[-_COMPARED:], *namesakes[-_COMPARED:]]
        recent += [earlier for earlier in self.files if earlier.sha == file.sha]
        stem = stem_of(file.name)
        recent += [earlier for earlier in self.files if stem_of(earlier.name) == stem][-_COMPARED:]
        for key in dict.fromkeys(earlier.target for earlier in reversed(recent)):
            record = everyone[key].spectrum if key else None
            if key is None or record is None:
                continue
            old, _ = self.study.raw(record)
            has_grown = any(
                earlier.target == key and earlier.size < file.size for earlier in namesakes
            )
            if key in snapshot.targets and completes(entry.spectrum, old, has_grown):
                targets.set_spectrum(self.study, self.reader, key, entry.spectrum, entry.background)
                stored.new.append(key)
                return True
            if is_part_of(entry.spectrum, old):
                stored.repeated.append(key)
                return True
        return False


def _is_unused_shave(snapshot: Snapshot, patient: int, specimen: str, since: int) -> bool:
    """Return whether a shave was declared since then, and nothing is on it or replaces it."""
    shaves = snapshot.margins.shaves_of(patient)
    used = {m.details.specimen for m in snapshot.measurements() if m.patient == patient}
    used |= {shave.replaced_specimen for shave in shaves}
    return specimen not in used and any(s.specimen == specimen and s.seq > since for s in shaves)


def _placed(entry: TargetEntry, place: Place) -> TargetEntry:
    """Give the place as a file's name would, so that a planned target keeps its own margin."""
    provenance = replace(entry.provenance, specimen=place.specimen, margin=place.margin)
    return replace(entry, specimen="", margin="", provenance=provenance)


def _with_free_ids(entries: list[TargetEntry], snapshot: Snapshot) -> list[TargetEntry]:
    """Give an entry whose id is taken a new one, such as "T1 (2)": it is another target."""

    def ids(target: Target) -> tuple[str, str]:
        return snapshot.ids_of(target)[0], target_likeness(target.label)

    everyone = snapshot.removed.targets | snapshot.targets
    patients = {entry.patient for entry in entries}
    their_targets = (
        target for target in everyone.values() if snapshot.ids_of(target)[0] in patients
    )
    taken = {ids(target) for target in their_targets if target.spectrum}
    named = []
    for entry in entries:
        labels = (entry.target if n == 1 else f"{entry.target} ({n})" for n in count(1))
        label = next(
            candidate
            for candidate in labels
            if (entry.patient, target_likeness(candidate)) not in taken
        )
        taken.add((entry.patient, target_likeness(label)))
        named.append(replace(entry, target=label))
    return named
