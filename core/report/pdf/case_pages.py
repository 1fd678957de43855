"""The report of one patient's case, for the surgeon and for whoever signs it."""

from typing import Any

from core.report.pdf import pictures
from core.report.pdf.gallery import galleries, legend, lines_key
from core.report.pdf.map_panel import map_key, map_panel
from core.report.pdf.panels import Panel, SlidePanel, photo_panel
from core.report.pdf.pictures import SlideOpener
from core.report.pdf.text import answer_box, heading, made_now, say, tables
from core.results.cases import answer
from core.results.cases.case import Case, Urgency, call_of, histology_in_words
from core.results.map_results import MapResult
from core.results.map_words import (
    REGION_HEADER,
    area_in_words,
    calls_in_words,
    listed_regions,
    region_cells,
)
from core.review.calls import Call
from core.review.worklist import Row
from core.study.on_slides import slides_of

_P_COLUMN = 4
_MOST_PICTURES_A_PAGE = 12
_LONGEST_SINGLE_LIST = 6
_NOT_ALIGNED = "It is not aligned with a slide, so its distance to the ink is not known."
_CALLS = {Call.TUMOR: "tumor", Call.NO_TUMOR: "not tumor", Call.NONE: "none"}
_BOXES = {
    Urgency.TUMOR: ("#e86a00", "#fdeee0"),
    Urgency.OPEN: ("#6b6b6b", "#fff0c2"),
    Urgency.NONE_CALLED: ("#c4c4c4", "#f3f3f3"),
}
"""The edge and the ground. None is green, which would say "clear"."""


def first_line(case: Case, width: float) -> Any:
    return answer_box(*answer.at_a_glance(case), *_BOXES[case.urgency], width)


def _margins(case: Case, width: float) -> list[Any]:
    rows: list[list[Any]] = []
    for margin in case.margins:
        rows.append([*answer.cells(case, margin)])
        if margin.rows:
            rows[-1][_P_COLUMN] = pictures.p_tumor(margin.highest)
    strong = {n for n, margin in enumerate(case.margins) if margin.urgency != Urgency.NONE_CALLED}
    return tables(answer.header(case), rows, width, strong)


def _target(case: Case, row: Row, margin: str) -> list[Any]:
    histology = [histology_in_words(row, case.snapshot), row.target.details.tissue]
    return [
        row.target.label,
        margin,
        _CALLS[call_of(row)],
        pictures.p_tumor(row),
        ", ".join(filter(None, histology)),
    ]


def _targets(case: Case, width: float) -> list[Any]:
    """List the targets, unless the table of margins already has a line for each."""
    if all(len(margin.rows) < 2 for margin in case.margins):
        return []
    header = ["Target", "Margin", "Call", "P(tumor)", "Histology"]
    rows = [
        _target(case, row, margin.title if margin.name else "")
        for margin in case.margins
        for row in margin.rows
    ]
    if len(rows) > _LONGEST_SINGLE_LIST:
        half, blank = (len(rows) + 1) // 2, [""] * len(header)
        pairs = zip(rows[:half], [*rows[half:], blank], strict=False)
        header, rows = [*header, "", *header], [[*left, "", *right] for left, right in pairs]
    return [*heading("Targets"), *tables(header, rows, width)]


def _map(result: MapResult, width: float) -> list[Any]:
    placed, words = result.on_slide, calls_in_words(result)
    fit = f"{placed.alignment.in_words} {placed.alignment.caution}" if placed else _NOT_ALIGNED
    story = [*heading(f"Map {result.record.label}"), say(f"{words[0].upper()}{words[1:]} {fit}")]
    listed = listed_regions(result.regions)
    rows = [region_cells(region) for region in listed]
    if rest := [region for region in result.regions if region not in listed]:
        rows.append([f"{len(rest):,} more", area_in_words(*rest), ""])
    return story + tables(REGION_HEADER, rows, width)


def _panels(case: Case, photo: bytes | None, slides: SlideOpener | None) -> list[Panel]:
    """Return every picture of the case. A slide shared with another patient is only sketched."""
    panels = [photo_panel(photo, case.rows)] if photo else []
    patients_slides = slides_of(case.snapshot, case.patient)
    for result in case.maps:
        is_shared = result.on_slide and result.on_slide.slide not in patients_slides
        if layer := result.probability_layer:
            panels.append(map_panel(result, layer, None if is_shared else slides))
    for record in case.slides:
        panel = SlidePanel(
            record,
            slides if record in patients_slides else None,
            [row for row in case.rows if row.slide == record],
            [
                annotation.drawing
                for annotation in case.annotations
                if annotation.slide == record.key
            ],
            [distance for distance in case.ink if distance.slide == record.key],
        )
        panels.append(panel.titled(record.name))
    return panels


def case_pages(
    case: Case, status: str, photo: bytes | None, slides: SlideOpener | None, width: float
) -> list[Any]:
    """Lay out a case's pages. Without `slides`, each slide is drawn as a schematic."""
    story = [first_line(case, width), say(f"{status} Report made {made_now()}.", "status")]
    story[0].bookmark = case.label, 0
    if case.results.simulated:
        story.append(say(answer.SIMULATED, "warning"))
    story += [say(caution, "warning") for caution in case.cautions]
    story += _margins(case, width)
    story += [
        say(words)
        for words in (*answer.no_calls(case), *answer.withdrawn(case), answer.still_open(case))
        if words
    ]
    if case.comment:
        story += [*heading("Comment"), say(case.comment)]
    story += [
        *heading("How far the calls can be trusted"),
        say(f"{answer.model_in_words(case.own_results)} {answer.SPOTS_ONLY}"),
        say(answer.terms(case), "caption"),
        *_targets(case, width),
        *(part for result in case.maps for part in _map(result, width)),
    ]
    drawings = [annotation.drawing for annotation in case.annotations]
    key = legend(case.rows, drawings, width) if case.rows else lines_key(drawings, width)
    if case.maps:
        key.insert(0, map_key(width))
    title = say("Where it was measured" if case.maps else "Where the targets were", "heading")
    return story + galleries(title, key, _panels(case, photo, slides), _MOST_PICTURES_A_PAGE)
