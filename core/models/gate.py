"""The gate: no call on a spectrum that the model's tissue does not explain."""

from dataclasses import astuple, dataclass
from functools import cached_property
from importlib import import_module

import numpy as np

from core.arrays import FloatArray, IntArray
from core.models.alignment import Leveled, Reference, unit
from core.models.contaminants import Library
from core.models.meter import BROAD, NARROW, Measured, Meter, Search
from core.models.misfit import Misfit
from core.models.variation import Variation
from core.spectra.grid import Grid


def load_libraries() -> None:
    """Load what the first residual would wait for. A window calls this off the GUI thread."""
    for name in ("scipy.fft", "scipy.ndimage"):
        import_module(name)


@dataclass(frozen=True, eq=False)
class FaintBands:
    """Broad bands in a spectrum that passed the gate. Clean tissue often has such bands too."""

    without: FloatArray
    """The processed spectrum as it would be without them."""
    near_cm: float


@dataclass(frozen=True, eq=False)
class Screening:
    """What the gate found, by row."""

    misfits: dict[int, Misfit]
    """These get no call."""
    faint_bands: dict[int, FaintBands]


@dataclass(frozen=True, eq=False)
class Gate:
    """What clean tissue is like, and how far from it the spectra of held-out patients lay."""

    reference: Reference
    """The same as the combined score's, so that a spectrum is leveled only once."""
    variation: Variation
    search: Search
    limits: FloatArray
    """One for each column of `Measured.misfits`."""
    least_bands: float
    """A spectrum whose `Waves.band_signal` is under this is a mere curve."""

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self.variation, self.reference.kept > 0, self.search)

    @property
    def arrays(self) -> list[FloatArray]:
        """The numbers that tell this gate from another."""
        waves, *fitted = vars(self.variation).values()
        settings = np.hstack([*astuple(waves), *astuple(self.search), self.least_bands])
        return [*fitted, self.limits, settings]

    def screen(
        self, values: FloatArray, leveled: Leveled, grid: Grid, library: Library
    ) -> Screening:
        """Judge processed spectra. `leveled` are the same, as `reference` levels them."""
        coefficients = self.variation.waves.of(leveled.values)
        measured = self._meter.measure(coefficients, library)
        misfits = self._misfits(coefficients, measured, leveled, grid, library)
        is_faint = measured.misfits[:, BROAD] > self.search.faint_limit * self.limits[BROAD]
        is_faint[list(misfits)] = False
        faint = np.flatnonzero(is_faint)
        return Screening(misfits, self._faint_bands(faint, values, measured, leveled, grid))

    def _faint_bands(
        self, rows: IntArray, values: FloatArray, measured: Measured, leveled: Leveled, grid: Grid
    ) -> dict[int, FaintBands]:
        bands = leveled.only(rows).restored(self._meter.broad_part(measured.broad_bands[rows]))
        without = unit(values[rows] - bands + bands.mean(axis=1, keepdims=True))
        places_cm = grid.shift_cm[bands.argmax(axis=1)].tolist()
        found = map(FaintBands, without.astype(np.float32), places_cm)
        return dict(zip(rows.tolist(), found, strict=True))

    def _misfits(
        self,
        coefficients: FloatArray,
        measured: Measured,
        leveled: Leveled,
        grid: Grid,
        library: Library,
    ) -> dict[int, Misfit]:
        search, narrow_limit = self.search, self.limits[NARROW]
        refused = (measured.misfits > self.limits).any(axis=1)
        refused |= self.variation.waves.band_signal(coefficients) < self.least_bands
        refused |= measured.contaminants.max(axis=1) > search.named_limit * narrow_limit
        named = measured.named_misfit(search) > narrow_limit
        found = {
            row: Misfit(library.names[measured.contaminants[row].argmax()])
            for row in np.flatnonzero(named).tolist()
        }
        if unnamed := np.flatnonzero(refused & ~named).tolist():
            largest = np.abs(self._unexplained(coefficients[unnamed])).argmax(axis=1)
            places_cm = (grid.shift_cm[largest] + leveled.offset_cm[unnamed]).round().tolist()
            found |= {row: Misfit(None, cm) for row, cm in zip(unnamed, places_cm, strict=True)}
        return found

    def residual(self, spectrum: FloatArray) -> FloatArray:
        """Return what clean tissue does not explain, on the processed spectrum's axis and scale."""
        leveled = self.reference.level(spectrum[None])
        unexplained = self._unexplained(self.variation.waves.of(leveled.values))
        return np.asarray(leveled.restored(unexplained)[0] * self.reference.kept)

    def _unexplained(self, coefficients: FloatArray) -> FloatArray:
        return self.variation.waves.summed(self.variation.unexplained(coefficients))
