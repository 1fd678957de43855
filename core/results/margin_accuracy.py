"""The calls on margins, and on patients, against the margins' blind histology."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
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
    """One margin, or all of one patient's that count."""

    margins: Sequence[Margin]
    is_positive: bool

    @cached_property
    def call(self) -> Call:
        calls = {margin.call for margin in self.margins}
        return next((call for call in (Call.TUMOR, Call.NONE) if call in calls), Call.NO_TUMOR)

    @property
    def is_right(self) -> bool:
        """An indeterminate one is wrong, whatever the histology."""
        return self.call == Call.of(self.is_positive)

    @property
    def score(self) -> float:
        """The highest probability. An indeterminate one ranks at the wrong end."""
        if self.call == Call.NONE:
            return -1 if self.is_positive else 2
        return max(margin.p_tumor or 0 for margin in self.margins)


@dataclass(frozen=True, eq=False)
class Tally:
    """Margins, or patients, each with its call and its truth."""

    judged: Sequence[Judged]
    patients: IntArray | None
    """Whose each is. None where each is a patient, and so independent of the others."""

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
        if self.patients is None or not self._positive.any():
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
        truths = ((margin, margin.histology.is_positive(close_too)) for margin in self.counted)
        judged = [Judged([margin], truth) for margin, truth in truths if truth is not None]
        return Tally(judged, np.array([each.margins[0].patient for each in judged], int))

    def by_patient(self, close_too: bool = False) -> Tally:
        """A patient is positive, or has a tumor signal, if any of their counted margins does."""
        own: dict[int | None, list[Judged]] = defaultdict(list)
        for each in self.by_margin(close_too).judged:
            own[each.margins[0].patient].append(each)
        judged = [
            Judged([each.margins[0] for each in parts], any(each.is_positive for each in parts))
            for parts in own.values()
        ]
        return Tally(judged, None)

    @property
    def unprobed_positive(self) -> list[Margin]:
        """A spot that came too late takes no margin off this list."""
        return [m for m in self.margins if not m.is_probed and m.histology.is_positive()]

    @property
    def patients_positive_only_unprobed(self) -> int:
        """Count those who are not counted as positive, but have a positive margin unprobed."""
        counted = {margin.patient for margin in self.counted if margin.histology.is_positive()}
        return len({margin.patient for margin in self.unprobed_positive} - counted)

    @property
    def patients_found_elsewhere(self) -> int:
        """Count the positive patients whose only tumor signals are on margins that are not."""
        signals = [margin for margin in self.counted if margin.call == Call.TUMOR]
        rightly = {margin.patient for margin in signals if margin.histology.is_positive()}
        found = (each for each in self.by_patient().judged if each.is_positive and each.is_right)
        return sum(each.margins[0].patient not in rightly for each in found)
