"""The demo study. Its tissue, spectra and grades are simulated; its training is real."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from core.actions import readers
from core.actions.contaminants import add_contaminant
from core.actions.disclosing import disclose
from core.actions.locking import lock_model
from core.actions.patient_details import set_patient_details
from core.actions.settings import change_settings
from core.actions.signing import sign
from core.demo.cases import add_mapped_case
from core.demo.cohort import READER, SECOND_READER, Subject, add_subject
from core.demo.margins import Lumpectomy, accept_outlines, add_probed, state_margins
from core.demo.outlines import Outlines
from core.demo.scanning import write_slide
from core.demo.section import TissueSection
from core.demo.spectra import Patient
from core.demo.spots import spots_in_rows
from core.demo.textures import Textures
from core.errors import UserError
from core.models.contaminants import Contaminant
from core.models.fitting import in_parallel
from core.models.settings import Settings
from core.progress import Progress, silent, stage
from core.results.cases.case import Case
from core.results.reading import read_results
from core.scoring.scoring import score_new_maps, score_new_targets
from core.scoring.training import train_study
from core.spectra.preprocess import load_baseline_fit
from core.study import backups
from core.study.database import replacing_study
from core.study.margin_records import PatientDetails
from core.study.place import Place
from core.study.records import StudySettings
from core.study.store import Study

_SEED = 2021
_ON_SLIDES = (31, 31, 31, 31, 30)
_FINISHED = 3
"""Of the other training patients, one waits for a consensus and one for grades."""
_VALIDATION = (
    Lumpectomy(),
    Lumpectomy({"medial": 0, "inferior": 1.5}, shaved="medial"),
    Lumpectomy({"anterior": 1.2}, bloody="superior", blotted="lateral"),
    None,
    Lumpectomy({"superior": 0, "posterior": 0}, unprobed="posterior"),
    Lumpectomy({"lateral": 0.2}),
    Lumpectomy({"inferior": 0, "lateral": 0}),
    Lumpectomy({"medial": 0, "posterior": 0}),
)
"""None stands for the case with a slide and a map. The last waits for its margins' histology."""
_SIGNED = 2
_TUMOR_NEAR_INK = -0.3
_SLOW_TO_LOAD = "scipy.signal", "sklearn.neural_network", "core.report.pdf.signed"


@dataclass(frozen=True)
class _SimulatedSlide:
    path: Path
    section: TissueSection
    outlines: Outlines
    subject: Subject | None
    """None for the case with a map."""


def _draw_slide(index: int, folder: Path, textures: Textures) -> _SimulatedSlide:
    rng, is_cohort = np.random.default_rng([_SEED, index]), index < len(_ON_SLIDES)
    section = TissueSection.grow(rng, textures, None if is_cohort else _TUMOR_NEAR_INK)
    outlines, subject = Outlines(section), None
    if is_cohort:
        spots = spots_in_rows(section, outlines, rng, _ON_SLIDES[index])
        subject = Subject.draw(_SEED, index, spots)
    path = folder / f"simulated-{index + 1}.tif"
    write_slide(path, section, textures, outlines.ink_px, subject.blots_px if subject else ())
    return _SimulatedSlide(path, section, outlines, subject)


def _add_training_patients(study: Study, drawn: list[_SimulatedSlide]) -> list[int]:
    keys, first = [], 1
    for slide in drawn:
        assert slide.subject
        keys.append(add_subject(study, slide.subject, first, slide.path, slide.outlines))
        first += len(slide.subject.spots)
    return keys


def _add_validation_patients(study: Study, drawn: list[_SimulatedSlide]) -> list[int]:
    rng, keys, mapped = np.random.default_rng(_SEED), [], drawn[-1]
    for index, truth in enumerate(_VALIDATION):
        label = f"Sim {len(_ON_SLIDES) + index + 1}"
        if truth is None:
            key = add_mapped_case(study, label, mapped.section, mapped.outlines, mapped.path, rng)
        else:
            key = add_probed(study, label, truth, drawn[index % len(drawn)].outlines, rng)
        keys.append(key)
    return keys


def _state_histology(study: Study, training: list[int], validation: list[int]) -> None:
    """Have the second reader state the margins of every patient but the last."""
    rng, results = np.random.default_rng(_SEED), read_results(study)
    truths = dict.fromkeys(training) | dict(zip(validation[:-1], _VALIDATION, strict=False))
    with study.edit(SECOND_READER):
        for patient, truth in truths.items():
            if truth:
                state_margins(study, patient, truth, rng)
            else:
                accept_outlines(study, Case.of(results, patient))


def _describe(study: Study, patients: list[int]) -> None:
    rng = np.random.default_rng(_SEED)
    for patient in patients:
        details = PatientDetails(
            operation="lumpectomy",
            side=rng.choice(["left", "right"]).item(),
            diagnosis="invasive carcinoma",
            neoadjuvant="yes" if rng.random() < 0.25 else "no",
            age_group=str(rng.integers(45, 80)),
        )
        set_patient_details(study, READER, patient, details)


def _open_and_sign(study: Study, reader: int, opened: list[int], signed: list[int]) -> None:
    """Disclose these patients' results to the reader, so that they show without a question."""
    from core.report.pdf.signed import report_to_sign

    theirs = [each.id for each in study.snapshot.measurements() if each.patient in opened]
    disclose(study, reader, theirs, "the patient's case")
    results = read_results(study)
    for patient in signed:
        case = Case.of(results, patient)
        report = report_to_sign(study, case, reader, "A4")
        sign(study, reader, case, report.pdf, report.utc)


def _textures_and_libraries(progress: Progress) -> Textures:
    """Draw the textures, which takes one core, while another loads what later steps need."""
    progress(0, "Drawing simulated tissue")
    import_module("scipy.spatial")  # both need it, and two threads must not import in a circle
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(Textures.draw, _SEED)
        load_baseline_fit()
        for name in _SLOW_TO_LOAD:
            progress(0.5, "Drawing simulated tissue")
            import_module(name)
        return drawing.result()


def _fill(study: Study, slides: Path, progress: Progress) -> None:
    textures = _textures_and_libraries(stage(progress, 0, 0.15))
    tasks = [partial(_draw_slide, n, slides, textures) for n in range(len(_ON_SLIDES) + 1)]
    drawn = in_parallel(tasks, stage(progress, 0.15, 0.55), "Drawing simulated slides")
    reader = readers.sign_in(study, READER)
    readers.sign_in(study, SECOND_READER)
    with study.edit(reader):
        change_settings(study, reader, StudySettings(simulated=True))
        ink_rng = np.random.default_rng(_SEED)
        add_contaminant(study, reader, Contaminant("Blue ink", Patient.draw(ink_rng).ink(ink_rng)))
        training = _add_training_patients(study, drawn[:-1])
    # Both kinds of labels, so that the Model page has two models to compare.
    train_study(study, READER, Settings(labels="kmeans"), progress=stage(progress, 0.55, 0.65))
    train_study(study, READER, Settings(), splits=20, progress=stage(progress, 0.65, 0.8))
    lock_model(study, reader)

    progress(0.8, "Measuring simulated patients")
    with study.edit(reader):
        validation = _add_validation_patients(study, drawn)
        _describe(study, [*training, *validation])
    _state_histology(study, training, validation)
    score_new_targets(study, reader)
    score_new_maps(study, reader, stage(progress, 0.85, 0.9))
    progress(0.9, "Signing simulated cases")
    _open_and_sign(study, reader, [*training[:_FINISHED], *validation[:-1]], validation[:_SIGNED])
    readers.remember_place(study, reader, Place(page="patients", limited_review=True))


def ensure_demo(path: Path, progress: Progress = silent) -> None:
    """Build the demo at `path`, with its slides in a folder beside it, unless it is there."""
    if path.exists():
        with Study(path, write=False) as study:
            if not study.snapshot.settings.simulated:
                raise UserError(f"{path} is a real study. Give the demo another name.")
        return
    slides = path.with_name(f"{path.stem} slides")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Built aside and moved in last, so that an interrupted demo is never taken for a whole one.
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as aside:
            drafts = Path(aside) / slides.name
            drafts.mkdir()
            with Study.create(Path(aside) / path.name) as study:
                _fill(study, drafts, progress)
            slides.mkdir(exist_ok=True)
            for slide in drafts.iterdir():
                shutil.move(slide, slides / slide.name)
            with replacing_study(path) as draft:
                study.path.replace(draft)
                backups.set_aside(path)
    except OSError as error:
        raise UserError(f"Could not build the demo in {path.parent}: {error.strerror}.") from error
