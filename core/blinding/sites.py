"""Which measurements count for a margin, and who has seen its results."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from core.blinding.disclosures import (
    as_disclosed,
    first_disclosure,
    has_seen,
    repeated_keys,
    result_disclosures,
    stays_counted,
)
from core.study.margin_records import FormerSite, Site, Statement
from core.study.records import Measurement, MeasurementDetails, MeasurementId, Shown, Target
from core.study.snapshot import Snapshot


def site_of(details: MeasurementDetails) -> Site:
    return Site.of(details.patient, details.specimen, details.margin)


@dataclass(frozen=True, eq=False)
class Stay:
    """A stretch of the audit trail during which a measurement was on one margin."""

    measurement: Measurement
    site: Site
    repeat_of: int | None
    since: int
    until: float

    @property
    def disclosed_at(self) -> list[int]:
        """Return when its results were shown as this margin's, or after they had been."""
        seqs = [made.seq for made in result_disclosures(self.measurement)]
        return [seq for seq in seqs if seq > self.since] if seqs and seqs[0] < self.until else []

    @property
    def arrived_at(self) -> int:
        """Return from when it was on the margin, with the spectra that count."""
        measurement = self.measurement
        spectrum = as_disclosed(measurement).spectrum if isinstance(measurement, Target) else None
        return max(self.since, spectrum.seq if spectrum else measurement.measured_seq or 0)

    @property
    def is_as_seen(self) -> bool:
        """Return whether it is the one of its first disclosure or, before any, the present one."""
        first = first_disclosure(self.measurement)
        return self.since < first.seq < self.until if first else self.until == math.inf


def _stays(snapshot: Snapshot, measurement: Measurement) -> Iterator[Stay]:
    repeat_of = measurement.details.repeat_of if isinstance(measurement, Target) else None
    present = site_of(measurement.details), repeat_of
    history: tuple[FormerSite, ...] = snapshot.margins.former_sites.get(measurement.id, ())
    places = [*((former.site, former.repeat_of) for former in history), present]
    since = 0
    for former, following in zip(history, places[1:], strict=True):
        if (former.site, former.repeat_of) != following:  # a renamed specimen is no move
            yield Stay(measurement, former.site, former.repeat_of, since, former.until_seq)
            since = former.until_seq
    yield Stay(measurement, *present, since, math.inf)


def _stated_from(statements: Sequence[Statement], start: float) -> float:
    """Return the first moment, from `start` on, at which a margin had anybody's finding."""
    standing = {made.stamp.reader: made.finding for made in statements if made.stamp.seq < start}
    later = (made.stamp.seq for made in statements if made.stamp.seq > start)
    return start if any(standing.values()) else next(later, math.inf)


class PatientSites:
    """One patient's margins, with every measurement that is or was on them."""

    def __init__(self, snapshot: Snapshot, patient: int, measured: list[Measurement]) -> None:
        """`measured` has those that are the patient's now, or once were."""
        self._snapshot, self.patient, self._measured = snapshot, patient, measured
        self._disclosed_at: dict[Site, list[int]] = {}

    @cached_property
    def stays(self) -> list[Stay]:
        every = (stay for each in self._measured for stay in _stays(self._snapshot, each))
        return [stay for stay in every if stay.site.face and stay.site.patient == self.patient]

    @property
    def _without_margin(self) -> list[Measurement]:
        own = (each for each in self._measured if each.patient == self.patient)
        return [each for each in own if not each.details.margin]

    def closed_at(self, specimen: str) -> float:
        """Return from when a specimen had both a result that was seen and a stated histology.

        Until then it is being probed, and each new spot or repeat is part of the test. Afterwards
        somebody could know what is wanted of one. A statement that was taken back before any
        result was seen, as one on the wrong patient is, closes nothing.
        """
        stays = (stay for stay in self.stays if stay.site.specimen == specimen)
        seen_at = min((seq for stay in stays for seq in stay.disclosed_at), default=math.inf)
        records = self._snapshot.margins
        sites = (s for s in records.stated_sites.get(self.patient, ()) if s.specimen == specimen)
        stated_at = (_stated_from(records.statements[site], seen_at) for site in sites)
        return min(stated_at, default=math.inf)

    @cached_property
    def _in_time(self) -> list[Stay]:
        closed_at = {name: self.closed_at(name) for name in {s.site.specimen for s in self.stays}}
        return [stay for stay in self.stays if stay.arrived_at < closed_at[stay.site.specimen]]

    @cached_property
    def counted(self) -> dict[Site, list[Stay]]:
        """Return the measurements that count for each margin."""
        found = defaultdict(list)
        for stay in self._in_time:
            if stay.is_as_seen and self._counts_itself(stay.measurement):
                found[stay.site].append(stay)
        return dict(found)

    @cached_property
    def too_late(self) -> list[Stay]:
        """Return the measurements that are on a margin now, and came too late to count for it."""
        counted = {(s.measurement.id, site) for site, own in self.counted.items() for s in own}
        return [
            stay
            for stay in self.stays
            if stay.until == math.inf and not stay.measurement.is_removed
            if (stay.measurement.id, stay.site) not in counted
            and self._counts_itself(stay.measurement)
        ]

    def _counts_itself(self, measurement: Measurement) -> bool:
        """One that took the ids or the spectrum of another that was seen leaves that to count."""
        originals = (MeasurementId(measurement.kind, key) for key in repeated_keys(measurement))
        has_original = any(self._snapshot.measurement(which).measured_seq for which in originals)
        return stays_counted(measurement) and not has_original

    def telling(self, site: Site) -> list[Stay]:
        """Return the stays whose results a reader must not know, to be blind for this margin.

        A margin that nobody probed still decides whether the patient is positive, so there that is
        all of the patient's. That includes those without a margin, which may yet be given this one.
        """
        if site in self.counted:
            return [stay for stay in self.stays if stay.site == site]
        loose = (stay for each in self._without_margin for stay in _stays(self._snapshot, each))
        return [*self.stays, *(stay for stay in loose if stay.until == math.inf)]

    def disclosed_at(self, site: Site) -> list[int]:
        """Return when a margin's results were shown or, while it was unprobed, the patient's."""
        if site not in self._disclosed_at:
            self._disclosed_at[site] = self._find_disclosures(site)
        return self._disclosed_at[site]

    def _find_disclosures(self, site: Site) -> list[int]:
        arrivals = (stay.arrived_at for stay in self._in_time if stay.site == site)
        probed_at = min(arrivals, default=math.inf)
        statements = self._snapshot.margins.statements.get(site)
        was_stated_unprobed = bool(statements and statements[0].stamp.seq < probed_at)
        return sorted(
            seq
            for stay in self.stays
            if was_stated_unprobed or stay.site == site
            for seq in stay.disclosed_at
            if stay.site == site or seq < probed_at
        )

    def has_seen(self, reader: int, site: Site) -> bool:
        return any(
            has_seen(reader, stay.measurement, Shown.RESULTS)
            for stay in self.telling(site)
            if stay.until == math.inf or stay.disclosed_at
        )


@lru_cache(maxsize=2)
def sites_by_patient(snapshot: Snapshot) -> dict[int, PatientSites]:
    """Return the margins of every patient, removed ones too."""
    measured: dict[int | None, list[Measurement]] = defaultdict(list)
    moved = snapshot.margins.former_sites
    for measurement in (each for each in snapshot.measurements() if each.measured_seq):
        measured[measurement.patient].append(measurement)
        if moved and (history := moved.get(measurement.id)):
            for patient in {former.site.patient for former in history} - {measurement.patient}:
                measured[patient].append(measurement)
    patients = snapshot.patients | snapshot.removed.patients
    return {patient: PatientSites(snapshot, patient, measured[patient]) for patient in patients}


def has_only_late_measurements(snapshot: Snapshot, site: Site) -> bool:
    """Return whether a margin has measurements, and all of them came too late to count for it."""
    if site.patient is None:
        return False
    sites = sites_by_patient(snapshot)[site.patient]
    return site not in sites.counted and any(stay.site == site for stay in sites.too_late)
