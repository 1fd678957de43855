from dataclasses import replace

import numpy as np
import pytest

from core.demo.spectra import peaks
from core.models import clusters, panel, scg
from core.models.scoring import Scores
from core.models.sensitivity import mean_magnitude, reproducibility, sensitivity
from core.models.settings import Settings
from core.models.spectrum_network import Components, Posterior, SpectrumNetwork, as_inputs
from core.progress import silent
from core.spectra.grid import Grid
from core.spectra.preprocess import process_all
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum

RNG = np.random.default_rng


def finite_differences(function, at, step=1e-6):
    nudges = step * np.eye(at.size).reshape(-1, *at.shape)
    slopes = [(function(at + nudge) - function(at - nudge)) / (2 * step) for nudge in nudges]
    return np.reshape(slopes, at.shape)


@pytest.mark.parametrize(
    ("means", "v_er"),
    [
        ((0.615, 0.871, 0.785), 0.017),
        ((0.635, 0.927, 0.846), 0.023),
        ((0.606, 0.932, 0.800), 0.027),
        ((0.448, 0.897, 0.777), 0.054),
        ((0.366, 0.891, 0.674), 0.070),
        ((0.354, 0.873, 0.487), 0.072),
        ((0.141, 0.763, 0.387), 0.098),
    ],
)
def test_kothari_table_6(means, v_er):
    repeats = np.array(means)[:, None, None] + np.tile([-0.03, 0.03], 5)
    scores = Scores(dict(zip(panel.NAMES, repeats, strict=True)), {}, ("",), *np.zeros((3, 1)))
    assert scores.v_er[0] == pytest.approx(v_er, abs=0.001)
    assert [scores.v_ra(name)[0] for name in panel.NAMES] == pytest.approx([0.001] * 3)


def test_the_panel_loss_is_softmax_cross_entropy_and_its_gradient_is_right():
    rng = RNG(0)
    inputs, tumor = np.vstack([rng.normal(size=(4, 30)), np.ones(30)]), rng.random(30) < 0.5
    scaling, shares = rng.normal(size=(2, 5, 5)), rng.dirichlet(np.ones(30), (2, 2))
    objective = panel.CrossEntropy(inputs, scaling, np.tile(1 - 2.0 * tumor, (2, 1)), *shares)
    weights = rng.normal(size=(2, 23))
    loss, gradient, _ = objective.evaluate(weights)

    hidden = np.vstack([np.tanh(weights[0, :15].reshape(3, 5) @ scaling[0] @ inputs), np.ones(30)])
    odds = np.exp(weights[0, 15:].reshape(2, 4) @ hidden)
    right = np.where(tumor, odds[1], odds[0]) / odds.sum(axis=0)
    assert loss[0] == pytest.approx(-shares[0, 0] @ np.log(right))
    expected = finite_differences(lambda w: objective.evaluate(w)[0].sum(), weights)
    assert gradient == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("beta", [0.0, 0.1, 0.4])
def test_the_spectrum_network_gradient_is_right(beta):
    rng = RNG(1)
    x = as_inputs(rng.normal(size=(40, 5)))
    tumor, weights = rng.random(40) < 0.5, rng.normal(size=57)
    at = Posterior.at(weights, x, tumor)
    expected = finite_differences(lambda w: Posterior.at(w, x, tumor).cost(0.7, beta), weights)
    assert at.gradient(at.jacobian(), 0.7, beta) == pytest.approx(expected, abs=1e-5)


def test_a_trained_beta_is_where_the_exact_evidence_is_best():
    rng = RNG(2)
    values = rng.normal(size=(300, 12))
    values[:, 0] *= 3
    tumor = (values[:, 0] > 0) ^ (np.arange(300) < 30)
    components = Components.fit(values, np.ones(12, bool), 3)
    network = SpectrumNetwork.fit(components, values, tumor, 4, seed=0, starts=1)
    at = Posterior.at(network.weights[0], as_inputs(components.scores(values)), tumor)
    (alpha,), jacobian = network.alpha, at.jacobian()

    def evidence(beta):
        blurred = (1 - 2 * beta) * at.p + beta
        slopes = jacobian * (1 - 2 * beta) * at.p * (1 - at.p)
        matrix = slopes / (blurred * (1 - blurred)) @ slopes.T + alpha * np.eye(len(jacobian))
        return at.cost(alpha, beta) + np.linalg.slogdet(matrix)[1] / 2

    best = min(np.arange(0.001, 0.49, 0.001), key=evidence)
    assert best > 0.03 and network.beta[0] == pytest.approx(best, abs=0.003)


def test_scaled_conjugate_gradient_finds_each_minimum():
    class Bowls:
        def __init__(self, centers):
            self.centers, self.steepness = centers, np.array([1.0, 10, 100, 3])

        def gradient(self, weights):
            return 2 * self.steepness * (weights - self.centers)

        def evaluate(self, weights):
            loss = (weights - self.centers) ** 2 @ self.steepness
            return loss, self.gradient(weights), loss

        def only(self, networks):
            return Bowls(self.centers[networks])

    centers = RNG(0).normal(size=(20, 4))
    assert scg.minimize(Bowls(centers), np.zeros((20, 4))) == pytest.approx(centers, abs=1e-5)


def test_the_panel_weighs_classes_equally_and_ignores_a_constant_band():
    tumor = np.arange(660) < 60
    values = np.column_stack([RNG(0).normal(2.0 * tumor - 1, 1), np.full(660, 7.0)])
    (network,) = panel.train_folds(values, (796, 828), tumor[None].astype(int), [0])
    p = network.predict(np.array([[0, 7], [0, 999], [-2, 7], [2, 7]])).mean(axis=1)
    assert p[0] == pytest.approx(0.5, abs=0.12) and p[0] == p[1] and p[2] < 0.2 < 0.8 < p[3]
    at = np.array([[0.3, 7.0]])
    assert network.gradient(at) == pytest.approx(
        finite_differences(lambda v: network.predict(v).mean(), at)
    )


def test_a_spectrum_left_out_of_a_batched_fold_has_no_say_in_it():
    values, labels = RNG(0).normal(size=(40, 3)), np.tile(np.arange(40) % 2, (2, 1))
    values[:, 0] += 3 * labels[0]
    values[5], labels[0, 5] = 50, -1
    held_out, seen = panel.train_folds(values, (1, 2, 3), labels, [0, 1])
    assert held_out.center.max() < 5 < seen.center.min()


def test_wrong_labels_raise_beta_temper_the_probability_and_are_found():
    rng, tumor = RNG(0), np.arange(400) % 2 == 0
    values = rng.normal(size=(400, 30)) + 3 * tumor[:, None] * (np.arange(30) < 6)
    flipped = np.arange(400) < 40
    components = Components.fit(values, np.ones(30, bool), 5)
    network = SpectrumNetwork.fit(components, values, tumor ^ flipped, 8, 0)
    clean = SpectrumNetwork.fit(components, values, tumor, 8, 0)
    assert clean.beta.max() < 0.005 and network.beta.min() > 0.02
    assert np.median(network.predict(values)[tumor]) == pytest.approx(0.9, abs=0.03)
    doubt = network.outlier(values)[np.arange(400), (tumor ^ flipped).astype(int)]
    assert np.mean(np.argsort(-doubt)[:40] < 40) >= 0.9


@pytest.mark.parametrize("seed", range(4))
def test_the_tumor_cluster_is_the_lipid_poor_one_whatever_its_index(seed):
    lipid = np.where(np.arange(30) < 10, 1.0, 5.0)
    assert np.array_equal(clusters.lipid_poor(lipid[:, None] * [1, -1], lipid, seed), lipid == 1)


PLANTED_CM, GRID = (850, 1210, 1560), Grid(600, 1800)


@pytest.fixture(scope="module", params=[0, 1, 2])
def planted(request):
    """Class differences of 5% of the strongest peak, while it and two others vary by 10 to 20%."""
    rng, shift, tumor = RNG(request.param), np.arange(560.0, 1840, 2), np.arange(200) % 2 == 0
    spectra = []
    for is_tumor in tumor:
        varying = np.array([1, 0.6, 0.5]) * rng.normal(1, [0.1, 0.2, 0.2])
        shapes = [
            (center, 10, height) for center, height in zip((1440, 1655, 1003), varying, strict=True)
        ]
        shapes += [
            (center, 8, 0.15 + 0.05 * is_tumor * sign)
            for center, sign in zip(PLANTED_CM, (1, -1, 1), strict=True)
        ]
        spectra.append(
            Spectrum.of(
                shift,
                peaks(*shapes, (1300, 12, 0.4), shift_cm=shift) + rng.normal(0, 0.005, len(shift)),
            )
        )
    values = process_all(spectra, Recipe.current(GRID)).values
    network = SpectrumNetwork.fit(Components.fit(values, GRID.outside([]), 5), values, tumor, 8, 0)
    return network, values, tumor, np.arange(200) // 20


def test_the_maps_top_peaks_are_the_planted_bands_and_not_the_strongest_peak(planted):
    network, values, tumor, patients = planted
    top = sorted(
        sensitivity(network, {}, values, GRID, tumor, patients).peaks[:3], key=lambda p: p.shift_cm
    )
    assert [peak.shift_cm for peak in top] == pytest.approx(PLANTED_CM, abs=4)
    assert [peak.change > 0 for peak in top] == [True, False, True]
    assert all(peak.p_adjusted < 0.01 for peak in top)


def test_the_map_matches_finite_differences_through_the_pca(planted):
    network, values = planted[0], planted[1][:4].astype(float)
    slopes = np.array(
        [finite_differences(lambda v: network.predict(v[None]).mean(), own) for own in values]
    )
    assert network.gradient(values) == pytest.approx(slopes, abs=1e-6)
    magnitude = np.abs(slopes).mean(axis=0)
    assert mean_magnitude(network.gradient(values)) == pytest.approx(
        magnitude / np.linalg.norm(magnitude), abs=1e-5
    )


def test_the_gradient_points_toward_tumor_at_the_planted_bands(planted):
    network, values, _, _ = planted
    at = np.searchsorted(GRID.shift_cm, PLANTED_CM)
    tumor, healthy = (values[start::2].mean(axis=0) for start in (0, 1))
    for spectrum, sign in ((tumor, 1), (healthy, -1)):
        pushes = network.gradient(spectrum[None])[0] * (spectrum - network.components.mean)
        assert (sign * pushes[at] > 0).all()


def test_real_labels_reproduce_better_than_shuffled_ones(planted):
    _, values, tumor, patients = planted
    settings = replace(Settings(), excluded_cm=((700, 720),))
    found = reproducibility(values, GRID, tumor, patients, settings, 4, silent)
    assert found.real.correlation > 0.9 and found.real.correlation > found.shuffled.correlation
    assert np.array_equal(np.isnan(found.real.z), ~GRID.outside([(700, 720)]))
