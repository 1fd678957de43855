"""Reading all that a ReaderView gives away, and checking it against a test's own account."""

import inspect
from enum import Enum
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from pandas import DataFrame

from core.blinding.grades import BlindGrades
from core.blinding.map_reference import MapReference
from core.maps.scores import MapScores
from core.models.model import Model
from core.results.columns import grade_column
from core.results.map_data import MapData
from core.results.map_results import MapResult
from core.results.reader_view import ReaderView
from core.results.results import Results
from core.results.runs import Run
from core.review.flags import Flag
from core.review.opinion import Opinion
from core.review.worklist import Row
from core.slides.shapes import Drawing
from core.study.records import (
    Adjudication,
    Annotation,
    Event,
    Grade,
    Measurement,
    Note,
    Shown,
    Stage,
    TargetDetails,
)
from core.study.snapshot import Snapshot

TISSUE_OF = {"AB": "fat", "CD": "stroma", "EF": "invasive"}
"""Each reader gives one tissue type, so that a type tells whose it is."""
_PLAIN = (str, bytes, int, float, Enum, Path, np.generic, type(None))
_NOT_OPENED = (Model, MapData, Drawing)
"""They hold nothing of any measurement's results or grades."""


@cache
def _declared(kind):
    """Return the names of a class's properties and slots."""
    members = inspect.getmembers(kind)
    is_value = (property, cached_property, type(Row.key))
    return {name for name, member in members if isinstance(member, is_value)}


def _attribute(thing, name):
    try:
        return getattr(thing, name)
    except PermissionError:
        return None


class Contents:
    """Everything that can be reached from a view through its public attributes and properties."""

    def __init__(self, view, measurements):
        """`measurements` are the study's own, unredacted. Each Run is asked about all of them."""
        self._measurements = measurements
        self._known = {}
        self.found = []
        """Each object, with the id of the measurement under which it was reached."""
        self.description = self._describe(view, None)
        """Plain values, which are equal for views that hold the same."""

    def _describe(self, thing, subject):
        if isinstance(thing, _PLAIN):
            return "nan" if thing != thing else thing
        if isinstance(thing, np.ndarray):
            return thing.tobytes()
        if isinstance(thing, dict):
            return {key: self._describe(value, subject) for key, value in thing.items()}
        if isinstance(thing, set | frozenset):
            return thing
        if isinstance(thing, list | tuple):
            return [self._describe(part, subject) for part in thing]
        if isinstance(thing, _NOT_OPENED):
            return type(thing).__name__
        subject = _subject_of(thing, subject)
        if (id(thing), subject) not in self._known:
            self._known[id(thing), subject] = "itself"
            self.found.append((thing, subject))
            self._known[id(thing), subject] = self._open(thing, subject)
        return self._known[id(thing), subject]

    def _open(self, thing, subject):
        if isinstance(thing, DataFrame):
            return thing.to_numpy(object, na_value=None).tolist()
        if callable(thing):
            return self._describe(thing(), subject)
        if not type(thing).__module__.startswith("core."):
            return type(thing).__name__
        names = _declared(type(thing)).union(getattr(thing, "__dict__", ()))
        public = sorted(name for name in names - {"earlier_run"} if not name.startswith("_"))
        parts = {name: self._describe(_attribute(thing, name), subject) for name in public}
        if isinstance(thing, MapResult):
            del parts["snapshot"]  # an unchanged map keeps the snapshot that it was read with
        if isinstance(thing, Results):
            seqs = [run.stamp.seq for run in thing.snapshot.runs if run.parent is None][:-1]
            parts["earlier_run"] = self._describe(list(map(thing.earlier_run, seqs)), subject)
        if isinstance(thing, Run):
            parts["answers"] = [self._answers(thing, asked) for asked in self._measurements]
        if isinstance(thing, ReaderView):
            rows = thing.rows.values()
            parts["history"] = [self._describe(thing.history(row), row.target.id) for row in rows]
        return parts

    def _answers(self, run, asked):
        if asked.kind == "map":
            return self._describe([run.scores_of(asked), run.counted_scores(asked)], asked.id)
        return self._describe([run.opinion_of(asked), run.counted_opinion(asked)], asked.id)


def _subject_of(thing, outer):
    if isinstance(thing, Measurement):
        return thing.id
    if isinstance(thing, Row):
        return thing.target.id
    if isinstance(thing, MapResult):
        return thing.record.id
    return None if isinstance(thing, Snapshot | Run) else outer


class Inspector:
    """Judges what a view holds by what the account says that its reader may know."""

    def __init__(self, account, results, name):
        """`results` are the whole study's."""
        self.account, self.name, self.snapshot = account, name, results.snapshot
        self.reader = self.snapshot.reader_named(name)
        self.scored = with_results(results)

    def leaks(self, contents):
        return [found for found in contents.found if not self._is_allowed(*found)]

    def _knows(self, which, shown=Shown.GRADES):
        measurement = self.snapshot.measurement(which) if which else None
        return bool(measurement and self.account.may_know(self.name, measurement, shown))

    def _knows_all(self, which):
        return self._knows(which, Shown.RESULTS if which in self.scored else Shown.GRADES)

    def _is_allowed(self, thing, subject):
        match thing:
            case Opinion() | MapScores():
                return self._knows(subject, Shown.RESULTS)
            case Row():
                return not thing.flags.keys() - {Flag.READERS_DIFFER} or self._knows_all(subject)
            case Event() | Note(stage=Stage.REVIEW):
                return self._knows_all(subject)
            case Grade() | Note():
                return thing.stamp.reader == self.reader or self._knows(subject)
            case BlindGrades():
                is_own = thing.by_reader.keys() <= {self.reader} and thing.consensus is None
                return is_own or self._knows(subject)
            case Adjudication():
                tells_why = thing.reason or thing.note or thing.call is not None
                return self._knows_all(subject) if tells_why else self._knows(subject)
            case TargetDetails():
                return thing.tissue in ("", TISSUE_OF[self.name]) or self._knows(subject)
            case MapReference():
                return self._knows(subject)
            case Annotation():
                under_it = self._lying_on(thing.slide) if subject is None else [subject]
                return thing.reader == self.reader or all(map(self._knows, under_it))
            case Snapshot():
                return thing is not self.snapshot and self._may_read(thing.comments)
            case DataFrame():
                return all(self._may_read_line(key, thing) for key in thing.index)
        return True

    def _lying_on(self, slide):
        snapshot = self.snapshot
        if slide not in snapshot.slides:
            return []
        owner = snapshot.slides[slide].patient
        targets = [t for t in snapshot.targets.values() if t.position and t.position.slide == slide]
        aligned = [m for m in snapshot.maps.values() if m.placings and m.patient == owner]
        return [
            each.id for each in (*targets, *(m for m in aligned if m.placings[-1].slide == slide))
        ]

    def _may_read(self, comments):
        present = (*self.snapshot.targets.values(), *self.snapshot.maps.values())
        return all(self._knows_all(each.id) for each in present if each.patient in comments)

    def _may_read_line(self, key, table):
        which = self.snapshot.target(key).id
        if not (np.isnan(table.at[key, "headline"]) or self._knows(which, Shown.RESULTS)):
            return False
        others = (grade_column(other) for other in self.snapshot.readers if other != self.reader)
        return self._knows(which) or table.loc[key].reindex(list(others)).isna().all()


def with_results(results):
    """Return the ids of the measurements whose present spectra have scores."""
    rows = results.withdrawn | results.rows
    maps = (results.maps | results.removed_maps).values()
    scored_targets = {row.target.id for row in rows.values() if row.opinion}
    return scored_targets | {result.record.id for result in maps if result.scored}
