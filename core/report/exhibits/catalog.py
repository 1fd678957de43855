"""Every exhibit, and which of them a study is offered."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from core.report.exhibits import (
    accuracy,
    history,
    maps,
    margins,
    networks,
    readers,
    scores,
    sensitivity,
    spectra,
    tissue,
)
from core.report.exhibits.base import Exhibit, ExhibitInputs
from core.results.results import Results
from core.review.lines import lines_of


class Group(Enum):
    """The three questions about a model, and then what is kept for specialists."""

    ACCURACY = "How accurate it is"
    FAILURES = "Where it fails"
    BANDS = "What it looks at"
    PAPERS = "The papers' figures"
    HISTORY = "Earlier models"


@dataclass(frozen=True)
class CatalogEntry:
    id: str
    title: str
    build: Callable[[ExhibitInputs], Exhibit]
    offered: Callable[[Results], bool] = lambda results: True
    """False keeps it out of sight. The GUI thread asks, so this must not touch the table."""
    names_ids: bool = False
    """It names targets or patients from all over the study."""


def _has_two_readers(results: Results) -> bool:
    return any(len(row.grades.blind) > 1 for row in results.rows.values())


def _has_other_grades(results: Results) -> bool:
    all_grades = [row.grades for row in results.rows.values()]
    return (
        bool(results.run and not results.run.trained)
        or any(grades.best_known != grades.reference for grades in all_grades)
        or len({reader for grades in all_grades for reader in grades.blind}) > 1
    )


def _has_patients(results: Results) -> bool:
    return results.counts.patients > 0


def _has_maps(results: Results) -> bool:
    return bool(results.maps or results.removed_maps)


def _has_tissue_types(results: Results) -> bool:
    return any(row.target.details.tissue for row in results.rows.values())


def _has_a_line(results: Results) -> bool:
    return any(lines_of(results.rows.values()))


def _has_two_models(results: Results) -> bool:
    return sum(run.parent is None for run in results.snapshot.runs) > 1


GROUPS = {
    Group.ACCURACY: (
        CatalogEntry(
            "margins", "Accuracy per margin and patient", margins.accuracy, margins.has_table
        ),
        CatalogEntry("margin_flow", "Which margins count", margins.flow, margins.has_histology),
        CatalogEntry("who", "Who was studied", margins.who, margins.has_details),
        CatalogEntry("accuracy", "Accuracy per spot", accuracy.accuracy),
        CatalogEntry("flow", "Which targets count", accuracy.flow),
        CatalogEntry("map_accuracy", "Accuracy on maps", maps.accuracy, _has_maps, names_ids=True),
        CatalogEntry("roc", "Every threshold (ROC curves)", scores.roc),
        CatalogEntry("calibration", "Calibration of the probability", scores.calibration),
        CatalogEntry("comparison", "Methods compared", scores.comparison),
        CatalogEntry(
            "other_grades", "Against other grades", accuracy.other_grades, _has_other_grades
        ),
        CatalogEntry("agreement", "Agreement between readers", readers.agreement, _has_two_readers),
        CatalogEntry(
            "reader_by_reader", "Reader by reader", readers.reader_by_reader, _has_two_readers
        ),
    ),
    Group.FAILURES: (
        CatalogEntry(
            "by_details", "Accuracy by patient details", margins.by_details, margins.has_details
        ),
        CatalogEntry("quintile_by_bin", "Grade against probability", accuracy.quintile_by_bin),
        CatalogEntry("by_tissue", "Calls by tissue type", tissue.calls, _has_tissue_types),
        CatalogEntry("tissue_means", "Mean per tissue type", spectra.per_tissue, _has_tissue_types),
        CatalogEntry(
            "per_patient", "Patient by patient", accuracy.per_patient, _has_patients, names_ids=True
        ),
        CatalogEntry("lines", "Along a line of targets", tissue.lines, _has_a_line, names_ids=True),
        CatalogEntry("flagged", "Flagged targets", networks.flagged_table, names_ids=True),
    ),
    Group.BANDS: (
        CatalogEntry("shaded_bands", "The bands that matter", sensitivity.shaded_bands),
        CatalogEntry("class_means", "Class means and difference", spectra.class_means),
        CatalogEntry("grade_means", "Mean per grade", spectra.per_quintile),
        CatalogEntry("bin_means", "Mean per probability", spectra.per_bin),
    ),
    Group.PAPERS: (
        CatalogEntry("v_er", "Networks that disagree (V_ER)", networks.v_ra_against_v_er),
        CatalogEntry("v_ra", "Unsteady networks (V_RA)", networks.v_ra_against_probability),
        CatalogEntry(
            "flagged_spectra", "Spectra of flagged targets", spectra.flagged_spectra, names_ids=True
        ),
        CatalogEntry("sensitivity_map", "Sensitivity map", sensitivity.sensitivity_map),
        CatalogEntry("band_table", "Peaks of sensitivity", sensitivity.band_table),
        CatalogEntry("reproducibility", "Reproducibility of the map", sensitivity.reproducibility),
        CatalogEntry("panel_bands", "The three networks' bands", sensitivity.panel_bands),
        CatalogEntry("variance", "Variance and bands", spectra.variance),
        CatalogEntry("kmeans", "K-means clusters", spectra.kmeans),
        CatalogEntry(
            "grades_against_kmeans",
            "Grades against k-means",
            networks.grades_against_kmeans,
            _has_two_models,
        ),
    ),
    Group.HISTORY: (
        CatalogEntry(
            "validations", "Earlier validations", margins.validations, margins.was_unlocked
        ),
        CatalogEntry("models", "Trained models", history.models),
        CatalogEntry(
            "changes",
            "Changes of probability",
            history.changed_bins,
            _has_two_models,
            names_ids=True,
        ),
    ),
}
EXHIBITS = {entry.id: entry for group in GROUPS.values() for entry in group}


def offered(results: Results) -> list[CatalogEntry]:
    return [entry for entry in EXHIBITS.values() if entry.offered(results)]
