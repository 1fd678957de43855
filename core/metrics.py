"""Accuracy with its intervals, and agreement between readers."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray

Z_95 = 1.959964
RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def percent(self) -> str:
        return f"{self.value:.1%} ({self.low:.0%}–{self.high:.0%})"

    def decimal(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}–{self.high:.2f})"


@dataclass(frozen=True)
class Accuracy:
    """A figure is None where a class that it needs is empty."""

    tumor: int
    healthy: int
    accuracy: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    auc: Estimate | None


def wilson(right: int, total: int) -> Estimate | None:
    if total == 0:
        return None
    share, pull = right / total, Z_95**2 / total
    center = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Estimate(share, max(0.0, center - half), min(1.0, center + half))


def auc(scores: FloatArray, tumor: BoolArray) -> float:
    """The chance that a tumor target outscores a healthy one; NaN without both classes."""
    return _ranked_auc(np.unique(scores, return_inverse=True)[1], tumor, np.ones(len(tumor)))


def roc(scores: FloatArray, tumor: BoolArray) -> tuple[FloatArray, FloatArray]:
    """1 − specificity and sensitivity as the threshold falls. scikit-learn's takes 2 s to load."""
    ranks = np.unique(-scores, return_inverse=True)[1] + 1
    healthy, tumors = (np.bincount(ranks, kind).cumsum() / kind.sum() for kind in (~tumor, tumor))
    return healthy, tumors


def _ranked_auc(ranks: IntArray, tumor: BoolArray, weights: FloatArray) -> float:
    tumors, healthy = np.bincount(ranks, weights * tumor), np.bincount(ranks, weights * ~tumor)
    pairs = tumors.sum() * healthy.sum()
    return float(tumors @ (healthy.cumsum() - healthy / 2) / pairs) if pairs else np.nan


def _auc_interval(value: float, tumor: int, healthy: int) -> Estimate | None:
    """Wilson's construction, with the variance of an AUC (Newcombe 2006)."""
    if not tumor or not healthy:
        return None
    true = np.linspace(0, 1, 2001)
    shape = 1 + ((tumor + healthy) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * shape / (tumor * healthy)
    inside = np.append(true[np.abs(true - value) <= Z_95 * np.sqrt(variance)], value)
    return Estimate(value, float(inside.min()), float(inside.max()))


def measure(
    scores: FloatArray,
    tumor: BoolArray,
    threshold: float | FloatArray,
    patients: IntArray | None = None,
) -> Accuracy:
    """Intervals are a bootstrap over patients, and never narrower than Wilson's.

    A bootstrap alone would report 100% to 100% for a handful of patients with no mistakes.
    """
    right = (scores > threshold) == tumor
    subsets = [np.ones_like(tumor), tumor, ~tumor]
    counts = int(tumor.sum()), int((~tumor).sum())
    estimates = [wilson(int(right[rows].sum()), int(rows.sum())) for rows in subsets]
    estimates.append(_auc_interval(auc(scores, tumor), *counts) if len(tumor) else None)
    if patients is not None and len(set(patients.tolist())) > 1:
        draws = _bootstrap(scores, tumor, right, subsets, patients)
        estimates = [e and _widened(e, d) for e, d in zip(estimates, draws.T, strict=True)]
    return Accuracy(*counts, *estimates)


def _bootstrap(
    scores: FloatArray,
    tumor: BoolArray,
    right: BoolArray,
    subsets: list[BoolArray],
    patients: IntArray,
) -> FloatArray:
    ranks = np.unique(scores, return_inverse=True)[1]
    keys, patient = np.unique(patients, return_inverse=True)
    chance = np.full(len(keys), 1 / len(keys))
    times = np.random.default_rng(0).multinomial(len(keys), chance, RESAMPLES).astype(float)
    with np.errstate(invalid="ignore"):
        shares = [
            times @ np.bincount(patient, rows & right) / (times @ np.bincount(patient, rows))
            for rows in subsets
        ]
    areas = [_ranked_auc(ranks, tumor, drawn[patient]) for drawn in times]
    return np.column_stack([*shares, areas])


def _widened(estimate: Estimate, draws: FloatArray) -> Estimate:
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return Estimate(estimate.value, min(estimate.low, float(low)), max(estimate.high, float(high)))


def quadratic_kappa(first: IntArray, second: IntArray) -> float | None:
    """Quadratic-weighted kappa on an evenly spaced scale; None where nothing varies."""
    by_chance = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    return float(1 - np.mean((first - second) ** 2) / by_chance) if by_chance else None
