"""Training and scoring runs, as a study stores them. Their fields are part of its format."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import msgspec
import numpy as np

from core import codec
from core.arrays import FloatArray, IntArray
from core.errors import UserError
from core.models.ensemble import FINAL, Networks, Scores
from core.models.model import Model
from core.models.panel import NAMES
from core.models.sensitivity import Reproducibility
from core.review.opinion import SPECTRUM, Opinion, Source
from core.study.records import RunRecord, Target
from core.study.store import Study

T = TypeVar("T")
TRAINED, LOADED, EXTENDED = "trained model", "loaded model", "scored new targets"
RESAMPLED = "resampled map"


@dataclass(frozen=True, eq=False)
class Outcome:
    """What went into a run and what came out, a row per target. -1 stands for none."""

    targets: IntArray
    digests: tuple[str, ...]
    patients: IntArray
    references: IntArray
    """The reference quintile at the time; -2 for none, since -1 is not assessable."""
    labels: IntArray
    sources: tuple[Source, ...]
    scores: Scores
    baselines: FloatArray
    program_version: str


class Run:
    """A model in a study, with every target that it has scored. Parts are read on first use."""

    def __init__(self, study: Study, record: RunRecord, extensions: tuple[RunRecord, ...]) -> None:
        self._study, self.record, self.extensions = study, record, extensions
        self.seq, self.trained = record.stamp.seq, record.kind == TRAINED

    def _part(self, seq: int, name: str, kind: type[T]) -> T:
        try:
            return codec.decode(self._study.run_part(seq, name) or b"", kind)
        except (msgspec.MsgspecError, ValueError) as error:
            raise UserError(
                f"A stored model in {self._study.path} is damaged. Open a backup of the study."
            ) from error

    @cached_property
    def model(self) -> Model:
        model = self._part(self.seq, "model", Model)
        if self._study.run_part(self.seq, "reproducibility"):
            resampled = self._part(self.seq, "reproducibility", Reproducibility)
            return replace(model, reproducibility=resampled)
        return model

    @cached_property
    def networks(self) -> Networks:
        if self.trained:
            return self._part(self.seq, "networks", Networks)
        return Networks((self.model.panel,), (self.model.whole,))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The run's own first."""
        records = [self.record, *(r for r in self.extensions if r.kind == EXTENDED)]
        return [self._part(record.stamp.seq, "outcome", Outcome) for record in records]

    @cached_property
    def opinions(self) -> dict[tuple[int, str], Opinion]:
        """By target and the digest of the spectrum that was scored."""
        found: dict[tuple[int, str], Opinion] = {}
        for outcome in self.outcomes:
            keys = zip(outcome.targets.tolist(), outcome.digests, strict=True)
            found.update(zip(keys, _opinions(outcome, self.model), strict=True))
        return found

    def opinion_of(self, target: Target) -> Opinion | None:
        """None unless the target's present spectrum was scored, and by the right networks."""
        found = self.opinions.get((target.key, target.spectrum.digest)) if target.spectrum else None
        got_a_patient = found and found.folds[0] == FINAL and target.patient in self.fold_of_patient
        return None if got_a_patient else found

    def folds_for(self, target: Target) -> tuple[int, int]:
        """The networks that learned from neither this target nor its patient."""
        folds = self._folds_of_target.get(target.key)
        return folds or (self.fold_of_patient.get(target.patient or 0, FINAL),) * 2

    @cached_property
    def _folds_of_target(self) -> dict[int, tuple[int, int]]:
        own = self.outcomes[0]
        pairs = zip(own.targets.tolist(), own.scores.folds.tolist(), strict=True)
        return {key: (panel, whole) for key, (panel, whole) in pairs if panel != FINAL}

    @cached_property
    def fold_of_patient(self) -> dict[int, int]:
        if not self.trained or self.model.settings.validation != "patient":
            return {}
        own = self.outcomes[0]
        pairs = zip(own.patients.tolist(), own.scores.folds[:, 0].tolist(), strict=True)
        return {patient: fold for patient, fold in pairs if fold != FINAL}


def all_runs(study: Study) -> list[Run]:
    """Oldest first. The last is the study's current model."""
    records = study.snapshot.runs
    return [
        Run(study, record, tuple(r for r in records if r.parent == record.stamp.seq))
        for record in records
        if record.parent is None
    ]


def _opinions(outcome: Outcome, model: Model) -> list[Opinion]:
    scores, calls = outcome.scores, model.verdict == "calls"
    present = [(NAMES.index(name), name) for name in NAMES if name in model.panel]
    doubts_grades = calls and model.settings.labels == "grades"
    columns = np.column_stack([scores.p_spectrum, scores.v_er, scores.headline, scores.outlier])
    means, v_ra, folds = scores.means.tolist(), scores.v_ra.tolist(), scores.folds.tolist()
    opinions = []
    for row, (p_spectrum, v_er, headline, *outlier_if) in enumerate(columns.tolist()):
        origin = outcome.sources[row], (folds[row][0], folds[row][1]), scores.problems[row]
        if scores.problems[row]:
            opinions.append(Opinion(*origin, {}, {}, {}))
            continue
        opinions.append(
            Opinion(
                *origin,
                means={name: means[row][i] for i, name in present} | {SPECTRUM: p_spectrum},
                repeats={name: scores.repeats[row, i] for i, name in present}
                | {SPECTRUM: scores.starts[row]},
                v_ra={name: v_ra[row][i] for i, name in present},
                v_er=None if math.isnan(v_er) else v_er,
                headline=headline,
                p_tumor=headline if calls else None,
                call=headline > model.settings.threshold if calls else None,
                outlier_if=(outlier_if[0], outlier_if[1]) if doubts_grades else None,
            )
        )
    return opinions
