"""Whether a case is still as it was signed."""

import hashlib
from dataclasses import astuple, dataclass
from enum import StrEnum

import msgspec

from core.blinding.disclosures import first_disclosure
from core.results.cases import mapped
from core.results.cases.case import Case
from core.results.cases.changes import changes_since
from core.review.worklist import Row
from core.study.margin_records import PatientDetails
from core.study.records import Signature, Stamp


def _target_facts(row: Row) -> list[object]:
    details, state = row.target.details, row.grades
    return [
        [details.label, details.specimen, details.margin, details.tissue, details.on_photo],
        row.target.spectrum.digest if row.target.spectrum else None,
        list(vars(row.position).values()) if row.position else None,
        [row.p_tumor, row.opinion.call] if row.opinion else None,
        [sorted(state.blind.items()), state.reference, state.final, state.excluded],
    ]


def _stated_facts(case: Case) -> list[object]:
    """Return the margins' histology, the shaves, the repeats and the patient's details."""
    facts: list[object] = [
        [line.margin.site, line.finding, line.margin.histology.readers_differ]
        for line in case.lines
        if line.finding
    ]
    facts += [astuple(shave)[1:] for shave in case.snapshot.margins.shaves_of(case.patient)]
    repeats = ((row.key, row.target.details.repeat_of) for row in case.rows)
    facts += [repeat for repeat in repeats if repeat[1]]
    return facts if case.details == PatientDetails() else [*facts, case.details]


def digest(case: Case) -> str:
    """Hash the facts that the case's report shows.

    Its words are left out, so that a newer program does not outdate a signature.
    """
    facts: list[object] = [
        case.snapshot.patient_label(case.patient),
        case.comment,
        case.snapshot.photos.get(case.patient or 0),
        case.model.title if case.model else None,
        [_target_facts(row) for row in case.rows],
        [[slide.name, slide.fingerprint, slide.mpp] for slide in case.slides],
        [[annotation.key, annotation.stamp.seq] for annotation in case.annotations],
        [mapped.facts(map_result) for map_result in case.maps],
    ]
    if stated := _stated_facts(case):  # only then, so that an older signature keeps its digest
        facts.append(stated)
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()


def _was_withdrawn_since(case: Case, signature: Signature) -> bool:
    """Return whether something was seen and then withdrawn after the signature.

    A target or a spectrum that came and went again leaves the digest as it was.
    """
    spectra = (row.target.spectrum for row in case.withdrawn)
    disclosures = (first_disclosure(part) for part in case.measurements if part.is_removed)
    return any(event and event.seq > signature.stamp.seq for event in (*spectra, *disclosures))


class Stage(StrEnum):
    DRAFT = "Draft"
    SIGNED = "Signed"
    AMENDED = "Amended"
    CHANGED = "Changed since signing"


def _version_in_words(number: int, signer: str, signature: Signature) -> str:
    """Name a signed version. The first is number 1."""
    signed = f"by {signer}, {signature.stamp.when}"
    return f"Signed {signed}" if number == 1 else f"Amended {signed} (version {number})"


@dataclass(frozen=True)
class Status:
    signatures: tuple[Signature, ...]
    """Oldest first."""
    signer: str
    is_current: bool
    lacks_patient: bool = False

    @classmethod
    def of(cls, case: Case) -> "Status":
        if not case.signatures:
            return cls((), "", False, case.patient is None)
        last = case.signatures[-1]
        is_same = last.digest == digest(case) and not _was_withdrawn_since(case, last)
        return cls(case.signatures, case.snapshot.readers[last.stamp.reader], is_same)

    @classmethod
    def once_signed(cls, case: Case, reader: int, utc: str, reason: str = "") -> "Status":
        """Return the status for a report about to be signed, not yet in the audit trail."""
        signature = Signature(Stamp(0, reader, utc), digest(case), reason=reason)
        return cls((*case.signatures, signature), case.snapshot.readers[reader], True)

    @property
    def signature(self) -> Signature | None:
        """Return the latest."""
        return self.signatures[-1] if self.signatures else None

    @property
    def stage(self) -> Stage:
        if not self.is_current:
            return Stage.CHANGED if self.signatures else Stage.DRAFT
        return Stage.AMENDED if len(self.signatures) > 1 else Stage.SIGNED

    @property
    def word(self) -> str:
        return self.stage.value

    @property
    def in_words(self) -> str:
        if self.signature is None:
            why = (
                "to sign it, give its targets a patient id" if self.lacks_patient else "not signed"
            )
            return f"Draft: {why}."
        if self.is_current:
            return f"{_version_in_words(len(self.signatures), self.signer, self.signature)}."
        return f"Draft: changed since {self.signer} signed it, {self.signature.stamp.when}."

    @property
    def replaced(self) -> Signature | None:
        """Return the signed report that the case as it stands differs from, if there is one."""
        earlier = self.signatures[:-1] if self.is_current else self.signatures
        return earlier[-1] if earlier else None

    def changes(self, case: Case) -> list[str]:
        if self.replaced is None:
            return []
        is_same = self.replaced.digest == digest(case)
        otherwise = "Nothing in the case changed." if is_same else "No call or finding changed."
        return changes_since(self.replaced, case) or [otherwise]
