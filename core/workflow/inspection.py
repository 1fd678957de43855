"""What is read from a spectrum file or a slide."""

from pathlib import Path

import numpy as np

from core.errors import UserError
from core.slides.slide import Slide, is_slide
from core.workflow.importing.entries import Options
from core.workflow.importing.gather import gather


def inspect(path: Path) -> dict[str, float | None]:
    if is_slide(path):
        slide = Slide.open(path)
        mpp_x, mpp_y = slide.layout.mpp or (None, None)
        size = {"width": slide.width, "height": slide.height, "levels": len(slide.layout.levels)}
        return {**size, "mpp_x": mpp_x, "mpp_y": mpp_y}
    found = gather([path], Options())
    if found.problems:
        raise UserError("\n".join(found.problems[:20]))
    spectra = [entry.spectrum for entry in found.entries if entry.spectrum]
    if not spectra:
        raise UserError(f"{path} holds no spectrum and is not a slide.")
    first = spectra[0]
    return {
        "spectra": len(spectra),
        "points": int(np.isfinite(first.intensity).sum()),
        "axis_min": first.span_cm[0],
        "axis_max": first.span_cm[1],
        "intensity_max": float(np.nanmax(first.intensity)),
        "saturated_points": int(first.saturated.sum()),
        "laser_nm": first.laser_nm,
    }
