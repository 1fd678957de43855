"""A model: all that a new study needs for review. Its fields are the model file's format."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import FloatArray, IntArray
from core.metrics import Accuracy
from core.models.ensemble import FINAL, Networks, Panel, Scores, Whole, score
from core.models.panel import NAMES
from core.models.sensitivity import Reproducibility, Sensitivity
from core.models.settings import Settings
from core.spectra.grid import Grid
from core.spectra.preprocess import Batch

Verdict = Literal["calls", "too-little-signal", "clusters-only"]
MIN_SIGMA = 0.001
MIN_AUC = 0.7


@dataclass(frozen=True)
class Thresholds:
    """From the held-out training study. V_RA's are in the order FP, HW, FPHW."""

    v_er_sigma: float
    v_ra_mean: tuple[float, ...]
    v_ra_sigma: tuple[float, ...]

    @classmethod
    def of(cls, scores: Scores) -> "Thresholds | None":
        """None without a full panel."""
        full = np.isfinite(scores.v_er)
        if full.sum() < 2:
            return None
        v_ra = scores.v_ra[full]
        return cls(
            max(float(scores.v_er[full].std(ddof=1)), MIN_SIGMA),
            tuple(v_ra.mean(axis=0).tolist()),
            tuple(v_ra.std(axis=0, ddof=1).tolist()),
        )

    def v_ra_limit(self, network: int) -> float:
        """Has the same floor as V_ER's, so that a study of near-certain calls flags none."""
        return max(self.v_ra_mean[network] + 2 * self.v_ra_sigma[network], MIN_SIGMA)


@dataclass(frozen=True, eq=False)
class ClassMean:
    count: int
    mean: FloatArray
    sd: FloatArray

    @classmethod
    def of(cls, values: FloatArray) -> "ClassMean":
        return cls(
            len(values), values.mean(axis=0), values.std(axis=0, ddof=min(1, len(values) - 1))
        )


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    grid: Grid
    lasers_nm: tuple[float, ...]
    panel: Panel
    whole: Whole
    min_likeness: float
    thresholds: Thresholds | None
    healthy: ClassMean
    tumor: ClassMean
    sensitivity: Sensitivity
    verdict: Verdict
    label_auc: float | None
    """Held out, against the labels that it was trained on."""
    accuracy: Accuracy
    """Held out, against the training study's reference."""
    patients: int
    trained_on: tuple[str, ...]
    simulated: bool = False
    reproducibility: Reproducibility | None = None

    @property
    def full_panel(self) -> bool:
        return len(self.panel) == len(NAMES)

    @property
    def classes(self) -> tuple[str, str]:
        """What a low and a high probability stand for."""
        if self.settings.labels == "kmeans" and self.verdict != "calls":
            return "lipid-rich cluster", "lipid-poor cluster"
        return "healthy", "tumor"

    @property
    def p_tumor_source(self) -> str:
        return "highest of FP, HW and FPHW" if self.full_panel else "spectrum network"

    def score(
        self, batch: Batch, networks: Networks | None = None, folds: IntArray | None = None
    ) -> Scores:
        """With the networks trained on everything, unless given those of the folds."""
        if networks is None or folds is None:
            networks = Networks((self.panel,), (self.whole,))
            folds = np.full((len(batch.values), 2), FINAL)
        kept = self.grid.outside(self.settings.excluded_cm)
        return score(networks, batch, folds, kept, self.min_likeness)
