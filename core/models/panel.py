"""The band networks FP, HW and FPHW (Kothari et al. 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.models import scg
from core.models.sigmoid import sigmoid
from core.spectra.bands import HW_FROM_CM, on_grid
from core.spectra.grid import Grid

NAMES = ("FP", "HW", "FPHW")
HIDDEN = 3
REPEATS = 10
HELD_BACK = 0.15
MAX_RESTARTS = 5
UNLABELED = -1
_OUTPUT_WEIGHTS = 2 * (HIDDEN + 1)


def bands_per_network(bands_cm: Sequence[float], grid: Grid) -> dict[str, tuple[float, ...]]:
    """Share out the bands among the networks, leaving out any whose bands the grid lacks."""
    fingerprint = tuple(band for band in bands_cm if band < HW_FROM_CM)
    high = tuple(band for band in bands_cm if band >= HW_FROM_CM)
    wanted = (fingerprint, high, fingerprint + high if fingerprint and high else ())
    return {
        name: bands
        for name, bands in zip(NAMES, wanted, strict=True)
        if bands and all(on_grid(band, grid) for band in bands)
    }


def _layers(weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Split weights into the hidden layer, and the tumor output minus the healthy one.

    Biases come last. A two-way softmax depends on its outputs only through that difference.
    """
    hidden = weights[:, :-_OUTPUT_WEIGHTS].reshape(len(weights), HIDDEN, -1)
    outputs = weights[:, -_OUTPUT_WEIGHTS:].reshape(len(weights), 2, HIDDEN + 1)
    return hidden, outputs[:, 1] - outputs[:, 0]


@dataclass(frozen=True, eq=False)
class BandNetwork:
    """Ten repeats of one network. An input is scaled as (value - center) × gain."""

    bands_cm: tuple[float, ...]
    center: FloatArray
    gain: FloatArray
    mean: FloatArray
    weights: FloatArray

    def _forward(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        hidden, output = _layers(self.weights.astype(np.float64))
        inputs = ((values - self.center) * self.gain).T
        active = np.tanh(hidden[:, :, :-1] @ inputs + hidden[:, :, -1:])
        logit = np.einsum("rh,rhn->nr", output[:, :-1], active) + output[:, -1]
        return active, sigmoid(logit)

    def predict(self, values: FloatArray) -> FloatArray:
        """Return tumor probabilities from band values, shape (spectra, repeats)."""
        return self._forward(values)[1]

    def gradient(self, values: FloatArray) -> FloatArray:
        """Return the mean probability's derivative by each band value, shape (spectra, bands)."""
        hidden, output = _layers(self.weights.astype(np.float64))
        active, p = self._forward(values)
        back = (1 - active**2) * output[:, :-1, None] * (p * (1 - p)).T[:, None]
        return np.asarray(np.einsum("rhn,rhd->nd", back, hidden[:, :, :-1]) * self.gain / REPEATS)


@dataclass(frozen=True, eq=False)
class CrossEntropy:
    """The loss of many networks that read one table, each through its own scaling and rows.

    Each network's scaling is folded into its weights, so one matrix product serves them all.
    """

    inputs: FloatArray  # (bands + 1, rows); the last row is all ones
    scaling: FloatArray  # (networks, bands + 1, bands + 1)
    sign: FloatArray  # (networks, rows): -1 for tumor, 1 for healthy
    train_weight: FloatArray  # (networks, rows), summing to 1
    held_back_weight: FloatArray

    def only(self, networks: BoolArray) -> "CrossEntropy":
        own = self.scaling, self.sign, self.train_weight, self.held_back_weight
        return CrossEntropy(self.inputs, *(array[networks] for array in own))

    def _forward(self, weights: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        hidden, output = _layers(weights)
        active = (hidden @ self.scaling).reshape(-1, len(self.inputs)) @ self.inputs
        active = np.tanh(active, out=active).reshape(len(weights), HIDDEN, -1)
        wrong = np.einsum("kh,khn->kn", output[:, :-1], active)
        wrong += output[:, -1:]
        wrong *= self.sign
        return output, active, wrong

    def _backward(self, output: FloatArray, active: FloatArray, wrong: FloatArray) -> FloatArray:
        error = np.tanh(wrong * 0.5)
        error += 1
        error *= self.sign
        error *= self.train_weight
        by_output = np.column_stack([np.einsum("khn,kn->kh", active, error), error.sum(axis=1)])
        active *= active
        active -= 1
        active *= error[:, None]
        by_hidden = active.reshape(-1, active.shape[2]) @ self.inputs.T
        by_hidden = by_hidden.reshape(len(output), HIDDEN, -1) * -output[:, :-1, None]
        by_hidden = (by_hidden @ self.scaling.transpose(0, 2, 1)).reshape(len(output), -1)
        return np.concatenate([by_hidden * 0.5, by_output * -0.5, by_output * 0.5], axis=1)

    def gradient(self, weights: FloatArray) -> FloatArray:
        return self._backward(*self._forward(weights))

    def evaluate(self, weights: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        output, active, wrong = self._forward(weights)
        loss = np.log1p(np.exp(np.minimum(wrong, 30))) + np.maximum(wrong - 30, 0)
        return (
            np.einsum("kn,kn->k", loss, self.train_weight),
            self._backward(output, active, wrong),
            np.einsum("kn,kn->k", loss, self.held_back_weight),
        )

    def at_chance(self, weights: FloatArray) -> BoolArray:
        right = self._forward(weights)[2] < 0
        return np.asarray((right * self.train_weight).sum(axis=1) <= 0.5 + 1e-4)


def _row_weights(labels: IntArray, rng: np.random.Generator) -> FloatArray:
    """Split each class at random; shape (2: train and held back, repeats, rows)."""
    weights = np.zeros((2, REPEATS, len(labels)), np.float32)
    repeat = np.arange(REPEATS)[:, None]
    for label in (0, 1):
        rows = rng.permuted(np.tile(np.flatnonzero(labels == label), (REPEATS, 1)), axis=1)
        held = max(1, round(HELD_BACK * rows.shape[1]))
        for part, chosen in enumerate([rows[:, held:], rows[:, :held]]):
            weights[part, repeat, chosen] = 0.5 / max(1, chosen.shape[1])
    return weights


def train_folds(
    values: FloatArray, bands_cm: tuple[float, ...], labels: IntArray, seeds: Sequence[int]
) -> list[BandNetwork]:
    """Train one network for each row of `labels`.

    `labels` has shape (folds, spectra), with 1 for tumor, 0 for healthy and -1 for unused.
    """
    size = len(bands_cm) + 1
    # Centered for single precision. Each fold's own scaling undoes this exactly.
    origin, unit = values.mean(axis=0), np.ptp(values, axis=0).clip(1e-12)
    inputs = np.vstack([((values - origin) / unit).T, np.ones(len(values))])
    networks, scalings, row_weights, starts = [], [], [], []
    for fold_labels, seed in zip(labels, seeds, strict=True):
        rng = np.random.default_rng(seed)
        own = values[fold_labels != UNLABELED]
        low, high = own.min(axis=0), own.max(axis=0)
        center = (low + high) / 2
        gain = np.divide(2, high - low, out=np.zeros_like(low), where=high - low > 1e-12)
        scaling = np.diag(np.append(gain * unit, 1))
        scaling[:-1, -1] = (origin - center) * gain
        scalings.append(scaling)
        row_weights.append(_row_weights(fold_labels, rng))
        shape = MAX_RESTARTS + 1, REPEATS, HIDDEN * size + _OUTPUT_WEIGHTS
        starts.append(rng.random(shape, np.float32) * 2 - 1)
        networks.append(BandNetwork(bands_cm, center, gain, own.mean(axis=0), np.empty(0)))

    objective = CrossEntropy(
        inputs.astype(np.float32),
        np.repeat(np.array(scalings, np.float32), REPEATS, axis=0),
        np.repeat(np.where(labels == 1, -1, 1).astype(np.float32), REPEATS, axis=0),
        *np.concatenate(row_weights, axis=1),
    )
    attempts = np.concatenate(starts, axis=1)
    weights, again = attempts[0].copy(), np.ones(attempts.shape[1], bool)
    for start in attempts:
        with np.errstate(over="ignore", invalid="ignore"):  # an overflowing step is not taken
            weights[again] = scg.minimize(objective.only(again), start[again])
        again &= objective.at_chance(weights)
        if not again.any():
            break
    per_fold = np.split(weights, len(networks))
    return [replace(n, weights=w) for n, w in zip(networks, per_fold, strict=True)]
