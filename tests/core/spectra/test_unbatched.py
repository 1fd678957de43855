import pytest

from core.spectra import unbatched
from core.spectra.preprocess import process
from core.spectra.spectrum import Spectrum
from tests.simulated import RECIPE, tissue


@pytest.mark.parametrize("every", [1, 2])
def test_one_at_a_time_differs_from_the_batch_only_in_rounding(every):
    for whole in tissue(1, 4)[0]:
        spectrum = Spectrum.of(whole.shift_cm[::every], whole.intensity[::every])
        batched = process(spectrum, RECIPE).values
        assert unbatched.values_of(spectrum, RECIPE) == pytest.approx(batched, abs=1e-6)
