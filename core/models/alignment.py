"""Undoing an instrument's drift, one spectrum at a time: its axis offset and its response slope."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.spectra.grid import STEP_CM

MAX_OFFSET_CM = 12
OFFSETS_CM = np.arange(-2 * MAX_OFFSET_CM, 2 * MAX_OFFSET_CM + 1) / 2
SLOPES = np.arange(-15, 16) / 10
FLOOR_PERCENTILE = 10
_FAR_OFFSETS_CM = np.arange(-200, 201, STEP_CM)
_GOOD_MATCH = 0.8
"""A spectrum that reaches this share of the usual match is not looked for further away."""
_FAIR_MATCH = 0.6
"""A far offset counts only from this share of the usual match: even a plastic matches a little."""
_SAVITZKY_GOLAY = np.arange(-5, 6) / 110


def unit(rows: FloatArray) -> FloatArray:
    """Scale each row to a length of 1."""
    return np.asarray(rows / lengths(rows))


def lengths(rows: FloatArray) -> FloatArray:
    """Return each row's Euclidean length as a column, never quite 0."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)[:, None])


def derivative(rows: FloatArray) -> FloatArray:
    """Differentiate by Savitzky-Golay over 11 points. The ends, where that does not fit, are 0."""
    from scipy.ndimage import correlate1d

    found = np.asarray(correlate1d(rows, _SAVITZKY_GOLAY, mode="constant"))
    found[:, :5] = found[:, -5:] = 0
    return found


def through_derivative(gradients: FloatArray) -> FloatArray:
    """Turn gradients by `derivative`'s output into gradients by its input."""
    from scipy.ndimage import convolve1d

    inner = np.pad(gradients[:, 5:-5], ((0, 0), (5, 5)))
    return np.asarray(convolve1d(inner, _SAVITZKY_GOLAY, mode="constant"))


def shifted(rows: FloatArray, by_cm: FloatArray) -> FloatArray:
    """Move each row up the axis by its own amount. The end values fill what is uncovered."""
    points = rows.shape[1]
    steps = -np.asarray(by_cm) / STEP_CM
    whole = np.floor(steps).astype(int)
    room = int(np.abs(whole).max(initial=0)) + 1
    padded = np.pad(rows, ((0, 0), (room, room)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, points + 1, axis=1)
    taken = windows[np.arange(len(rows)), room + whole]
    moved = np.diff(taken)
    moved *= (steps - whole).astype(rows.dtype)[:, None]
    moved += taken[:, :-1]
    return np.asarray(moved)


def response(slopes: FloatArray, points: int) -> FloatArray:
    """Return the curve exp(t·u) for each slope t, with u from −1 to 1 along the grid."""
    return np.asarray(np.exp(slopes[:, None] * np.linspace(-1, 1, points, dtype=slopes.dtype)))


def bridged(rows: FloatArray, kept: BoolArray) -> FloatArray:
    """Draw a straight line across each excluded range, so that nothing inside one can be read."""
    if kept.all():
        return rows
    known, gaps = np.flatnonzero(kept), np.flatnonzero(~kept)
    place = np.interp(gaps, known, np.arange(len(known)))
    before, after = (rows[:, known[side(place).astype(int)]] for side in (np.floor, np.ceil))
    filled = rows.copy()
    filled[:, gaps] = before + (after - before) * (place % 1)
    return filled


def _tempered(shapes: FloatArray) -> FloatArray:
    """Take signed square roots, so that it takes many bands to match, and not one strong line."""
    single = shapes.astype(np.float32)
    return unit(np.copysign(np.sqrt(np.abs(single)), single))


def _above_floor(rows: FloatArray) -> FloatArray:
    rank = rows.shape[1] * FLOOR_PERCENTILE // 100
    return np.asarray(rows - np.partition(rows, rank)[:, rank, None])


@dataclass(frozen=True, eq=False)
class Leveled:
    """Spectra as the training instrument would have measured them, each of unit length."""

    values: FloatArray
    offset_cm: FloatArray
    """How far each spectrum's bands lay above the training spectra's."""
    slope: FloatArray
    size: FloatArray
    """The length that each was divided by."""

    @property
    def off_axis(self) -> BoolArray:
        """Whether each spectrum's axis is too far off to be corrected."""
        return np.asarray(np.abs(self.offset_cm) > MAX_OFFSET_CM)

    @property
    def known_slope(self) -> FloatArray:
        """The slope, and NaN where the axis is too far off to measure it."""
        return np.where(self.off_axis, np.nan, self.slope)

    def only(self, rows: IntArray) -> "Leveled":
        return Leveled(self.values[rows], self.offset_cm[rows], self.slope[rows], self.size[rows])

    def to_own_axis(self, rows: FloatArray) -> FloatArray:
        """Move rows from the training axis back to each spectrum's own."""
        return shifted(rows, self.offset_cm.clip(-MAX_OFFSET_CM, MAX_OFFSET_CM))

    def restored(self, changes: FloatArray) -> FloatArray:
        """Turn changes of the leveled spectra into changes of the spectra as they came."""
        tilts = response(self.slope, self.values.shape[1])
        return self.to_own_axis(changes * tilts * self.size[:, None])

    def by_input(self, gradients: FloatArray) -> FloatArray:
        """Turn gradients by the leveled spectra into gradients by the spectra as they came.

        The offset, floor and slope are held still.
        """
        along = np.einsum("ij,ij->i", gradients, self.values)[:, None] * self.values
        flatteners = response(-self.slope, self.values.shape[1])
        return self.to_own_axis((gradients - along) * flatteners / self.size[:, None])


@dataclass(frozen=True, eq=False)
class Reference:
    """The training means that spectra are matched to, by the cosine of their first derivatives."""

    means: FloatArray
    """Three rows: the mean of all the training spectra, of the healthy ones and of the tumors."""
    kept: FloatArray
    """1 outside the excluded ranges, and 0 inside."""
    usual_match: float
    usual_far_match: float
    """The training spectra's median matches, in the search nearby and in the one further away."""

    @classmethod
    def fit(cls, values: FloatArray, tumor: BoolArray, kept: BoolArray) -> "Reference":
        groups = np.array([np.ones_like(tumor), ~tumor, tumor], values.dtype)
        means = bridged(groups @ values / groups.sum(axis=1, keepdims=True), kept)
        draft = cls(means.astype(np.float32), kept.astype(np.float32), 1, 1)
        shapes = derivative(bridged(values[:: 1 + len(values) // 200], kept))
        near, far = unit(shapes) @ draft._near.T, _tempered(shapes) @ draft._far.T
        usual = (float(np.median(matches.max(axis=1))) for matches in (near, far))
        return cls(draft.means, draft.kept, *usual)

    @cached_property
    def _near(self) -> FloatArray:
        """The mean's derivative at each of `OFFSETS_CM`."""
        mean = self.means[0].astype(np.float64)
        return unit(derivative(shifted(np.tile(mean, (len(OFFSETS_CM), 1)), OFFSETS_CM)))

    @cached_property
    def _far(self) -> FloatArray:
        """Each mean's derivative at each of `_FAR_OFFSETS_CM`.

        Each class has its own mean here, so that a rare tissue is not taken for a bad axis.
        """
        copies = np.tile(_tempered(derivative(self.means)), (len(_FAR_OFFSETS_CM), 1))
        return shifted(copies, np.repeat(_FAR_OFFSETS_CM, len(self.means)))

    @cached_property
    def _flatteners(self) -> FloatArray:
        return response(-SLOPES, self.means.shape[1])

    @cached_property
    def _slope_tables(self) -> tuple[FloatArray, FloatArray]:
        """For each of `SLOPES`, what gives a flattened row's squared length, and its match."""
        return (self._flatteners**2).T, (self._flatteners * _above_floor(self.means[:1])).T

    def _offsets_cm(self, rows: FloatArray) -> FloatArray:
        shapes = derivative(rows)
        matches = shapes @ self._near.T / lengths(shapes)
        offset_cm = OFFSETS_CM[matches.argmax(axis=1)]
        poor = matches.max(axis=1) < _GOOD_MATCH * self.usual_match
        doubted = np.flatnonzero(poor | (np.abs(offset_cm) == MAX_OFFSET_CM))
        if len(doubted):
            far = _tempered(shapes[doubted]) @ self._far.T
            far_cm = _FAR_OFFSETS_CM[far.argmax(axis=1) // len(self.means)]
            fair = far.max(axis=1) >= _FAIR_MATCH * self.usual_far_match
            found = fair & (np.abs(far_cm) > MAX_OFFSET_CM)
            offset_cm[doubted[found]] = far_cm[found]
        return np.asarray(offset_cm)

    def level(self, values: FloatArray) -> Leveled:
        """Undo each spectrum's axis offset and response slope.

        This works in double precision, so that a spectrum's neighbors in a batch cannot change it.
        """
        rows = bridged(values.astype(np.float64), self.kept > 0)
        offset_cm = self._offsets_cm(rows)
        rows = _above_floor(shifted(rows, -offset_cm.clip(-MAX_OFFSET_CM, MAX_OFFSET_CM)))
        squares, matches = self._slope_tables
        sizes = np.sqrt(rows**2 @ squares).clip(1e-12)
        best = (rows @ matches / sizes).argmax(axis=1)
        rows *= self._flatteners[best]
        size = sizes[np.arange(len(rows)), best]
        rows /= size[:, None]
        return Leveled(rows, offset_cm, SLOPES[best], size)
