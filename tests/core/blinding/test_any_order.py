"""Whatever readers do, in whatever order, hindsight stays out of the reference."""

import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from core.actions import grading, patients, readers, removal, targets
from core.blinding.grades import grades_of, not_undone
from core.errors import UserError
from core.importing.apply import import_found
from core.importing.entries import Options
from core.importing.gather import gather
from core.models.settings import Settings
from core.packets import writing
from core.packets.merging import merge
from core.packets.returned import read_packet
from core.results.reading import read_results
from core.scoring import scoring, training
from core.study import transaction
from core.study.records import GRADES, IMPORT_READER, Position
from core.study.store import Study
from tests.acts import decide, unblind, unplace
from tests.packets import Elsewhere
from tests.simulated import build_study, write_table

NAMES = ("AB", "CD", "EF")
KEYS = (1, 2)
"""Few, so that acts meet on the same target. Both are P1's, on slide 1."""
keys = st.sampled_from(KEYS)
grades = st.sampled_from(GRADES)
names = st.sampled_from(NAMES)
columns_px = st.sampled_from([300, 310, 750, 1200])


class Readers(RuleBasedStateMachine):
    """Keeps its own account of who has seen what, and of the decisions made."""

    def __init__(self, original, model):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        lab = shutil.copytree(original.parent, Path(self.folder.name) / "lab")
        self.study, self.model = Study(lab / original.name), model
        self.keys = {name: readers.sign_in(self.study, name) for name in NAMES}
        self.name = "AB"
        self.scored, self.saw_model = set(), defaultdict(set)
        self.decisions = defaultdict(list)
        self.has_trained = False
        self.packets, self.sent = {}, []

    def teardown(self):
        for elsewhere in self.packets.values():
            elsewhere.study.close()
        self.study.close()
        self.folder.cleanup()

    def state(self, key):
        now = self.study.snapshot
        return grades_of(now.targets.get(key) or now.removed.targets[key], now)

    def act(self, change, *args, in_view=None):
        """`in_view` are the targets whose results the actors may have seen. A refusal is fine."""
        in_view = self.saw_model[self.name] if in_view is None else in_view
        before = {key: self.state(key).reference for key in in_view}
        outcome = None
        with suppress(UserError):
            outcome = change(self.study, self.name, *args)
        assert {key: self.state(key).reference for key in before} == before
        return outcome

    def is_present(self, key):
        return key in self.study.snapshot.targets

    @rule(name=names)
    def change_reader(self, name):
        self.name = name

    @rule(key=keys, value=grades)
    def grade(self, key, value):
        self.act(grading.grade, key, value)

    @rule(key=keys, which=st.integers(0, 3))
    def undo_grade(self, key, which):
        given = not_undone(self.study.snapshot.targets[key].grades) if self.is_present(key) else []
        if given:
            self.act(grading.undo_grade, key, given[-1 - which % len(given)].stamp.seq)

    @initialize(sends=st.booleans())
    def send_packets(self, sends):
        """They go out while there is a model, and no reference."""
        if sends:
            for key in KEYS:
                self.undo_grade(key, 0)
            self.load_a_model()
            self.packets = {name: Elsewhere(self.study, name, {1}) for name in NAMES}

    @precondition(lambda self: self.packets)
    @rule(key=keys, value=st.none() | grades, looks_first=st.booleans(), older=st.integers(0, 2))
    def grade_in_a_packet(self, key, value, looks_first, older):
        """Its clock is set back, so every grade claims to be blind. None takes one back."""
        if looks_first:
            self.review(key)
        packet = self.packets[self.name].study
        given = not_undone(packet.snapshot.targets[key].grades)
        early = packet.snapshot.packet.written_utc
        with packet.edit(self.name) as edit, edit.acting_as(edit.reader, early):
            if value is not None:
                grading.grade(packet, self.name, key, value)
            elif given:
                grading.undo_grade(packet, self.name, key, given[-1].stamp.seq)
        self.sent.append((self.name, read_packet(packet.path)))
        name, returned = self.sent[-1 - older % len(self.sent)]
        fixed = {key for key in KEYS if self.state(key).is_fixed and not self.state(key).is_late}
        self.act(merge, returned, in_view=self.saw_model[name] | fixed)
        assert not merge(self.study, self.name, returned).merged

    @rule(key=keys, value=grades, other=names)
    def agree(self, key, value, other):
        in_view = self.saw_model[self.name] | self.saw_model[other]
        self.act(grading.agree, [self.keys[other]], key, value, in_view=in_view)

    @rule(key=keys, x_px=columns_px)
    def move(self, key, x_px):
        self.act(targets.move, {key: Position(1, x_px, 250)})

    @rule(key=keys)
    def unplace(self, key):
        self.act(unplace, key)

    @rule(
        key=keys,
        value=st.sampled_from([0, 50, 100]),
        by=st.sampled_from(["", "New", *NAMES]),
        x_px=st.none() | columns_px,
        stated=st.booleans(),
        at_window=st.booleans(),
    )
    def import_a_grade(self, key, value, by, x_px, stated, at_window):
        position = [x_px, 250] if x_px else ["", ""]
        header = ["target", "patient", "quintile", "reader", "x_px", "y_px"]
        rows = [header, [f"T{key}", "P1", value, by, *position]]
        table = write_table(Path(self.folder.name) / "grades.csv", rows)
        options = Options(replace=True, graded_blind=stated)

        def run(study, name):
            importer = name if at_window else IMPORT_READER
            import_found(study, importer, gather([table], options), options)

        was = self.state(key).reference
        self.act(run, in_view=self.scored - {key} if stated else self.scored)
        if key in self.scored and self.state(key).reference != was:
            assert self.state(key).stated
            assert "importer's word" in " ".join(read_results(self.study).remarks)

    @rule(
        change=st.sampled_from(
            [
                (removal.remove_target, 1),
                (removal.restore_target, 1),
                (removal.remove_slide, 1),
                (removal.restore_slide, 1),
                (removal.remove_patient, 1),
                (removal.restore_patient, 1),
                (patients.assign_slide, 1, 2),
                (patients.assign_slide, 1, 1),
                (patients.set_scale, 1, (1, 1)),
                (patients.set_scale, 1, (12, 12)),
            ]
        )
    )
    def rearrange(self, change):
        self.act(*change)

    @rule(patient=st.sampled_from([1, 2]))
    def change_patient(self, patient):
        if self.is_present(2):
            details = self.study.snapshot.targets[2].details
            self.act(targets.edit_target, 2, replace(details, patient=patient))

    @rule(key=keys)
    def review(self, key):
        if self.is_present(key):
            self.act(unblind, [key])
            self.saw_model[self.name] |= {key} & self.has_opinion()

    @rule(key=keys, final=st.none() | grades)
    def decide(self, key, final):
        if self.is_present(key):
            seq = self.act(decide, key, final, in_view={key})
            self.decisions[key].append((seq, self.name, final))
            self.saw_model[self.name] |= {key} & self.has_opinion()

    @rule(key=keys)
    def undo_decision(self, key):
        if self.decisions[key]:
            seq, name, _ = self.decisions[key][-1]
            self.act(grading.undo_decision, key, seq, in_view={key})
            if name == self.name and self.is_present(key):
                self.decisions[key].pop()

    def has_opinion(self):
        rows = read_results(self.study).rows
        return {key for key in KEYS if key in rows and rows[key].opinion}

    @rule()
    def load_a_model(self):
        self.act(scoring.score_study, self.model, in_view=set(KEYS))
        self.scored |= self.has_opinion()

    @precondition(lambda self: self.decisions and not self.has_trained)
    @rule()
    def train(self):
        self.act(training.train_study, Settings(), in_view=set(KEYS))
        self.scored |= self.has_opinion()
        self.has_trained = True

    @invariant()
    def no_decision_is_lost(self):
        for key in KEYS:
            state, made = self.state(key), self.decisions[key]
            assert (state.adjudication is None) == (not made)
            if made:
                assert (state.adjudication.stamp.seq, state.final) == (made[-1][0], made[-1][2])
                assert state.excluded == (made[-1][2] is None)

    @invariant()
    def no_target_is_on_another_patients_slide(self):
        now = self.study.snapshot
        for target in now.targets.values():
            slide = now.slide_of(target.position)
            assert slide is None or slide.patient == target.patient


def test_hindsight_never_reaches_the_reference_and_no_decision_is_lost(
    trained, tmp_path, monkeypatch
):
    seconds, start = count(), datetime.now(UTC)

    def ticking():
        return (start + timedelta(seconds=next(seconds))).isoformat(timespec="seconds")

    for module in (transaction, writing):
        monkeypatch.setattr(module, "now_utc", ticking)
    (tmp_path / "fresh").mkdir()
    original, model = build_study(tmp_path / "fresh", each=6), read_results(trained).model
    run_state_machine_as_test(
        lambda: Readers(original, model),
        settings=settings(max_examples=15, stateful_step_count=60),
    )
