"""The combined score's members. scikit-learn fits them; what is kept is plain arrays."""

import warnings
from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.spectra.buffers import row_blocks

COMPONENTS = 50
HIDDEN_UNITS = 64
NETWORK_PENALTY = 6.0
LOGISTIC_PENALTY = 0.2
"""The penalties on squared weights, against a loss in which a measured spectrum counts once."""
SQUASH_SDS = 1.5
SQUARES_SCALE = 0.7
"""The squares are scaled down, so that the penalty holds them back more."""
_ITERATIONS = 30


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal component scores with a mean square of 1.

    They are not whitened, so the penalty holds back most the small components, which are noise.
    """

    mean: FloatArray
    axes: FloatArray  # (components, points)

    @classmethod
    def fit(cls, rows: FloatArray, count: int) -> "Projection":
        from sklearn.utils.extmath import randomized_svd

        mean = rows.mean(axis=0)
        _, spread, axes = randomized_svd(rows - mean, count, n_iter=1, random_state=0)
        size = max(float(np.sqrt(np.mean(spread**2) / len(rows))), 1e-6)
        return cls(mean, np.ascontiguousarray(axes / size, np.float32))

    def scores(self, rows: FloatArray) -> FloatArray:
        axes = self.axes.astype(rows.dtype)
        return np.asarray(rows @ axes.T - axes @ self.mean)


@dataclass(frozen=True, eq=False)
class Examples:
    """What a member learns from, with a row per spectrum."""

    scores: FloatArray
    tumor: BoolArray
    weights: FloatArray


def expect_early_stops() -> None:
    """Silence scikit-learn's warning that the networks stop after a fixed number of steps.

    The filter stays in place, since `warnings.catch_warnings` is not safe among threads.
    """
    warnings.filterwarnings("ignore", module=r"sklearn\.neural_network", category=UserWarning)


@dataclass(frozen=True, eq=False)
class Network:
    """A network with one hidden layer of rectified units."""

    hidden: FloatArray  # (components, units)
    hidden_bias: FloatArray
    output: FloatArray
    bias: float

    @classmethod
    def fit(cls, examples: Examples, seed: int) -> "Network":
        from sklearn.neural_network import MLPClassifier

        expect_early_stops()
        fitted = MLPClassifier(
            (HIDDEN_UNITS,),
            solver="lbfgs",
            alpha=NETWORK_PENALTY,
            max_iter=_ITERATIONS,
            random_state=seed,
        ).fit(examples.scores, examples.tumor, sample_weight=examples.weights)
        (hidden, output), (hidden_bias, bias) = fitted.coefs_, fitted.intercepts_
        return cls(hidden.copy(), hidden_bias.copy(), output[:, 0].copy(), float(bias[0]))

    def log_odds(self, scores: FloatArray) -> FloatArray:
        active = np.maximum(scores @ self.hidden + self.hidden_bias, 0)
        return np.asarray(active @ self.output + self.bias)

    def gradient(self, scores: FloatArray) -> FloatArray:
        active = scores @ self.hidden + self.hidden_bias > 0
        return np.asarray((active * self.output) @ self.hidden.T)


def _squashed(shapes: FloatArray, center: FloatArray, gain: FloatArray) -> FloatArray:
    scaled = shapes - center
    scaled *= gain
    return np.asarray(np.tanh(scaled, out=scaled))


@dataclass(frozen=True, eq=False)
class PointwiseMember:
    """A logistic regression on every point of the derivative, each squashed to lie within ±1.

    So no band, however strong, has more than its own few votes. The squares are read too, which
    tells a point that is far from usual either way.
    """

    center: FloatArray
    gain: FloatArray
    weights: FloatArray  # (2, points): of the squashed points, and of their squares
    bias: float

    @classmethod
    def fit(cls, examples: Examples) -> "PointwiseMember":
        from sklearn.linear_model import LogisticRegression

        center, sd = examples.scores.mean(axis=0), examples.scores.std(axis=0)
        gain = (sd > 0) / (SQUASH_SDS * sd.clip(1e-6))
        # The largest array of a training, so it is filled and changed in place.
        terms = np.empty((len(examples.scores), 2, len(center)))
        for block in row_blocks(*examples.scores.shape):
            squashed = _squashed(examples.scores[block], center, gain)
            terms[block, 0], terms[block, 1] = squashed, squashed**2
        mean = terms.mean(axis=0)
        terms -= mean
        variances = np.einsum("ijk,ijk->jk", terms, terms) / len(terms)
        sizes = np.sqrt(variances.sum(axis=1, keepdims=True)).clip(1e-6)
        scales = np.array([[1], [SQUARES_SCALE]]) / sizes
        terms *= scales
        features = terms.reshape(len(terms), -1)
        # Lighter examples make a heavier penalty, whose own name differs between releases.
        fitted = LogisticRegression(max_iter=300)
        fitted.fit(features, examples.tumor, examples.weights / LOGISTIC_PENALTY)
        weights = fitted.coef_.reshape(2, -1) * scales
        return cls(center, gain, weights, float(fitted.intercept_[0] - (weights * mean).sum()))

    def log_odds(self, shapes: FloatArray) -> FloatArray:
        squashed = _squashed(shapes, self.center, self.gain)
        return np.asarray(squashed @ self.weights[0] + squashed**2 @ self.weights[1] + self.bias)

    def gradient(self, shapes: FloatArray) -> FloatArray:
        squashed = _squashed(shapes, self.center, self.gain)
        by_squashed = self.weights[0] + 2 * squashed * self.weights[1]
        return np.asarray(by_squashed * (1 - squashed**2) * self.gain)


@dataclass(frozen=True, eq=False)
class LogisticMember:
    """A logistic regression on the spectrum's components: the third member in format 2."""

    weights: FloatArray
    bias: float

    def log_odds(self, scores: FloatArray) -> FloatArray:
        return np.asarray(scores @ self.weights + self.bias)
