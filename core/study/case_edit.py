"""The rows that a change adds to a patient's case. `Edit` has these methods, and all the others."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from core.study import case_rows
from core.study.annotation_rows import STATED_BLIND
from core.study.audit import BLINDNESS_IN_WORDS, name_of
from core.study.margin_records import (
    DETAIL_TITLES,
    MarginFinding,
    PatientDetails,
    Shave,
    declared_shaves,
)
from core.study.records import Blindness, Measurement, MeasurementDetails, MeasurementId
from core.study.specimen_names import is_renamed
from core.study.transaction import Transaction
from core.words import listing

_BLIND_COLUMN = {Blindness.NOT_BLIND: 0, Blindness.BLIND: 1, Blindness.STATED: STATED_BLIND}


class CaseEdit(Transaction):
    def add_comment(self, patient: int | None, text: str) -> None:
        seq = self.log("commented on case", name_of("patient", patient))
        self.insert("comments", seq=seq, patient=patient, text=text)

    def add_signature(
        self,
        patient: int | None,
        digest: str,
        pdf: bytes,
        utc: str,
        run: int | None = None,
        reason: str = "",
        facts: str = "",
    ) -> None:
        detail = f"{name_of('patient', patient)}, {digest[:12]}"
        if reason:
            seq = self.log("amended case", f"{detail}: {reason}", utc=utc)
        else:
            seq = self.log("signed case", detail, utc=utc)
        signed = {"digest": digest, "pdf": pdf, "run": run, "reason": reason, "facts": facts}
        self.insert("signatures", seq=seq, patient=patient, **signed)

    def patient_details(self, patient: int) -> PatientDetails:
        row = self._row("SELECT * FROM patient_details WHERE patient = ?", patient)
        return PatientDetails(*row[1:]) if row else PatientDetails()

    def set_patient_details(self, patient: int, was: PatientDetails, now: PatientDetails) -> None:
        """The audit trail names only the fields, in case a name was typed into one."""
        changed = (
            title.lower()
            for name, title in DETAIL_TITLES.items()
            if getattr(was, name) != getattr(now, name)
        )
        self.log("edited patient", f"{name_of('patient', patient)}: {listing(changed)}")
        self._db.execute("DELETE FROM patient_details WHERE patient = ?", [patient])
        if now != PatientDetails():
            self.insert("patient_details", patient=patient, **vars(now))

    # Margins

    @cached_property
    def _specimen_keys(self) -> dict[tuple[int, str], int]:
        specimens = self.before.margins.specimens.items()
        return {(patient, name.casefold()): key for key, (patient, name) in specimens}

    def _specimen_key(self, patient: int, name: str) -> int:
        wanted = patient, name.casefold()
        if wanted not in self._specimen_keys:
            self._specimen_keys[wanted] = self.insert("specimens", patient=patient, name=name)
        return self._specimen_keys[wanted]

    def _margin_in_words(self, patient: int, specimen: str, margin: str) -> str:
        named = name_of("patient's specimen", self._specimen_key(patient, specimen))
        return f"{margin} margin of {named}" if specimen else f"{margin} margin"

    def add_statement(
        self,
        patient: int,
        specimen: str,
        margin: str,
        finding: MarginFinding | None,
        blindness: Blindness,
        reader: int,
    ) -> int:
        """Store a margin's histology or, with no finding, take it back. Return its seq."""
        where = f"{name_of('patient', patient)}, {self._margin_in_words(patient, specimen, margin)}"
        said = filter(None, [finding.words if finding else "", BLINDNESS_IN_WORDS[blindness]])
        action = "stated histology" if finding else "took back histology"
        columns: dict[str, object] = {}
        if finding:
            columns["histology"] = finding.histology.value
            for kind, distance in (("invasive", finding.invasive), ("dcis", finding.dcis)):
                if distance:
                    columns |= {f"{kind}_mm": distance.mm, f"{kind}_bound": distance.bound}
        return self.insert(
            "histology",
            seq=self.log(action, f"{where}: {', '.join(said)}", reader=reader),
            patient=patient,
            specimen=self._specimen_key(patient, specimen),
            margin=margin,
            blind=_BLIND_COLUMN[blindness],
            **columns,
        )

    def note_late_histology(self, measurements: Iterable[MeasurementId], seq: int) -> None:
        for which in measurements:
            self._update_measurement(which, late_histology_seq=seq)

    def _update_measurement(self, which: MeasurementId, **values: object) -> None:
        self.update(f"{which.kind}s", which.key, **values)
        if which.kind == "target":
            self.touched.add(which.key)

    def shaves_of(self, patient: int) -> list[Shave]:
        return declared_shaves(case_rows.shave_history(self._db, patient))

    def add_shave(self, patient: int, specimen: str, replaced_specimen: str, margin: str) -> None:
        """Declare a shave or, with no margin, take that back."""
        key = self._specimen_key(patient, specimen)
        shave = ", ".join([name_of("patient", patient), name_of("patient's specimen", key)])
        if margin:
            replaced = self._margin_in_words(patient, replaced_specimen, margin)
            seq = self.log("declared shave", f"{shave} replaces the {replaced}")
        else:
            seq = self.log("took back shave", shave)
        replaces = self._specimen_key(patient, replaced_specimen)
        self.insert(
            "shaves", seq=seq, patient=patient, specimen=key, replaces=replaces, margin=margin
        )

    @cached_property
    def _changed_specimens(self) -> dict[tuple[int, str], str]:
        """By patient and former name, the specimen that measurements have gone to."""
        return {}

    def _keep_former_site(
        self, seq: int, which: MeasurementId, was: MeasurementDetails, now: MeasurementDetails
    ) -> None:
        def place(details: MeasurementDetails) -> tuple[object, ...]:
            repeat_of = vars(details).get("repeat_of")
            return details.patient, details.specimen, details.margin, repeat_of

        if place(was) == place(now):
            return
        self.insert(
            "former_sites",
            seq=seq,
            specimen=self._specimen_key(was.patient, was.specimen) if was.patient else None,
            margin=was.margin,
            repeat_of=vars(was).get("repeat_of"),
            **{which.kind: which.key},
        )
        if was.patient and was.patient == now.patient and was.specimen != now.specimen:
            self._changed_specimens[was.patient, was.specimen.casefold()] = now.specimen

    def follow_renamed_specimens(self) -> None:
        """Let histology and shaves go with a specimen whose measurements all took a new name."""
        if not self._changed_specimens:
            return
        snapshot = self.snapshot()
        by_patient: dict[int | None, list[Measurement]] = defaultdict(list)
        for measurement in snapshot.measurements():
            by_patient[measurement.patient].append(measurement)
        for (patient, old), new in self._changed_specimens.items():
            is_taken = (patient, new.casefold()) in self._specimen_keys
            if is_taken or not is_renamed(snapshot.margins, by_patient[patient], old, new):
                continue
            key = self._specimen_keys[patient, new.casefold()] = self._specimen_keys[patient, old]
            self.update("specimens", key, name=new)
            for removed in by_patient[patient]:
                if removed.details.specimen.casefold() == old:
                    self._update_measurement(removed.id, specimen=new)
