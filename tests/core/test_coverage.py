"""The 95% intervals cover the truth when patients differ, in a seeded simulation."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from core import metrics

STUDIES = 400


def simulated_study(rng, patients, targets_each, separation, correlation, mixed):
    """Scores with unit variance in each class, of which `correlation` is the patient's share."""
    sizes = rng.integers(targets_each // 2, targets_each * 3 // 2 + 1, patients)
    patient = np.repeat(np.arange(patients), sizes)
    tumor = (np.arange(len(patient)) if mixed else patient) % 2 == 0
    of_patient = rng.normal(0, np.sqrt(correlation), (patients, 2))[patient, tumor.astype(int)]
    noise = rng.normal(0, np.sqrt(1 - correlation), len(patient))
    return separation * (tumor - 0.5) + of_patient + noise, tumor, patient


def coverage(patients, *design, studies=STUDIES):
    rng, separation = np.random.default_rng(patients), design[1]
    right, area = norm.cdf(separation / 2), norm.cdf(separation / np.sqrt(2))
    covered = []
    for _ in range(studies):
        scores, tumor, patient = simulated_study(rng, patients, *design)
        found = metrics.measure(scores, tumor, 0, patient)
        pairs = zip(
            (found.sensitivity, found.specificity, found.accuracy, found.auc),
            (right, right, right, area),
            strict=True,
        )
        covered.append([estimate.low <= truth <= estimate.high for estimate, truth in pairs])
    return np.mean(covered, axis=0)


@pytest.mark.parametrize("patients", [3, 5, 20])
@pytest.mark.parametrize("design", [(10, 2, 0.3, True), (30, 3, 0.5, True), (10, 2, 0.5, False)])
def test_each_interval_covers_the_truth_93_times_in_100(patients, design):
    assert coverage(patients, *design).min() >= 0.93


@pytest.mark.parametrize("patients", [3, 5, 20])
def test_the_interval_on_kappa_covers_the_truth_93_times_in_100(patients):
    """The second reader guesses in a fifth of the fields, and in some patients far more."""
    rng, patient, covered = np.random.default_rng(patients), np.repeat(np.arange(patients), 20), []
    for _ in range(STUDIES // 2):
        first, guesses = rng.integers(0, 5, (2, len(patient)))
        is_guess = rng.random(len(patient)) < rng.beta(0.5, 2, patients)[patient]
        found = metrics.quadratic_kappa(first, np.where(is_guess, guesses, first), patient)
        covered.append(found.low <= 0.8 <= found.high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("patients", [3, 5, 20])
@pytest.mark.parametrize(("most", "correlation", "truth"), [(2, 0.5, 0.95), (6, 0.8, 0.6)])
def test_a_share_of_margins_is_covered_93_times_in_100(patients, most, correlation, truth):
    """A patient has few margins, and they can be more alike than spots."""
    rng, covered = np.random.default_rng(patients), []
    for _ in range(STUDIES):
        patient = np.repeat(np.arange(patients), rng.integers(most // 2, most + 1, patients))
        of_patient = rng.normal(0, np.sqrt(correlation), patients)[patient]
        hits = of_patient + rng.normal(0, np.sqrt(1 - correlation), len(patient)) < norm.ppf(truth)
        found = metrics.share(hits, np.ones_like(hits), patient)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("patients", [3, 5, 20])
def test_a_share_of_patients_is_covered_95_times_in_100_whatever_the_truth(patients):
    each, truths = np.arange(patients), np.linspace(0.01, 0.99, 99)
    covered = np.zeros_like(truths)
    for hits in range(patients + 1):
        found = metrics.share(each < hits, np.ones(patients, bool), each)
        is_inside = (found.low <= truths) & (truths <= found.high)
        covered += binom.pmf(hits, patients, truths) * is_inside
    assert covered.min() >= 0.95
