"""A report's lists of targets."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from core.report.exhibits.networks import network_title
from core.report.pdf import pictures
from core.report.pdf.text import say, section, tables
from core.report.wording import target_name
from core.results.results import Results
from core.review.calls import Call
from core.review.flags import Flag
from core.review.grade_words import grade_name
from core.review.worklist import FLAG_WORDS, Row
from core.study.records import NOT_ASSESSABLE, grade_in_words
from core.study.snapshot import Snapshot
from core.words import decimal, listing

_SMALL_SIDE, _SMALL_SIDE_PX = 44, 128
_NOTE_LENGTH = 160


def _without_empty_columns(
    header: Sequence[str], rows: Sequence[Sequence[Any]]
) -> tuple[list[str], list[list[Any]]]:
    used = [index for index in range(len(header)) if any(line[index] for line in rows)]
    return [header[i] for i in used], [[line[i] for i in used] for line in rows]


def _decision(row: Row) -> str:
    decision = row.grades.adjudication
    if decision is None:
        return "deferred" if row.grades.deferral else "open"
    outcome = "excluded" if decision.excluded else f"final grade {grade_name(decision.final)}"
    return f"{outcome}: {decision.reason}{' (open again)' if row.reopened else ''}"


def flagged(
    rows: Sequence[Row], snapshot: Snapshot, slides: pictures.SlideOpener, width: float
) -> list[Any]:
    def cells(row: Row) -> list[Any]:
        has_field = row.slide and row.slide.mpp
        flags = ", ".join(words for flag, words in FLAG_WORDS.items() if flag in row.flags)
        decision = row.grades.adjudication
        note = shorten(decision.note, _NOTE_LENGTH, placeholder="…") if decision else ""
        return [
            pictures.field(slides, row, snapshot.settings, _SMALL_SIDE, _SMALL_SIDE_PX)
            if has_field
            else "",
            target_name(row),
            row.blind_in_short.replace("%", "% tumor"),
            pictures.p_tumor(row) if row.opinion else "",
            f"{flags}\n{row.flags[Flag.NO_CALL]}" if Flag.NO_CALL in row.flags else flags,
            f"{_decision(row)}\n{note}".strip(),
        ]

    header = ["Field", "Target (patient)", "Blind grade", "Probability", "Why look", "Decision"]
    return tables(*_without_empty_columns(header, [cells(row) for row in rows]), width)


def _brief(grade: int | None) -> str:
    return "n/a" if grade == NOT_ASSESSABLE else grade_in_words(grade)


def _probability(row: Row) -> Any:
    if row.p_tumor is None:
        return ""
    return pictures.swatch(pictures.bin_color(row.bin), decimal(row.p_tumor))


def _call(row: Row) -> str:
    opinion = row.opinion
    if opinion is None or (opinion.call is None and not opinion.problem):
        return ""
    return Call.of(opinion.call).words


def why_not_listed(targets: int) -> str:
    return (
        f"The list of all {targets:,} targets is left out. For that, tick All targets, give "
        "--full, or export the study."
    )


def all_targets(
    results: Results, rows: Sequence[Row], with_networks: bool, width: float
) -> list[Any]:
    model = results.model
    networks = [*model.panel, "Spectrum"] if model and with_networks else []
    header = ["Target", "Patient", "Margin", "Reference", "Final", "Probability", "Call"]
    header += [*networks, "V_ER" if with_networks else "Why look"]
    cells = [
        [
            row.target.label,
            row.patient,
            row.target.details.margin,
            _brief(row.grades.reference),
            "excluded" if row.grades.excluded else _brief(row.grades.final),
            _probability(row),
            _call(row),
            *(decimal(row.opinion.means.get(name) if row.opinion else None) for name in networks),
            decimal(row.v_er) if with_networks else row.why,
        ]
        for row in rows
    ]
    legend = (
        "Reference: the blind grade, in % tumor. Final: the grade set in review. n/a: not "
        "assessable. Probability: the model's, of tumor."
    )
    if model and with_networks:
        legend += (
            f" Then the probability of {model.classes[1]} from each of the papers' networks: "
            f"{listing(map(network_title, networks))}; and how far the band networks disagree "
            "(V_ER)."
        )
    table = tables(*_without_empty_columns(header, cells), width)
    return [*section("All targets"), say(legend, "caption"), *table]
