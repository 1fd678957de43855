"""Measuring how far spectra lie from clean tissue, in each way that the gate looks for."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.models.alignment import bridged, lengths, shifted, unit
from core.models.contaminants import Library, bands
from core.models.variation import LEAST_SD, Variation, Waves
from core.spectra.grid import STEP_CM

BROAD, NARROW = -2, -1
"""Columns of `Measured.misfits`."""
_SD_PER_MEDIAN = 1.48


@dataclass(frozen=True)
class Search:
    """What a gate looks for, and how. Its limits hold only for these settings.

    A gate stores its own, so no field has a default that a later version could move.
    """

    narrow_half_widths_cm: tuple[int, ...]
    broad_half_widths_cm: tuple[int, ...]
    dip_half_widths_cm: tuple[int, ...]
    widest_step_cm: int
    """Bands are tried a half width apart, or this far apart if that is less."""
    margin_cm: int
    """A band is not looked for this near an end of the grid."""
    noise_waves_cm: tuple[int, int]
    """These waves tell how noisy a spectrum is. Smoothing has left little of shorter ones."""
    least_noise: float
    """Of the usual noise."""
    least_sd: float
    """Nor does a unit spectrum count as less noisy than this."""
    contaminant_offsets_cm: tuple[float, ...]
    """Aligning moves a contaminant with the tissue, and a strong one misleads the alignment."""
    named_limit: float
    """Of the limit for a narrow band. It is lower, since far fewer contaminants are tried."""
    name_explains: float
    """To be named, a contaminant must explain this share of the misfit."""
    faint_limit: float
    """Of the limit for a broad band. Past it, "not tumor" must also hold without the bands."""
    faint_bands: int
    """How many broad bands are then taken away."""
    faint_gain: float
    """Each at this multiple of its fitted height, since part of a band passes for tissue."""

    def __post_init__(self) -> None:
        """Raise ValueError for settings out of range, since they may come from a file."""
        kinds = self.narrow_half_widths_cm, self.broad_half_widths_cm, self.dip_half_widths_cm
        if not (
            all(min(widths_cm, default=0) > 0 for widths_cm in kinds)
            and self.widest_step_cm > 0
            and self.margin_cm >= 0
            and self.noise_waves_cm[0] < self.noise_waves_cm[1]
            and self.contaminant_offsets_cm
            and 1 <= self.faint_bands <= 100
        ):
            raise ValueError("The gate's settings are out of range.")

    @classmethod
    def current(cls) -> "Search":
        """Return the settings that a new gate is fitted with."""
        return cls(
            narrow_half_widths_cm=(6, 14),
            broad_half_widths_cm=(32, 60, 100),
            dip_half_widths_cm=(50, 80),
            widest_step_cm=20,
            margin_cm=20,
            noise_waves_cm=(14, 30),
            least_noise=0.25,
            least_sd=LEAST_SD,
            contaminant_offsets_cm=(0.0, -4.0, 4.0, -8.0, 8.0),
            named_limit=0.9,
            name_explains=0.3,
            faint_limit=0.5,
            faint_bands=5,
            faint_gain=1.5,
        )


@lru_cache(maxsize=12)  # every fold asks for the same
def _band_coefficients(search: Search, waves: Waves, widths_cm: tuple[int, ...]) -> FloatArray:
    return waves.of(_single_bands(search, waves.points, widths_cm))


@lru_cache(maxsize=12)
def _single_bands(search: Search, points: int, widths_cm: tuple[int, ...]) -> FloatArray:
    """Return a band of each half width, at each place."""
    along_cm = np.arange(points, dtype=float) * STEP_CM
    ends_cm = search.margin_cm, along_cm[-1] - search.margin_cm
    shapes = [
        (center_cm, width_cm)
        for width_cm in widths_cm
        for center_cm in np.arange(*ends_cm, min(width_cm, search.widest_step_cm))
    ]
    return bands(along_cm, *np.array(shapes).T).astype(np.float32)


@lru_cache(maxsize=4)  # a map asks again for every few points
def _contaminant_directions(meter: "Meter", library: Library) -> FloatArray:
    offsets_cm = meter.search.contaminant_offsets_cm
    copies = np.repeat(bridged(library.values, meter.kept), len(offsets_cm), axis=0)
    return unit(meter.whitened(shifted(copies, np.tile(offsets_cm, len(library.names)))))


@dataclass(frozen=True, eq=False)
class Measured:
    """How far spectra lie from clean tissue, in SDs of clean tissue, with a row per spectrum."""

    misfits: FloatArray
    """Five columns: over all waves, the same against the spectrum's own noise, in one wave as with
    fringes, in one broad band, and in one narrow band."""
    contaminants: FloatArray
    """Along each contaminant's spectrum."""
    excess: FloatArray
    """The squared distance, less what the spectrum's noise accounts for."""
    broad_bands: FloatArray
    """Along each broad band that is tried."""

    def named_misfit(self, search: Search) -> FloatArray:
        """Return the strongest contaminant, to be held against the limit for a narrow band.

        It is 0 where that contaminant explains too little of the misfit to be named.
        """
        strongest = self.contaminants.max(axis=1)
        is_like = strongest > search.named_limit * self.misfits[:, [BROAD, NARROW]].max(axis=1)
        explains = strongest**2 > search.name_explains * self.excess
        return np.where(is_like & explains, strongest / search.named_limit, 0)


@dataclass(frozen=True, eq=False)
class Meter:
    """Measures misfits against one `Variation`."""

    variation: Variation
    kept: BoolArray
    search: Search

    def whitened(self, changes: FloatArray) -> FloatArray:
        """Return changes of a leveled spectrum in SDs of clean tissue, a column per wave."""
        return self.variation.whitened(self.variation.waves.of(changes))

    @cached_property
    def _bands(self) -> list[FloatArray]:
        """The directions of narrow bands, of broad bands and of dips."""
        search = self.search
        kinds = search.narrow_half_widths_cm, search.broad_half_widths_cm, search.dip_half_widths_cm
        waves, whitened = self.variation.waves, self.variation.whitened
        return [unit(whitened(_band_coefficients(search, waves, kind))) for kind in kinds]

    @cached_property
    def _broad_bands(self) -> FloatArray:
        """The broad bands as leveled spectra, each 1 SD high."""
        shapes = _single_bands(self.search, len(self.kept), self.search.broad_half_widths_cm)
        return np.asarray(shapes / lengths(self.whitened(shapes)))

    @cached_property
    def _broad_overlaps(self) -> FloatArray:
        directions = self._bands[1]
        return np.asarray(directions @ directions.T)

    def broad_part(self, broad_bands: FloatArray) -> FloatArray:
        """Return what a broad contaminant may have added, for each row of `Measured.broad_bands`.

        This is matching pursuit (Mallat and Zhang 1993), with no band below zero.
        """
        left, heights = broad_bands.copy(), np.zeros_like(broad_bands)
        for _ in range(self.search.faint_bands):
            best, height = left.argmax(axis=1), left.max(axis=1).clip(0)
            heights[np.arange(len(left)), best] += height
            left -= height[:, None] * self._broad_overlaps[best]
        return np.asarray(self.search.faint_gain * heights @ self._broad_bands)

    def _noise(self, white: FloatArray) -> FloatArray:
        """Return each spectrum's noise, where 1 is usual.

        A median over places ignores a few bands, and one over waves ignores fringes.
        """
        from scipy.fft import idct

        search = self.search
        is_fine = self.variation.waves.between(*search.noise_waves_cm)
        fine = white[:, is_fine]
        sizes, middle = np.abs([fine, idct(fine, norm="ortho")]), fine.shape[1] // 2
        noise = _SD_PER_MEDIAN * np.partition(sizes, middle)[..., middle].min(axis=0)
        least = max(search.least_sd / self.variation.noise_sd[is_fine].mean(), search.least_noise)
        return np.asarray(noise.clip(least))

    def measure(self, coefficients: FloatArray, library: Library) -> Measured:
        narrow, broad, dips = self._bands
        white = self.variation.whitened(coefficients - self.variation.mean)
        # Now and then arPLS takes a broad band of the tissue for baseline. That one dip is excused.
        depths = white @ dips.T
        white -= depths.min(axis=1, keepdims=True).clip(max=0) * dips[depths.argmin(axis=1)]
        noise, squares = self._noise(white), white**2
        scale = np.sqrt(noise)  # not the whole noise, or enough of it would hide anything
        waves, broad_bands = self.variation.waves, white @ broad.T
        like_bands = waves.between(self.search.noise_waves_cm[1], waves.baseline_cm)
        overall = np.sqrt(squares[:, like_bands].mean(axis=1))
        misfits = [
            overall / scale,
            overall / noise,
            np.sqrt((squares[:, 1:] + squares[:, :-1]).max(axis=1)) / scale,
            broad_bands.max(axis=1) / scale,
            (white @ narrow.T).max(axis=1) / scale,
        ]
        along = white @ _contaminant_directions(self, library).T
        return Measured(
            np.column_stack(misfits),
            along.reshape(len(white), len(library.names), -1).max(axis=2) / scale[:, None],
            (squares.sum(axis=1) - white.shape[1] * noise**2) / scale**2,
            broad_bands,
        )
