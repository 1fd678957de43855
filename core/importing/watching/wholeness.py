"""Whether a spectrum is all there. Text that is cut between two rows reads like a whole file."""

import re
from collections.abc import Collection

import numpy as np

from core.results.results import Results
from core.spectra.grid import Range
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum

_RECALIBRATED_CM = 15
_BUFFER_BYTES = 4096
_UNWRITTEN_POINTS = 16


def usual_spans_cm(results: Results) -> list[Range]:
    """Return the spans of the study's spectra, latest first, then those of the model's own."""
    records = [target.spectrum for target in results.snapshot.targets.values() if target.spectrum]
    in_study = (record.span_cm for record in sorted(records, key=lambda record: -record.seq))
    return list(dict.fromkeys([*in_study, *(results.model.spans_cm if results.model else ())]))


def _step_cm(spectrum: Spectrum) -> float:
    return float(np.diff(spectrum.shift_cm).min())


def has_span(spectrum: Spectrum, span_cm: Range) -> bool:
    return bool(np.abs(np.subtract(spectrum.span_cm, span_cm)).max() < _step_cm(spectrum) / 2)


def _stops_short(spectrum: Spectrum, span_cm: Range) -> bool:
    """Return whether one end matches the span, give or take recalibration, and one is short."""
    low, high = spectrum.span_cm
    lacking = low - span_cm[0], span_cm[1] - high
    moved_cm = abs(min(lacking))
    return moved_cm <= _RECALIBRATED_CM and max(lacking) > 3 * moved_cm + _step_cm(spectrum) / 2


def shortfall(spectrum: Spectrum, spans_cm: Collection[Range], recipe: Recipe) -> str:
    """Say why the spectrum cannot be whole, given the study's other spans, or return ""."""
    if any(has_span(spectrum, span) for span in spans_cm):
        return ""
    low, high = spectrum.span_cm
    has = f"It has only {low:.0f}–{high:.0f} cm⁻¹"
    for span in spans_cm:
        if _stops_short(spectrum, span):
            return f"{has}, and earlier spectra have {span[0]:.0f}–{span[1]:.0f}."
    grid = recipe.grid
    if max(low - grid.start_cm, grid.end_cm - high) > recipe.quality.max_shortfall_cm:
        return f"{has}, and the model needs {grid}."
    return ""


def is_text(content: bytes) -> bool:
    return b"\0" not in content[:_BUFFER_BYTES]


def ends_abruptly(content: bytes, spectrum: Spectrum) -> bool:
    """Return whether a file ends with a buffer, inside its last number, or in unfilled space."""
    if not is_text(content):
        ends = spectrum.intensity[:_UNWRITTEN_POINTS], spectrum.intensity[-_UNWRITTEN_POINTS:]
        return not all(end.any() for end in ends)
    if len(content) % _BUFFER_BYTES == 0:
        return True
    *rows, last = content[-_BUFFER_BYTES:].splitlines()
    if not content[-1:].strip() or not rows:
        return False

    def ending(row: bytes) -> tuple[int, ...]:
        return tuple(map(len, re.split(rb"[.eE]", re.split(rb"[\s,;]+", row.strip())[-1])))

    return ending(last) not in map(ending, rows[-8:])


def is_part_of(part: Spectrum, whole: Spectrum) -> bool:
    """Return whether both are one measurement, though `part` may be rounded or cut short."""
    written = np.isfinite(part.intensity) & (part.intensity != 0)
    shift_cm, values = part.shift_cm[written], part.intensity[written]
    if len(values) < _UNWRITTEN_POINTS:
        return False
    nearest = np.searchsorted(whole.shift_cm, shift_cm - _step_cm(part) / 2)
    theirs = whole.intensity[nearest.clip(0, len(whole.intensity) - 1)]
    agree = np.abs(values - theirs) <= 1e-4 * np.ptp(values)
    return bool(np.count_nonzero(~agree) <= 1)


def completes(new: Spectrum, old: Spectrum, is_same_file: bool) -> bool:
    """Return whether `new` is the finished form of `old`."""

    def written(spectrum: Spectrum) -> int:
        return int(np.count_nonzero(np.nan_to_num(spectrum.intensity)))

    has_more = written(new) > written(old) or (is_same_file and written(new) == written(old))
    return has_more and is_part_of(old, new)
