"""Folds: which spectra each set of networks must not see."""

from dataclasses import dataclass

import numpy as np

from core.arrays import BoolArray, IntArray
from core.errors import UserError
from core.limits import MAX_LEAVE_ONE_OUT
from core.models.ensemble import FINAL
from core.words import count

GROUPS = 10
MIN_PATIENTS = 3
NO_PATIENT = -1
OTHER_OPTION = (
    "Or hold out one spectrum at a time, which gives optimistic figures: choose that under Hold "
    "out when you train, or use --validation spectrum."
)


@dataclass(frozen=True, eq=False)
class Folds:
    """For each spectrum, the fold that scores it. `twins` numbers identical spectra alike."""

    of_panel: IntArray
    of_whole: IntArray
    twins: IntArray

    def allowed(self, assigned: IntArray, fold: int) -> BoolArray:
        """The spectra that a fold may learn from: not its own, and no copy of its own."""
        if fold == FINAL:
            return np.ones(len(assigned), bool)
        return ~np.isin(self.twins, self.twins[assigned == fold])


def _dealt(units: IntArray, seed: int) -> IntArray:
    """Deal the distinct units into at most ten folds, whatever their numbers are."""
    _, first, inverse = np.unique(units, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first))[np.argsort(np.argsort(first))]
    return np.asarray(order[inverse] % GROUPS)


def by_patient(patients: IntArray, twins: IntArray, labeled: BoolArray, seed: int) -> Folds:
    """The folds do not depend on the labels, so no grade can reach its own patient's networks."""
    known = patients != NO_PATIENT
    found = len(np.unique(patients[labeled & known]))
    if found < MIN_PATIENTS:
        raise UserError(
            f"Holding out one patient at a time needs training spectra from {MIN_PATIENTS} "
            f"patients, and this study has them from {found}. Add patients. {OTHER_OPTION}"
        )
    if strays := int((labeled & ~known).sum()):
        raise UserError(
            f"The patient is unknown for {count(strays, 'training target')}, so patients cannot "
            f"be held out. Give each a patient. {OTHER_OPTION}"
        )
    folds = np.full(len(patients), FINAL)
    folds[known] = _dealt(patients[known], seed)
    return Folds(folds, folds, twins)


def by_spectrum(twins: IntArray, labeled: BoolArray, seed: int) -> Folds:
    """Leave one out for the panel, and ten folds for the spectrum network."""
    check_leave_one_out(int(labeled.sum()))
    held = np.isin(twins, twins[labeled])
    of_panel, of_whole = np.full((2, len(twins)), FINAL)
    of_panel[held] = np.unique(twins[held], return_inverse=True)[1]
    of_whole[held] = _dealt(twins[held], seed)
    return Folds(of_panel, of_whole, twins)


def check_leave_one_out(spectra: int) -> None:
    if spectra > MAX_LEAVE_ONE_OUT:
        raise UserError(
            f"Holding out one spectrum at a time is limited to {MAX_LEAVE_ONE_OUT:,} training "
            f"spectra, and this study has {spectra:,}. Hold out by patient instead."
        )
