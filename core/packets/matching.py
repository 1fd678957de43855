"""Finding a packet's reader, patients, slides and fields in its study as that is now."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from core.blinding.grades import same_size
from core.errors import UserError
from core.packets.returned import Returned
from core.study.edit import Edit
from core.study.margin_records import Site
from core.study.on_slides import patients_on
from core.study.records import Grade, Position, SlideRecord, Target


class Unmatched(Exception):
    """Some of the reader's work has no place in the study. It says why, and what would mend it."""


_ERASED = "the patient was erased"
_ANOTHERS_SLIDE = "a slide that the reader saw as this patient's is now another's"
_LOST = (
    "the study has gone back to a backup, and no longer has that. Unless it was erased, import it "
    "and merge this packet again"
)


def _removed(what: str) -> Unmatched:
    return Unmatched(f"the {what} was removed. Undo that under Study > Restore, and merge again")


class Matching:
    """Keys name the same things as long as the study remembers writing the packet. If it has gone
    back to a backup from before that, things are known by their slides, ids and positions."""

    def __init__(self, returned: Returned, edit: Edit) -> None:
        if edit.before.packet:
            raise UserError("This is itself a packet. Import into the study that it came from.")
        if returned.packet.study_id != edit.study_id():
            raise UserError(
                f"{returned.name} was made from another study, and nothing of it was merged. "
                "Import it into the study that it came from. To read it yourself, open it."
            )
        self._returned, self._then, self._now = returned, returned.snapshot, edit.before
        self._edit = edit
        self._addressee = edit.reader_of_packet(returned.packet.id)

    @cached_property
    def reader(self) -> int:
        """Adds the reader, if the study has lost them."""
        if self._addressee:
            return self._addressee
        by_mark = {mark: key for key, mark in self._edit.reader_marks().items()}
        known = by_mark.get(self._returned.packet.reader_mark)
        return known or self._edit.reader_named(self._returned.reader)

    def is_erased(self, patient: int | None) -> bool:
        return bool(self._addressee and patient) and not self._now.any_patient_label(patient)

    def _find_slide(self, key: int) -> SlideRecord | None:
        every = self._now.removed.slides | self._now.slides
        if self._addressee:
            return every.get(key)
        was = self._then.slides[key]
        image = self._returned.packet.fingerprints[key], was.bounds_px, was.orientation
        alike = [s for s in every.values() if (s.fingerprint, s.bounds_px, s.orientation) == image]
        return max(alike, key=lambda s: (s.key in self._now.slides, s.key == key), default=None)

    def slide(self, key: int) -> SlideRecord:
        slide = self._find_slide(key)
        if slide is None:
            raise Unmatched(_ERASED if self._addressee else _LOST)
        if slide.key not in self._now.slides:
            raise _removed("slide")
        return slide

    @cached_property
    def _slides_by_patient(self) -> dict[int | None, list[SlideRecord]]:
        """For each patient in the packet, the study's records of the slides that were theirs."""
        found: dict[int | None, list[SlideRecord]] = {}
        for was in self._then.slides.values():
            owners, slide = patients_on(self._then, was), self._find_slide(was.key)
            if slide and len(owners) == 1:
                found.setdefault(owners.pop(), []).append(slide)
        return found

    def _owners(self, patient: int) -> set[int]:
        slides = self._slides_by_patient.get(patient, ())
        return {owner for slide in slides for owner in patients_on(self._now, slide) if owner}

    def patient(self, key: int) -> int:
        """Return the patient, who may have been removed."""
        if self.is_erased(key):
            raise Unmatched(_ERASED)
        if self._addressee:
            return key
        everyone, label = self._now.removed.patients | self._now.patients, self._then.patients[key]
        named = [known for known in everyone if everyone[known] == label]
        found = self._owners(key) or set(named[-1:])
        if len(found) != 1:
            raise Unmatched(_LOST)
        if named and found.isdisjoint(named):
            raise Unmatched(_ANOTHERS_SLIDE)
        return found.pop()

    def erased_ids(self) -> Iterator[str]:
        """Yield the ids in the packet of patients who were erased, or may have been."""
        for key, label in self._then.patients.items() if self._now.erased_patients else ():
            try:
                self.patient(key)
            except Unmatched:
                yield label

    def _place(self, was: Target) -> Position:
        assert was.position
        return replace(was.position, slide=self.slide(was.position.slide).key)

    @cached_property
    def _targets_by_patient(self) -> dict[int | None, list[Target]]:
        """The removed ones come first."""
        found = defaultdict(list)
        for target in (self._now.removed.targets | self._now.targets).values():
            found[target.patient].append(target)
        return found

    def _find_target(self, was: Target) -> Target | None:
        now = self._now
        by_key = now.targets.get(was.key) or now.removed.targets.get(was.key)
        if self._addressee and not (by_key and by_key.is_removed):
            return by_key
        patient = self.patient(was.patient) if was.patient else None
        own = self._targets_by_patient[patient]
        if named := [target for target in own if target.label == was.label]:
            return named[-1]
        if self._addressee:
            return by_key
        place = self._place(was)
        there = [t for t in own if t.position and not t.position.distance_um(place, None)]
        return there[0] if len(there) == 1 else None

    def target(self, key: int) -> Target:
        """Return the target, if it still marks the field that the reader saw."""
        was = self._then.targets[key]
        target = None if self.is_erased(was.patient) else self._find_target(was)
        if target is None:
            raise Unmatched(_ERASED if self._addressee else _LOST)
        if target.is_removed:
            raise _removed("target")
        place = self._place(was)
        mpp, spot_um = was.moves[-1].mpp, self._then.settings.spot_um
        if target.position is None or place.distance_um(target.position, mpp) > spot_um:
            raise Unmatched("the field has moved since. Send a new packet to have it graded there")
        return target

    def find_placed(self, was: Target) -> Target | None:
        with suppress(Unmatched):
            return self.target(was.key)
        return None

    def grade(self, key: int, grade: Grade) -> Grade:
        """Return the grade with its place in the study, if the field still has the same size."""
        placed = replace(grade, position=self._place(self._then.targets[key]))
        if not same_size(placed, self._now):
            raise Unmatched(
                "the field's size, or its slide's scale, has changed since. Send a new packet to "
                "have it graded as it is now"
            )
        return placed

    def specimen(self, site: Site, name: str) -> tuple[int, str]:
        """Return a margin's patient, and the name that its specimen has now."""
        assert site.patient
        patient = self.patient(site.patient)
        if patient not in self._now.patients:
            raise _removed("patient")
        slides = self._slides_by_patient.get(site.patient, ())
        if any(slide.patient not in (None, patient) for slide in slides):
            raise Unmatched(_ANOTHERS_SLIDE)
        names = self._specimen_names(site, patient)
        if not names or site.specimen in map(str.casefold, names):
            return patient, name
        if len(names) > 1:
            raise Unmatched("the specimen has been divided since. Send a new packet")
        return patient, names.pop()

    def _specimen_names(self, site: Site, patient: int) -> set[str]:
        """Return the specimens to which what was measured on the margin's specimen now belongs."""
        now = self._now
        if not self._addressee:  # the keys may have gone to other measurements since
            fields = (t for t in self._then.targets.values() if t.patient == site.patient)
            on_it = (t for t in fields if t.details.specimen.casefold() == site.specimen)
            found = filter(None, map(self.find_placed, on_it))
            return {target.details.specimen for target in found if target.patient == patient}
        measured = (
            every.get(key)
            for specimen in self._returned.packet.specimens
            if (specimen.patient, specimen.name.casefold()) == (site.patient, site.specimen)
            for every, keys in ((now.targets, specimen.targets), (now.maps, specimen.maps))
            for key in keys
        )
        return {m.details.specimen for m in measured if m and m.patient == patient}
