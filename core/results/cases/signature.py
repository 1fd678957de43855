"""Whether a case is still as it was signed."""

import hashlib
from dataclasses import astuple, dataclass
from enum import StrEnum

import msgspec

from core.blinding.disclosures import first_disclosure
from core.results.cases import mapped
from core.results.cases.case import Case
from core.review.worklist import Row
from core.study.records import Signature, Stamp


def _target_facts(row: Row) -> list[object]:
    details, state = row.target.details, row.grades
    return [
        [details.label, details.specimen, details.margin, details.tissue, details.on_photo],
        row.target.spectrum.digest if row.target.spectrum else None,
        astuple(row.position) if row.position else None,
        [row.p_tumor, row.opinion.call] if row.opinion else None,
        [sorted(state.blind.items()), state.reference, state.final, state.excluded],
    ]


def digest(case: Case) -> str:
    """Hash the facts that the case's report shows.

    Its words are left out, so that a newer program does not supersede a signature.
    """
    facts = [
        case.snapshot.patient_label(case.patient),
        case.comment,
        case.snapshot.photos.get(case.patient or 0),
        case.model.title if case.model else None,
        [_target_facts(row) for row in case.rows],
        [[slide.name, slide.fingerprint, slide.mpp] for slide in case.slides],
        [[annotation.key, annotation.stamp.seq] for annotation in case.annotations],
        [mapped.facts(map_result) for map_result in case.maps],
    ]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()


def _was_withdrawn_since(case: Case, signature: Signature) -> bool:
    """Return whether something was seen and then removed after the signature.

    A target that was added, seen and removed again leaves the digest as it was.
    """
    removed = (part for part in case.measurements if part.is_removed)
    return any(
        first.seq > signature.stamp.seq for part in removed if (first := first_disclosure(part))
    )


class Stage(StrEnum):
    DRAFT = "Draft"
    SIGNED = "Signed"
    AMENDED = "Amended"
    CHANGED = "Changed since signing"


@dataclass(frozen=True)
class Status:
    signature: Signature | None
    """The case's latest signature."""
    signer: str
    is_current: bool
    lacks_patient: bool = False

    @classmethod
    def of(cls, case: Case) -> "Status":
        signature = case.snapshot.signatures.get(case.patient)
        if signature is None:
            return cls(None, "", False, case.patient is None)
        signer = case.snapshot.readers[signature.stamp.reader]
        is_same = signature.digest == digest(case)
        return cls(signature, signer, is_same and not _was_withdrawn_since(case, signature))

    @classmethod
    def once_signed(cls, case: Case, reader: int, utc: str) -> "Status":
        """Return the status for a report about to be signed, not yet in the audit trail."""
        return cls(
            Signature(Stamp(0, reader, utc), digest(case)), case.snapshot.readers[reader], True
        )

    @property
    def stage(self) -> Stage:
        if self.signature is None:
            return Stage.DRAFT
        return Stage.SIGNED if self.is_current else Stage.CHANGED

    @property
    def word(self) -> str:
        return "draft" if self.signature is None else "signed" if self.is_current else "superseded"

    @property
    def in_words(self) -> str:
        if self.signature is None:
            why = (
                "to sign it, give its targets a patient id" if self.lacks_patient else "not signed"
            )
            return f"Draft: {why}."
        signed = f"by {self.signer}, {self.signature.stamp.when}"
        if self.is_current:
            return f"Signed {signed}."
        return f"Draft: the report signed {signed}, is superseded by later changes."
