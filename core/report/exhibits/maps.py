"""How often the model's calls on maps were right."""

from core.report.exhibits.base import Exhibit, ExhibitInputs, NotApplicable, Table
from core.report.map_summary import left_out_in_words, over_patients_in_words
from core.results.map_accuracy import map_accuracy

_HEADER = (
    "Patient",
    "Tumor / healthy points",
    "Indeterminate",
    "Sensitivity",
    "Specificity",
    "AUC",
)


def _share(value: float | None, form: str = ".1%") -> str:
    return "" if value is None else f"{value:{form}}"


def accuracy(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    found = map_accuracy(inputs.results.counted_maps)
    if found is None:
        raise NotApplicable(
            "No map has blind outlines. Align a map with its slide, and outline tumor and healthy "
            "tissue there, before you see any of that patient's results."
        )
    if not found.patients:
        raise NotApplicable(left_out_in_words(found))
    rows = [
        [
            patient.patient,
            f"{patient.tumor:,} / {patient.healthy:,}",
            f"{patient.no_call:,}",
            _share(patient.sensitivity),
            _share(patient.specificity),
            _share(patient.auc, ".3f"),
        ]
        for patient in found.patients
    ]
    means = [over_patients_in_words(shares) for shares in (found.sensitivity, found.specificity)]
    overall = ["Mean (range)", "", "", *means, over_patients_in_words(found.auc, ".3f")]
    return Exhibit(
        "The model's calls on maps against the outlines that were drawn blind, held out by "
        "patient. Each patient counts once, however many points they have. Points nearer to an "
        "outline's edge than the alignment's error are left out, and calls are hardest there. "
        f"{left_out_in_words(found)}".strip(),
        Table(_HEADER, [overall, *rows] if len(rows) > 1 else rows),
    )
