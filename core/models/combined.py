"""The combined score: align and level a spectrum, then average three members' probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.models.alignment import (
    Leveled,
    Reference,
    derivative,
    lengths,
    response,
    shifted,
    through_derivative,
    unit,
)
from core.models.contaminants import bands
from core.models.members import (
    COMPONENTS,
    Examples,
    LogisticMember,
    Network,
    PointwiseMember,
    Projection,
)
from core.models.sigmoid import sigmoid
from core.models.validation import NO_PATIENT
from core.spectra.grid import STEP_CM

MEMBERS = ("Shape network", "Derivative network", "Linear model")
COPIES = 4
COPY_OFFSET_CM = 8
COPY_SLOPE = 0.3
COPY_BASELINE = 0.2
"""A copy gets a baseline of this share of its length, since drift changes what arPLS leaves."""
BASELINE_WAVELENGTH_CM = 250
COPY_HUMPS = 3
HUMP_HEIGHT = 0.4
HUMP_HALF_WIDTHS_CM = (40, 100)
"""And humps or dips, up to that share of its height. The gate takes most of them for baseline."""
MAX_PATIENT_WEIGHT = 50
"""However many spectra a patient has, they count as no more than this."""
_ENOUGH_COPIES = 4000
"""A study of thousands has variety of its own, and gets fewer drifted copies of each spectrum."""
_TRAINING_CHUNK = 600
"""The components come from the first chunk, which is a random sample."""
_SCORING_CHUNK = 256


@dataclass(frozen=True, eq=False)
class MemberScores:
    """The members' probabilities and the measured drift, with a row per spectrum.

    Where the axis is too far off, all but the offset is NaN.
    """

    members: FloatArray  # (spectra, members)
    offset_cm: FloatArray
    slope: FloatArray


def _chunks(rows: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, rows, size))


def _baselines(count: int, points: int, rng: np.random.Generator) -> FloatArray:
    """Return random sums of waves that are much broader than any band."""
    half_waves = np.arange(1 + 2 * points * STEP_CM // BASELINE_WAVELENGTH_CM)
    waves = unit(np.cos(np.outer(half_waves, np.linspace(0, np.pi, points))))
    amounts = rng.normal(0, COPY_BASELINE / np.sqrt(len(waves)), (count, len(waves)))
    return np.asarray(amounts.astype(np.float32) @ waves.astype(np.float32))


def _hump(rows: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a broad band or dip for each row, of random place, width and height."""
    along_cm = np.arange(rows.shape[1], dtype=np.float32) * STEP_CM
    centers_cm = rng.uniform(0, along_cm[-1], len(rows)).astype(np.float32)
    half_widths_cm = rng.uniform(*HUMP_HALF_WIDTHS_CM, len(rows)).astype(np.float32)
    heights = HUMP_HEIGHT * rng.uniform(-1, 1, len(rows)).astype(np.float32) * rows.max(axis=1)
    humps = heights[:, None] * bands(along_cm, centers_cm, half_widths_cm)
    return np.asarray(humps - humps.mean(axis=1, keepdims=True))


def _distorted(rows: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a copy of each row with random humps, and a random slope and baseline."""
    slopes = rng.uniform(-COPY_SLOPE, COPY_SLOPE, len(rows)).astype(rows.dtype)
    humps = sum(_hump(rows, rng) for _ in range(COPY_HUMPS))
    tilted = (rows + humps) * response(slopes, rows.shape[1])
    return unit(tilted + _baselines(len(rows), rows.shape[1], rng))


def _drifted(rows: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return a distorted copy of each row, with a random offset too."""
    return _distorted(shifted(rows, rng.uniform(-COPY_OFFSET_CM, COPY_OFFSET_CM, len(rows))), rng)


def _weights(tumor: BoolArray, patients: IntArray) -> FloatArray:
    """Weigh the spectra so that each class gets half, and no patient dominates."""
    _, index, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    weights = np.where(patients == NO_PATIENT, 1, (MAX_PATIENT_WEIGHT / sizes[index]).clip(max=1))
    of_class = np.where(tumor, weights[tumor].sum(), weights[~tumor].sum())
    return np.asarray(weights * weights.sum() / 2 / of_class)


@dataclass(frozen=True, eq=False)
class CombinedScore:
    """The fitted combined score: means, components and weights, and no single spectrum."""

    reference: Reference
    of_spectrum: Projection
    of_derivative: Projection
    spectrum_network: Network
    derivative_network: Network
    logistic: PointwiseMember | LogisticMember

    @classmethod
    def fit(
        cls,
        values: FloatArray,
        tumor: BoolArray,
        kept: BoolArray,
        patients: IntArray,
        seed: int,
    ) -> "CombinedScore":
        rng, reference = np.random.default_rng(seed), Reference.fit(values, tumor, kept)
        copies = int(np.clip(_ENOUGH_COPIES // len(values), 1, COPIES))
        # Fewer components than spectra, so that no spectrum can be rebuilt from them.
        count = min(COMPONENTS, max(2, len(values) // 2), int(kept.sum()))
        order = rng.permutation(len(values))
        projections: list[Projection] = []
        scores, sources, shapes, off_axis = [], [], [], np.zeros(len(values), bool)
        for chunk in _chunks(len(values), _TRAINING_CHUNK):
            leveled = reference.level(values[order[chunk]])
            off_axis[order[chunk]] = leveled.off_axis
            own = leveled.values.astype(np.float32)
            rows = np.vstack([own, *(_drifted(own, rng) for _ in range(copies))])
            views = rows, unit(derivative(rows))
            projections = projections or [Projection.fit(view, count) for view in views]
            scores.append([p.scores(view) for p, view in zip(projections, views, strict=True)])
            # Shifted copies would blur the narrow differences that the linear member reads.
            pairs = np.stack([own, _distorted(own, rng)], axis=1)
            shapes.append(unit(derivative(pairs.reshape(-1, own.shape[1]))))
            sources.append(np.tile(order[chunk], 1 + copies))

        usable = ~off_axis
        if len(np.unique(tumor[usable])) < 2:
            usable[:] = True
        weights, source = np.zeros(len(values)), np.concatenate(sources)
        weights[usable] = _weights(tumor[usable], patients[usable])
        plain, derived = (
            Examples(np.vstack(view), tumor[source], weights[source] / (1 + copies))
            for view in zip(*scores, strict=True)
        )
        networks = [Network.fit(view, int(rng.integers(2**32))) for view in (plain, derived)]
        twice = np.repeat(order, 2)
        unshifted = Examples(np.vstack(shapes), tumor[twice], weights[twice] / 2)
        return cls(
            reference=reference,
            of_spectrum=projections[0],
            of_derivative=projections[1],
            spectrum_network=networks[0],
            derivative_network=networks[1],
            logistic=PointwiseMember.fit(unshifted),
        )

    def predict_leveled(self, rows: FloatArray) -> FloatArray:
        """Return each member's probability, for spectra that are already aligned and leveled."""
        plain, shapes = self.of_spectrum.scores(rows), unit(derivative(rows))
        log_odds = [
            self.spectrum_network.log_odds(plain),
            self.derivative_network.log_odds(self.of_derivative.scores(shapes)),
            self.logistic.log_odds(plain if isinstance(self.logistic, LogisticMember) else shapes),
        ]
        return sigmoid(np.column_stack(log_odds))

    def scores_of(self, leveled: Leveled) -> MemberScores:
        members = self.predict_leveled(leveled.values)
        members[leveled.off_axis] = np.nan
        return MemberScores(members, leveled.offset_cm, leveled.known_slope)

    def predict(self, values: FloatArray) -> MemberScores:
        members = np.empty((len(values), len(MEMBERS)))
        offset_cm, slope = np.empty((2, len(values)))
        for chunk in _chunks(len(values), _SCORING_CHUNK):
            part = self.scores_of(self.reference.level(values[chunk]))
            members[chunk], offset_cm[chunk], slope[chunk] = (
                part.members,
                part.offset_cm,
                part.slope,
            )
        return MemberScores(members, offset_cm, slope)

    def gradient_leveled(self, rows: FloatArray) -> FloatArray:
        """Return the score's derivative by each point of an aligned and leveled spectrum."""
        slopes = derivative(rows)
        shapes = unit(slopes)
        plain, derived = self.of_spectrum.scores(rows), self.of_derivative.scores(shapes)
        p = self.predict_leveled(rows)
        first, second, third = (p * (1 - p) / len(MEMBERS)).T[:, :, None]
        by_plain = first * self.spectrum_network.gradient(plain)
        by_shape = second * self.derivative_network.gradient(derived) @ self.of_derivative.axes
        if isinstance(self.logistic, LogisticMember):
            by_plain += third * self.logistic.weights
        else:
            by_shape += third * self.logistic.gradient(shapes)
        by_shape -= shapes * (by_shape * shapes).sum(axis=1, keepdims=True)
        by_point = by_plain @ self.of_spectrum.axes + through_derivative(by_shape / lengths(slopes))
        return np.asarray(by_point)

    def gradient(self, values: FloatArray) -> FloatArray:
        leveled = self.reference.level(values)
        by_input = leveled.by_input(self.gradient_leveled(leveled.values))
        return np.asarray(by_input * self.reference.kept)
