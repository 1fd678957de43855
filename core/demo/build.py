"""The demo study. Its tissue, spectra and grades are simulated; its training is real."""

import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from core.demo.section import HEIGHT_PX, WIDTH_PX, Section
from core.demo.spectra import Patient
from core.demo.textures import Textures
from core.errors import UserError
from core.models.fitting import in_parallel
from core.models.settings import Settings
from core.progress import Progress, silent, stage
from core.slides.fingerprint import fingerprint
from core.study import backups
from core.study.database import replacing_study
from core.study.place import Place
from core.study.records import Details, Position, StudySettings
from core.study.store import Study
from core.workflow import grading, patients, readers, targets
from core.workflow.settings import change_settings
from core.workflow.training import train_study

READER, SECOND_READER = "Demo reader", "Simulated second reader"
_SEED = 2021
_ON_SLIDES = (31, 31, 31, 31, 30)
_WITHOUT_SLIDES = (17, 16, 16)
_LEFT_TO_GRADE = 4
_FIELD_UM, _PROBED_UM = 1000, 240
"""Light scatters, so the probe hears from more tissue than the spot that it lights."""


@dataclass(frozen=True)
class Spot:
    x_px: float
    y_px: float
    involved: float
    fat: float
    tumor: float

    @property
    def quintile(self) -> int:
        if self.involved == 0:
            return 0
        return 100 if self.involved > 0.9 else int(np.clip(round(self.involved * 4), 1, 3)) * 25


def _spots(section: Section, rng: np.random.Generator, number: int) -> list[Spot]:
    """Fields that lie on tissue and hardly overlap, in rows as a stage would visit them."""
    spots = []
    for y in np.arange(1150, HEIGHT_PX - 900, 1075):
        for x in np.arange(1150, WIDTH_PX - 900, 1135):
            at = round(x + rng.uniform(-60, 60)), round(y + rng.uniform(-35, 35))
            if section.share(section.tissue, *at, _FIELD_UM) > 0.93:
                probed = (section.share(k, *at, _PROBED_UM) for k in (section.fat, section.nests))
                has_cells = section.share(section.nests, *at, _FIELD_UM) > 0
                involved = section.share(section.involved, *at, _FIELD_UM) * has_cells
                spots.append(Spot(*at, involved, *probed))
    return [spots[index] for index in np.sort(rng.permutation(len(spots))[:number])]


def _make_slide(index: int, path: Path, textures: Textures) -> list[Spot]:
    rng = np.random.default_rng([_SEED, index])
    section = Section.grow(rng, textures)
    section.write(path, textures)
    return _spots(section, rng, _ON_SLIDES[index])


def _add_patient(
    study: Study, index: int, first: int, spots: list[Spot], slide: Path | None
) -> None:
    rng = np.random.default_rng([_SEED, 100 + index])
    person = Patient.draw(rng)
    patient = patients.add_patient(study, READER, f"Sim {index + 1}")
    second, on = readers.sign_in(study, SECOND_READER), None
    if slide:
        bounds = 0, 0, WIDTH_PX, HEIGHT_PX
        on = patients.add_slide(study, READER, patient, slide, fingerprint(slide), bounds, (1, 1))
    order = rng.permutation(len(spots)).tolist()
    ungraded = order[:_LEFT_TO_GRADE]
    clear = [n for n in order[_LEFT_TO_GRADE:] if spots[n].quintile in (0, 100)]
    mismatched, inked, failed = clear[0], clear[1], clear[2] if index == 2 else None
    for number, spot in enumerate(spots):
        region = "H" if spot.involved < 0.1 else "T" if spot.involved > 0.9 else "B"
        stage_mm = 12 + spot.x_px / 1000, 20 - spot.y_px / 1000
        details = Details(f"T{first + number:03}", patient, region, stage_mm)
        key = targets.add_target(study, READER, details)
        fat, tumor = spot.fat, spot.tumor
        if number == mismatched and index in (0, 1, 3):  # the section was cut at another depth
            fat, tumor = (0.7, 0.0) if spot.quintile else (0.0, 0.6)
        spectrum = person.spectrum(rng, fat, tumor, number == inked and index % 2 == 0)
        targets.set_spectrum(
            study, READER, key, person.failed(rng) if number == failed else spectrum
        )
        if on is not None:
            targets.move(study, READER, {key: Position(on, spot.x_px, spot.y_px)})
            if number not in ungraded:
                grading.grade(study, READER, key, spot.quintile)
                if index < 2:
                    judged = spot.involved + rng.normal(0, 0.09) * (0 < spot.involved < 1)
                    seen = Spot(0, 0, max(judged, 0.01 * bool(spot.involved)), 0, 0).quintile
                    grading.import_grade(study, READER, key, seen, second)


def _fill(study: Study, slides: Path, progress: Progress) -> None:
    progress(0, "Drawing simulated tissue")
    textures = Textures.draw(_SEED)
    paths = [slides / f"simulated-{index + 1}.tif" for index in range(len(_ON_SLIDES))]
    tasks = [partial(_make_slide, index, path, textures) for index, path in enumerate(paths)]
    placed = in_parallel(tasks, stage(progress, 0.15, 0.6), "Drawing simulated slides")
    rng, pool = np.random.default_rng(_SEED), [spot for spots in placed for spot in spots]
    unplaced = [[pool[n] for n in rng.permutation(len(pool))[:size]] for size in _WITHOUT_SLIDES]
    reader = readers.sign_in(study, READER)
    readers.sign_in(study, SECOND_READER)
    with study.edit(reader):
        change_settings(study, reader, StudySettings(simulated=True))
        first = 1
        for index, spots in enumerate(placed + unplaced):
            _add_patient(study, index, first, spots, paths[index] if index < len(paths) else None)
            first += len(spots)
    readers.remember_place(study, reader, Place(page="review", limited_review=True))
    # Both kinds of labels, so that the Models page has two models to compare.
    train_study(study, READER, Settings(labels="kmeans"), progress=stage(progress, 0.6, 0.75))
    train_study(study, READER, Settings(), splits=20, progress=stage(progress, 0.75, 1))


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
