"""The classifiers that every training fits, in the order in which they are listed."""

from collections.abc import Container
from typing import Any

from core.models.classifier import Classifier, Role
from core.models.combined_classifier import CombinedClassifier
from core.models.linear import LinearDiscriminant, Logistic
from core.models.papers import PANEL, SpectrumClassifier

CLASSIFIERS: list[Classifier[Any]] = [
    CombinedClassifier(),
    *PANEL,
    SpectrumClassifier(),
    Logistic(),
    LinearDiscriminant(),
]


def named(name: str) -> Classifier[Any]:
    """Raises KeyError for a name that this version does not know."""
    return {classifier.name: classifier for classifier in CLASSIFIERS}[name]


def among(names: Container[str], *roles: Role) -> list[Classifier[Any]]:
    """Those with these names and, if any are given, one of these roles."""
    return [c for c in CLASSIFIERS if c.name in names and (not roles or c.role in roles)]
