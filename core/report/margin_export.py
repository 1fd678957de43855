"""A row for each margin as it counts in the accuracy, as .csv or .xlsx."""

from pathlib import Path

from core.errors import UserError
from core.report import wording
from core.report.coding import patient_code
from core.report.columns import MARGIN_COLUMNS
from core.report.overwriting import guarding
from core.report.spreadsheet import Cell, write_csv, write_xlsx
from core.report.summary import summary_lines
from core.results.cohorts import Cohorts
from core.results.margin_accuracy import fate_of
from core.results.margins import Margin, counted_margins, hindsight_notes
from core.results.results import Results
from core.review.calls import Call
from core.study.margin_records import Distance, PatientDetails
from core.study.records import Measurement
from core.study.store import Study
from core.words import count

_CALLS = {Call.TUMOR: "tumor", Call.NO_TUMOR: "not tumor", Call.NONE: "indeterminate"}


def _millimeters(distance: Distance | None) -> Cell:
    return None if distance is None else distance.text if distance.bound else distance.mm


def _histology(results: Results, margin: Margin) -> dict[str, Cell]:
    histology, readers = margin.histology, results.snapshot.readers
    reference, blind = histology.reference, histology.counted.by_reader.items()
    return {
        "histology": reference.histology.value if reference else None,
        "invasive_mm": _millimeters(reference.invasive if reference else None),
        "dcis_mm": _millimeters(reference.dcis if reference else None),
        "final_histology": histology.final.histology.value if histology.final else None,
        "blind_histology": "; ".join(f"{readers[key]}: {own.histology}" for key, own in blind),
    }


def _raman(results: Results, margin: Margin) -> dict[str, Cell]:
    model, p_tumor = results.model, margin.p_tumor
    has_call = margin.is_scored and model is not None and model.verdict == "calls"
    has_counts = has_call or not margin.is_probed
    return {
        "targets": len(margin.rows),
        "maps": len(margin.maps),
        "tumor_calls": margin.tumor_calls if has_counts else None,
        "no_calls": margin.no_calls if has_counts else None,
        "p_tumor": None if p_tumor is None else float(f"{p_tumor:.6g}"),
        "call": _CALLS[margin.call] if has_call and margin.call else None,
        "in_accuracy": fate_of(margin).value if has_counts else "not_scored",
        "model_fingerprint": model.fingerprint if model else None,
    }


def margin_rows(results: Results) -> list[list[Cell]]:
    """Return the cells under `MARGIN_COLUMNS`."""
    snapshot, cohorts = results.snapshot, Cohorts.of(results.snapshot, results.run)
    caution, rows = wording.caution(results), []
    for margin in counted_margins(results):
        shave = margin.replaces
        cells = {
            "patient": snapshot.any_patient_label(margin.patient),
            "specimen": margin.specimen,
            "margin": margin.name,
            **_histology(results, margin),
            **_raman(results, margin),
            "cohort": cohorts.of_patient(margin.patient).value,
            "replaces_specimen": shave.replaced_specimen if shave else None,
            "replaces_margin": shave.replaced_margin if shave else None,
            "replaced_by": margin.replaced_by.specimen if margin.replaced_by else None,
            **vars(snapshot.patient_details.get(margin.patient or 0, PatientDetails())),
            "patient_code": patient_code(margin.patient),
            "caution": caution,
        }
        rows.append([cells[name] for name in MARGIN_COLUMNS])
    return rows


def shown_by_margins(results: Results) -> list[Measurement]:
    """Return the measurements whose results the rows tell of."""
    margins = counted_margins(results)
    targets = [row.target for margin in margins for row in margin.rows]
    return [*targets, *(result.record for margin in margins for result in margin.maps)]


def export_margins(study: Study, results: Results, path: Path, replace: bool = False) -> list[str]:
    """Write a row for each margin, and return what the user should be told."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"Cannot export margins to {path}. Its name must end in .csv or .xlsx.")
    rows = margin_rows(results)
    if not rows:
        raise UserError(
            "There is no margin to export. Give the targets a patient and a margin, or import a "
            "table of margins."
        )
    with guarding(study, path, replace):
        if path.suffix.lower() == ".csv":
            write_csv(path, MARGIN_COLUMNS, rows)
        else:
            summary = [[line] for line in summary_lines(results, each_map=False)]
            write_xlsx(path, {"Margins": [MARGIN_COLUMNS, *rows], "Summary": summary})
    said = hindsight_notes(results.snapshot, counted_margins(results))
    present = (each.details for each in results.measurements() if not each.is_removed)
    if loose := sum(not (details.patient and details.margin) for details in present):
        said.append(f"Not in it, for lack of a patient or a margin: {count(loose, 'measurement')}.")
    return said
