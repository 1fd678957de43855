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
    assert metrics.quadratic_kappa(first * 25, second * 25).value == pytest.approx(expected)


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


def test_flawless_agreement_on_a_few_targets_is_not_certain():
    grades = np.array([0, 25, 100, 100, 0, 50])
    found = metrics.quadratic_kappa(grades, grades)
    assert (found.value, found.high) == (1, 1) and found.low < 0.7
    assert metrics.quadratic_kappa(grades * 0, grades * 0) is None


def test_disputes_gathered_in_one_patient_widen_the_interval_on_kappa():
    first, patients = np.arange(200) % 5 * 25, np.arange(200) // 40
    second = np.where(patients == 0, 100 - first, first)
    alone, grouped = (metrics.quadratic_kappa(first, second, p) for p in (None, patients))
    assert grouped.low < alone.low - 0.1 < alone.value == grouped.value < alone.high


def test_the_interval_on_a_difference_in_auc_covers_the_truth_when_patients_differ():
    rng, patients = np.random.default_rng(0), np.arange(240) // 12
    tumor, covered = np.arange(240) % 2 == 0, {"by patient": 0, "by target": 0}
    for _ in range(200):
        # Two equally good scores, each of which suits some patients better than others.
        first, second = tumor * rng.normal(1, 1, (2, 20))[:, patients] + rng.normal(size=(2, 240))
        for name, units in zip(covered, (patients, None), strict=True):
            found = metrics.auc_difference(first, second, tumor, units)
            covered[name] += found.low <= 0 <= found.high
    assert 182 <= covered["by patient"] <= 198 and covered["by target"] < 175


@pytest.mark.parametrize("each", [1, 3])
def test_the_cases_that_a_width_is_said_to_need_give_about_that_width(each):
    def found(size):
        return np.arange(size) % 7 != 0, np.arange(size) // each

    hits, patients = found(21)
    hits, patients = found(21 + metrics.more_for_width(hits, patients, 0.15))
    then = metrics.share(hits, np.ones_like(hits), patients)
    assert 0.13 < then.high - then.low <= 0.15
    assert metrics.more_for_width(hits, patients, 0.15) == 0


def test_a_few_patients_with_one_margin_each_get_the_exact_interval():
    found = metrics.share(np.ones(4, bool), np.ones(4, bool), np.arange(4))
    assert found.low == pytest.approx(0.025 ** (1 / 4))
