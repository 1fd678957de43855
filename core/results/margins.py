"""A study's margins with their calls and histology: as they are now, and as they count."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from core.blinding.disclosures import as_disclosed
from core.blinding.histology import MarginHistology, histology_of
from core.blinding.sites import PatientSites, Stay, site_of, sites_by_patient
from core.maps.regions import in_regions
from core.maps.scores import MapScores
from core.results.map_results import MapResult
from core.results.results import Results, row_of
from core.results.runs import Scored
from core.review.calls import Call
from core.review.margins import Spot, margin_call, open_spots, other_faces
from core.review.opinion import Source
from core.review.worklist import Row
from core.study.margin_records import Shave, Site, declared_shaves
from core.study.records import MARGINS, MeasurementDetails, Target
from core.study.snapshot import Snapshot
from core.words import count, natural


def call_of(row: Row) -> Call:
    return Call.of(row.opinion.call if row.opinion else None)


def map_call(result: MapResult, scored: Scored[MapScores] | None) -> Call:
    """A map is indeterminate where its points without a call could hide a region."""
    if scored is None or scored.result.no_call.all():
        return Call.NONE
    scores, raster = scored.result, result.data.raster
    for call, points in ((Call.TUMOR, scores.tumor), (Call.NONE, scores.tumor | scores.no_call)):
        if in_regions(raster, points, result.least_region_mm2, result.record.has_scale).any():
            return call
    return Call.NO_TUMOR


@dataclass(frozen=True, eq=False)
class Margin:
    """One face of one specimen."""

    site: Site
    specimen: str
    name: str
    """The margin as the study spells it: deep, say, where `site.face` is posterior."""
    histology: MarginHistology
    rows: list[Row] = field(default_factory=list)
    maps: list[MapResult] = field(default_factory=list)
    map_scores: list[Scored[MapScores] | None] = field(default_factory=list)
    """The scores of each of `maps` that give the call."""
    repeat_of: dict[int, int | None] = field(default_factory=dict)
    """For each of `rows`, the key of the target whose spot it measures again."""
    withdrawn: list[Row] = field(default_factory=list)
    """Spectra that were removed or replaced once seen. A tumor signal among them stands."""
    removed_maps: list[MapResult] = field(default_factory=list)
    """Likewise."""
    too_late: list[Stay] = field(default_factory=list)
    """What is on it now and does not count for it. Only `counted_margins` gives any."""
    replaces: Shave | None = None
    """Set on a shave's margin."""
    replaced_by: Shave | None = None

    @property
    def patient(self) -> int | None:
        return self.site.patient

    @property
    def is_final(self) -> bool:
        """Return whether it is still the edge of what was removed: no shave has replaced it."""
        return self.replaced_by is None

    @property
    def is_probed(self) -> bool:
        return bool(self.rows or self.maps)

    @cached_property
    def _spots(self) -> list[Spot]:
        return [Spot(row.key, call_of(row), self.repeat_of.get(row.key)) for row in self.rows]

    @cached_property
    def map_calls(self) -> list[Call]:
        return list(map(map_call, self.maps, self.map_scores))

    @cached_property
    def call(self) -> Call | None:
        """None where nobody probed it."""
        of_maps = (map_call(result, result.scored) for result in self.removed_maps)
        if Call.TUMOR in (*map(call_of, self.withdrawn), *of_maps):
            return Call.TUMOR
        return margin_call(self._spots, self.map_calls)

    @property
    def open_spots(self) -> list[Row]:
        """Return the indeterminate spots that no repeat has answered."""
        keys = open_spots(self._spots)
        return [row for row in self.rows if row.key in keys]

    @property
    def tumor_calls(self) -> int:
        """Count its targets and maps that have a tumor signal."""
        return [*(spot.call for spot in self._spots), *self.map_calls].count(Call.TUMOR)

    @property
    def no_calls(self) -> int:
        """Count its open spots and its indeterminate maps."""
        return len(self.open_spots) + self.map_calls.count(Call.NONE)

    @property
    def p_tumor(self) -> float | None:
        """Return the highest probability of any of its spots, or of any point of its maps."""
        found = [row.p_tumor for row in self.rows if row.p_tumor is not None]
        scores = (scored.result for scored in self.map_scores if scored)
        found += [float(np.nanmax(s.p_tumor)) for s in scores if not s.no_call.all()]
        return max(found, default=None)

    @property
    def _sources(self) -> list[Source]:
        opinions = (row.opinion.source for row in self.rows if row.opinion)
        return [*opinions, *(scored.source for scored in self.map_scores if scored)]

    @property
    def is_scored(self) -> bool:
        """Return whether the model has scored any of it. If not, its call tells nothing."""
        return bool(self._sources)

    @property
    def is_held_out(self) -> bool:
        return self.is_scored and Source.SEEN not in self._sources


class _Listing:
    """Gathers one patient's margins, each under the first spelling that is met."""

    def __init__(self, snapshot: Snapshot, patient: int | None) -> None:
        self._snapshot, self._patient = snapshot, patient
        self._specimens: dict[str, str] = {}
        self.margins: dict[Site, Margin] = {}

    def at(self, specimen: str, margin: str) -> Margin:
        site = Site.of(self._patient, specimen, margin)
        if site not in self.margins:
            spelled = self._specimens.setdefault(site.specimen, specimen)
            histology = histology_of(self._snapshot, site)
            self.margins[site] = Margin(site, spelled, margin, histology)
        return self.margins[site]

    def faces(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for margin in self.margins.values():
            found[margin.specimen].append(margin.name)
        return found

    def add_stated(self) -> None:
        for site in self._snapshot.margins.stated_sites.get(self._patient, ()):
            histology = histology_of(self._snapshot, site)
            if histology.own or histology.counted.by_reader:
                last = self._snapshot.margins.statements[site][-1]
                self.at(last.specimen, last.margin)

    def in_order(self, shaves: Sequence[Shave]) -> list[Margin]:
        """Return the margins by specimen and face, with the shaves last."""
        by_specimen = {shave.specimen.casefold(): shave for shave in shaves}
        by_replaced = {
            Site.of(self._patient, shave.replaced_specimen, shave.replaced_margin): shave
            for shave in shaves
        }

        def order(site: Site) -> tuple[int, str, int, str]:
            shave = by_specimen.get(site.specimen)
            place = MARGINS.index(site.face) if site.face in MARGINS else len(MARGINS)
            return shave.seq if shave else 0, natural(site.specimen), place, natural(site.face)

        return [
            replace(
                self.margins[site],
                replaces=by_specimen.get(site.specimen),
                replaced_by=by_replaced.get(site),
            )
            for site in sorted(self.margins, key=order)
        ]


def margins_of(
    snapshot: Snapshot,
    patient: int | None,
    rows: Iterable[Row],
    maps: Iterable[MapResult] = (),
    withdrawn: Iterable[Row] = (),
    removed_maps: Iterable[MapResult] = (),
    every_face: bool = False,
) -> list[Margin]:
    """Return a patient's margins as they are now, given that patient's rows and maps.

    Each specimen has its own unprobed faces. With `every_face`, one of which no margin is known
    gets the usual six, so that their histology can be stated. So can that of a margin which counts
    though its measurements were removed.
    """
    listing, specimens = _Listing(snapshot, patient), []

    def margin_for(details: MeasurementDetails) -> Margin | None:
        specimens.append(details.specimen)
        return listing.at(details.specimen, details.margin) if details.margin else None

    for row in rows:
        if margin := margin_for(row.target.details):
            margin.rows.append(row)
            margin.repeat_of[row.key] = row.target.details.repeat_of
    for result in maps:
        if margin := margin_for(result.record.details):
            margin.maps.append(result)
            margin.map_scores.append(result.scored)
    for row in withdrawn:
        if margin := margin_for(row.target.details):
            margin.withdrawn.append(row)
    for result in removed_maps:
        if margin := margin_for(result.record.details):
            margin.removed_maps.append(result)
    if every_face and patient in snapshot.patients:
        for stays in sites_by_patient(snapshot)[patient].counted.values():
            for stay in (stay for stay in stays if stay.measurement.is_removed):
                listing.at(*_spelled(snapshot, stay))
    listing.add_stated()
    shaves = snapshot.margins.shaves_of(patient)
    _add_unprobed(listing, shaves, (specimens or [""]) if every_face else [])
    return listing.in_order(shaves)


def _add_unprobed(listing: _Listing, shaves: Sequence[Shave], wanted: Sequence[str]) -> None:
    """Add the faces that nothing names yet. Those of the `wanted` specimens are added anyway."""
    for shave in shaves:
        listing.at(shave.replaced_specimen, shave.replaced_margin)
    named = {site.specimen for site in listing.margins}
    for shave in shaves:
        if shave.specimen.casefold() not in named:
            listing.at(shave.specimen, shave.replaced_margin)
    shaved = {shave.specimen.casefold() for shave in shaves}
    for specimen, margins in listing.faces().items():
        for face in () if specimen.casefold() in shaved else other_faces(specimen, margins):
            listing.at(specimen, face)
    for specimen in dict.fromkeys(wanted):
        if specimen.casefold() not in named | shaved and (specimen or not named):
            for face in MARGINS:
                listing.at(specimen, face)


# As they count


def counted_margins(results: Results) -> list[Margin]:
    """Return the margins that accuracy is measured on, in order of patient.

    Each has the measurements that were seen on it, with the calls that were seen, whatever has
    become of them since. Of the other margins, only those with histology or with measurements
    that came too late are here. Results that lack any of a patient's measurements give none of
    that patient's margins.
    """
    snapshot = results.snapshot
    known = {measurement.id for measurement in results.measurements()}
    found = []
    for patient, sites in sorted(
        sites_by_patient(snapshot).items(),
        key=lambda item: natural(snapshot.any_patient_label(item[0])),
    ):
        stays = [stay for own in sites.counted.values() for stay in own]
        is_whole = known.issuperset(stay.measurement.id for stay in (*stays, *sites.too_late))
        is_in_study = patient in snapshot.patients or bool(stays)
        if is_whole and is_in_study and patient not in snapshot.margins.withheld:
            found += _counted_margins(results, sites, stays)
    return found


def _counted_margins(results: Results, sites: PatientSites, stays: list[Stay]) -> list[Margin]:
    snapshot = results.snapshot
    listing = _Listing(snapshot, sites.patient)
    for stay in stays:
        margin, measurement = listing.at(*_spelled(snapshot, stay)), stay.measurement
        if isinstance(measurement, Target):
            margin.rows.append(_counted_row(results, measurement))
            margin.repeat_of[measurement.key] = stay.repeat_of
        else:
            result = results.maps.get(measurement.key) or results.removed_maps[measurement.key]
            margin.maps.append(result)
            margin.map_scores.append(result.counted)
    for stay in sites.too_late:
        listing.at(*_spelled(snapshot, stay)).too_late.append(stay)
    listing.add_stated()
    history = snapshot.margins.shaves.get(sites.patient, ())
    in_time = (s for s in history if s.seq < sites.closed_at(s.replaced_specimen.casefold()))
    return listing.in_order(declared_shaves(in_time))


def _spelled(snapshot: Snapshot, stay: Stay) -> tuple[str, str]:
    """Return the specimen and the margin of a stay, as the study spells them."""
    details = stay.measurement.details
    if site_of(details) == stay.site:
        return details.specimen, details.margin
    specimens = snapshot.margins.specimens.values()
    names = (name for patient, name in specimens if patient == stay.site.patient)
    return next((n for n in names if n.casefold() == stay.site.specimen), ""), stay.site.face


def _counted_row(results: Results, target: Target) -> Row:
    seen, row = as_disclosed(target), results.rows.get(target.key)
    opinion = results.run.counted_opinion(seen) if results.run else None
    if row and seen is row.target and opinion is row.opinion:
        return row
    return row_of(seen, results.snapshot, opinion, results.model)


def hindsight_notes(snapshot: Snapshot, margins: Sequence[Margin]) -> list[str]:
    """Say what was done to these counted margins after their results were seen."""
    moved = {
        measurement.id
        for margin in margins
        for measurement in (*(row.target for row in margin.rows), *(m.record for m in margin.maps))
        if site_of(measurement.details) != margin.site
    }
    too_late = [stay for m in margins for stay in m.too_late if stay.measurement.id not in moved]
    added = sum(stay.is_as_seen for stay in too_late)
    said = []
    if late := sum(margin.histology.is_late for margin in margins):
        said.append(
            f"The histology of {count(late, 'margin')} was given after somebody had seen the "
            "result, by a reader who had not."
        )
    if stated := sum(margin.histology.is_stated for margin in margins):
        said.append(f"The histology of {count(stated, 'margin')} is blind by its importer's word.")
    if moved:
        said.append(
            "Moved to another margin or patient after the result was seen, and counted as it was "
            f"then: {count(len(moved), 'measurement')}."
        )
    if placed := len(too_late) - added:
        said.append(
            f"Not counted: {count(placed, 'measurement')} whose margin was given only after the "
            "result had been shown or exported. A margin that is chosen with the result known "
            "could flatter the model, so give new targets theirs before that."
        )
    if added:
        said.append(
            f"Not counted: {count(added, 'measurement')} added to a specimen that already had "
            "both a result that was seen and histology."
        )
    return said
