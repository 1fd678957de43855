"""What a wanted sensitivity would cost, judging by the study's latest training."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.models.threshold import for_sensitivity
from core.study.store import Study
from core.workflow.runs import all_runs


@dataclass(frozen=True, eq=False)
class TradeOff:
    """Held-out scores of the training targets. It tells only shares, so it unblinds nobody."""

    scores: FloatArray
    tumor: BoolArray

    @classmethod
    def of(cls, study: Study) -> "TradeOff | None":
        trained = [run for run in all_runs(study) if run.trained]
        if not trained or trained[-1].model.verdict != "calls":
            return None
        outcome = trained[-1].outcomes[0]
        taught = [entry.taught_as_tumor for entry in outcome.entries]
        counted = np.isfinite(outcome.scores.headline) & [label is not None for label in taught]
        return cls(outcome.scores.headline[counted], np.array(taught, bool)[counted])

    def sensitivity(self, threshold: float) -> float:
        return float((self.scores[self.tumor] > threshold).mean())

    def specificity(self, threshold: float) -> float:
        return float((self.scores[~self.tumor] <= threshold).mean())

    def threshold(self, wanted_sensitivity: float) -> float:
        return for_sensitivity(self.scores, self.tumor, wanted_sensitivity)
