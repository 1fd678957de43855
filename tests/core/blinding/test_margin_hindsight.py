"""Whatever is done to margins, in whatever order, what was seen on them counts as it was seen.

HINDSIGHT_EXAMPLES=500 runs that many sequences, with a new seed each time.
"""

import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from core.actions import removal, targets
from core.actions.histology import NewStatement, declare_shave, import_histology
from core.errors import UserError
from core.results.margins import counted_margins
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.review.calls import Call
from core.scoring.scoring import score_new_targets
from core.study import backups
from core.study.margin_records import Histology, MarginFinding, Site
from core.study.records import IMPORT_READER
from core.study.store import Study
from tests.acts import unblind
from tests.core.blinding.test_hindsight import LONG_RUN
from tests.probing import OPERATOR, Probing, spectrum_of

NAMES = (OPERATOR, "CD", "EF")
FACES = ("medial", "deep", "posterior", "lateral")
KINDS = ("tumor", "fat", "noise")
WEIGHTS = {
    **{"probe": 4, "state": 7, "import_statement": 2, "see": 3, "open_case": 3, "look": 3},
    **{"move": 3, "remove": 2, "replace_spectrum": 1, "link": 1, "shave": 1, "remove_patient": 1},
}


class Margins(RuleBasedStateMachine):
    """Keeps its own account of what was seen on which margin, and by whom."""

    def __init__(self, original):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.study = Study(shutil.copy(original, Path(self.folder.name) / "lab.study"))
        self.benches = [Probing(self.study, label) for label in ("P5", "P6")]
        self.readers = {name: self.benches[0].reader(name) for name in NAMES}
        self.keys, self.results, self.views = [], None, {}
        self.seen_by = defaultdict(set)
        self.as_seen = {}
        """By target, its margin and its call when it was first seen."""
        self.shown_for = set()
        """The patients who had a target at the time that it was shown."""
        self.closed = {}
        """By patient, the targets that they had once results were seen and histology was stated."""
        self.too_late = set()
        """The targets that may have come only after that."""
        self.fixed = {}
        """By margin, the truth that somebody has been shown beside its call."""
        self.margins = {}

    def teardown(self):
        self.study.close()
        self.folder.cleanup()

    @initialize(random=st.randoms(use_true_random=True))
    def begin(self, random):
        self.random, self.pick = random, random.choice
        for _ in range(3):
            self.probe(OPERATOR)
        self.check(None)

    @rule()
    def do_something(self):
        (act,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        name, stater = self.pick(NAMES), None
        note(f"{act} by {name}")
        with suppress(UserError):
            stater = getattr(self, act)(name)
        self.check(stater)

    def bench(self):
        return self.pick([self.benches[0], *self.benches])

    def site(self, key):
        details = self.study.snapshot.target(key).details
        return Site.of(details.patient, "", details.margin)

    def edit(self, name, **changes):
        key = self.pick(self.keys)
        details = replace(self.study.snapshot.target(key).details, **changes)
        targets.edit_target(self.study, name, key, details)
        score_new_targets(self.study, name)

    # Acts. One that states histology returns its reader.

    def probe(self, name):
        repeat_of = self.pick([None, *self.keys[-1:]])
        self.keys.append(
            self.bench().probe(self.pick(FACES), self.pick(KINDS), "", False, repeat_of)
        )
        if self.random.random() < 0.6:
            self.show(OPERATOR, self.keys[-1:])

    def state(self, name):
        self.bench().state(self.pick(FACES), self.pick([None, *Histology]), by=name)
        return name

    def import_statement(self, name):
        finding, is_stated = MarginFinding(self.pick(list(Histology))), self.pick([False, True])
        new = NewStatement(self.bench().patient, "", self.pick(FACES), finding, self.readers[name])
        import_histology(self.study, IMPORT_READER, [new], is_stated)
        is_known = any(self.site(key).patient == new.patient for key in self.as_seen)
        return name if is_stated or not is_known else None

    def show(self, name, keys):
        rows = read_results(self.study, self.results).rows
        keys = [key for key in keys if key in rows or key in self.as_seen]
        for key in keys:
            if key not in self.as_seen:
                site = self.site(key)
                self.as_seen[key] = site, Call.of(rows[key].opinion.call)
                if site.patient in self.shown_for & self.study.snapshot.margins.stated_sites.keys():
                    self.too_late.add(key)
            self.seen_by[name].add(key)
            self.shown_for.add(self.site(key).patient)
        unblind(self.study, name, keys)

    def see(self, name):
        self.show(name, [self.pick(self.keys)])

    def open_case(self, name):
        patient = self.bench().patient
        self.show(name, [key for key in self.keys if self.site(key).patient == patient])
        self.look(name)

    def look(self, name):
        view = self.views[name] = ReaderView(self.study, self.readers[name], self.views.get(name))
        for site, statements in view.snapshot.margins.statements.items():
            if any(made.stamp.reader != view.reader for made in statements):
                own = (key for key in self.keys if self.site(key).patient == site.patient)
                assert self.seen_by[name] >= {key for key in own if key in view.rows}
        for margin in counted_margins(view.results):
            if margin.is_scored and margin.histology.is_positive() is not None:
                self.fixed.setdefault(margin.site, margin.histology.is_positive())

    def move(self, name):
        self.edit(name, margin=self.pick(["", *FACES]), patient=self.bench().patient)

    def link(self, name):
        self.edit(name, repeat_of=self.pick([None, *self.keys]))

    def remove(self, name):
        key = self.pick(self.keys)
        is_present = key in self.study.snapshot.targets
        (removal.remove_target if is_present else removal.restore_target)(self.study, name, key)
        score_new_targets(self.study, name)

    def remove_patient(self, name):
        patient = self.bench().patient
        removal.remove_patient(self.study, name, patient)
        self.check(None)
        removal.restore_patient(self.study, name, patient)

    def replace_spectrum(self, name):
        targets.set_spectrum(self.study, name, self.pick(self.keys), spectrum_of(self.pick(KINDS)))
        score_new_targets(self.study, name)

    def shave(self, name):
        declare_shave(self.study, name, self.bench().patient, "shave", "", self.pick(FACES))

    # What must always hold

    def check(self, stater):
        self.results = read_results(self.study, self.results)
        was, self.margins = self.margins, {m.site: m for m in counted_margins(self.results)}
        counted = {
            row.key: (site, Call.of(row.opinion and row.opinion.call))
            for site, margin in self.margins.items()
            for row in margin.rows
        }
        assert len(counted) == sum(len(margin.rows) for margin in self.margins.values())
        for key, (site, call) in self.as_seen.items():
            assert counted.get(key, (site, call)) == (site, call)
            assert key in counted or not site.face or key in self.too_late
        for site, margin in was.items():
            self.check_margin(margin, self.margins.get(site), stater)
        for site, truth in self.fixed.items():
            assert self.margins[site].histology.is_positive() == truth
        for key, (site, _) in counted.items():
            assert site.patient not in self.closed or (key, site) in self.closed[site.patient]
        seen = {site.patient for site, _ in self.as_seen.values() if site.face}
        stated = {site.patient for site, margin in self.margins.items() if margin.histology.own}
        for patient in seen & stated:
            places = {(key, self.site(key)) for key in self.keys if key not in self.as_seen}
            places |= {(key, site) for key, (site, _) in self.as_seen.items()}
            self.closed.setdefault(patient, places)

    def check_margin(self, was, now, stater):
        seen = {row.key for row in was.rows if row.key in self.as_seen}
        if not seen:
            return
        assert seen <= {row.key for row in now.rows}
        if was.histology.counted != now.histology.counted:
            assert stater and not seen & self.seen_by[stater]
        if was.patient in self.closed:
            assert was.replaced_by == now.replaced_by
            assert was.call == now.call or {row.key for row in (*was.rows, *now.rows)} != seen


def test_what_was_seen_on_a_margin_counts_as_seen(trained_path, monkeypatch):
    monkeypatch.setattr(backups, "_QUICK_BYTES", 0)
    run_state_machine_as_test(
        lambda: Margins(trained_path),
        settings=settings(
            max_examples=LONG_RUN or 8,
            stateful_step_count=40,
            derandomize=not LONG_RUN,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
