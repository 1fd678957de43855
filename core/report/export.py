"""A study's results as .csv, .xlsx or .geojson."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.files import replacing
from core.models.panel import NAMES
from core.models.papers import SPECTRUM
from core.progress import Progress, silent
from core.report import colors
from core.report.coding import patient_code, target_code
from core.report.spreadsheet import Cell, write_csv, write_xlsx
from core.report.summary import summary_lines
from core.review.worklist import Row
from core.slides.fingerprint import slide_code
from core.slides.qupath import FIELD_MARK
from core.study.records import NOT_ASSESSABLE, SlideRecord, grade_in_words
from core.study.store import Study
from core.workflow.results import Results

COLUMNS = (
    *("target", "patient", "slide", "x_px", "y_px", "quintile", "p_fp", "p_hw", "p_fphw"),
    *("v_ra_fp", "v_ra_hw", "v_ra_fphw", "v_er", "p_spectrum", "p_outlier", "p_tumor", "bin"),
    *("flags", "final_quintile", "adjudicated_by", "reason", "note", "adjudicated_utc"),
    *("excluded", "call", "no_call_reason", "probability_of", "p_tumor_from", "scored_as"),
    *("blind_grades", "region", "approximate", "target_code", "patient_code", "slide_code"),
    "caution",
)
_MEASUREMENTS = COLUMNS[5:17]


def _number(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")


def _quintile(grade: int | None) -> Cell:
    return grade_in_words(grade) if grade == NOT_ASSESSABLE else grade


def _caution(results: Results) -> str:
    return " ".join(["Simulated data."] * results.simulated + results.warnings)


def fields(results: Results, row: Row) -> dict[str, Cell]:
    """Only the columns that apply."""
    state, readers = row.standing, results.study.readers
    cells: dict[str, Cell] = {
        "target": row.target.label,
        "patient": row.patient,
        "quintile": _quintile(state.reference),
        "flags": " ".join(row.flags),
        "final_quintile": _quintile(state.final),
        "blind_grades": "; ".join(
            f"{readers[r]}: {grade_in_words(g)}" for r, g in state.blind.items()
        ),
        "region": row.target.details.region,
        "target_code": target_code(row.key),
        "patient_code": patient_code(row.target.patient),
        "caution": _caution(results),
    }
    if row.slide and row.position:
        x, y = (round(value, 2) for value in (row.position.x_px, row.position.y_px))
        cells |= {"slide": row.slide.name, "x_px": x, "y_px": y}
        cells["slide_code"] = slide_code(row.slide.fingerprint)
        cells["approximate"] = "yes" * row.position.approximate
    if decision := state.adjudication:
        cells |= {"adjudicated_by": readers[decision.stamp.reader], "reason": decision.reason}
        cells |= {"note": decision.note, "adjudicated_utc": decision.stamp.utc}
        cells["excluded"] = "yes" * decision.excluded
    opinion, model = row.opinion, results.model
    if opinion and opinion.problem:
        cells["no_call_reason"] = opinion.problem
    elif opinion and model:
        for name in NAMES:
            cells[f"p_{name.lower()}"] = _number(opinion.means.get(name))
            cells[f"v_ra_{name.lower()}"] = _number(opinion.v_ra.get(name))
        cells |= {"v_er": _number(opinion.v_er), "p_spectrum": _number(opinion.means[SPECTRUM])}
        cells |= {"p_outlier": _number(row.p_outlier), "p_tumor": _number(opinion.p_tumor)}
        cells |= {"bin": opinion.bin, "probability_of": model.classes[1]}
        cells["scored_as"] = results.provenance(opinion)
        if opinion.call is not None:
            cells["call"] = "tumor" if opinion.call else "not tumor"
            cells["p_tumor_from"] = model.p_tumor_source
    return cells


def _table(results: Results, progress: Progress) -> Iterator[list[Cell]]:
    for index, row in enumerate(results.rows.values()):
        progress(index / len(results.rows), "Exporting")
        cells = fields(results, row)
        yield [cells.get(column) for column in COLUMNS]


def _audit_trail(study: Study, progress: Progress) -> Iterator[list[Cell]]:
    yield ["seq", "utc", "reader", "action", "on_target", "of_patient", "detail"]
    ids = study.ids_ever()
    for event in study.audit_trail():
        progress(1, "Exporting the audit trail")
        stamp, about = event.stamp, ids.get(event.target or 0, ("", ""))
        reader = study.snapshot.readers[stamp.reader]
        yield [stamp.seq, stamp.utc, reader, event.action, *about, event.detail]


def _feature(results: Results, row: Row, slide: SlideRecord) -> dict[str, Any]:
    assert row.position
    cells, field_um = fields(results, row), results.study.settings.field_um
    x, y = row.position.x_px - slide.bounds_px[0], row.position.y_px - slide.bounds_px[1]
    geometry: dict[str, Any] = {"type": "Point", "coordinates": [x, y]}
    numbers = {
        name: cells[name]
        for name in (*_MEASUREMENTS, "final_quintile")
        if isinstance(cells.get(name), int | float)
    }
    if slide.mpp:
        dx, dy = (field_um / 2 / mpp for mpp in slide.mpp)
        corners = [
            [x + a * dx, y + b * dy] for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))
        ]
        geometry, numbers[FIELD_MARK] = {"type": "Polygon", "coordinates": [corners]}, field_um
    color = list(bytes.fromhex(colors.BIN_FILL.get(row.bin or 0, colors.NO_BIN)[1:]))
    properties = {
        "objectType": "annotation",
        "name": row.target.label,
        "color": color,
        "classification": {
            "name": f"Raman bin {row.bin}" if row.bin else "Raman field",
            "color": color,
        },
        "measurements": numbers,
        "metadata": {
            name: cell
            for name, cell in cells.items()
            if cell and isinstance(cell, str) and name not in ("target", "note")
        },
    }
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _write_geojson(results: Results, path: Path, progress: Progress) -> list[Path]:
    features: dict[int, list[dict[str, Any]]] = {}
    for index, row in enumerate(results.rows.values()):
        progress(index / len(results.rows), "Exporting")
        if row.slide:
            features.setdefault(row.slide.key, []).append(_feature(results, row, row.slide))
    if not features:
        raise UserError("No target is placed on a slide, so there are no fields to export.")
    paths = {
        key: path if len(features) == 1 else path.with_stem(f"{path.stem}-slide-{key}")
        for key in sorted(features)
    }
    with ExitStack() as drafts:
        for key, own in paths.items():
            collection = {"type": "FeatureCollection", "features": features[key]}
            drafts.enter_context(replacing(own)).write_text(
                json.dumps(collection, indent=1), "ascii"
            )
    return list(paths.values())


def export(study: Study, results: Results, path: Path, progress: Progress = silent) -> list[Path]:
    """Returns the files written: GeoJSON takes one per slide."""
    match path.suffix.lower():
        case ".csv":
            write_csv(path, COLUMNS, _table(results, progress))
        case ".xlsx":
            sheets = {
                "Targets": [COLUMNS, *_table(results, progress)],
                "Audit trail": _audit_trail(study, progress),
                "Summary": [[line] for line in summary_lines(results)],
            }
            write_xlsx(path, sheets)
        case ".geojson":
            return _write_geojson(results, path, progress)
        case _:
            raise UserError(
                f"Cannot export to {path}. Its name must end in .csv, .xlsx or .geojson."
            )
    return [path]
