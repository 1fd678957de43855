"""Fitting a fold's gate: finding its dirty spectra, and setting limits on held-out patients."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.models.alignment import Reference, unit
from core.models.contaminants import Library
from core.models.fitting import TrainingFold
from core.models.gate import Gate
from core.models.meter import NARROW, Meter, Search
from core.models.validation import NO_PATIENT
from core.models.variation import Variation, Waves
from core.spectra.buffers import row_blocks

INNER_FOLDS = 4
PERCENTILE = 99
MARGIN = 1.08
ENOUGH_SPECTRA = 100
FEW_SPECTRA_POWER = 0.15
"""Fewer spectra do not reach that percentile, so the margin grows by this power of the lack."""
LEAST_LIMITS = (1.6, 2.5, 8.0, 6.5, 7.0)
"""A few very even training spectra would otherwise set limits that mere noise exceeds."""
RARE_PERCENTILE = 95
RARE_DISTANCE = 4
"""A spectrum is suspect if it lies this many times as far in some direction as that percentile."""
SUSPECT_DEVIATIONS = 5
"""Or if its amount of a named contaminant is this many median deviations above the median."""
DIRTY = 1.8
"""A suspect is dirty from this multiple of the limits that the other spectra would set.

One that those limits would name is dirty at once, or the gate would learn its stain as tissue.
"""
FENCE = 7
"""Any is, whose log misfit is this many times as far above the median as the 80th percentile."""
TISSUE_SHARE = 1 / 3
"""What more than this share of a class holds is part of the tissue, and no contaminant."""
_ROUNDS = 2
_FEW_COMPONENTS = 3
_MOST_SPECTRA = 600


def with_gate(fold: TrainingFold, library: Library) -> tuple[TrainingFold, Gate]:
    """Return the fold without its dirty spectra, and the gate of those that are left."""
    gate, dirty = _fit(fold, library)
    for _ in range(_ROUNDS):  # the dirtiest can hide others
        if dirty.any():
            fold = replace(fold, rows=fold.rows[~dirty])
            gate, dirty = _fit(fold, library)
    return fold, gate


@dataclass(frozen=True, eq=False)
class _Spectra:
    """A fold's spectra, aligned and leveled."""

    waves: Waves
    coefficients: FloatArray
    mean: FloatArray
    tumor: BoolArray

    @classmethod
    def of(cls, values: FloatArray, tumor: BoolArray, reference: Reference) -> "_Spectra":
        waves, total, parts = Waves.current(values.shape[1]), np.zeros(values.shape[1]), []
        for block in row_blocks(*values.shape):
            rows = reference.level(values[block]).values
            total += rows.sum(axis=0)
            parts.append(waves.of(rows))
        return cls(waves, np.vstack(parts), total / len(values), tumor)

    def variation(self, chosen: BoolArray) -> Variation:
        rows = np.flatnonzero(chosen)
        sample = self.coefficients[rows[:: 1 + len(rows) // _MOST_SPECTRA]]
        return Variation.fit(self.waves, sample, self.mean)

    def unless_tissue(self, odd: BoolArray) -> BoolArray:
        """Unmark a class in which too many are marked, as a rare class would be."""
        shares = np.array([odd[self.tumor == kind].mean() for kind in (False, True)])
        return np.asarray(odd & (shares <= TISSUE_SHARE)[self.tumor.astype(int)])

    def suspects(self, meter: Meter, library: Library) -> BoolArray:
        """Mark the spectra that stand out, in a named contaminant or in anything rare."""
        # With all its components, a fit can give each stained spectrum its own, and see no stain.
        meters = meter, replace(meter, variation=meter.variation.first(_FEW_COMPONENTS))
        amounts = np.hstack([m.measure(self.coefficients, library).contaminants for m in meters])
        amounts -= np.median(amounts, axis=0)
        holds = amounts > SUSPECT_DEVIATIONS * np.median(np.abs(amounts), axis=0)
        rare = _is_rare(meter.variation.main_scores(self.coefficients))
        return self.unless_tissue(np.any([*map(self.unless_tissue, holds.T), rare], axis=0))


def _fit(fold: TrainingFold, library: Library) -> tuple[Gate, BoolArray]:
    """Return the gate, and which spectra are dirty."""
    values, kept, search = fold.values, fold.kept, Search.current()
    reference = Reference.fit(values, fold.tumor, kept)
    spectra = _Spectra.of(values, fold.tumor, reference)
    whole = spectra.variation(np.ones(len(values), bool))
    # These teach no inner fold, or a few inked spots in different patients would excuse each other.
    suspects = spectra.suspects(Meter(whole, kept, search), library)

    misfits, named = np.empty((len(values), len(LEAST_LIMITS))), np.empty(len(values))
    part_of = _parts(fold, spectra.coefficients)
    for part in np.unique(part_of):
        held = part_of == part
        others = ~held & ~suspects
        meter = Meter(spectra.variation(others) if others.any() else whole, kept, search)
        measured = meter.measure(spectra.coefficients[held], library)
        misfits[held], named[held] = measured.misfits, measured.named_misfit(search)

    dirty = spectra.unless_tissue(_is_dirty(misfits, named, suspects))
    variation = spectra.variation(~dirty) if dirty.any() else whole
    signals = spectra.waves.band_signal(spectra.coefficients[~dirty])
    limits = _limits(misfits[~dirty])
    return Gate(reference, variation, search, limits, _least_bands(signals)), dirty


def _least_bands(signals: FloatArray) -> float:
    """Return a third of the usual band signal, or less where it varies much in the tissue."""
    low, usual = np.percentile(signals.clip(1e-6), [100 - PERCENTILE, 50])
    return float(usual * min(1 / 3, (low / usual) ** 5))


def _limits(misfits: FloatArray) -> FloatArray:
    margin = MARGIN * max(1, ENOUGH_SPECTRA / len(misfits)) ** FEW_SPECTRA_POWER
    return np.asarray(np.maximum(margin * np.percentile(misfits, PERCENTILE, axis=0), LEAST_LIMITS))


def _is_dirty(misfits: FloatArray, named: FloatArray, suspects: BoolArray) -> BoolArray:
    middle, high = np.percentile(misfits[~suspects].clip(1e-6), [50, 80], axis=0)
    fence = np.maximum(middle * (high / middle) ** FENCE, DIRTY * np.array(LEAST_LIMITS))
    far_out = (misfits > fence).any(axis=1)
    limits = _limits(misfits[~suspects & ~far_out])
    is_stained = (misfits > DIRTY * limits).any(axis=1) | (named > limits[NARROW])
    return np.asarray(far_out | suspects & is_stained)


def _is_rare(scores: FloatArray) -> BoolArray:
    """Mark the spectra that stand apart, alone or with a few others that hold the same thing."""
    sample, directions = scores[:: 1 + len(scores) // _MOST_SPECTRA], unit(scores)
    for _ in range(3):  # each turns toward those that lie furthest its way, as in FastICA
        directions = unit(np.square((directions @ sample.T).clip(0)) @ sample)
    along = directions @ sample.T
    middle, high = np.percentile(along, [50, RARE_PERCENTILE], axis=1)
    return np.asarray((scores * directions).sum(axis=1) - middle > RARE_DISTANCE * (high - middle))


def _parts(fold: TrainingFold, coefficients: FloatArray) -> IntArray:
    """Deal the patients into inner folds, or the distinct spectra where patients are not known."""
    units = fold.patients
    if NO_PATIENT in units or len(np.unique(units)) < 2:
        units = np.unique(coefficients[:, 0], return_inverse=True)[1]
    _, first, index = np.unique(units, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[index] % INNER_FOLDS)
