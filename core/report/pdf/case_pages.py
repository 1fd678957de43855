"""The synoptic report of one patient's case, for the surgeon and for whoever signs it."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

from core.report.case_accuracy import leading_accuracy
from core.report.pdf import pictures
from core.report.pdf.gallery import galleries, legend, lines_key
from core.report.pdf.map_panel import map_key, map_panel
from core.report.pdf.panels import Panel, SlidePanel, photo_panel
from core.report.pdf.pictures import SlideOpener
from core.report.pdf.text import answer_box, draw_text, heading, made_now, say, tables
from core.results.cases import answer, trust
from core.results.cases.case import Case, Urgency, histology_in_words, shows_tumor
from core.results.cases.lines import CLOSE_MEANS, HEADER, Line, by_specimen
from core.results.cases.signature import Stage, Status
from core.results.map_results import MapResult
from core.results.map_words import (
    REGION_HEADER,
    area_in_words,
    calls_in_words,
    listed_regions,
    region_cells,
)
from core.results.margins import call_of
from core.review.calls import Call
from core.review.worklist import Row
from core.study.margin_records import Histology
from core.study.on_slides import slides_of
from core.words import capitalized, count, probability, short

_MOST_PICTURES_A_PAGE = 12
_LONGEST_SINGLE_LIST = 4
_MOST_LISTED = 40
_GUTTER = "\N{EM SPACE}"
_LONGEST_HEADING = 100
_NOT_ALIGNED = "It is not aligned with a slide, so its distance to the ink is not known."
_BOXES = {
    Urgency.TUMOR: ("#e86a00", "#fdeee0"),
    Urgency.OPEN: ("#6b6b6b", "#fff0c2"),
    Urgency.NONE_CALLED: ("#c4c4c4", "#f3f3f3"),
}
"""The edge and the ground. None is green, which would say "clear"."""


@dataclass(frozen=True)
class Signing:
    """What a report says of its signature."""

    status: Status
    why: str = ""
    changes: tuple[str, ...] = ()
    present_answer: str = ""

    @classmethod
    def of(cls, case: Case, status: Status | None = None) -> "Signing":
        status = status or Status.of(case)
        why = status.signature.reason if status.signature and status.is_current else ""
        return cls(status, why, tuple(status.changes(case)), answer.by_the_present_model(case))

    @property
    def mark(self) -> str:
        """Return the word that heads every page."""
        return self.status.word if self.status.is_current else Stage.DRAFT


def first_line(case: Case, width: float) -> Any:
    """Return the case's answer in a box, for a list of patients."""
    raman, under_it = answer.at_a_glance(case)
    return answer_box(f"{case.label}: {raman}", under_it, *_BOXES[case.urgency], width)


def _answers(case: Case, width: float) -> Any:
    """Return both answers by name and in one type, so that Raman's is not taken for a diagnosis."""
    raman, under_it = answer.at_a_glance(case)
    histology = capitalized(answer.histology(case) or "no margin is stated")
    rest = [words for words in under_it if words != answer.stated(case)]
    both = f"Raman: {raman}\nHistology: {histology}"
    return answer_box(both, rest, *_BOXES[case.urgency], width)


def _opening(case: Case, signing: Signing, is_extended: bool) -> list[Any]:
    title = "Amended case report" if signing.mark == Stage.AMENDED else "Case report"
    story = [say(f"{title}: {case.label}", "section", bookmark=0)]
    if about := answer.about(case):
        story.append(say(capitalized(" · ".join(about))))
    status = [signing.status.in_words, f"Report made {made_now()}."]
    if is_extended and signing.status.is_current:
        status.append("The signature does not cover the sections that follow the case.")
    if case.results.simulated:
        status.append(answer.SIMULATED)
    story.append(say(" ".join(status), "status"))
    if signing.changes and (replaced := signing.status.replaced):
        said = [f"Why it was amended: {signing.why}"] if signing.why else []
        said.append(f"What changed since the report of {replaced.stamp.when}:")
        story.append(
            say("\n".join([*said, *(f"• {words}" for words in signing.changes)]), "warning")
        )
    return story


def _margins(case: Case, width: float) -> list[Any]:
    """Return one table for all specimens, so that their columns line up."""
    specimens = by_specimen(case.lines)
    has_outlines = any(line.unheeded_ink for line in case.lines)
    header = [*HEADER, "By the outlines"] if has_outlines else HEADER
    rows: list[list[Any]] = []
    grave = set()
    for title, lines in specimens:
        if title:
            rows.append([_across(title), *[""] * (len(header) - 1)])
        for line in lines:
            if line.call == Call.TUMOR or line.histology == Histology.POSITIVE:
                grave.add(len(rows))
            rows.append(_margin(line, has_outlines))
    return tables(header, rows, width, grave)


def _across(title: str) -> Any:
    """Return a specimen's heading, which runs on across its row and so widens no column."""
    words = short(capitalized(title), _LONGEST_HEADING)
    return pictures.PaintedBox(0, 16, lambda canvas: draw_text(canvas, 0, 2, words, 9))


def _margin(line: Line, has_outlines: bool) -> list[str]:
    name, raman, spots, p_tumor, histology, *distances = line.cells
    outlined = [answer.ink_in_words(line.unheeded_ink)] if has_outlines else []
    return [name, raman, spots, p_tumor, histology or "Not stated", *distances, *outlined]


def _targets(case: Case, width: float) -> list[Any]:
    """List the targets. Of many, only some: first those where call and histology differ."""
    listed, said = case.rows, []
    if len(listed) > _MOST_LISTED:
        notable = [row for row in listed if call_of(row) != Call.NO_TUMOR or shows_tumor(row)]
        notable.sort(
            key=lambda row: (shows_tumor(row) == (call_of(row) == Call.TUMOR), row.id_order)
        )
        listed = sorted(notable[:_MOST_LISTED], key=lambda row: row.id_order)
        said.append(say(_not_listed(case, listed), "caption"))
    titles = {row.key: line.title for line in case.lines for row in line.margin.rows}
    columns = {"Target": True, "Margin": titles, "Raman": True, "Prob.": True}
    columns["Histology there"] = answer.has_spot_histology(case)
    header = list(compress(columns, columns.values()))
    cells = ([row.target.label, titles.get(row.key, ""), *_target(case, row)] for row in listed)
    rows = [list(compress(own, columns.values())) for own in cells]
    if len(rows) > _LONGEST_SINGLE_LIST:
        half, blank = (len(rows) + 1) // 2, [""] * len(header)
        pairs = zip(rows[:half], [*rows[half:], blank], strict=False)
        header, rows = [*header, _GUTTER, *header], [[*left, "", *right] for left, right in pairs]
    return [*heading("Targets"), *tables(header, rows, width), *said] if case.rows else []


def _not_listed(case: Case, listed: list[Row]) -> str:
    rest = set(case.rows).difference(listed)
    calls = answer.calls_in_words(list(rest))
    return f"Not listed: {count(len(rest), 'target')} ({calls}). The export has every target."


def _target(case: Case, row: Row) -> list[str]:
    histology = [histology_in_words(row, case.snapshot), row.target.details.tissue]
    p_tumor = "" if row.p_tumor is None else probability(row.p_tumor)
    raman = call_of(row).words if row.opinion else "Not scored"
    return [raman, p_tumor, "; ".join(filter(None, histology))]


def _terms(case: Case) -> str:
    """Explain the tables to a reader who has never used the program."""
    field_mm = case.snapshot.settings.field_um / 1000
    said = {
        "Prob.: the model's probability of tumor, from the spectrum alone.": True,
        "For a margin, the highest of its spots. With signal: how many of its spots had a tumor "
        "signal. Invasive, DCIS: the least distance to the ink, where one was entered.": case.lines,
        CLOSE_MEANS: any(line.histology == Histology.CLOSE for line in case.lines),
        f"Histology there: the share of a {field_mm:g} mm field around the spot that the "
        "pathologist found to be tumor.": answer.has_spot_histology(case),
        "Region: touching points of a map with a tumor signal, if they cover a least area.": (
            case.maps
        ),
        "Distances by the outlines are between the lines drawn on a slide, rounded down.": case.ink,
    }
    return " ".join(words for words, applies in said.items() if applies)


def _map(result: MapResult, width: float) -> list[Any]:
    placed, words = result.on_slide, calls_in_words(result)
    fit = f"{placed.alignment.in_words} {placed.alignment.caution}" if placed else _NOT_ALIGNED
    story = [*heading(f"Map {result.record.label}"), say(f"{capitalized(words)} {fit}")]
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
    case: Case,
    signing: Signing,
    is_extended: bool,
    photo: bytes | None,
    slides: SlideOpener | None,
    width: float,
) -> list[Any]:
    """Lay out a case's pages. Without `slides`, each slide is drawn as a schematic."""
    story = _opening(case, signing, is_extended)
    story.append(_answers(case, width))
    story += [say(caution, "warning") for caution in case.cautions]
    story += _margins(case, width)
    notes = [answer.without_a_margin(case), *answer.spot_notes(case), *answer.no_calls(case)]
    notes += [*answer.withdrawn(case), answer.still_open(case)]
    if case.rows and not (case.slides or answer.has_spot_histology(case)):
        notes.append("The study has no slide of this patient, so single spots are not graded.")
    story += [say("\n".join(filter(None, notes)))] if any(notes) else []
    if case.comment:
        story += [*heading("Comment"), say(case.comment)]
    model = trust.of_case(case, leading_accuracy(case)), signing.present_answer
    story += [
        *_targets(case, width),
        *heading("How far the result can be trusted"),
        say("\n".join(filter(None, model)), "caption"),
        say(_terms(case), "caption"),
        *(part for result in case.maps for part in _map(result, width)),
    ]
    drawings = [annotation.drawing for annotation in case.annotations]
    key = legend(case.rows, drawings, width) if case.rows else lines_key(drawings, width)
    if case.maps:
        key.insert(0, map_key(width))
    title = say("Where it was measured" if case.maps else "Where the targets were", "heading")
    return story + galleries(title, key, _panels(case, photo, slides), _MOST_PICTURES_A_PAGE)
