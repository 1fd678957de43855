"""One map with all that is known of it: where it lies, its scores, its regions and its labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import BoolArray, FloatArray, IntArray
from core.blinding.map_reference import MapReference
from core.maps.alignment import align
from core.maps.labels import label_points
from core.maps.layers import Layer, probability_layer
from core.maps.regions import DEFAULT_LEAST_MM2, Region, find_regions, in_regions
from core.maps.scores import THIS_MAP, MapScores
from core.models.explanation import Explanation, explain
from core.models.panel import UNLABELED
from core.models.settings import Settings
from core.results.coverage import is_other_tissue, stopped_opinion
from core.results.map_data import MapData
from core.results.opinions import opinions_in
from core.results.run_parts import Outcome, ScoredTarget
from core.results.runs import Run, Scored
from core.review.opinion import Opinion
from core.spectra.preprocess import Processed
from core.study.on_slides import OnSlide, as_placed, on_slide
from core.study.records import MapRecord
from core.study.snapshot import Snapshot


def map_title(snapshot: Snapshot, record: MapRecord) -> str:
    patient, label = snapshot.ids_of(record)
    return f"map {label} of patient {patient}" if patient else f"map {label}"


@dataclass(frozen=True, eq=False)
class MapResult:
    record: MapRecord
    data: MapData
    snapshot: Snapshot
    run: Run | None
    reference: MapReference | None

    @property
    def key(self) -> int:
        return self.record.key

    @property
    def patient(self) -> str:
        return self.snapshot.ids_of(self.record)[0]

    @property
    def title(self) -> str:
        return map_title(self.snapshot, self.record)

    def as_scored_by(self, run: Run | None) -> "MapResult":
        """Return the map under an earlier model, the same object each time to keep its regions."""
        return self._by_earlier_run.setdefault(run and (run.seq, run.stop), replace(self, run=run))

    @cached_property
    def _by_earlier_run(self) -> dict[object, "MapResult"]:
        return {}

    @cached_property
    def on_slide(self) -> OnSlide | None:
        return on_slide(self.snapshot, self.record)

    @cached_property
    def scored(self) -> Scored[MapScores] | None:
        """None until the study's model has scored it, and for a reader who is blind to it."""
        return self.run.scores_of(self.record) if self.run else None

    @property
    def scores(self) -> MapScores | None:
        return self.scored.result if self.scored else None

    @property
    def is_other_tissue(self) -> bool:
        """Whether too many of its points are unlike the model's tissue for any to get a call."""
        return bool(self.scores and is_other_tissue(self.scores))

    @property
    def counted(self) -> Scored[MapScores] | None:
        """The scores that count in the accuracy."""
        return self.run.counted_scores(self.record) if self.run else None

    @property
    def cautions(self) -> list[str]:
        """Where the instrument was not in the state that the model knows."""
        stored = self.scores.cautions if self.scores else ()
        return [caution.replace(THIS_MAP, self.title) for caution in stored]

    @cached_property
    def probability_layer(self) -> Layer | None:
        return probability_layer(self.data.raster, self.scores) if self.scores else None

    @property
    def least_region_mm2(self) -> float:
        chosen = self.run.model.least_region_mm2 if self.run else None
        return chosen or DEFAULT_LEAST_MM2

    @cached_property
    def in_regions(self) -> BoolArray:
        """For each point, whether it is called tumor and lies in a region."""
        if self.scores is None:
            return np.zeros(self.record.points, bool)
        least_mm2, has_scale = self.least_region_mm2, self.record.has_scale
        return in_regions(self.data.raster, self.scores.tumor, least_mm2, has_scale)

    @property
    def scattered_points(self) -> int:
        """How many points are called tumor in patches too small to be a region."""
        return int(self.scores.tumor.sum() - self.in_regions.sum()) if self.scores else 0

    @cached_property
    def regions(self) -> list[Region]:
        """Largest first. Slow for a large map: not for the GUI thread."""
        if self.scores is None:
            return []
        raster, tumor, placed = self.data.raster, self.in_regions, self.on_slide
        if placed is None:
            return find_regions(raster, tumor, self.record.has_scale)
        drawn = (
            a.drawing for a in self.snapshot.annotations.values() if a.slide == placed.slide.key
        )
        return find_regions(raster, tumor, self.record.has_scale, placed.alignment, drawn)

    # The reference

    @cached_property
    def labels(self) -> IntArray:
        """For each point, 1 for tumor, 0 for healthy, or UNLABELED. Only blind work counts."""
        record, reference = self.record, self.reference
        if reference is None:
            return np.full(record.points, UNLABELED)
        alignment = align(
            reference.placing.landmarks, record.step_mm, reference.mpp, record.has_scale
        )
        drawings = [outline.drawing for outline in reference.outlines]
        return label_points(self.data.points_mm, alignment, drawings)

    @cached_property
    def training_version(self) -> str:
        """Changes whenever its labels may have. Empty where they must not be learned from.

        A fixed reference still counts when its slide turns out to be another patient's.
        """
        reference = self.reference
        is_sound = reference and as_placed(self.snapshot, self.record, reference.placing)
        return reference.version if reference and is_sound else ""

    # One point

    def processed(self, point: int) -> Processed:
        recipe = self.run.model.recipe if self.run else self.data.own_recipe
        batch = self.data.processed([point], recipe)
        return Processed(batch.values[0], batch.problems[0])

    def opinion(self, point: int) -> Opinion | None:
        """As a target with that spectrum would get, from every classifier."""
        if self.run is None or self.scored is None:
            return None
        model, fold, source = self.run.model, self.scored.result.fold, self.scored.source
        batch = self.data.processed([point], model.recipe)
        entry = ScoredTarget(0, batch.digests[0], self.record.patient, None, None, fold, source)
        opinion = next(opinions_in(Outcome((entry,), self.run.score(batch, [fold]), ""), model))
        refusal = self.scored.result.problem(point)  # which may be the whole map's, or its laser's
        return stopped_opinion(opinion, refusal) if refusal else opinion

    def residual(self, point: int) -> FloatArray | None:
        """Return what the model's tissue does not explain, of a point that misfits."""
        if self.run is None or self.scores is None or self.scores.misfit(point) is None:
            return None
        ensemble = self.run.ensemble(self.scores.fold)
        return self.run.model.residual(self.processed(point).values, ensemble)

    def explanation(self, point: int) -> Explanation | None:
        if self.run is None or self.scores is None or np.isnan(self.scores.headline[point]):
            return None
        ensemble = self.run.ensemble(self.scores.fold)
        return explain(self.run.model, ensemble, self.processed(point).values)


def maps_for_training(maps: Iterable[MapResult], settings: Settings) -> list[MapResult]:
    """A map's neighboring points are nearly copies, so only whole patients can be held out."""
    if settings.labels != "grades" or settings.validation != "patient":
        return []
    with_patient = (result for result in maps if result.record.patient is not None)
    return sorted(with_patient, key=lambda result: result.record.digest)
