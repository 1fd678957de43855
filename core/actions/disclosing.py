"""Recording who is shown what. Whoever has seen a result does not forget it, so this also follows
a result to wherever else it can turn up."""

from collections.abc import Collection, Iterable

from core.blinding import map_reference
from core.blinding.disclosures import (
    all_there_is,
    first_disclosure,
    gives_away,
    shows,
    targets_given_away,
    with_those_given_away,
)
from core.blinding.visibility import needs_disclosure
from core.blinding.waiting import waiting_among, waiting_in_words
from core.errors import UserError
from core.study.edit import Edit
from core.study.records import Disclosure, MapRecord, Measurement, MeasurementId, Shown
from core.study.snapshot import Snapshot
from core.study.store import Study

_SEEN_BEFORE = "having seen it before"


def disclose(
    study: Study,
    reader: int | str,
    measurements: Iterable[MeasurementId],
    occasion: str,
    without_waiting: bool = False,
) -> None:
    """Record that the reader sees all there is of these. Call it before anything is shown.

    Results that wait for planned readers are refused, unless the reader has decided otherwise.
    """
    with study.edit(reader) as edit:
        now = edit.snapshot()
        chosen: dict[Shown, dict[MeasurementId, Measurement]] = {shown: {} for shown in Shown}
        for measurement in map(now.measurement, measurements):
            told = with_those_given_away(now, measurement)
            chosen[all_there_is(now, measurement)] |= {m.id: m for m in told}
        if waiting := waiting_among(now, chosen[Shown.RESULTS].values()):
            if not without_waiting:
                raise UserError(waiting_in_words(now, waiting))
            edit.add_waiver(waiting, occasion)
        for shown, own in chosen.items():
            fresh = [which for which, m in own.items() if needs_disclosure(m, edit.reader, shown)]
            _add(edit, fresh, edit.reader, shown, occasion)


def disclose_grades(study: Study, reader: int | str, keys: Collection[int], occasion: str) -> None:
    """Record that the reader learns of other readers' grades for these targets, and no result."""
    with study.edit(reader) as edit:
        record_unseen(edit, target_ids(keys), edit.reader, Shown.GRADES, occasion)


def target_ids(keys: Iterable[int]) -> list[MeasurementId]:
    return [MeasurementId("target", key) for key in keys]


def map_ids(keys: Iterable[int]) -> list[MeasurementId]:
    return [MeasurementId("map", key) for key in keys]


def record_unseen(
    edit: Edit, measurements: Iterable[MeasurementId], reader: int, shown: Shown, occasion: str
) -> None:
    """Record a disclosure of those measurements of which the reader has not seen that much."""
    fresh = [which for which in measurements if not shows(edit.disclosures(which), reader, shown)]
    _add(edit, fresh, reader, shown, occasion)


def _add(
    edit: Edit,
    measurements: Collection[MeasurementId],
    reader: int,
    shown: Shown,
    occasion: str,
    repeats: int | None = None,
) -> None:
    if not measurements:
        return
    seq = edit.add_disclosures(measurements, reader, shown, occasion, repeats)
    maps = [which.key for which in measurements if which.kind == "map"]
    if maps and shown == Shown.RESULTS:
        now = edit.snapshot()
        for disclosed in map(now.map, maps):
            if disclosed.fixed_reference is None:
                edit.fix_map_reference(disclosed.key, map_reference.to_fix(now, disclosed, seq))


def follow_blind_work(edit: Edit, slides: Collection[int], seq: int) -> None:
    """After blind work on these slides, let it give a disclosed map the reference that it lacks."""
    if not any(map_reference.may_give_late(m, edit.reader) for m in edit.before.maps.values()):
        return
    now = edit.snapshot()
    for disclosed in now.maps.values():
        is_concerned = any(placing.slide in slides for placing in disclosed.placings)
        if is_concerned and map_reference.may_give_late(disclosed, edit.reader):
            late = map_reference.to_fix(now, disclosed, seq, given_late_by=edit.reader)
            edit.fix_map_reference(disclosed.key, late)


# Where else a result can turn up


def pass_on(
    edit: Edit, disclosures: Iterable[Disclosure], to: Collection[MeasurementId], occasion: str
) -> None:
    for made in disclosures:
        record_unseen(edit, to, made.reader, made.shown, occasion)


def inherit(
    edit: Edit, heir: MeasurementId, forerunners: Iterable[MeasurementId], digest: str = ""
) -> None:
    """A measurement came in under the ids, or with the spectra, of others that were disclosed.

    It repeats them, and they count in its place. That cannot befall one that was disclosed in its
    own right, which would then leave the count.
    """
    is_new = not _was_disclosed(edit.before, heir)
    for forerunner in forerunners:
        repeats = forerunner.key if is_new else None
        for made in edit.disclosures(forerunner):
            known = (d for d in edit.disclosures(heir) if repeats in (None, d.repeats))
            if not shows(known, made.reader, made.shown):
                _add(edit, [heir], made.reader, made.shown, _SEEN_BEFORE, repeats)
    if digest and edit.before.rollbacks:
        pass_on(edit, edit.lost_disclosures(digest), [heir], _SEEN_BEFORE)


def _was_disclosed(snapshot: Snapshot, which: MeasurementId) -> bool:
    """Return whether its results were shown. One that had no spectrum had none to show."""
    known = (snapshot.targets if which.kind == "target" else snapshot.maps).get(which.key)
    return bool(known and known.measured_seq is not None and first_disclosure(known))


def inherit_from_maps(edit: Edit, target: int) -> None:
    """Whoever has seen a map has seen the model's output for its patient's and slide's tissue."""
    for seen in _disclosed_maps(edit.before):
        details = edit.details(target)
        if details and gives_away(seen, details.patient, edit.position(target)):
            pass_on(edit, seen.disclosures, target_ids([target]), "having seen a map")


def _disclosed_maps(snapshot: Snapshot) -> list[MapRecord]:
    return [m for m in (*snapshot.maps.values(), *snapshot.removed.maps.values()) if m.disclosures]


def pass_on_to_targets(edit: Edit, key: int) -> None:
    """A map that was seen may only now turn out to be of some targets' tissue."""
    seen = edit.maps()[key]
    if seen.disclosures:
        given_away = [target.id for target in targets_given_away(edit.snapshot(), seen)]
        pass_on(edit, seen.disclosures, given_away, "having seen a map")
