"""What the reader of a packet has to do in it."""

from collections import defaultdict

from core.blinding.histology import histology_of
from core.blinding.sites import site_of
from core.results.cases.lines import Line, lines_of
from core.results.margins import Margin
from core.results.progress import fields_to_grade
from core.results.reader_view import ReaderView
from core.review.ink import distances_on
from core.study.margin_records import Site
from core.study.on_slides import patients_on
from core.study.records import SlideRecord
from core.study.snapshot import Snapshot
from core.words import count, listing


def _asked(snapshot: Snapshot) -> list[tuple[int, str, str]]:
    specimens = snapshot.packet.specimens if snapshot.packet else ()
    present = (specimen for specimen in specimens if specimen.patient in snapshot.patients)
    return [(s.patient, s.name, margin) for s in present for margin in s.margins]


def margins_to_state(view: ReaderView, patient: int | None = None) -> int:
    """Count those of one patient, or by default of all."""
    sites = (Site.of(*asked) for asked in _asked(view.snapshot) if patient in (None, asked[0]))
    return sum(not histology_of(view.snapshot, site).own for site in sites)


def slides_showing(snapshot: Snapshot, patient: int | None) -> list[SlideRecord]:
    return [s for s in snapshot.slides.values() if patient in (patients_on(snapshot, s) or [None])]


def margin_lines(view: ReaderView, patient: int | None) -> list[Line]:
    """Return a patient's margins, with what the reader's outlines propose for each."""
    snapshot, rows = view.snapshot, defaultdict(list)
    for row in view.rows.values():
        rows[site_of(row.target.details)].append(row)
    sites = {Site.of(*asked): asked for asked in _asked(snapshot) if asked[0] == patient}
    margins = [
        Margin(site, specimen, name, histology_of(snapshot, site), rows[site])
        for site, (_, specimen, name) in sites.items()
    ]
    scaled = (slide for slide in slides_showing(snapshot, patient) if slide.mpp)
    ink = (d for slide in scaled for d in distances_on(slide, snapshot.annotations.values()))
    return lines_of(margins, ink)


def what_is_left(view: ReaderView) -> str:
    """Return it in words, or "" once all is done."""
    fields, margins = fields_to_grade(view), margins_to_state(view)
    left = {
        f"{count(fields, 'field')} to grade": fields,
        f"{count(margins, 'margin')} to state": margins,
    }
    return listing(words for words, number in left.items() if number)
