"""A study's results as .csv, .xlsx or .geojson."""

import json
import math
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from core.errors import UserError
from core.files import replacing
from core.models import classifiers
from core.progress import Progress, silent
from core.report import wording
from core.report.coding import patient_code, target_code
from core.report.columns import COLUMNS, LAST_COLUMNS, MARGIN_COLUMNS
from core.report.geojson import annotation_feature, field_feature
from core.report.margin_export import margin_rows
from core.report.overwriting import guarding
from core.report.spreadsheet import Cell, cells_of, write_csv, write_xlsx
from core.report.summary import summary_lines
from core.results.cohorts import Cohorts
from core.results.columns import classifiers_in, score_column
from core.results.results import Results
from core.review.cohorts import Cohort
from core.review.opinion import Source
from core.review.worklist import Row
from core.slides.fingerprint import slide_code
from core.slides.frames import FileFrame
from core.slides.scenes import CziScene, scene_nearest, scenes_of
from core.slides.source import Area
from core.study.records import NOT_ASSESSABLE, Annotation, grade_in_words
from core.study.store import Study


def _quintile(grade: int | None) -> Cell:
    return grade_in_words(grade) if grade == NOT_ASSESSABLE else grade


def _cohort(cohorts: Cohorts, row: Row) -> Cohort | None:
    """A row is the target as it is now, whoever's it was when its result was seen."""
    is_seen = row.opinion is not None and row.opinion.source == Source.SEEN
    if is_seen or row.target.patient in cohorts.training_patients:
        return Cohort.TRAINING
    return cohorts.of_measurement(row.target)


def _about_target(results: Results, cohorts: Cohorts, row: Row) -> dict[str, Cell]:
    readers, state = results.snapshot.readers, row.grades
    grades = (f"{readers[key]}: {grade_in_words(grade)}" for key, grade in state.blind.items())
    is_scored = row.opinion and not row.opinion.problem
    return {
        "quintile": _quintile(state.reference),
        "final_quintile": _quintile(state.final),
        "blind_grades": "; ".join(grades),
        "scored_as": results.provenance(row.opinion) if row.opinion and is_scored else None,
        "target_code": target_code(row.key),
        "patient_code": patient_code(row.target.patient),
        "slide_code": slide_code(row.slide.fingerprint) if row.slide else None,
        "cohort": (cohort := _cohort(cohorts, row)) and cohort.value,
    }


def _position_in_file(row: Row) -> list[float]:
    if row.position is None or row.slide is None:
        return [math.nan, math.nan]
    frame = FileFrame(row.slide.bounds_px, row.slide.orientation)
    return list(frame.to_file_px((row.position.x_px, row.position.y_px)).round(2))


def export_table(results: Results) -> pd.DataFrame:
    """Return `Results.table` with the export's column names and words."""
    table, model = results.table, results.model
    scores = {score_column(c.name): c.column for c in classifiers.among(classifiers_in(table))}
    cohorts = Cohorts.of(results.snapshot, results.run)
    about = [_about_target(results, cohorts, row) for row in results.rows.values()]
    positions = [_position_in_file(row) for row in results.rows.values()]
    shown = table.rename(columns=scores).join(pd.DataFrame(about, table.index, dtype=object))
    shown = shown.assign(
        x_px=[x for x, _ in positions],
        y_px=[y for _, y in positions],
        approximate=table["approximate"].map({True: "yes"}),
        excluded=table["excluded"].map({True: "yes"}),
        adjudicated_by=table["adjudicator_key"].map(results.snapshot.readers),
        call=table["call"].map({True: "tumor", False: "not tumor"}),
        caution=wording.caution(results),
    )
    if model:
        shown = shown.assign(model=model.name, model_fingerprint=model.fingerprint)
        shown["probability_of"] = table["headline"].notna().map({True: model.classes[1]})
        shown["p_tumor_from"] = table["call"].notna().map({True: model.p_tumor_source})
    shown = shown.reindex(columns=list(dict.fromkeys([*COLUMNS, *scores.values(), *LAST_COLUMNS])))
    numbers = [name for name in shown.columns if _is_probability_or_variance(name)]
    shown[numbers] = shown[numbers].map(lambda value: float(f"{value:.6g}"))
    return shown


def _is_probability_or_variance(column: str) -> bool:
    return column.startswith(("p_", "v_")) and column != "p_tumor_from"


def _rows(table: pd.DataFrame, progress: Progress) -> Iterator[list[Cell]]:
    for index, cells in enumerate(cells_of(table)):
        progress(index / len(table), "Exporting")
        yield cells


def _audit_trail(study: Study, results: Results, progress: Progress) -> Iterator[list[Cell]]:
    yield ["seq", "utc", "reader", "action", "on_target", "of_patient", "detail"]
    ids = study.ids_ever()
    for event in study.audit_trail():
        progress(1, "Exporting the audit trail")
        # Limited results also leave out removed targets, which may yet be restored and graded.
        if not results.omitted or event.target is None or event.target in results.rows:
            stamp, about = event.stamp, ids.get(event.target or 0, ("", ""))
            reader = study.snapshot.readers[stamp.reader]
            # What is about no one target can tell of any, as the class of an outline does.
            detail = "" if results.omitted and event.target is None else event.detail
            yield [stamp.seq, stamp.utc, reader, event.action, *about, detail]


@dataclass
class _QuPathFile:
    """What goes into the file for one image in QuPath: a slide, or one scene of it."""

    scene: CziScene | None
    rows: list[Row] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)


def _qupath_files(results: Results, path: Path) -> dict[Path, _QuPathFile]:
    snapshot, annotations = results.snapshot, results.snapshot.annotations.values()
    placed = [(row, row.position) for row in results.rows.values() if row.slide and row.position]
    slides = sorted({drawn.slide for drawn in annotations} | {at.slide for _, at in placed})
    if not slides:
        raise UserError("No slide has a target or an annotation, so there is nothing for QuPath.")
    scenes = {key: scenes_of(snapshot.slides[key]) for key in slides}
    files: dict[tuple[int, str], _QuPathFile] = {}

    def file_for(slide: int, area_px: Area) -> _QuPathFile:
        scene = scene_nearest(area_px, scenes[slide]) if scenes[slide] else None
        ending = f"-slide-{slide}" if len(slides) > 1 else ""
        ending += f"-scene-{scene.number}" if scene else ""
        return files.setdefault((slide, ending), _QuPathFile(scene))

    for row, at in placed:
        file_for(at.slide, (at.x_px, at.y_px, at.x_px, at.y_px)).rows.append(row)
    for annotation in annotations:
        file_for(annotation.slide, annotation.drawing.shape.bounds_px).annotations.append(
            annotation
        )
    return {path.with_stem(path.stem + key[1]): files[key] for key in sorted(files)}


def _write_geojson(results: Results, table: pd.DataFrame, path: Path, progress: Progress) -> None:
    snapshot, field_um = results.snapshot, results.snapshot.settings.field_um
    cells = dict(zip(results.rows, _rows(table, progress), strict=True))
    with ExitStack() as drafts:
        for file_path, file in _qupath_files(results, path).items():
            features = [
                field_feature(
                    row, dict(zip(table.columns, cells[row.key], strict=True)), field_um, file.scene
                )
                for row in file.rows
            ]
            features += [
                annotation_feature(drawn, snapshot, file.scene) for drawn in file.annotations
            ]
            collection = {"type": "FeatureCollection", "features": features}
            drafts.enter_context(replacing(file_path)).write_text(
                json.dumps(collection, indent=1), "ascii"
            )


def export_paths(results: Results, path: Path) -> list[Path]:
    """Return the files that an export to `path` writes: GeoJSON takes one per slide or scene."""
    if path.suffix.lower() == ".geojson":
        return list(_qupath_files(results, path))
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"Cannot export to {path}. Its name must end in .csv, .xlsx or .geojson.")
    return [path]


def export(
    study: Study,
    results: Results,
    path: Path,
    progress: Progress = silent,
    replace: Container[Path] = (),
) -> list[Path]:
    """Write an export, and return its files. The user has agreed to lose those in `replace`."""
    paths = export_paths(results, path)
    with ExitStack() as guards:
        for file in paths:
            guards.enter_context(guarding(study, file, file in replace))
        table = export_table(results)
        match path.suffix.lower():
            case ".csv":
                write_csv(path, list(table.columns), _rows(table, progress))
            case ".xlsx":
                sheets: dict[str, Iterable[Sequence[Cell]]] = {
                    "Targets": [list(table.columns), *_rows(table, progress)],
                    "Audit trail": _audit_trail(study, results, progress),
                    "Summary": [[line] for line in summary_lines(results)],
                }
                if results.snapshot.margins.is_in_use:
                    sheets["Margins"] = [MARGIN_COLUMNS, *margin_rows(results)]
                write_xlsx(path, sheets)
            case _:
                _write_geojson(results, table, path, progress)
    return paths
