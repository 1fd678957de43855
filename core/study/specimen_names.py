"""Telling a specimen that was given another name from measurements that went to another one."""

from collections.abc import Sequence

from core.study.margin_records import MarginRecords
from core.study.records import Measurement, Shown


def is_renamed(
    records: MarginRecords, measurements: Sequence[Measurement], old: str, new: str
) -> bool:
    """Return whether all of a patient's specimen `old`, and nothing else, is now named `new`.

    `old` is case-folded. A result that was first seen under the new name makes that a specimen of
    its own, so that renaming never pools two margins that were seen apart.
    """
    for measurement in measurements:
        name = measurement.details.specimen.casefold()
        left_at = [
            former.until_seq
            for former in records.former_sites.get(measurement.id, ())
            if (former.site.patient, former.site.specimen) == (measurement.patient, old)
        ]
        if name == new.casefold():
            seen_at = [made.seq for made in measurement.disclosures if made.shown == Shown.RESULTS]
            if not left_at or (seen_at and seen_at[0] > left_at[-1]):
                return False
        elif not measurement.is_removed and (name == old or left_at):
            return False
    return True
