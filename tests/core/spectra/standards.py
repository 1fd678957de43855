"""Simulated measurements of the calibration standards."""

import numpy as np

from core.spectra.calibration.standards import MATERIALS, glass_spectrum
from core.spectra.readers.scan import Scan, Unit
from tests.simulated import write_table

PIXELS = np.arange(1024.0)


def wavelengths_nm(low_cm=300, high_cm=2000, laser_nm=785):
    """Nearly even in wavelength, as a grating spreads them."""
    low, high = (1e7 / (1e7 / laser_nm - shift) for shift in (low_cm, high_cm))
    along = PIXELS / PIXELS[-1]
    return low + (high - low) * (along + 0.06 * along * (1 - along))


def shifts_cm(low_cm=300, high_cm=2000, laser_nm=785):
    return 1e7 / laser_nm - 1e7 / wavelengths_nm(low_cm, high_cm, laser_nm)


def bands(shift_cm, centers_cm, seed=0, width_cm=9):
    """Of unequal heights, on fluorescence, with shot noise."""
    rng = np.random.default_rng(seed)
    heights = 20_000 * 10 ** rng.uniform(-1.2, 0, len(centers_cm))
    shapes = 1 / (1 + ((shift_cm[:, None] - centers_cm) / (width_cm / 2)) ** 2)
    return rng.poisson(shapes @ heights + 5000 * np.exp(-shift_cm / 1500)).astype(float)


def standard(material, shift_cm, seed=0):
    return bands(shift_cm, MATERIALS[material].listed_cm, seed)


def response(shift_cm):
    return np.exp(-(((shift_cm - 900) / 900) ** 2))


def glass(shift_cm):
    return 1e5 * glass_spectrum(shift_cm) * response(shift_cm)


def scan(intensity, axis=PIXELS, unit=Unit.PIXEL, **rest):
    return Scan("simulated.csv", axis, unit, np.atleast_2d(intensity), **rest)


def write_pixels(path, intensity):
    write_table(path, [["Pixel", "Counts"], *enumerate(intensity)])
    return path
