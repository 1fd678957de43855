"""A margin's reference and final histology, from all the statements on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from core.blinding.disclosures import results_may_be_known
from core.blinding.sites import sites_by_patient
from core.study.margin_records import Histology, MarginFinding, Site, Statement
from core.study.records import Measurement, Target
from core.study.snapshot import Snapshot

_GRAVITY = list(Histology)


@dataclass(frozen=True)
class Readings:
    """Each reader's latest finding, among some statements on one margin. The newest is last."""

    by_reader: dict[int, MarginFinding] = field(default_factory=dict)

    @classmethod
    def of(cls, statements: Iterable[Statement]) -> "Readings":
        findings: dict[int, MarginFinding] = {}
        for statement in statements:
            findings.pop(statement.stamp.reader, None)
            if statement.finding:
                findings[statement.stamp.reader] = statement.finding
        return cls(findings)

    @property
    def differ(self) -> bool:
        return len({finding.histology for finding in self.by_reader.values()}) > 1

    @property
    def gravest(self) -> MarginFinding | None:
        """Return the gravest finding, and of several like it the newest."""
        findings = reversed(self.by_reader.values())
        return min(findings, key=lambda found: _GRAVITY.index(found.histology), default=None)

    @property
    def agreed(self) -> MarginFinding | None:
        return None if self.differ else self.gravest

    def is_positive(self, close_too: bool = False) -> bool | None:
        """None unless the readers agree on that, which they may at close and negative."""
        verdicts = {found.histology.is_positive(close_too) for found in self.by_reader.values()}
        return verdicts.pop() if len(verdicts) == 1 else None

    @property
    def give_a_reference(self) -> bool:
        return self.agreed is not None or self.is_positive() is not None


@dataclass(frozen=True)
class MarginHistology:
    """What the statements on a margin come to."""

    counted: Readings = Readings()
    """The blind ones that give the reference. Once that is fixed, later ones are left out."""
    standing: Readings = Readings()
    """Those that the case goes by: the last one that was not blind, and the blind ones since."""
    own: dict[int, MarginFinding] = field(default_factory=dict)
    """Each reader's latest, blind or not."""
    is_late: bool = False
    """It had no reference at its first disclosure, and has one now."""
    is_stated: bool = False
    """The reference is blind only by its importer's word."""
    reference_seq: int = 0
    """The last statement that counted toward the reference."""

    @property
    def reference(self) -> MarginFinding | None:
        return self.counted.agreed

    def is_positive(self, close_too: bool = False) -> bool | None:
        """Return the truth that accuracy is measured against, or None if there is none."""
        return self.counted.is_positive(close_too)

    @property
    def is_close(self) -> bool:
        """Return whether it counts as positive only where close margins do."""
        return bool(self.is_positive(close_too=True)) and not self.is_positive()

    @property
    def final(self) -> MarginFinding | None:
        """Return what the case reports. Where readers differ, that is the graver finding."""
        return self.standing.gravest

    @property
    def readers_differ(self) -> bool:
        return self.standing.differ


def _counted(blind: Sequence[Statement], disclosed_at: Sequence[int]) -> list[Statement]:
    """Return the blind statements that make the reference.

    A disclosure fixes it. A margin that has none yet can still get one, and whoever gives it, and
    nobody else, can correct it until the next disclosure.
    """
    counted = [made for made in blind if not disclosed_at or made.stamp.seq < disclosed_at[0]]
    giver = None
    for statement in blind[len(counted) :]:
        if not Readings.of(counted).give_a_reference:
            giver = statement.stamp.reader
        elif any(counted[-1].stamp.seq < seq < statement.stamp.seq for seq in disclosed_at):
            break
        elif statement.stamp.reader != giver:
            continue
        counted.append(statement)
    return counted


def _standing(statements: Sequence[Statement]) -> Readings:
    latest = {statement.stamp.reader: statement for statement in statements}
    standing = [made for made in statements if made.finding and latest[made.stamp.reader] is made]
    last_word = max((place for place, made in enumerate(standing) if not made.blind), default=0)
    return Readings.of(standing[last_word:])


def histology_of(snapshot: Snapshot, site: Site) -> MarginHistology:
    """Only blind statements reach the reference, and none once a disclosure has fixed it."""
    statements = snapshot.margins.statements.get(site)
    if not (statements and site.patient):
        return MarginHistology()
    disclosed_at = sites_by_patient(snapshot)[site.patient].disclosed_at(site)
    counted = _counted([statement for statement in statements if statement.blind], disclosed_at)
    readings, last_seq = Readings.of(counted), counted[-1].stamp.seq if counted else 0
    return MarginHistology(
        readings,
        _standing(statements),
        Readings.of(statements).by_reader,
        is_late=readings.give_a_reference and bool(disclosed_at) and last_seq > disclosed_at[0],
        is_stated=readings.give_a_reference and counted[-1].stated,
        reference_seq=last_seq,
    )


def is_blind_for(snapshot: Snapshot, reader: int, site: Site) -> bool:
    """Return whether a statement that the reader made now would be blind."""
    return not (site.patient and sites_by_patient(snapshot)[site.patient].has_seen(reader, site))


def has_to_state(snapshot: Snapshot, reader: int, site: Site) -> bool:
    """Return whether the reader has not stated the margin's histology, and still can blind."""
    return reader not in histology_of(snapshot, site).own and is_blind_for(snapshot, reader, site)


def results_may_be_known_on(snapshot: Snapshot, site: Site) -> bool:
    """Return whether a statement from a file may have been made with the margin's results known."""

    def may_be_known(measurement: Measurement) -> bool:
        spectrum = measurement.spectrum if isinstance(measurement, Target) else None
        was_scored = spectrum and snapshot.has_scored(snapshot.ids_of(measurement), spectrum.digest)
        return bool(was_scored) or results_may_be_known(snapshot, measurement)

    stays = sites_by_patient(snapshot)[site.patient].telling(site) if site.patient else []
    return any(may_be_known(stay.measurement) for stay in stays)
