"""A model as format 2 stores it, in a model file and in a study.

These records are the format. A field is copied from and to the attribute of the same name, so
when a class renames one, rename it here too and keep the stored name: `field(name="old")`.
"""

from typing import Literal

from msgspec import Struct

from core.arrays import FloatArray
from core.models.classifier import Arrays

VERSION = 2


class Settings(Struct):
    labels: Literal["grades", "kmeans"]
    validation: Literal["patient", "spectrum"]
    seed: int
    threshold: float
    grid_end_cm: int
    bands_cm: tuple[float, ...]
    bands_by_variance: bool
    excluded_cm: tuple[tuple[float, float], ...]
    components: int
    hidden_units: int
    headline: Literal["combined", "papers"]
    wanted_sensitivity: float | None


class Grid(Struct):
    start_cm: int
    end_cm: int
    step_cm: int


class SpikeRule(Struct):
    max_points: int
    rise_over_noise: float
    rise_over_flank: float
    noise_from_cm: float
    repair_order: int
    repair_reach_points: int


class Arpls(Struct):
    stiffness: float
    ratio: float
    max_solves: int


class Smoothing(Struct):
    points: int
    order: int


class QualityRule(Struct):
    min_signal_ratio: float
    max_missing_points: int
    max_step_cm: float
    skippable_cm: tuple[float, float]
    fingerprint_end_cm: float
    max_shortfall_cm: float = 0


class Recipe(Struct):
    grid: Grid
    spikes: SpikeRule
    baseline: Arpls
    smoothing: Smoothing
    quality: QualityRule


class Ensemble(Struct):
    fitted: dict[str, Arrays]
    stand_ins: FloatArray
    threshold: float


class HeldOut(Struct):
    groups: tuple[Ensemble, ...]
    singles: tuple[dict[str, Arrays], ...]


class Thresholds(Struct):
    v_er_sigma: float
    v_ra_mean: tuple[float, ...]
    v_ra_sigma: tuple[float, ...]


class ClassMean(Struct):
    count: int
    mean: FloatArray
    sd: FloatArray


class Peak(Struct):
    shift_cm: float
    height: float
    change: float
    p_adjusted: float | None


class Sensitivity(Struct):
    map: FloatArray
    peaks: tuple[Peak, ...]
    per_band: dict[str, FloatArray]
    tested_per_patient: bool


class Agreement(Struct):
    z: FloatArray
    correlation: float


class Reproducibility(Struct):
    splits: int
    by_patient: bool
    real: Agreement
    shuffled: Agreement


class Estimate(Struct):
    value: float
    low: float
    high: float


class Accuracy(Struct):
    tumor: int
    healthy: int
    accuracy: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    auc: Estimate | None


class Marks(Struct):
    scaling: FloatArray
    points: FloatArray
    radii: FloatArray


class Span(Struct):
    usual: tuple[float, float]
    whole: tuple[float, float]


class TrainingRange(Struct):
    offset_cm: Span
    slope: Span


class ShadedBand(Struct):
    shift_cm: float
    strength: float


class Overlay(Struct):
    curve: FloatArray
    bands: tuple[ShadedBand, ...]
    correlation: float | None
    by_patient: bool


class Model(Struct):
    name: str
    settings: Settings
    recipe: Recipe
    lasers_nm: tuple[float, ...]
    ensemble: Ensemble
    headline: tuple[str, ...]
    min_likeness: float
    thresholds: Thresholds | None
    healthy: ClassMean
    tumor: ClassMean
    sensitivity: Sensitivity
    verdict: Literal["calls", "too-little-signal", "clusters-only"]
    label_auc: float | None
    accuracy: Accuracy
    patients: int
    trained_on: tuple[str, ...]
    marks: Marks | None
    simulated: bool
    reproducibility: Reproducibility | None
    training_range: TrainingRange | None = None
    overlay: Overlay | None = None
    any_tumor: Accuracy | None = None
    spans_cm: tuple[tuple[float, float], ...] = ()
