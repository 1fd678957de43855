"""What a training would learn from, and whether that is enough, known before it starts."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray
from core.blinding.grades import grades_of
from core.errors import UserError
from core.models import validation
from core.models.panel import UNLABELED
from core.models.settings import Settings
from core.models.training import MIN_FOR_KMEANS, MIN_PER_CLASS, check_classes
from core.models.validation import NO_PATIENT
from core.results.map_results import maps_for_training
from core.results.reading import read_results
from core.scoring.training import classes_of
from core.study.store import Study
from core.words import count, listing

_NO_PATIENTS = (
    "A model is tested on one patient at a time, and these targets have no patient. Give each its "
    "patient."
)
_TOO_FEW = (
    f"Training needs {MIN_PER_CLASS} or more targets graded 0% tumor, and as many graded 100%. "
    "Grade more targets, or load a saved model."
)


@dataclass(frozen=True, eq=False)
class Readiness:
    """It takes every spectrum as usable, so it never stands in the way of a training that works."""

    classes: IntArray
    """Of each target that has a spectrum and is not excluded."""
    patients: IntArray
    outlined_maps: IntArray
    """The patient of each map whose outlines can be learned from."""
    is_for_blind_reader: bool
    """Such a reader gets no count by class, which would tell of others' grades."""

    @classmethod
    def of(cls, study: Study, is_for_blind_reader: bool) -> "Readiness":
        snapshot = study.snapshot
        measured = (target for target in snapshot.targets.values() if target.spectrum)
        graded = ((target, grades_of(target, snapshot)) for target in measured)
        kept = [(target, grades) for target, grades in graded if not grades.excluded]
        maps = read_results(study).maps.values() if snapshot.maps else ()
        outlined = (each for each in maps_for_training(maps, Settings()) if each.training_version)
        return cls(
            classes_of(grades.best_known for _, grades in kept),
            np.array([target.patient or NO_PATIENT for target, _ in kept], int),
            np.array([each.record.patient for each in outlined], int),
            is_for_blind_reader,
        )

    def _taught(self, settings: Settings) -> BoolArray:
        return np.asarray((self.classes != UNLABELED) | (settings.labels == "kmeans"))

    def _maps(self, settings: Settings) -> IntArray:
        are_used = settings.labels == "grades" and settings.validation == "patient"
        return self.outlined_maps if are_used else self.outlined_maps[:0]

    def _known_patients(self, settings: Settings) -> IntArray:
        patients = np.concatenate([self.patients[self._taught(settings)], self._maps(settings)])
        return np.unique(patients[patients != NO_PATIENT])

    def _check_classes(self) -> None:
        try:
            check_classes(self.classes)
        except UserError as error:
            raise UserError(_TOO_FEW if self.is_for_blind_reader else str(error)) from None

    def obstacle(self, settings: Settings) -> str:
        """Say why training with these settings would fail, or return ""."""
        taught, patients = int(self._taught(settings).sum()), self._known_patients(settings)
        if settings.labels == "kmeans" and taught < MIN_FOR_KMEANS:
            return f"K-means needs {MIN_FOR_KMEANS} spectra, and this study has {taught}."
        try:
            if settings.labels == "grades" and not self._maps(settings).size:
                self._check_classes()
            if settings.validation == "spectrum":
                validation.check_leave_one_out(taught)
            elif patients.size:
                validation.by_patient(patients, np.ones(len(patients), bool), settings.seed)
            else:
                return _NO_PATIENTS
        except UserError as error:
            return str(error).removesuffix(validation.OTHER_OPTION).strip()
        return ""

    def in_words(self, settings: Settings) -> str:
        """Say what will happen. It gives no count by class, which would tell of others' grades."""
        taught, maps = int(self._taught(settings).sum()), len(self._maps(settings))
        what = f"{count(taught, 'target')} graded 0% or 100% tumor"
        if settings.labels == "kmeans":
            what = f"two clusters in the spectra of {count(taught, 'target')}"
        sources = [what if taught else "", count(maps, "outlined map") if maps else ""]
        patients = len(self._known_patients(settings))
        whose = f", of {count(patients, 'patient')}" if patients else ""
        scoring = (
            "Each patient is then scored by a model that never saw that patient."
            if settings.validation == "patient"
            else "Each spectrum is then scored by a model that saw the same patient's others, "
            "which makes the accuracy optimistic."
        )
        return f"The model will learn from {listing(filter(None, sources))}{whose}. {scoring}"
