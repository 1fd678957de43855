"""Getting ready to watch: the model, the patient, and the files that are there already."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from core.actions.disclosing import disclose
from core.errors import UserError
from core.ids import check_patient_id
from core.importing.entries import Options
from core.importing.same_numbers import check_number_is_new
from core.importing.spectrum_files import AxisFile
from core.importing.watching.earlier import EarlierFiles
from core.importing.watching.folder import Listing
from core.importing.watching.intake import Intake
from core.importing.watching.kinds import FileKind, kind_of, may_be_axis
from core.importing.watching.left import LeftFiles
from core.importing.watching.sitting import spot_content
from core.models.model import Model
from core.progress import Progress, silent
from core.results.reading import read_results
from core.results.results import Results
from core.scoring.scoring import score_new_targets, score_study
from core.spectra.preprocess import process_all
from core.spectra.readers.detect import read_axis
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.study import watch_rows
from core.study.labels import checked_label
from core.study.records import MeasurementId
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import count, listing

_MOST_AXES = 20
OCCASION = "watching a folder"
NO_MODEL = "This study has no model to give calls. Train one, or load a saved one (--model)."


@dataclass(frozen=True)
class WatchSetup:
    folder: Path
    intake: Intake
    results: Results
    recipe: Recipe
    ignored: Listing
    """The files that are not to be read unless they change."""
    left: list[str]
    """Those of them that may be another patient's, the newest first."""
    left_files: LeftFiles
    taken: list[str]
    """The files that were there and are this patient's."""
    axes: dict[str, AxisFile]

    @property
    def note(self) -> str:
        if not self.left:
            return ""
        return (
            f"Not imported: {count(len(self.left), 'file')} that came before watching began, and "
            f"may be another patient's ({listing(self.left, 3)})."
        )


def checked_patient(patient: str, snapshot: Snapshot) -> str:
    """Return the patient's id, cleaned and checked. It may be empty, or new to the study."""
    patient = checked_label(patient, "patient") if patient.strip() else ""
    if patient and patient not in snapshot.patients.values():
        check_patient_id(patient, snapshot.patients.values())
        check_number_is_new(patient, snapshot.patients.values())
    return patient


def measured_before(snapshot: Snapshot, patient: str) -> list[MeasurementId]:
    measured = (m for m in snapshot.measurements() if m.measured_seq is not None)
    return [m.id for m in measured if patient and snapshot.any_patient_label(m.patient) == patient]


def _warm_up(model: Model) -> None:
    """Load and compile now what the first spectrum would otherwise wait for."""
    shift_cm = model.grid.shift_cm
    spectrum = Spectrum.of(shift_cm, 2 + np.sin(shift_cm / 10) ** 8)
    model.score(process_all([spectrum], model.recipe))


def _axes_among(folder: Path, names: Iterable[str]) -> dict[str, AxisFile]:
    """Read the files that hold only an axis. It is the instrument's, and so any patient's."""
    axes = {}
    for name in islice(filter(may_be_axis, names), _MOST_AXES):
        with suppress(UserError):
            spot_content(folder / name)
            axes[name] = AxisFile(folder / name, read_axis(folder / name))
    return axes


def start_watching(
    study: Study,
    reader: int | str,
    folder: Path,
    present: Listing,
    options: Options,
    model: Model | None = None,
    progress: Progress = silent,
    shows_earlier: bool = False,
) -> WatchSetup:
    """Record that watching begins, and sort out the files that are already in the folder.

    `present` is the folder as it was when the user asked. `model` becomes the study's.
    `shows_earlier` discloses what was measured of the patient before, to make the margins whole.
    """
    study.require_writable()
    folder = folder.resolve()
    options = replace(options, patient=checked_patient(options.patient, study.snapshot))
    results = read_results(study)
    current = results.model
    if model and not (current and current.fingerprint == model.fingerprint):
        score_study(study, reader, model, progress)
    model = model or current
    if model is None:
        raise UserError(NO_MODEL)
    score_new_targets(study, reader, progress, results)
    _warm_up(model)

    progress(1, "Looking in the folder")
    kinds = {name: kind_of(folder, name, options.patient) for name in present}
    backgrounds = {name for name in present if kinds[name] is FileKind.BACKGROUND}
    axes = _axes_among(folder, (name for name in present if kinds[name] is FileKind.MEASUREMENT))
    measured = {
        name: stamp
        for name, stamp in present.items()
        if (kinds[name] is FileKind.MEASUREMENT and name not in axes) or name in backgrounds
    }
    watches = study.watches()
    earlier = EarlierFiles(folder, measured, backgrounds, options, study.snapshot, watches)
    with study.edit(reader) as edit:
        if shows_earlier:
            before = measured_before(edit.before, options.patient)
            disclose(study, reader, before, OCCASION, without_waiting=True)
        watch = watch_rows.add_watch(edit, folder, options.patient)
        watch_rows.add_files(edit, watch, [*earlier.left, *earlier.imported])
    files = [
        *(file for record in watches for file in record.files),
        *earlier.left,
        *earlier.imported,
    ]
    to_read = set(earlier.taken)
    ignored = {name: stamp for name, stamp in present.items() if name not in to_read}
    left = (file for file in files if file.target is None)
    return WatchSetup(
        folder,
        Intake(study, reader, options, watch, files),
        read_results(study, results),
        model.recipe,
        ignored,
        [file.name for file in earlier.left],
        LeftFiles(folder, options.conversion, left, ignored, earlier.spectra),
        earlier.taken,
        axes,
    )
