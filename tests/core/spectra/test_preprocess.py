import numpy as np
import pytest

from core.demo.spectra import SHIFT_CM, peaks
from core.spectra import quality
from core.spectra.bands import band_values, bands_by_variance
from core.spectra.grid import Grid, choose_grid
from core.spectra.preprocess import process, subtract_background
from core.spectra.resampling import resample
from core.spectra.spectrum import Spectrum
from core.spectra.spikes import repair_spikes
from tests.simulated import GRID, RECIPE, tissue

GOOD = tissue(1, 2)[0][1]


def altered(intensity=GOOD.intensity, keep=slice(None), saturated=None):
    return Spectrum.of(SHIFT_CM[keep], intensity[keep], saturated)


def test_the_result_is_centered_unit_length_and_free_of_gain_and_fluorescence():
    values = process(GOOD, RECIPE).values
    assert abs(values.mean()) < 1e-6 and np.linalg.norm(values) == pytest.approx(1)
    glowing = altered(7 * GOOD.intensity + 1e5 * np.exp(-SHIFT_CM / 2500))
    assert process(glowing, RECIPE).values @ values > 0.999


def test_a_reversed_axis_gives_identical_results():
    reversed_ = altered(keep=slice(None, None, -1))
    assert reversed_.digest == GOOD.digest
    assert np.array_equal(process(reversed_, RECIPE).values, process(GOOD, RECIPE).values)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("at", [0, 400, 567, 1497])
def test_a_cosmic_ray_is_removed(at, width):
    spiked = GOOD.intensity.copy()
    spiked[at : at + width] += 3 * np.ptp(GOOD.intensity)
    assert np.abs(
        repair_spikes(SHIFT_CM, spiked, RECIPE.spikes) - GOOD.intensity
    ).max() < 0.05 * np.ptp(GOOD.intensity)


def test_a_sharp_real_peak_keeps_its_height():
    sharp = GOOD.intensity + np.ptp(GOOD.intensity) * peaks((1003, 3, 1))
    assert np.array_equal(repair_spikes(SHIFT_CM, sharp, RECIPE.spikes), sharp)


def test_a_finer_source_is_averaged_and_an_equal_one_is_kept():
    fine = np.arange(590, 3010, 0.25)
    noise = np.random.default_rng(0).normal(size=len(fine))
    assert resample(fine, noise, GRID).std() == pytest.approx(8**-0.5, rel=0.15)
    assert resample(fine, 3 * fine, GRID) == pytest.approx(3 * GRID.shift_cm)
    assert np.array_equal(resample(GRID.shift_cm, noise[:1201], GRID), noise[:1201])


def test_the_background_is_subtracted_first():
    dish = 9000 * peaks((1100, 30, 1))
    net = subtract_background(altered(GOOD.intensity + dish), altered(dish))
    assert net.intensity == pytest.approx(GOOD.intensity)


def noise_on(step_cm):
    shift = np.arange(500, 3100, step_cm)
    return Spectrum.of(shift, np.random.default_rng(1).normal(1000, 30, len(shift)))


def between(low, high):
    return (low < SHIFT_CM) & (high > SHIFT_CM)


@pytest.mark.parametrize(
    ("spectrum", "reason"),
    [
        (altered(np.zeros(1500)), "no Raman signal"),
        (altered(np.full(1500, 812.0)), "no Raman signal"),
        (altered(SHIFT_CM * 3), "no Raman signal"),
        *((noise_on(step), "no Raman signal") for step in (0.5, 2, 4, 8)),
        (altered(keep=SHIFT_CM < 1800), "does not cover"),
        (altered(keep=SHIFT_CM > 700), "does not cover"),
        (altered(np.where(between(1400, 1440), np.nan, GOOD.intensity)), "lacks"),
        (altered(keep=~between(1400, 1480)), "lacks"),
        (altered(keep=slice(None, None, 30)), "only"),
        (altered(saturated=between(1430, 1440)), "saturated"),
    ],
)
def test_an_unusable_spectrum_has_its_reason(spectrum, reason):
    assert reason in process(spectrum, RECIPE).problem


@pytest.mark.parametrize(
    "spectrum",
    [
        altered(np.where(between(1500, 1505), np.nan, GOOD.intensity)),
        altered(keep=~between(1850, 2750)),
        altered(saturated=SHIFT_CM < 500),
        altered(GOOD.intensity * 1e-12),
        altered(keep=slice(None, None, 3)),
    ],
)
def test_harmless_flaws_are_no_problem(spectrum):
    processed = process(spectrum, RECIPE)
    assert processed.problem == "" and processed.values @ process(GOOD, RECIPE).values > 0.98


def test_one_short_file_does_not_shrink_the_grid_but_most_do():
    assert choose_grid([(400, 3200)] * 5 + [(400, 1800)]) == Grid(600, 3000)
    assert choose_grid([(400, 3200)] + [(712.4, 1791), (713, 1789.5)] * 2) == Grid(714, 1788)
    assert choose_grid([(0, 650)]) is None


def test_a_band_is_the_mean_within_four_wavenumbers():
    assert band_values(GRID.shift_cm[None] ** 2, GRID, [1437])[0, 0] == 1437**2 + 5


def test_bands_by_variance_avoid_excluded_ranges():
    shapes = [peaks((center, 8, 1), shift_cm=GRID.shift_cm) for center in (700, 1000, 1400, 2900)]
    values = np.random.default_rng(0).normal(size=(50, 4)) @ shapes
    assert bands_by_variance(values, GRID, [(680, 720)]) == (1000, 1400, 2900)


def test_excluded_ranges_do_not_count_toward_likeness():
    clean = process(GOOD, RECIPE).values
    inked = clean + 3 * peaks((747, 5, 1), shift_cm=GRID.shift_cm)
    assert quality.likeness(inked[None], clean[None], GRID.outside([]))[0] < 0.35
    assert quality.likeness(inked[None], clean[None], GRID.outside([(690, 800)]))[0] > 0.95
