"""Two linear methods on the spectrum network's components, to show what the networks add."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.arrays import FloatArray
from core.models.classifier import Arrays, Classifier, Prediction
from core.models.fitting import TrainingFold
from core.models.sigmoid import sigmoid
from core.spectra.grid import Grid


@dataclass(frozen=True, eq=False)
class Plane:
    """The log odds of tumor, as a weight per point of the spectrum."""

    weights: FloatArray
    intercept: float

    def probability(self, values: FloatArray) -> FloatArray:
        return sigmoid(values @ self.weights + self.intercept)


class _Linear(Classifier[Plane]):
    effort = 0.1

    @abstractmethod
    def estimator(self) -> Any: ...

    def fit(self, fold: TrainingFold) -> Plane:
        pca = fold.components
        fitted = self.estimator().fit(pca.scores(fold.values), fold.tumor)
        weights = fitted.coef_[0] / pca.score_sd @ pca.loadings
        return Plane(weights, float(fitted.intercept_[0] - pca.mean @ weights))

    def predict(self, state: Plane, values: FloatArray, grid: Grid) -> Prediction:
        return Prediction(state.probability(values)[:, None])

    def gradient(self, state: Plane, values: FloatArray, grid: Grid) -> FloatArray:
        p = state.probability(values)
        return np.outer(p * (1 - p), state.weights)

    def pack(self, state: Plane) -> Arrays:
        return {"weights": state.weights, "intercept": np.array(state.intercept)}

    def unpack(self, arrays: Arrays) -> Plane:
        return Plane(arrays["weights"], float(arrays["intercept"]))


class LogisticClassifier(_Linear):
    name = "Logistic regression"
    title = "Logistic regression"
    column = "p_logistic"

    def estimator(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression()


class LinearDiscriminant(_Linear):
    name = "PCA-LDA"
    title = "PCA-LDA"
    column = "p_pca_lda"

    def estimator(self) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis(solver="lsqr")
