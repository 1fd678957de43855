import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score, roc_curve

from core import metrics


@pytest.mark.parametrize(
    ("tumors_right", "expected"), [(45, (94.59, 91.84, 100)), (44, (93.24, 89.80, 100))]
)
def test_kothari_kmeans_against_histology(tumors_right, expected):
    truth = np.arange(74) < 49
    found = metrics.measure((np.arange(74) < tumors_right).astype(float), truth, 0.5)
    shares = found.accuracy, found.sensitivity, found.specificity
    assert [round(100 * share.value, 2) for share in shares] == list(expected)


def test_auc_with_ties_and_kappa_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.4
    scores = (rng.random(200) + 0.4 * truth).round(1)
    assert metrics.auc(scores, truth) == pytest.approx(roc_auc_score(truth, scores))
    first = rng.integers(0, 5, 80)
    second = (first + rng.integers(-1, 2, 80)).clip(0, 4)
    expected = cohen_kappa_score(first, second, weights="quadratic")
    assert metrics.quadratic_kappa(first * 25, second * 25) == pytest.approx(expected)


def test_wilson_interval_has_its_textbook_value():
    found = metrics.wilson(81, 263)
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_few_flawless_patients_do_not_give_a_certain_interval():
    truth = np.arange(18) % 2 == 0
    found = metrics.measure(truth.astype(float), truth, 0.5, np.arange(18) // 6)
    assert found.accuracy.value == 1 and found.accuracy.low < 0.85 and found.auc.low < 0.9


def test_mistakes_gathered_in_one_patient_widen_the_interval():
    truth, patients = np.arange(200) % 2 == 0, np.arange(200) // 40
    scores = np.where(patients == 0, ~truth, truth).astype(float)
    alone, grouped = (metrics.measure(scores, truth, 0.5, p).accuracy for p in (None, patients))
    assert grouped.low < alone.low - 0.1


def test_a_missing_class_gives_no_figure():
    found = metrics.measure(np.array([0.1, 0.2]), np.array([False, False]), 0.5)
    assert found.sensitivity is None and found.auc is None and found.specificity.value == 1


def test_the_roc_curve_is_scikit_learns_also_with_ties():
    rng = np.random.default_rng(0)
    scores, tumor = rng.integers(0, 12, 80) / 11, rng.random(80) < 0.4
    theirs = roc_curve(tumor, scores, drop_intermediate=False)[:2]
    assert np.allclose(metrics.roc(scores, tumor), theirs)
