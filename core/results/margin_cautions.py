"""What to tell somebody who gives measurements another margin or patient. It tells no result."""

from collections.abc import Iterable

from core.blinding.disclosures import first_disclosure
from core.blinding.sites import site_of
from core.study.records import Measurement, MeasurementDetails
from core.study.snapshot import Snapshot
from core.words import count


def late_margin_caution(changes: Iterable[tuple[Measurement, MeasurementDetails]]) -> str:
    """Say how many of these get a margin that they will not count for, given their new details."""
    late = sum(
        bool(first_disclosure(measurement) and details.margin)
        and site_of(details).face != site_of(measurement.details).face
        for measurement, details in changes
    )
    if not late:
        return ""
    return (
        f"Results have already been shown or exported for {count(late, 'measurement')} with a new "
        "margin. Case reports go by the new margins. Accuracy per margin does not, since it counts "
        "a result only on the margin that it had when it was first seen."
    )


def new_patient_caution(snapshot: Snapshot, measurement: Measurement, patient: int | None) -> str:
    """Say what stays behind when a measurement goes to another patient, if anything does.

    Histology never follows: the two ids may be one person, but the spectra may as well have been
    filed under somebody else, and nothing in the study tells which.
    """
    site, records = site_of(measurement.details), snapshot.margins
    if not (site.patient and site.face) or patient == site.patient:
        return ""
    former, said = snapshot.patient_label(site.patient), []
    if site in records.statements or site.patient in records.withheld:
        said.append(
            f"The margins' histology stays with {former}. If it belongs to these spectra, enter "
            "it again for their new patient."
        )
    if first_disclosure(measurement) and (records.is_in_use or snapshot.locks):
        said.append(
            f"This result has been seen, so accuracy per margin keeps it under {former}, and "
            "judges it by the histology that is entered there."
        )
    if said:
        said.append(f"If only the id is wrong, rename {former} instead, in Patients and slides.")
    return " ".join(said)
