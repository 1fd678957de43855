"""Why a file that comes during a watch may be another patient's."""

from core.importing.entries import Gathered
from core.importing.watching.arrivals import Arrival
from core.importing.watching.earlier import is_named_for_patient, other_patient_in_path
from core.importing.watching.kinds import FileKind
from core.importing.watching.starting import WatchSetup
from core.study.snapshot import Snapshot
from core.words import listing

_WAS_THERE = "It was in the folder before, and may be another patient's."
_CAME_LATE = "It was saved while patients were changed, or before, and may be another's."


class Ownership:
    """Each method gives its reason for doubt, or "" if there is none."""

    def __init__(self, start: WatchSetup, since_s: float | None) -> None:
        self._folder = start.folder
        self._options = start.intake.options
        self._left = start.left_files
        self.since_s = since_s
        """Until then, somebody else may have been on the bench."""

    def doubt_of_file(
        self, name: str, kind: FileKind, arrival: Arrival, content: bytes, snapshot: Snapshot
    ) -> str:
        if other := other_patient_in_path(self._folder, name, self._options, snapshot):
            return f"Its name or folder says {other}, and the patient is {self._options.patient}."
        if self._is_named_for_patient(name):
            return ""
        # Some programs write the same stored dark again for each patient.
        is_left = kind is FileKind.MEASUREMENT and self._left.has_content(
            name, arrival.stamp, content
        )
        if is_left or self._left.has_stamp(arrival.stamp):
            return _WAS_THERE
        since_s, begun = self.since_s, arrival.begun
        is_late = since_s is not None and begun is not None and begun.from_s < since_s
        return _CAME_LATE if is_late else ""

    def doubt_of_spectra(self, name: str, arrival: Arrival, found: Gathered) -> str:
        patient = self._options.patient
        others = {entry.patient for entry in found.entries} - {patient}
        if patient and others:
            return f"The file itself says {listing(others)}, and the patient is {patient}."
        spectrum = found.entries[-1].spectrum
        assert spectrum
        is_left = self._left.has_spectrum(name, arrival.stamp, spectrum)
        return _WAS_THERE if is_left and not self._is_named_for_patient(name) else ""

    def _is_named_for_patient(self, name: str) -> bool:
        return is_named_for_patient(self._folder, name, self._options)
