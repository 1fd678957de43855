"""A case's table: a line for each margin, in the same words on screen and on paper."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from core.results.map_results import MapResult
from core.results.margins import Margin
from core.review.calls import Call
from core.review.ink import InkDistance, shortest
from core.review.margins import face_of
from core.review.opinion import bin_of
from core.review.proposals import proposed_finding
from core.review.worklist import Row
from core.study.margin_records import Histology, MarginFinding
from core.study.records import MeasurementDetails
from core.words import capitalized, count, probability

HEADER = (
    "Margin",
    "Raman",
    "With signal",
    "Tumor prob.",
    "Histology",
    "Invasive to ink",
    "DCIS to ink",
)
CLOSE_MEANS = "Close is by the lab's own rule, and does not count as positive."


@dataclass(frozen=True, eq=False)
class Line:
    margin: Margin
    title: str
    """Names it within the case: "medial", "medial (left)" or "medial shave"."""
    all_ink: list[InkDistance]
    """The distances from the outlines to its ink, on every slide."""
    possible_ink: list[InkDistance]
    """Those to ink that may be this margin's, or another specimen's."""
    has_raman: bool
    """Whether any margin of its case has a call."""

    @cached_property
    def ink(self) -> list[InkDistance]:
        return shortest(self.all_ink)

    @property
    def title_and_fate(self) -> str:
        """A finding on a margin that a shave has replaced must not read as the final one."""
        return self.title if self.margin.is_final else f"{self.title} (shaved)"

    @property
    def call(self) -> Call | None:
        """None where nobody probed it, or no model has scored it."""
        margin = self.margin
        return margin.call if margin.is_scored or margin.call == Call.TUMOR else None

    @property
    def finding(self) -> MarginFinding | None:
        return self.margin.histology.final

    @property
    def histology(self) -> Histology | None:
        return self.finding.histology if self.finding else None

    @cached_property
    def proposal(self) -> MarginFinding | None:
        """Return what the outlines say, for the pathologist to accept.

        They say nothing while ink that may be this margin's would change it.
        """
        own = proposed_finding(self.ink)
        at_worst = proposed_finding(shortest([*self.ink, *self.possible_ink]))
        return own if own == at_worst else None

    @property
    def unheeded_ink(self) -> list[InkDistance]:
        """Return the outlines' distances, if nothing is stated or they contradict what is."""
        is_on_ink = any(distance.distance_um == 0 for distance in self.ink)
        is_contradicted = is_on_ink and self.histology != Histology.POSITIVE
        return self.ink if self.finding is None or is_contradicted else []

    @property
    def has_tumor_on_ink(self) -> bool:
        is_outlined = any(distance.distance_um == 0 for distance in self.ink)
        return is_outlined or self.histology == Histology.POSITIVE

    @property
    def is_missed(self) -> bool:
        """Whether it is positive with no tumor signal, also for want of an answer or a probe."""
        is_answered = self.call is not None if self.margin.is_probed else self.has_raman
        return is_answered and self.call != Call.TUMOR and self.histology == Histology.POSITIVE

    @property
    def is_false_alarm(self) -> bool:
        return self.call == Call.TUMOR and self.histology == Histology.NEGATIVE

    @property
    def is_settled(self) -> bool:
        return self.call == Call.NO_TUMOR and self.histology in (None, Histology.NEGATIVE)

    @property
    def bin(self) -> int | None:
        p_tumor = self.margin.p_tumor
        return None if p_tumor is None else bin_of(p_tumor)

    @property
    def raman(self) -> str:
        if self.call:
            return self.call.words
        return "Not scored" if self.margin.is_probed else "Not probed"

    @property
    def measured(self) -> str:
        """Say how much was measured on it, which tells no result."""
        sizes = {"spot": len(self.margin.rows), "map": len(self.margin.maps)}
        return ", ".join(count(size, kind) for kind, size in sizes.items() if size)

    @property
    def spots(self) -> str:
        """Say how many of its spots and maps have a tumor signal, and how many no answer."""
        margin = self.margin
        if self.call is None:
            return self.measured
        maps = margin.map_calls.count(Call.TUMOR)
        withdrawn = len(margin.withdrawn) + len(margin.removed_maps)
        said = {
            f"{margin.tumor_calls - maps:,} of {len(margin.rows):,}": margin.rows,
            f"{maps} of {count(len(margin.maps), 'map')}": margin.maps,
            f"{margin.no_calls:,} indeterminate": margin.no_calls,
            f"{withdrawn:,} withdrawn": withdrawn,
        }
        return ", ".join(words for words, applies in said.items() if applies)

    @cached_property
    def cells(self) -> list[str]:
        """Return what stands under `HEADER`."""
        margin, (histology, *distances) = self.margin, finding_cells(self.finding)
        remarks = {"missed": self.is_missed, "readers differ": margin.histology.readers_differ}
        return [
            capitalized(margin.name if margin.is_final else f"{margin.name}, shaved"),
            self.raman,
            self.spots,
            "" if margin.p_tumor is None else probability(margin.p_tumor),
            ", ".join([histology, *(words for words, applies in remarks.items() if applies)]),
            *distances,
        ]


def finding_cells(finding: MarginFinding | None) -> list[str]:
    if finding is None:
        return ["", "", ""]
    distances = (
        distance.words if distance else "" for distance in (finding.invasive, finding.dcis)
    )
    return [capitalized(words) for words in (finding.histology.value, *distances)]


def by_specimen(lines: Sequence[Line]) -> list[tuple[str, list[Line]]]:
    """Group the lines under their specimens' headings. No result changes their order.

    A case's only specimen has no heading, unless it has a name.
    """
    groups: dict[str, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.margin.specimen, []).append(line)
    return [(_heading(own, len(groups)), own) for own in groups.values()]


def _heading(lines: Sequence[Line], specimens: int) -> str:
    margin = lines[0].margin
    name = margin.specimen or ("Main specimen" if specimens > 1 else "")
    if (shave := margin.replaces) is None:
        return name
    of_specimen = f" of {shave.replaced_specimen}" if shave.replaced_specimen else ""
    is_final = all(line.margin.is_final for line in lines)
    role = "the final" if is_final else "shaved again, and no longer the final"
    return f"{name}: {role} {shave.replaced_margin} margin{of_specimen}"


def lines_of(
    margins: Sequence[Margin], ink: Iterable[InkDistance], loose: Iterable[Row | MapResult] = ()
) -> list[Line]:
    """`loose` are the patient's targets and maps that have no margin."""
    parts = list(loose)
    for margin in margins:
        parts += [*margin.rows, *margin.maps]
    specimens_on = _specimens_by_slide(parts)
    own_ink: dict[Margin, list[InkDistance]] = defaultdict(list)
    possible_ink: dict[Margin, list[InkDistance]] = defaultdict(list)
    for distance in ink:
        fitting = _margins_it_may_be(distance, margins, specimens_on)
        for margin in fitting:
            (own_ink if len(fitting) == 1 else possible_ink)[margin].append(distance)
    specimens = {margin.specimen for margin in margins if not margin.replaces}
    faces = Counter(margin.specimen for margin in margins)

    def title(margin: Margin) -> str:
        specimen = margin.specimen
        if margin.replaces and faces[specimen] == 1:
            return specimen
        is_needed = specimen and (margin.replaces or len(specimens) > 1)
        return f"{margin.name} ({specimen})" if is_needed else margin.name

    has_raman = any(margin.is_probed and margin.is_scored for margin in margins)
    return [
        Line(margin, title(margin), own_ink[margin], possible_ink[margin], has_raman)
        for margin in margins
    ]


def _specimens_by_slide(parts: Iterable[Row | MapResult]) -> dict[int, set[str]]:
    """What has neither a specimen nor a margin tells nothing of its slide."""
    found = defaultdict(set)
    details: MeasurementDetails
    for part in parts:
        if isinstance(part, Row):
            details, slide = part.target.details, part.slide
        else:
            details, slide = part.record.details, part.on_slide.slide if part.on_slide else None
        if slide and (details.specimen or details.margin):
            found[slide.key].add(details.specimen.casefold())
    return found


def _margins_it_may_be(
    distance: InkDistance, margins: Sequence[Margin], specimens_on: Mapping[int, set[str]]
) -> list[Margin]:
    """Ink names no specimen. Where there are several, what was measured on its slide tells."""
    face, specimens = face_of(distance.margin), specimens_on.get(distance.slide)
    fitting = (margin for margin in margins if margin.site.face == face)
    return [margin for margin in fitting if not specimens or margin.site.specimen in specimens]
