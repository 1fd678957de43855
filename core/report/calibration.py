"""A calibration's matched peaks and residuals, as text and as a figure."""

from typing import TYPE_CHECKING

import numpy as np

from core.report import colors
from core.spectra.calibration.record import Calibration
from core.spectra.spectrum import Spectrum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABEL_SHARE = 0.016
"""How much of the axis an upright label covers."""


def calibration_lines(calibration: Calibration) -> list[str]:
    header = (
        f"{'Listed':>8} {'Fitted':>8} {'Residual':>9} {f'In the file ({calibration.unit})':>20}"
    )
    rows = [
        f"{peak.listed_cm:8.1f} {peak.fitted_cm:8.1f} {peak.residual_cm:+9.2f} "
        f"{peak.on_raw_axis:20.2f}"
        for peak in calibration.peaks
    ]
    return ["Peaks, in cm⁻¹:", header, *rows, str(calibration)]


def draw_calibration(figure: "Figure", calibration: Calibration, standard: Spectrum) -> None:
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    shift_cm, intensity = standard.shift_cm, standard.intensity
    at_cm = np.array([peak.fitted_cm for peak in calibration.peaks])
    heights = np.interp(at_cm, shift_cm, intensity)
    above.plot(shift_cm, intensity, color=colors.INK, lw=0.9)
    above.plot(at_cm, heights, "o", color=colors.HEALTHY, ms=4)
    labeled_cm: list[float] = []
    for index in np.argsort(-heights):
        if all(abs(at_cm[index] - cm) > _LABEL_SHARE * np.ptp(shift_cm) for cm in labeled_cm):
            labeled_cm.append(at_cm[index])
            above.annotate(
                f"{calibration.peaks[index].listed_cm:.1f}",
                (at_cm[index], heights[index]),
                xytext=(0, 6),
                textcoords="offset points",
                ha="center",
                rotation=90,
                color=colors.HEALTHY,
            )
    above.set(ylabel="Intensity", yticks=[], xlim=(shift_cm[0], shift_cm[-1]))
    above.set_ylim(top=intensity.max() + 0.22 * np.ptp(intensity))

    residuals_cm = [peak.residual_cm for peak in calibration.peaks]
    reach_cm = max(2, 1.2 * np.abs(residuals_cm).max())
    below.axhline(0, color=colors.FAINT, lw=0.7)
    below.plot(at_cm, residuals_cm, "o", color=colors.HEALTHY, ms=4)
    below.set(xlabel="Raman shift (cm⁻¹)", ylabel="Error (cm⁻¹)", ylim=(-reach_cm, reach_cm))
