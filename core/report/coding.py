"""Results with every id replaced by a code, and without notes."""

from dataclasses import replace

from core.review.worklist import Row
from core.workflow.results import Results


def target_code(key: int) -> str:
    return f"#{key}"


def patient_code(key: int | None) -> str:
    return "" if key is None else f"Case {key}"


def coded(results: Results) -> Results:
    """Codes come from permanent keys, so they stay the same from one report to the next."""
    study = results.study
    slides = {key: replace(slide, name=f"Slide {key}") for key, slide in study.slides.items()}
    rows = []
    for row in results.rows.values():
        details = replace(row.target.details, label=target_code(row.key))
        decision, patient = row.standing.adjudication, patient_code(row.target.patient)
        rows.append(
            replace(
                row,
                target=replace(row.target, details=details),
                patient=patient,
                slide=slides[row.slide.key] if row.slide else None,
                standing=replace(
                    row.standing, adjudication=decision and replace(decision, note="")
                ),
                id_order=Row.order_of(patient, details.label),
            )
        )
    rows.sort(key=lambda row: row.id_order)
    study = replace(
        study,
        readers={key: f"R{key}" for key in study.readers},
        patients={key: patient_code(key) for key in study.patients},
        slides=slides,
        targets={row.key: row.target for row in rows},
    )
    return Results("Coded study", study, results.run, {row.key: row for row in rows})
