from dataclasses import replace

import numpy as np
import pytest

from core.errors import UserError
from core.models.settings import Settings
from core.models.threshold import MarginSpots, for_sensitivity
from core.models.training import train
from core.spectra.grid import Grid
from tests.simulated import cohort, tissue

SPECTRA, PATIENTS, LABELS = tissue()
WANTED = Settings(wanted_sensitivity=0.8, headline="papers")


@pytest.mark.parametrize("wanted", [0.7, 0.95])
def test_new_tumors_are_found_as_often_as_was_wanted(wanted):
    rng, tumor = np.random.default_rng(0), np.arange(200) < 100
    samples = 1 / (1 + np.exp(-rng.normal(2 * tumor - 1, 1, (300, 2, 200))))
    found = [(new[tumor] > for_sensitivity(old, tumor, wanted)).mean() for old, new in samples]
    assert wanted <= np.mean(found) < wanted + 0.03


def test_a_threshold_gives_up_no_sensitivity_that_costs_nothing():
    scores = np.array([0.1, 0.2, 0.9, 0.92, 0.94, 0.96])
    assert for_sensitivity(scores, scores > 0.5, 0.6) == pytest.approx(0.56)


def test_a_patients_grades_cannot_move_that_patients_threshold():
    study, own = cohort(SPECTRA, PATIENTS, LABELS, Grid(600, 1800)), PATIENTS == 2
    before = train(study, WANTED)
    after = train(replace(study, grades=np.where(own, 1 - LABELS, LABELS)), WANTED)
    assert np.array_equal(before.scores.threshold[own], after.scores.threshold[own])
    assert (before.scores.threshold[~own] != after.scores.threshold[~own]).all()
    assert before.model.score(study.batch).threshold[0] == before.model.threshold != 0.5
    found = before.scores.above_threshold[LABELS == 1].mean()
    assert before.model.accuracy.sensitivity.value == found


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"threshold": 5}, "between 0 and 1"),
        ({"threshold": float("nan")}, "between 0 and 1"),
        ({"components": 0}, "components must be from 1"),
        ({"hidden_units": 0}, "units must be from 1"),
        ({"seed": -1}, "seed must be from 0"),
        ({"grid_end_cm": 0}, "must be from 700"),
        ({"wanted_sensitivity": 0.05}, "from 50% to 100%"),
        (
            {"wanted_sensitivity": 0.9, "sensitivity_by_margin": True, "validation": "spectrum"},
            "whole",
        ),
        ({"wanted_sensitivity": 0.9, "labels": "kmeans"}, "k-means cannot"),
    ],
)
def test_settings_out_of_range_are_refused(change, cause):
    with pytest.raises(UserError, match=cause):
        Settings(**change).check()


def three_spot_margins(study, positive=None):
    """Each patient has four margins. The first two hold one or two spots with tumor."""
    rows = np.flatnonzero((np.arange(48) % 12 < 6) | (LABELS == 0))
    margins = rows // 3
    batch = cohort([SPECTRA[row] for row in rows], PATIENTS[rows], LABELS[rows], study.batch.grid)
    positive = margins % 4 < 2 if positive is None else positive(PATIENTS[rows], margins % 4 < 2)
    return MarginSpots(batch.batch, PATIENTS[rows], margins, positive)


def test_a_patients_histology_cannot_move_that_patients_threshold_even_without_grades():
    own = PATIENTS == 2
    study = cohort(SPECTRA, PATIENTS, np.where(own, -1, LABELS), Grid(600, 1800))
    wanted = replace(WANTED, wanted_sensitivity=0.9, sensitivity_by_margin=True)
    before = train(study, wanted, margins=three_spot_margins(study))
    all_positive = three_spot_margins(study, lambda patients, was: was | (patients == 2))
    after = train(study, wanted, margins=all_positive)
    assert np.array_equal(before.scores.threshold[own], after.scores.threshold[own])
    # To find margins that have no tumor under any spot, the others' thresholds must come down.
    assert (after.scores.threshold[~own] < before.scores.threshold[~own]).all()
    assert after.model.threshold < before.model.threshold


def test_a_threshold_by_margin_needs_positive_margins_besides_any_one_patients():
    study = cohort(SPECTRA, PATIENTS, LABELS, Grid(600, 1800))
    margins = three_spot_margins(study, lambda patients, _: patients == 1)
    with pytest.raises(UserError, match="needs 3 positive margins"):
        train(study, replace(WANTED, sensitivity_by_margin=True), margins=margins)
