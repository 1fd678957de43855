"""Accuracy with its intervals, and agreement between readers."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray

Z_95 = 1.959964
RESAMPLES = 1000
LEAST_CORRELATION = 0.25
"""Between two targets of one patient, as far as an interval is concerned."""
_MOST_TO_ADD = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """A share, an AUC or a kappa, with its 95% interval."""

    value: float
    low: float
    high: float

    def percent(self) -> str:
        return f"{self.value:.1%} ({self.low:.0%}–{self.high:.0%})"

    def decimal(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}–{self.high:.2f})"


@dataclass(frozen=True)
class Accuracy:
    """How well calls match the reference. A figure is None where a class that it needs is empty."""

    tumor: int
    healthy: int
    accuracy: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    auc: Estimate | None


@dataclass(frozen=True)
class PredictiveValues:
    """How far a call can be trusted, which holds only where tumor is as common as here."""

    prevalence: float | None
    ppv: Estimate | None
    npv: Estimate | None


@dataclass(frozen=True)
class Difference:
    """A difference between two figures, with its 95% interval."""

    value: float
    low: float
    high: float

    def decimal(self) -> str:
        return f"{self.value:+.3f} ({self.low:+.3f} to {self.high:+.3f})".replace("-", "−")


def wilson(right: int, total: int) -> Estimate | None:
    """Return a share with Wilson's interval, or None if the total is 0."""
    if total == 0:
        return None
    share, pull = right / total, Z_95**2 / total
    center = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Estimate(share, max(0.0, center - half), min(1.0, center + half))


def auc(scores: FloatArray, tumor: BoolArray) -> float:
    """Return the chance that a tumor target outscores a healthy one; NaN without both classes."""
    ranks = np.unique(scores, return_inverse=True)[1]
    tumors, healthy = np.bincount(ranks, tumor), np.bincount(ranks, ~tumor)
    pairs = tumors.sum() * healthy.sum()
    return float(tumors @ (healthy.cumsum() - healthy / 2) / pairs) if pairs else np.nan


def roc(scores: FloatArray, tumor: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return 1 − specificity and sensitivity as the threshold falls.

    scikit-learn has this too, but takes 2 s to load.
    """
    ranks = np.unique(-scores, return_inverse=True)[1] + 1
    healthy, tumors = (np.bincount(ranks, kind).cumsum() / kind.sum() for kind in (~tumor, tumor))
    return healthy, tumors


def auc_interval(value: float, tumor: int, healthy: int, inflation: float = 1) -> Estimate:
    """Give an AUC its interval: Wilson's construction with an AUC's variance (Newcombe 2006)."""
    true = np.linspace(0, 1, 2001)
    reach = Z_95 * np.sqrt(inflation * _auc_variance(true, tumor, healthy))
    inside = np.append(true[np.abs(true - value) <= reach], value)
    return Estimate(value, float(inside.min()), float(inside.max()))


def _auc_variance(true: FloatArray, tumor: int, healthy: int) -> FloatArray:
    shape = 1 + ((tumor + healthy) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    return true * (1 - true) * shape / (tumor * healthy)


def _t_95(patients: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(patients - 1, 0.975))


def _inflation(
    pulls: FloatArray, patients: IntArray | None, independent: float, are_few: bool = True
) -> float:
    """Return by how much a figure's variance exceeds the one that `independent` targets give.

    `pulls` say how far each target pulls the figure up or down. Summed by patient, they give the
    variance, which is widened by Student's t (Korn and Graubard 1998) where the patients `are_few`.
    They can look alike by luck, so a patient's targets are taken to be somewhat alike in any case.
    """
    if patients is None:
        return 1
    _, patient, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    least = 1 + float(sizes @ sizes / sizes.sum() - 1) * LEAST_CORRELATION
    if len(sizes) < 2:
        return least
    by_patient = np.bincount(patient, pulls)
    variance = float(by_patient @ by_patient) * len(sizes) / (len(sizes) - 1)
    measured = variance / independent if independent else 1
    return max(least, measured * (_t_95(len(sizes)) / Z_95) ** 2 if are_few else measured)


def share(hits: BoolArray, among: BoolArray, patients: IntArray | None = None) -> Estimate | None:
    """Return the share of hits among some targets, or None if there are no such targets.

    With patients, the interval is Clopper and Pearson's for the number of independent targets
    that these are worth.
    """
    total = int(among.sum())
    if patients is None or not total:
        return wilson(int((hits & among).sum()), total)
    return _clopper_pearson(float(hits[among].mean()), _worth(hits[among], patients[among]))


def _worth(hits: BoolArray, patients: IntArray, are_few: bool = True) -> float:
    """Return the number of independent targets that would tell as much about a share.

    At worst a patient's targets are all alike, and are then still worth one.
    """
    value, total = float(hits.mean()), len(hits)
    independent = value * (1 - value) / total
    sizes = np.unique(patients, return_counts=True)[1]
    at_worst = total**2 / float(sizes @ sizes)
    return max(at_worst, total / _inflation((hits - value) / total, patients, independent, are_few))


def _clopper_pearson(value: float, worth: float) -> Estimate:
    from scipy.special import betaincinv

    right, wrong = worth * value, worth * (1 - value)
    low = float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0
    high = float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0
    return Estimate(value, low, high)


def more_for_width(hits: BoolArray, patients: IntArray, width: float) -> int:
    """Return about how many more like these would narrow the interval of `share` to `width`.

    The share is taken as if there had been one more hit and one more miss, since a few cases
    without a miss do not promise that none will come.
    """
    now = share(hits, np.ones_like(hits), patients)
    if now is None or now.high - now.low <= width:
        return 0
    value = (hits.sum() + 1) / (len(hits) + 2)
    each = _worth(hits, patients, are_few=False) / len(hits)

    def is_enough(more: int) -> bool:
        then = _clopper_pearson(value, each * (len(hits) + more))
        return then.high - then.low <= width

    return bisect_left(range(_MOST_TO_ADD), True, lo=1, key=is_enough)


def auc_estimate(
    scores: FloatArray, tumor: BoolArray, patients: IntArray | None = None
) -> Estimate | None:
    """Return the AUC, or None without both classes. Its interval allows for the patients."""
    if tumor.all() or not tumor.any():
        return None
    value, sizes = auc(scores, tumor), (int(tumor.sum()), int((~tumor).sum()))
    independent = float(_auc_variance(np.array(value), *sizes))
    return auc_interval(value, *sizes, _inflation(_pulls(scores, tumor), patients, independent))


def measure_calls(
    scores: FloatArray, calls: BoolArray, tumor: BoolArray, patients: IntArray | None = None
) -> Accuracy:
    """Measure calls that are already made, since each fold may have had its own threshold."""
    right = calls == tumor
    return Accuracy(
        tumor=int(tumor.sum()),
        healthy=int((~tumor).sum()),
        accuracy=share(right, np.ones_like(tumor), patients),
        sensitivity=share(right, tumor, patients),
        specificity=share(right, ~tumor, patients),
        auc=auc_estimate(scores, tumor, patients),
    )


def measure(
    scores: FloatArray,
    tumor: BoolArray,
    threshold: float | FloatArray,
    patients: IntArray | None = None,
) -> Accuracy:
    """Measure the calls that the scores give at this threshold."""
    return measure_calls(scores, scores > threshold, tumor, patients)


def predictive_values(
    calls: BoolArray, tumor: BoolArray, patients: IntArray | None = None
) -> PredictiveValues:
    return PredictiveValues(
        prevalence=float(tumor.mean()) if len(tumor) else None,
        ppv=share(tumor, calls, patients),
        npv=share(~tumor, ~calls, patients),
    )


def _pulls(scores: FloatArray, tumor: BoolArray) -> FloatArray:
    """Return how far each target pulls the AUC up or down: DeLong's components, centered."""
    ranks = np.unique(scores, return_inverse=True)[1]
    tumors, healthy = (np.bincount(ranks, kind) / kind.sum() for kind in (tumor, ~tumor))
    outscores, outscored = healthy.cumsum() - healthy / 2, 1 - tumors.cumsum() + tumors / 2
    pulls = np.where(tumor, outscores[ranks], outscored[ranks]) - tumors @ outscores
    return np.asarray(pulls / np.where(tumor, tumor.sum(), (~tumor).sum()))


def auc_difference(
    first: FloatArray, second: FloatArray, tumor: BoolArray, patients: IntArray | None = None
) -> Difference | None:
    """Return the first score's AUC less the second's, on the same targets.

    The interval is from DeLong's paired variance, summed by patient as in Obuchowski 1997, with
    Student's t.
    """
    if min(tumor.sum(), (~tumor).sum()) < 2:
        return None
    pulls = _pulls(first, tumor) - _pulls(second, tumor)
    if patients is not None and len(set(patients.tolist())) > 1:
        pulls = np.bincount(np.unique(patients, return_inverse=True)[1], pulls).astype(float)
    units = len(pulls)
    half = _t_95(units) * float(np.sqrt(pulls @ pulls * units / (units - 1)))
    value = auc(first, tumor) - auc(second, tumor)
    return Difference(value, value - half, value + half)


def quadratic_kappa(
    first: IntArray, second: IntArray, patients: IntArray | None = None
) -> Estimate | None:
    """Return the quadratic-weighted kappa on an evenly spaced scale; None where nothing varies.

    The interval is the wider of a bootstrap over targets and a jackknife over patients. It also
    allows for the share of chance grades that Wilson's interval cannot rule out, or flawless
    agreement on a few targets would give 1 to 1.
    """
    pairs, pair, counts = np.unique(
        np.column_stack([first, second]), axis=0, return_inverse=True, return_counts=True
    )
    value, total = float(_kappas(pairs, counts[None].astype(float))[0]), len(first)
    if np.isnan(value):
        return None
    times = np.random.default_rng(0).multinomial(total, counts / total, RESAMPLES).astype(float)
    low, high = np.nanpercentile(_kappas(pairs, times), [2.5, 97.5]).tolist()
    worth = total / _inflation(np.zeros(total), patients, 1)
    low = min(low, value, value * worth / (worth + Z_95**2))
    if patients is not None and len(set(patients.tolist())) > 1:
        patient = np.unique(patients, return_inverse=True)[1]
        per_patient = np.zeros((patient.max() + 1, len(pairs)))
        np.add.at(per_patient, (patient, pair.ravel()), 1)
        without_each = np.nan_to_num(_kappas(pairs, counts.astype(float) - per_patient))
        half = _t_95(len(per_patient)) * float(without_each.std() * np.sqrt(len(per_patient) - 1))
        # Kappa varies more the further it is from 1, so its true value reaches further downward.
        stretch = 1 + half / (2 * (1 - value)) if value < 1 else 1
        low, high = min(low, value - half * min(stretch, 2)), max(high, value + half)
    return Estimate(value, max(low, -1), min(max(high, value), 1))


def _kappas(pairs: IntArray, counts: FloatArray) -> FloatArray:
    """Return a kappa for each row of `counts`: how often each pair of grades was given."""
    first, second = pairs.T
    shares = counts / counts.sum(axis=1, keepdims=True)
    by_chance = ((shares @ (first[:, None] - second) ** 2) * shares).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return np.asarray(1 - shares @ (first - second) ** 2 / by_chance)
