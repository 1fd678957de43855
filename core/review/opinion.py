"""What the model says about one target."""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum

from core.arrays import FloatArray

BIN_EDGES = (0.2, 0.4, 0.6, 0.8)
BINS = (1, 2, 3, 4, 5)
BIN_RANGES = {1: "0–0.2", 2: "0.2–0.4", 3: "0.4–0.6", 4: "0.6–0.8", 5: "0.8–1.0"}
SPECTRUM = "Spectrum"
NETWORK_NAMES = {
    "FP": "fingerprint",
    "HW": "high-wavenumber",
    "FPHW": "combined",
    SPECTRUM: "spectrum",
}


class Source(StrEnum):
    HELD_OUT = "held out"
    NEW = "new to the model"
    SEEN = "seen in training"


def bin_of(p: float) -> int:
    return bisect_right(BIN_EDGES, p) + 1


@dataclass(frozen=True, eq=False)
class Opinion:
    """With a `problem` it is a no-call, and holds no numbers."""

    source: Source
    folds: tuple[int, int]
    problem: str
    means: dict[str, float]
    """By network: those of the panel that exist, then the spectrum network."""
    repeats: dict[str, FloatArray]
    v_ra: dict[str, float]
    v_er: float | None = None
    headline: float | None = None
    """The model's one number, whether or not it may be presented as tumor."""
    p_tumor: float | None = None
    call: bool | None = None
    outlier_if: tuple[float, float] | None = None
    """The chance that a grade of 0%, and of 100%, would be wrong."""

    @property
    def bin(self) -> int | None:
        return None if self.p_tumor is None else bin_of(self.p_tumor)

    def p_outlier(self, grade: int | None) -> float | None:
        return self.outlier_if[grade == 100] if self.outlier_if and grade in (0, 100) else None
