"""The outlier-aware network on principal components (Zheng, Qin and Chen 2007)."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, FloatArray
from core.models.sigmoid import sigmoid

STARTS = 5
MAX_ALPHA = 1e4
MAX_BETA = 0.495
_MAX_ROUNDS = 30
_STEPS_PER_ROUND = 12


@dataclass(frozen=True, eq=False)
class Components:
    """Standardized principal component scores. Loadings are 0 in excluded ranges."""

    mean: FloatArray
    loadings: FloatArray  # (components, points)
    score_sd: FloatArray

    @classmethod
    def fit(cls, values: FloatArray, kept: BoolArray, count: int) -> "Components":
        from sklearn.utils.extmath import randomized_svd

        mean = values.mean(axis=0, dtype=np.float64)
        count = min(count, len(values) - 1, int(kept.sum()))
        _, spread, axes = randomized_svd((values - mean)[:, kept], count, n_iter=7, random_state=0)
        loadings = np.zeros((count, len(mean)))
        loadings[:, kept] = axes
        return cls(mean, loadings, (spread / np.sqrt(len(values) - 1)).clip(1e-6))

    def scores(self, values: FloatArray) -> FloatArray:
        return np.asarray((values - self.mean) @ self.loadings.T / self.score_sd)


def _layers(weights: FloatArray, inputs: int) -> tuple[FloatArray, FloatArray]:
    """Return the hidden units' weights and the output's. The last weight is the output's bias."""
    units = (len(weights) - 1) // (inputs + 1)
    return weights[: units * inputs].reshape(units, inputs), weights[-units - 1 : -1]


def as_inputs(scores: FloatArray) -> FloatArray:
    """Return a column for each spectrum, which ends in a 1 for the hidden units' biases."""
    return np.vstack([scores.T, np.ones(len(scores), scores.dtype)])


def _forward(weights: FloatArray, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the hidden units, shape (units, spectra), and the output."""
    hidden, output = _layers(weights.astype(inputs.dtype, copy=False), len(inputs))
    active = np.tanh(hidden @ inputs)
    log_odds = (output @ active).astype(np.float64) + weights[-1]  # or 1 - p would round to 0
    return active, sigmoid(log_odds)


def _blur(p: FloatArray, beta: float) -> FloatArray:
    return np.asarray(np.maximum((1 - 2 * beta) * p + beta, 1e-12))


@dataclass(frozen=True, eq=False)
class Posterior:
    """The cost S at one set of weights, for any α and β."""

    weights: FloatArray
    inputs: FloatArray
    tumor: BoolArray
    active: FloatArray
    p: FloatArray
    q: FloatArray
    """The probability of each spectrum's own label."""

    @classmethod
    def at(cls, weights: FloatArray, inputs: FloatArray, tumor: BoolArray) -> "Posterior":
        active, p = _forward(weights, inputs)
        return cls(weights, inputs, tumor, active, p, np.where(tumor, p, 1 - p))

    def cost(self, alpha: float, beta: float) -> float:
        return float(-np.log(_blur(self.q, beta)).sum() + alpha / 2 * (self.weights @ self.weights))

    def jacobian(self) -> FloatArray:
        """Return the derivatives of the log odds, shape (weights, spectra)."""
        (units, spectra), dtype = self.active.shape, self.active.dtype
        output = _layers(self.weights, len(self.inputs))[1].astype(dtype)
        back = (1 - self.active**2) * output[:, None]
        found = np.empty((len(self.weights), spectra), dtype)
        np.multiply(back[:, None], self.inputs, found[: -units - 1].reshape(units, -1, spectra))
        found[-units - 1 : -1], found[-1] = self.active, 1
        return found

    def gradient(self, jacobian: FloatArray, alpha: float, beta: float) -> FloatArray:
        trust = (1 - 2 * beta) * self.q / _blur(self.q, beta)
        errors = (trust * (self.p - self.tumor)).astype(jacobian.dtype)
        return np.asarray(jacobian @ errors + alpha * self.weights)

    def information(self, beta: float) -> FloatArray:
        """Return how much each spectrum's label tells about its log odds (Fisher information)."""
        spread, trust = self.p * (1 - self.p), (1 - 2 * beta) ** 2
        return np.asarray(trust * spread**2 / (trust * spread + max(beta * (1 - beta), 1e-12)))

    def curvature(self, jacobian: FloatArray, beta: float) -> FloatArray:
        """Return the Gauss-Newton matrix of the cost, without the penalty on the weights."""
        scaled = jacobian * np.sqrt(self.information(beta)).astype(jacobian.dtype)
        return np.asarray(scaled @ scaled.T, np.float64)


def _descend(at: Posterior, alpha: float, beta: float) -> Posterior:
    """Take damped Gauss-Newton steps on the cost S."""
    damping, cost, identity = 1.0, at.cost(alpha, beta), np.eye(len(at.weights))
    for _ in range(_STEPS_PER_ROUND):
        jacobian = at.jacobian()
        gradient, curvature = at.gradient(jacobian, alpha, beta), at.curvature(jacobian, beta)
        while True:
            step = np.linalg.solve(curvature + (alpha + damping) * identity, gradient)
            trial = Posterior.at(at.weights - step, at.inputs, at.tumor)
            gain = cost - trial.cost(alpha, beta)
            if gain > 0:
                break
            damping *= 5
            if damping > 1e8:
                return at
        at, cost, damping = trial, cost - gain, damping / 3
        if gain < 1e-4 * cost:
            break
    return at


def _updated(at: Posterior, alpha: float, beta: float) -> tuple[float, float]:
    """Return α and β as re-estimated from the evidence.

    The evidence's log determinant is replaced by its tangent at the present β, so that no matrix
    is made for each candidate. Where β has settled, both have the same minimum.
    """
    from scipy.optimize import minimize_scalar

    jacobian = at.jacobian()
    covariance = np.linalg.inv(at.curvature(jacobian, beta) + alpha * np.eye(len(at.weights)))
    spent = alpha * np.trace(covariance)
    alpha = max(float((len(at.weights) - spent) / max(at.weights @ at.weights, 1e-12)), 1e-3)
    variances = np.einsum("wn,wn->n", covariance @ jacobian, jacobian)

    def evidence(candidate: float) -> float:
        return at.cost(alpha, candidate) + float(at.information(candidate) @ variances) / 2

    best = minimize_scalar(evidence, bounds=(0, MAX_BETA), options={"xatol": 1e-3})
    return alpha, float(best.x)


def _train_start(
    inputs: FloatArray, tumor: BoolArray, units: int, rng: np.random.Generator
) -> tuple[FloatArray, float, float]:
    components = len(inputs) - 1
    at = Posterior.at(rng.normal(0, components**-0.5, units * (components + 2) + 1), inputs, tumor)
    alpha, beta = float(components), 0.01
    for _ in range(_MAX_ROUNDS):
        at = _descend(at, alpha, beta)
        before = alpha, beta
        alpha, beta = _updated(at, alpha, beta)
        settled = abs(alpha / before[0] - 1) < 0.02 and abs(beta - before[1]) < 2e-3
        if settled or alpha > MAX_ALPHA:
            break
    return at.weights, alpha, beta


@dataclass(frozen=True, eq=False)
class SpectrumNetwork:
    """Networks from several starts. β is each one's estimate of the chance of a wrong label."""

    components: Components
    weights: FloatArray
    alpha: FloatArray
    beta: FloatArray

    @classmethod
    def fit(
        cls,
        components: Components,
        values: FloatArray,
        tumor: BoolArray,
        units: int,
        seed: int,
        starts: int = STARTS,
    ) -> "SpectrumNetwork":
        # Single precision is twice as quick, and its rounding is far below what ends a descent.
        inputs = as_inputs(components.scores(values).astype(np.float32))
        rng = np.random.default_rng(seed)
        trained = [_train_start(inputs, tumor, units, rng) for _ in range(starts)]
        return cls(components, *(np.array(part) for part in zip(*trained, strict=True)))

    def _p(self, values: FloatArray) -> FloatArray:
        inputs = as_inputs(self.components.scores(values))
        return np.column_stack([_forward(weights, inputs)[1] for weights in self.weights])

    def predict(self, values: FloatArray) -> FloatArray:
        """Return tumor probabilities, shape (spectra, starts)."""
        return np.asarray((1 - 2 * self.beta) * self._p(values) + self.beta)

    def outlier(self, values: FloatArray) -> FloatArray:
        """Return the chance that a healthy label, and a tumor label, is wrong: (spectra, 2)."""
        p = self._p(values)
        q = np.stack([1 - p, p], axis=1)
        blurred = ((1 - 2 * self.beta) * q + self.beta).clip(1e-12)
        return np.asarray((self.beta * (1 - q) / blurred).mean(axis=2))

    def gradient(self, values: FloatArray) -> FloatArray:
        """Return the mean probability's derivative by each point, taken through the PCA."""
        scores = self.components.scores(values)
        inputs, by_score = as_inputs(scores), np.zeros_like(scores)
        for weights, beta in zip(self.weights, self.beta, strict=True):
            hidden, output = _layers(weights, len(inputs))
            active, p = _forward(weights, inputs)
            slope = (1 - 2 * beta) * p * (1 - p)
            by_score += slope[:, None] * (((1 - active.T**2) * output) @ hidden[:, :-1])
        by_score /= len(self.weights) * self.components.score_sd
        return np.asarray(by_score @ self.components.loadings)
