"""Merging a packet: each of the reader's acts is stored once, as if it had been done here now.

It keeps its own time, but takes its place in the audit trail after all that is there already. That
place, and no clock, decides whether it can still reach a reference.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from core.actions import annotations
from core.actions.histology import NewStatement, store_statements
from core.actions.targets import edit_target
from core.blinding.disclosures import blindness, first_disclosure
from core.blinding.grades import grades_of, is_closed_to, latest_grade, not_undone
from core.blinding.outlines import has_seen_slides_patient
from core.packets.matching import Matching, Unmatched
from core.packets.outcome import Outcome, Work
from core.packets.returned import Act, Returned
from core.study.annotation_rows import Change
from core.study.edit import Edit
from core.study.margin_records import Site
from core.study.mentions import Mentions
from core.study.packet_rows import Owner
from core.study.records import ERASED, Blindness, Grade, Note, Stamp, Target
from core.study.store import Study

T = TypeVar("T")


class _Undone(Exception):
    """Leaves a transaction without storing it."""


def preview(study: Study, importer: int | str, returned: Returned) -> Outcome:
    """Return what `merge` would, and change nothing."""
    return merge(study, importer, returned, is_trial=True)


def merge(study: Study, importer: int | str, returned: Returned, is_trial: bool = False) -> Outcome:
    """Store all that is new in the packet and still has its place, in one transaction."""
    with suppress(_Undone), study.edit(importer) as edit:
        outcome = _Merger(study, edit, returned).run()
        if is_trial or not outcome.merged:
            raise _Undone
    return outcome


class _Merger:
    def __init__(self, study: Study, edit: Edit, returned: Returned) -> None:
        self._study, self._edit, self._returned = study, edit, returned
        self._then, self._now = returned.snapshot, edit.before
        self._match = Matching(returned, edit)
        self._reader = self._match.reader
        self._seqs = edit.merged_work()
        name = self._now.readers.get(self._reader, returned.reader)
        self._seq = edit.log("merged a packet", f"from {name}")
        work = returned.grades, returned.notes, returned.tissues, returned.outlines
        self._outcome = Outcome(name, has_work=any(work) or bool(returned.statements))

    def run(self) -> Outcome:
        returned = self._returned
        for changes in filter(self._new, returned.outlines.values()):
            slide = self._then.slides[changes[0].done.annotation.slide]
            with self._naming(f"annotations on {slide.name}", slide.patient):
                self._merge_outline(changes)
        self._merge_statements()
        for key, was in self._then.targets.items():
            self._outcome.ungraded += not self._is_graded(was)
            self._on_target(was, returned.grades.get(key, []), self._merge_grades)
            self._on_target(was, returned.notes.get(key, []), self._merge_notes)
            self._on_target(was, returned.tissues.get(key, []), self._merge_tissue)
        return self._outcome

    # What all kinds of work share

    def _new(self, acts: Sequence[Act[T]]) -> list[Act[T]]:
        return [act for act in acts if act.digest not in self._seqs]

    def _note_merged(self, acts: Iterable[Act[T]], seq: int, owner: Owner) -> None:
        for act in acts:
            self._seqs[act.digest] = seq
            self._edit.note_merged(act.digest, seq, owner)

    def _title(self, name: str, patient: int | None) -> str:
        label = self._then.patient_label(patient)
        return f"{name} of {label}" if label else name

    @contextmanager
    def _naming(self, name: str, patient: int | None) -> Iterator[None]:
        """Name the work in the outcome, if the block finds that it has no place."""
        try:
            yield
        except Unmatched as why:
            is_erased = self._match.is_erased(patient)
            title = self._then.patient_label(patient) if is_erased else self._title(name, patient)
            self._outcome.refused[str(why)][title] = None

    def _count(self, kind: Work, is_blind: bool = True) -> None:
        self._outcome.merged[kind] += 1
        if not is_blind:
            self._outcome.not_blind[kind] += 1

    def _check_is_latest(self, acts: Sequence[Act[T]], here: Iterable[Stamp]) -> None:
        """Refuse work that the same reader has done again since, here or in another packet."""
        own = {self._seqs.get(act.digest) for act in acts}
        others = (stamp for stamp in here if stamp.reader == self._reader and stamp.seq not in own)
        if any(stamp.utc > acts[-1].stamp.utc for stamp in others):
            raise Unmatched(f"the study has later work by {self._outcome.reader}, which stands")

    @cached_property
    def _erased_ids(self) -> Mentions:
        erased = self._match.erased_ids()
        return Mentions(dict.fromkeys(erased, ERASED), self._now.patients.values())

    # Targets

    def _is_graded(self, was: Target) -> bool:
        """A newer copy of the packet may have brought the grade that this one lacks."""
        if latest_grade(was, self._returned.packet.reader) is not None:
            return True
        if self._new(self._returned.grades.get(was.key, [])):
            return False
        here = self._match.find_placed(was)
        return here is not None and latest_grade(here, self._reader) is not None

    def _on_target(
        self,
        was: Target,
        acts: list[Act[T]],
        merge_acts: Callable[[Target, Target, list[Act[T]]], None],
    ) -> None:
        if self._new(acts):
            with self._naming(was.label, was.patient):
                merge_acts(was, self._match.target(was.key), acts)

    def _merge_grades(self, was: Target, target: Target, acts: list[Act[Grade]]) -> None:
        self._check_is_latest(acts, (grade.stamp for grade in target.grades if not grade.together))
        new = self._new(acts)
        as_seen = [self._match.grade(was.key, act.done) for act in new]
        is_blind = self._came_before_disclosure(target, new[-1].stamp.utc)
        if not is_blind and is_closed_to(self._reader, target, grades_of(target, self._now)):
            raise Unmatched("the field is settled, and the reader was no longer blind for it")
        digests = {act.stamp.seq: act.digest for act in acts}
        standing = {grade.stamp.seq for grade in not_undone(target.grades)}
        for act, grade in zip(new, as_seen, strict=True):
            undoes = self._seqs[digests[grade.undoes]] if grade.undoes else None
            seq = self._seq
            if undoes is None or undoes in standing:
                with self._edit.acting_as(self._reader, act.stamp.utc):
                    seq = self._edit.add_grade(
                        "undid grade in a packet" if undoes else "graded in a packet",
                        target.key,
                        blindness(not self._came_before_disclosure(target, act.stamp.utc)),
                        value=grade.value,
                        undoes=undoes,
                        spectrum_shown=grade.spectrum_shown,
                        as_seen=grade,
                    )
                standing.add(seq)
            self._note_merged([act], seq, ("target", target.key))
        self._tell_of_grades(was, target, is_blind)

    def _came_before_disclosure(self, target: Target, utc: str) -> bool:
        """A clock that puts an act before its packet was written is wrong, and is not believed."""
        shown = (made.seq for made in target.disclosures if made.reader == self._reader)
        earliest = max(utc, self._returned.packet.written_utc)
        return all(earliest < self._edit.utc_of(seq) for seq in shown)

    def _tell_of_grades(self, was: Target, target: Target, is_blind: bool) -> None:
        if latest_grade(was, self._returned.packet.reader) is None:
            self._count(Work.TAKING_BACK, is_blind)
        else:
            is_first = latest_grade(target, self._reader) is None
            self._count(Work.GRADE if is_first else Work.CORRECTION, is_blind)
            self._outcome.late += is_blind and first_disclosure(target) is not None
        patient = self._now.patient_label(target.patient)
        if target.label != was.label or (
            was.patient and target.patient != self._match.patient(was.patient)
        ):
            now = f"{target.label} of {patient}" if patient else target.label
            self._outcome.renamed[f"{self._title(was.label, was.patient)} as {now}"] = None
        elif patient != (label := self._then.patient_label(was.patient)) and label:
            self._outcome.renamed[f"patient {label} as {patient}"] = None

    def _merge_notes(self, _was: Target, target: Target, acts: list[Act[Note]]) -> None:
        self._check_is_latest(
            acts, (n.stamp for n in target.notes if n.stage == acts[0].done.stage)
        )
        for act in self._new(acts):
            note, text = act.done, self._erased_ids.replaced_in(act.done.text)
            with self._edit.acting_as(self._reader, act.stamp.utc):
                seq = self._edit.add_note(target.key, note.stage, text, note.deferred)
            self._note_merged([act], seq, ("target", target.key))
        self._count(Work.NOTE)

    def _merge_tissue(self, _was: Target, target: Target, acts: list[Act[str]]) -> None:
        """A target has one tissue type, so another reader's stays."""
        if target.details.tissue and target.tissue_by != self._reader:
            raise Unmatched("the tissue type only, since another reader has given one")
        with self._edit.acting_as(self._reader, acts[-1].stamp.utc):
            details = replace(target.details, tissue=acts[-1].done)
            edit_target(self._study, self._reader, target.key, details)
        self._note_merged(self._new(acts), self._seq, ("target", target.key))
        self._count(Work.TISSUE)

    # Slides and margins

    def _merge_outline(self, acts: list[Act[Change]]) -> None:
        """Store the state that it was left in. The steps in between are not kept."""
        drawn, is_deleted = acts[-1].done
        slide = self._match.slide(drawn.slide)
        key = 0
        earlier = [act for act in acts if act.digest in self._seqs]
        if earlier and not earlier[-1].done.is_deletion:
            key, was = self._seqs[earlier[-1].digest], earlier[-1].done.annotation
            here = self._now.annotations.get(key)
            if not here or (here.reader, here.drawing.shape) != (self._reader, was.drawing.shape):
                raise Unmatched("they were changed or deleted here since the last merging")
        drawing = replace(drawn.drawing, label=self._erased_ids.replaced_in(drawn.drawing.label))
        if key or not is_deleted:
            is_blind = not has_seen_slides_patient(self._now, slide, self._reader)
            self._count(Work.OUTLINE_CHANGE if key else Work.OUTLINE, is_blind)
        with self._edit.acting_as(self._reader, drawn.stamp.utc):
            if key and is_deleted:
                annotations.delete(self._study, self._reader, key)
            elif key:
                annotations.change(self._study, self._reader, key, drawing)
            elif not is_deleted:
                key = annotations.draw(self._study, self._reader, slide.key, drawing)
        self._note_merged(self._new(acts), key or self._seq, ("slide", slide.key))

    def _merge_statements(self) -> None:
        new = []
        for site, acts in self._returned.statements.items():
            first = acts[0].done
            title = " ".join(
                filter(
                    None, [f"the {first.margin} margin", first.specimen and f"({first.specimen})"]
                )
            )
            if self._new(acts):
                with self._naming(title, site.patient):
                    where = *self._match.specimen(site, first.specimen), first.margin
                    here = self._now.margins.statements.get(Site.of(*where), ())
                    self._check_is_latest(acts, (statement.stamp for statement in here))
                    new += [
                        (act, NewStatement(*where, act.done.finding, self._reader, act.stamp.utc))
                        for act in self._new(acts)
                    ]
        stored = store_statements(self._edit, [given for _, given in new], is_imported=False)
        is_blind = {}
        for (act, given), (seq, how) in zip(new, stored.items(), strict=True):
            self._note_merged([act], seq, ("patient", given.patient))
            is_blind[given.patient, given.specimen, given.margin] = how != Blindness.NOT_BLIND
        for each in is_blind.values():
            self._count(Work.MARGIN, each)
