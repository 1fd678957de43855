"""Probing margins in a study that has a model, with spectra whose calls are known."""

from itertools import count

import numpy as np

from core.actions import patients, readers, targets
from core.actions.histology import state_histology
from core.demo.spectra import SHIFT_CM, Patient
from core.results.margins import counted_margins, margins_of
from core.results.reading import read_results
from core.scoring.scoring import score_new_targets
from core.spectra.spectrum import Spectrum
from core.study.records import TargetDetails
from tests.acts import unblind

OPERATOR, PATHOLOGIST = "Operator", "Pathologist"
_seeds = count(100)


def spectrum_of(kind):
    """Return a new spectrum of "tumor" or of "fat", or "noise", which gets no call."""
    rng = np.random.default_rng(next(_seeds))
    if kind == "noise":
        return Spectrum.of(SHIFT_CM, rng.normal(1000, 30, len(SHIFT_CM)))
    person = Patient.draw(np.random.default_rng(0))
    return person.spectrum(rng, *((0, 0.7) if kind == "tumor" else (0.6, 0)))


class Probing:
    """One new patient."""

    def __init__(self, study, label="P5"):
        self.study, self.patient = study, patients.add_patient(study, OPERATOR, label)

    def probe(self, margin, kind, specimen="", seen=True, repeat_of=None):
        label = f"S{len(self.study.snapshot.targets) + len(self.study.snapshot.removed.targets)}"
        details = TargetDetails(label, self.patient, specimen, margin, repeat_of=repeat_of)
        with self.study.edit(OPERATOR):
            key = targets.add_target(self.study, OPERATOR, details)
            targets.set_spectrum(self.study, OPERATOR, key, spectrum_of(kind))
        score_new_targets(self.study, OPERATOR)
        if seen:
            unblind(self.study, OPERATOR, [key])
        return key

    def state(self, margin, *finding, by=PATHOLOGIST, specimen=""):
        state_histology(self.study, by, self.patient, specimen, margin, *finding)

    def reader(self, name):
        return readers.sign_in(self.study, name)

    def now(self, results=None, **how):
        results = results or read_results(self.study)
        rows = [row for row in results.rows.values() if row.target.patient == self.patient]
        return _by_name(margins_of(results.snapshot, self.patient, rows, **how))

    def counted(self):
        margins = counted_margins(read_results(self.study))
        return _by_name(margin for margin in margins if margin.patient == self.patient)


def _by_name(margins):
    return {f"{margin.specimen} {margin.name}".strip(): margin for margin in margins}
