"""The calls on margins, and on patients, against the margins' blind histology."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import numpy as np

from core import metrics
from core.arrays import BoolArray, IntArray
from core.results.margins import Margin
from core.review.calls import Call


class MarginFate(StrEnum):
    """Whether a margin counts in the accuracy, or else the first reason why not."""

    TOO_LATE = "spots_too_late"
    NOT_PROBED = "not_probed"
    NOT_SCORED = "not_scored"
    SEEN_IN_TRAINING = "seen_in_training"
    NO_HISTOLOGY = "no_blind_histology"
    READERS_DIFFER = "readers_differ"
    NOT_ASSESSABLE = "not_assessable"
    COUNTED = "counted"


def fate_of(margin: Margin) -> MarginFate:
    histology = margin.histology
    reasons = {
        MarginFate.TOO_LATE: not margin.is_probed and bool(margin.too_late),
        MarginFate.NOT_PROBED: not margin.is_probed,
        MarginFate.NOT_SCORED: not margin.is_scored,
        MarginFate.SEEN_IN_TRAINING: not margin.is_held_out,
        MarginFate.COUNTED: histology.is_positive() is not None,
        MarginFate.READERS_DIFFER: histology.counted.differ,
        MarginFate.NOT_ASSESSABLE: histology.reference is not None,
    }
    return next((fate for fate, applies in reasons.items() if applies), MarginFate.NO_HISTOLOGY)


@dataclass(frozen=True, eq=False)
class Judged:
    """One margin, or one patient."""

    margins: Sequence[Margin]
    """Those that give the call."""
    is_positive: bool
    is_out_of_reach: bool = False
    """The patient is positive only on margins that are left out, so no call can have found it."""

    @cached_property
    def call(self) -> Call:
        calls = {margin.call for margin in self.margins}
        return next((call for call in (Call.TUMOR, Call.NONE) if call in calls), Call.NO_TUMOR)

    @property
    def is_right(self) -> bool:
        """An indeterminate one is wrong, whatever the histology."""
        return self.call == Call.of(self.is_positive) and not self.is_out_of_reach

    @property
    def score(self) -> float:
        """The highest probability. An indeterminate one ranks at the wrong end."""
        if self.call == Call.NONE or self.is_out_of_reach:
            return -1 if self.is_positive else 2
        return max(margin.p_tumor or 0 for margin in self.margins)


def _counts(margin: Margin, close_too: bool = False) -> bool:
    has_truth = margin.histology.is_positive(close_too) is not None
    return has_truth and fate_of(margin) == MarginFate.COUNTED


def _judge_patient(margins: Sequence[Margin], close_too: bool) -> Judged | None:
    """A margin that is left out can count against its patient's result, and never for it."""
    counted = [margin for margin in margins if _counts(margin, close_too)]
    positive = [margin for margin in margins if margin.histology.is_positive(close_too)]
    if not set(counted).isdisjoint(positive):
        return Judged(counted, True)
    scored = [margin for margin in margins if margin.is_scored]
    if positive and any(margin.is_held_out for margin in scored):
        return Judged(scored, True, is_out_of_reach=True)
    return Judged(scored, False) if counted else None


@dataclass(frozen=True, eq=False)
class Tally:
    """Margins, or patients, each with its call and its truth."""

    judged: Sequence[Judged]

    @cached_property
    def patients(self) -> IntArray:
        """Whose each is. Where each is a patient, this makes the intervals exact."""
        return np.array([each.margins[0].patient for each in self.judged], int)

    @cached_property
    def _positive(self) -> BoolArray:
        return np.array([each.is_positive for each in self.judged], bool)

    @cached_property
    def _calls(self) -> BoolArray:
        return np.array([each.is_right == each.is_positive for each in self.judged], bool)

    @cached_property
    def accuracy(self) -> metrics.Accuracy:
        scores = np.array([each.score for each in self.judged], float)
        return metrics.measure_calls(scores, self._calls, self._positive, self.patients)

    @property
    def predictive_values(self) -> metrics.PredictiveValues:
        return metrics.predictive_values(self._calls, self._positive, self.patients)

    def indeterminate(self, is_positive: bool) -> int:
        return sum(
            each.call == Call.NONE and each.is_positive == is_positive for each in self.judged
        )

    def more_positives_for(self, width: float) -> int | None:
        """Return about how many more would narrow the sensitivity's interval to this width."""
        if not self._positive.any():
            return None
        found, patients = self._calls[self._positive], self.patients[self._positive]
        return metrics.more_for_width(found, patients, width)


@dataclass(frozen=True, eq=False)
class MarginAccuracy:
    """A shave and the margin that it replaces both count, each against its own histology.

    A shave is often taken because of the call, so leaving out what it replaces would choose the
    margins by their results.
    """

    margins: Sequence[Margin]
    _by_margin: dict[bool, Tally] = field(default_factory=dict, init=False)
    _by_patient: dict[bool, Tally] = field(default_factory=dict, init=False)
    """By `close_too`. A page asks for each many times."""

    @cached_property
    def flow(self) -> dict[MarginFate, list[Margin]]:
        found: dict[MarginFate, list[Margin]] = {fate: [] for fate in MarginFate}
        for margin in self.margins:
            found[fate_of(margin)].append(margin)
        return found

    @property
    def counted(self) -> list[Margin]:
        return self.flow[MarginFate.COUNTED]

    def by_margin(self, close_too: bool = False) -> Tally:
        """Positive stands against close and negative, unless close counts as positive too."""
        if close_too not in self._by_margin:
            truths = ((margin, margin.histology.is_positive(close_too)) for margin in self.counted)
            judged = [Judged([margin], truth) for margin, truth in truths if truth is not None]
            self._by_margin[close_too] = Tally(judged)
        return self._by_margin[close_too]

    @cached_property
    def _of_patient(self) -> dict[int | None, list[Margin]]:
        found = defaultdict(list)
        for margin in self.margins:
            found[margin.patient].append(margin)
        return found

    def by_patient(self, close_too: bool = False) -> Tally:
        """Judge those with a margin that counts, and the positive ones with any held-out call."""
        if close_too not in self._by_patient:
            judged = (_judge_patient(own, close_too) for own in self._of_patient.values())
            self._by_patient[close_too] = Tally(list(filter(None, judged)))
        return self._by_patient[close_too]

    @property
    def unprobed_positive(self) -> list[Margin]:
        """A spot that came too late takes no margin off this list."""
        return [m for m in self.margins if not m.is_probed and m.histology.is_positive()]

    @property
    def unprobed_close(self) -> list[Margin]:
        return [m for m in self.margins if not m.is_probed and m.histology.is_close]

    @property
    def patients_positive_only_uncounted(self) -> int:
        """Count those who are missed because no positive margin of theirs counts."""
        return sum(each.is_out_of_reach for each in self.by_patient().judged)

    @property
    def patients_alarmed_only_uncounted(self) -> int:
        """Count the false alarms that come only from margins that are left out."""
        alarms = (p for p in self.by_patient().judged if not (p.is_positive or p.is_right))
        return sum(
            all(margin.call == Call.NO_TUMOR for margin in each.margins if _counts(margin))
            for each in alarms
        )

    @cached_property
    def _finds(self) -> list[list[bool]]:
        """For each patient who counts as found, whether each of their positive margins was."""
        found = (each for each in self.by_patient().judged if each.is_positive and each.is_right)
        return [
            [
                _counts(margin) and margin.call == Call.TUMOR
                for margin in self._of_patient[each.margins[0].patient]
                if margin.histology.is_positive()
            ]
            for each in found
        ]

    @property
    def patients_found_elsewhere(self) -> int:
        """Count the positive patients whose only tumor signals are on margins that are not."""
        return sum(not any(finds) for finds in self._finds)

    @property
    def patients_found_in_part(self) -> int:
        """Count those of whom one positive margin was found and another, such as its shave, not."""
        return sum(any(finds) and not all(finds) for finds in self._finds)
