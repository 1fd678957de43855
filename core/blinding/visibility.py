"""Whether a reader may be shown a measurement as it is now."""

from core.blinding import grades, map_reference
from core.blinding.disclosures import all_there_is, has_seen, result_disclosures
from core.study.records import MapRecord, Measurement, Shown, Target
from core.study.snapshot import Snapshot


def has_correctable_histology(measurement: Measurement) -> bool:
    """Whether its margin got a reference late, and no disclosure of it has fixed that since."""
    late_seq = measurement.late_histology_seq
    return late_seq is not None and all(m.seq < late_seq for m in result_disclosures(measurement))


def needs_disclosure(measurement: Measurement, reader: int, shown: Shown) -> bool:
    """Whether showing the reader that much of it must first be put on record.

    Whoever has seen a result must be recorded again before seeing it beside a reference that came
    later. That fixes the reference, so that nobody can have a miss corrected.
    """
    if not has_seen(reader, measurement, shown):
        return True
    if shown != Shown.RESULTS:
        return False
    if has_correctable_histology(measurement):
        return True
    if isinstance(measurement, Target):
        return grades.has_correctable_reference(measurement)
    return isinstance(measurement, MapRecord) and map_reference.has_correctable_reference(
        measurement
    )


def may_see(snapshot: Snapshot, measurement: Measurement, reader: int) -> bool:
    """Whether it is on record that the reader has seen all there is to see of it."""
    return not needs_disclosure(measurement, reader, all_there_is(snapshot, measurement))
