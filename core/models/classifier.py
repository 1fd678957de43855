"""What every classifier offers. To add one, subclass this and list it in `classifiers.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from core.arrays import FloatArray
from core.models.fitting import Lesson, in_parallel
from core.progress import Progress
from core.spectra.grid import Grid

State = TypeVar("State")
Arrays = dict[str, NDArray[Any]]


class Role(StrEnum):
    COMBINED = "combined"
    """Gives P(tumor), unless the papers' headline is chosen."""
    PANEL = "panel"
    """One of the band networks, which give V_RA and V_ER."""
    SPECTRUM = "spectrum"
    """The papers' headline where the panel is not complete."""
    COMPARISON = "comparison"
    """Exported and drawn in the ROC figure, with no say in any call or flag."""


@dataclass(frozen=True, eq=False)
class Prediction:
    repeats: FloatArray
    """Tumor probabilities, shape (spectra, repeats or members). Their mean is the score."""
    problems: Sequence[str] = ()
    """If given, a reason per spectrum, or "". From the headline, a reason makes a no-call."""
    measures: dict[str, FloatArray] = field(default_factory=dict)
    """Other numbers to keep, one per spectrum, under names that no other classifier uses."""


class Classifier(ABC, Generic[State]):
    """Holds no fitted state: `fit` returns that. Any thread may call any method."""

    name: str
    """Keys its scores and its state in studies and model files, so it never changes."""
    title: str
    """In plain words, as it would start a sentence."""
    column: str
    """In exports."""
    role: Role = Role.COMPARISON
    members: tuple[str, ...] = ()
    """A title for each column of `Prediction.repeats`, where they are not mere repeats."""
    effort: float = 1
    """Its share of the progress bar."""

    def can_fit(self, lesson: Lesson) -> bool:
        return True

    @abstractmethod
    def fit(self, lesson: Lesson) -> State: ...

    def fit_folds(self, lessons: Sequence[Lesson], progress: Progress) -> list[State]:
        tasks = [partial(self.fit, lesson) for lesson in lessons]
        return in_parallel(tasks, progress, f"Training: {self.title}")

    @abstractmethod
    def predict(self, state: State, values: FloatArray, grid: Grid) -> Prediction:
        """Takes processed spectra, shape (spectra, points). No row may affect another."""

    @abstractmethod
    def gradient(self, state: State, values: FloatArray, grid: Grid) -> FloatArray:
        """The score's derivative by each point, shape (spectra, points)."""

    @abstractmethod
    def pack(self, state: State) -> Arrays:
        """The state as it is stored. The keys are part of the file format."""

    @abstractmethod
    def unpack(self, arrays: Arrays) -> State: ...
