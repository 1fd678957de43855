"""The rows that a change adds to a study. The rules for making one are in core.actions."""

import json
import os
import unicodedata
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from core import codec
from core.errors import UserError
from core.slides.source import Box, Scale
from core.spectra.calibration.record import Calibration
from core.spectra.preprocess import Processed, subtract_background
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.study import audit, model_locks, run_rows
from core.study.audit import name_of
from core.study.backup_marks import mark_as_in_use
from core.study.case_edit import CaseEdit
from core.study.packet_rows import PacketRows
from core.study.records import (
    Blindness,
    FixedReference,
    Grade,
    MeasurementDetails,
    MeasurementId,
    Position,
    RunKind,
    Shown,
    SlideRecord,
    Stage,
    StudySettings,
    TargetDetails,
    grade_in_words,
    measurements_in_words,
)
from core.study.transaction import Removable
from core.words import listing

TARGET_EDITED = "edited target"
_DISCLOSURE_ACTIONS = {
    Shown.RESULTS: "unblinded",
    Shown.GRADES: "unblinded to other readers' grades",
}

_RUN_ACTIONS = {
    RunKind.TRAINED: "trained model",
    RunKind.LOADED: "loaded model",
    RunKind.EXTENDED: "scored new targets",
    RunKind.MAPS_SCORED: "scored new maps",
    RunKind.RESAMPLED: "resampled map",
}


def stored_path(path: Path, folder: Path) -> str | bytes:
    """Return a path as it is stored: relative to the study's folder where that is possible.

    It is bytes if the path is not Unicode, which Linux allows and SQLite's text does not.
    """
    try:
        text = Path(os.path.relpath(path.resolve(), folder)).as_posix()
    except ValueError:  # on another Windows drive
        text = path.resolve().as_posix()
    return os.fsencode(text) if any(unicodedata.category(c) == "Cs" for c in text) else text


def image_columns(
    fingerprint: str, bounds_px: Box, mpp: Scale | None, orientation: int
) -> dict[str, Any]:
    return {
        "fingerprint": fingerprint,
        "orientation": orientation,
        **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), bounds_px, strict=True)),
        **dict(zip(("mpp_x", "mpp_y"), mpp or (), strict=False)),
    }


def _position_columns(position: Position | None) -> dict[str, Any]:
    if position is None:
        return {}
    return {"slide": position.slide, "x_px": position.x_px, "y_px": position.y_px}


def _detail_columns(details: TargetDetails) -> dict[str, Any]:
    columns = dict(vars(details))
    columns["stage_x_mm"], columns["stage_y_mm"] = columns.pop("stage_mm") or (None, None)
    columns["photo_x"], columns["photo_y"] = columns.pop("on_photo") or (None, None)
    return columns


class Edit(CaseEdit, PacketRows):
    """A transaction with a method for each kind of change. Each leaves a row in the audit trail."""

    # Readers and settings

    def rename_reader(self, key: int, name: str) -> None:
        self.update("readers", key, name=name)
        self.log("renamed reader", f"{self.before.readers[key]} to {name}")

    def _names_of(self, readers: Collection[int]) -> str:
        names = dict(self._db.execute("SELECT key, name FROM readers"))
        return listing(names[key] for key in sorted(readers))

    def plan_readers(self, readers: Collection[int]) -> None:
        seq = self.log("planned readers", self._names_of(readers) or "none")
        self.insert("planned_readers", seq=seq, readers=json.dumps(sorted(readers)))

    def add_waiver(self, waiting: Mapping[MeasurementId, Collection[int]], occasion: str) -> None:
        """Record a decision not to wait. Each measurement comes with the readers it waits for."""
        readers = set[int]().union(*waiting.values())
        detail = f"{self._names_of(readers)}: {measurements_in_words(waiting)}, for {occasion}"
        self.insert(
            "waivers",
            seq=self.log("decided not to wait for planned readers", detail),
            readers=json.dumps(sorted(readers)),
            measurements=json.dumps(sorted(waiting)),
            occasion=occasion,
        )

    def remember_place(self, place: Mapping[str, Any]) -> None:
        self.update("readers", self.reader, place=json.dumps(place))

    def set_settings(self, settings: StudySettings) -> None:
        for name, value in asdict(settings).items():
            if value != getattr(self.settings, name):
                self._db.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))
                if isinstance(value, dict):
                    value = tuple(f"{key} = {meaning}" for key, meaning in value.items())
                shown = ", ".join(map(str, value)) or "none" if isinstance(value, tuple) else value
                self.log("changed setting", f"{name} to {shown}")
        self.settings = settings

    # Patients and slides

    def add_patient(self, label: str) -> int:
        key = self.insert("patients", label=label)
        self.log("added patient", name_of("patient", key))
        return key

    def rename_patient(self, key: int, label: str) -> None:
        audit.note_former_name(self._db, "patient", key, self.patient_label(key))
        self.log("renamed patient", f"now {name_of('patient', key)}")
        self.update("patients", key, label=label)

    def set_photo(self, key: int, photo: bytes | None) -> None:
        self.update("patients", key, photo=photo)
        seq = self.log("set specimen photo" if photo else "removed photo", name_of("patient", key))
        self.insert("photo_changes", seq=seq, patient=key)

    def set_removed(
        self, kind: Removable, key: int, removed: bool, with_patient: bool = False
    ) -> None:
        target = key if kind == "target" else None
        seq = self.log(f"{'removed' if removed else 'restored'} {kind}", name_of(kind, key), target)
        self.update(f"{kind}s", key, removed=removed)
        self.insert("removals", seq=seq, removed=removed, with_patient=with_patient, **{kind: key})
        if target:
            self.target_count += -1 if removed else 1

    def add_slide(
        self,
        patient: int | None,
        path: Path,
        fingerprint: str,
        bounds_px: Box,
        mpp: Scale | None,
        orientation: int = 1,
    ) -> int:
        name = f"Slide {self.next_key('slides')}"
        key = self.insert(
            "slides",
            patient=patient,
            name=name,
            path=stored_path(path, self._folder),
            **image_columns(fingerprint, bounds_px, mpp, orientation),
        )
        self.log("added slide", name_of("slide", key))
        return key

    def rename_slide(self, slide: SlideRecord, name: str) -> None:
        self.update("slides", slide.key, name=name)
        audit.note_former_name(self._db, "slide", slide.key, slide.name)
        self.log("renamed slide", f"now {name_of('slide', slide.key)}")

    def assign_slide(self, slide: SlideRecord, patient: int | None) -> None:
        self.update("slides", slide.key, patient=patient)
        owner = name_of("patient", patient, "nobody")
        self.log("assigned slide", f"{name_of('slide', slide.key)} to {owner}")

    def set_scale(self, slide: SlideRecord, mpp: Scale) -> None:
        self.update("slides", slide.key, mpp_x=mpp[0], mpp_y=mpp[1])
        self.log("set scale", f"{name_of('slide', slide.key)}: {mpp[0]:g} × {mpp[1]:g} µm/px")

    def relink_slide(self, key: int, path: Path) -> None:
        self.update("slides", key, path=stored_path(path, self._folder))
        self.log("relinked slide", name_of("slide", key))

    # Targets

    def add_target(self, details: TargetDetails, folder_patient: str = "") -> int:
        self.target_count += 1
        tissue_by = self.reader if details.tissue else None
        columns = _detail_columns(details)
        key = self.insert("targets", tissue_by=tissue_by, folder_patient=folder_patient, **columns)
        self.log("added target", name_of("target", key), key)
        return key

    def set_details(self, key: int, was: TargetDetails, details: TargetDetails) -> None:
        by = {"tissue_by": self.reader} if details.tissue != was.tissue else {}
        self.update("targets", key, **by, **_detail_columns(details))
        which = MeasurementId("target", key)
        seq = self.log(TARGET_EDITED, self._note_changes(which, was, details), key)
        self._keep_former_site(seq, which, was, details)

    def set_map_details(
        self, key: int, was: MeasurementDetails, details: MeasurementDetails
    ) -> None:
        self.update("maps", key, **vars(details))
        which = MeasurementId("map", key)
        changes = self._note_changes(which, was, details)
        seq = self.log("edited map", f"{name_of('map', key)}: {changes}")
        self._keep_former_site(seq, which, was, details)

    def _note_changes(
        self, which: MeasurementId, was: MeasurementDetails, now: MeasurementDetails
    ) -> str:
        """Keep the names that a measurement no longer has, and return the changes in words."""
        if was.label != now.label:
            audit.note_former_name(self._db, which.kind, which.key, was.label)
        if was.specimen != now.specimen:
            audit.note_former_name(self._db, audit.SPECIMEN_OF[which.kind], which.key, was.specimen)
        old, new = (vars(d) | {"patient": name_of("patient", d.patient)} for d in (was, now))
        changed = (name for name in new if old[name] != new[name])
        return "; ".join(
            audit.change_in_words(which, name, old[name], new[name]) for name in changed
        )

    def keep_calibration(self, calibration: Calibration | None) -> str | None:
        """Store a calibration if it is new, and return the fingerprint that rows refer to."""
        if calibration is None:
            return None
        fingerprint = calibration.fingerprint
        if not self._row("SELECT 1 FROM calibrations WHERE fingerprint = ?", fingerprint):
            text = codec.encode(calibration).decode()
            self.insert("calibrations", fingerprint=fingerprint, json=text)
        return fingerprint

    def set_spectrum(
        self,
        target: int,
        spectrum: Spectrum,
        background: Spectrum | None,
        map_digest: str | None = None,
    ) -> None:
        net = subtract_background(spectrum, background)
        low, high = net.span_cm
        action = "replaced spectrum" if self.digest(target) else "added spectrum"
        calibration = spectrum.calibration
        how = f", calibrated with {calibration.title}" if calibration else ""
        seq = self.log(action, f"{low:.0f}–{high:.0f} cm⁻¹{how}", target)
        known = {"digest": net.digest, "from_cm": low, "to_cm": high, "laser_nm": net.laser_nm}
        fingerprint = self.keep_calibration(calibration)
        self.insert(
            "spectra",
            seq=seq,
            target=target,
            calibration=fingerprint,
            map_digest=map_digest,
            **known,
        )
        for is_background, part in enumerate(filter(None, [spectrum, background])):
            self.insert(
                "points",
                seq=seq,
                is_background=is_background,
                shift_cm=part.shift_cm.astype("<f8").tobytes(),
                intensity=part.intensity.astype("<f8").tobytes(),
                saturated=zlib.compress(part.saturated.tobytes(), 1),
            )

    def move(self, target: int, to: Position, blind: bool, fitted: bool = False) -> None:
        words = [f"{name_of('slide', to.slide)} at {to.x_px:.0f}, {to.y_px:.0f} px"]
        if to.approximate:
            words.append("approximate")
        if fitted:
            words.append("by a fit")
        seq = self.log("moved" if self.position(target) else "placed", ", ".join(words), target)
        how = {"approximate": to.approximate, "fitted": fitted, "blind": blind}
        self.insert("moves", seq=seq, target=target, **how, **self._position_and_scale(to))

    def unplace(self, target: int, blind: bool, wrong_slide: bool = False) -> None:
        seq = self.log(
            "unplaced", "it lay on another patient's slide" if wrong_slide else "", target
        )
        how = {"approximate": False, "fitted": False, "blind": blind, "wrong_slide": wrong_slide}
        self.insert("moves", seq=seq, target=target, **how)

    def _position_and_scale(self, position: Position | None) -> dict[str, Any]:
        """Return the columns of a position and its slide's scale; none if that is removed."""
        query = "SELECT mpp_x, mpp_y FROM slides WHERE key = ? AND NOT removed"
        scale = self._row(query, position.slide) if position else None
        return {**_position_columns(position), **scale} if scale else {}

    # Grades, decisions and notes

    def add_grade(
        self,
        action: str,
        target: int,
        blindness: Blindness,
        *,
        value: int | None = None,
        undoes: int | None = None,
        reader: int | None = None,
        spectrum_shown: bool | None = None,
        together: Collection[int] = (),
        as_seen: Grade | None = None,
    ) -> int:
        """Store a grade or, with `undoes`, take that grade back. Return its place in the audit
        trail. It is for the field as it is now, or else as it was for the grade `as_seen`.
        """
        sizes = as_seen or self.settings
        place = self._position_and_scale(self.position(target))
        if as_seen and as_seen.mpp:
            scale = {"mpp_x": as_seen.mpp[0], "mpp_y": as_seen.mpp[1]}
            place = _position_columns(as_seen.position) | scale
        words = [grade_in_words(value), audit.BLINDNESS_IN_WORDS[blindness]]
        if together:
            words.append(f"by {listing(self.before.readers[key] for key in together)}")
        seq = self.log(action, ", ".join(filter(None, words)), target, reader)
        return self.insert(
            "grades",
            seq=seq,
            target=target,
            value=value,
            undoes=undoes,
            blind=blindness != Blindness.NOT_BLIND,
            stated=blindness == Blindness.STATED,
            together=json.dumps(sorted(together)) if together else None,
            spectrum_shown=spectrum_shown,
            field_um=sizes.field_um,
            spot_um=sizes.spot_um,
            **place,
        )

    def add_decision(
        self,
        target: int,
        final: int | None,
        reason: str,
        note: str,
        run: int | None,
        call: bool | None,
    ) -> int:
        """Store an adjudication. With no final grade, the target is excluded."""
        outcome = "excluded" if final is None else f"final grade {grade_in_words(final)}"
        seq = self.log("adjudicated", "; ".join(filter(None, [outcome, reason, note])), target)
        said = {"final": final, "excluded": final is None, "reason": reason, "note": note}
        seen = {"run": run, "call": call, **_position_columns(self.position(target))}
        return self.insert("adjudications", seq=seq, target=target, **said, **seen)

    def undo_decision(self, target: int, seq: int) -> None:
        undo_seq = self.log("undid adjudication", "", target)
        nothing = {"excluded": False, "reason": "", "note": ""}
        self.insert("adjudications", seq=undo_seq, target=target, undoes=seq, **nothing)

    def add_note(self, target: int, stage: Stage, text: str, deferred: bool) -> int:
        seq = self.log("deferred" if deferred else "noted", text, target)
        return self.insert(
            "notes", seq=seq, target=target, stage=stage, text=text, deferred=deferred
        )

    # Disclosures

    def add_disclosures(
        self,
        measurements: Collection[MeasurementId],
        reader: int,
        shown: Shown,
        occasion: str,
        repeats: int | None = None,
    ) -> int:
        """Record what a reader was shown, and return the seq of the single event for it."""
        what = measurements_in_words(measurements)
        seq = self.log(_DISCLOSURE_ACTIONS[shown], f"{what}, for {occasion}", reader=reader)
        for kind in dict.fromkeys(measurement.kind for measurement in measurements):
            keys = [measurement.key for measurement in measurements if measurement.kind == kind]
            self._db.execute(
                f"INSERT INTO disclosures (seq, reader, shown, repeats, {kind}, patient) "
                f"SELECT ?, ?, ?, ?, key, patient FROM {kind}s "
                "WHERE key IN (SELECT value FROM json_each(?))",
                (seq, reader, shown, repeats, json.dumps(keys)),
            )
            if kind == "target":
                self.touched.update(keys)
        return seq

    def fix_map_reference(self, key: int, reference: FixedReference) -> None:
        mpp_x, mpp_y = reference.mpp or (None, None)
        self.insert(
            "map_references",
            seq=reference.seq,
            map=key,
            placing=reference.placing_seq,
            mpp_x=mpp_x,
            mpp_y=mpp_y,
            outlines=json.dumps(reference.outline_seqs),
            given_late_by=reference.given_late_by,
        )

    def add_rollback(self, backup_utc: str, in_doubt: bool) -> int:
        """Record a return to a backup. From now on this file is the study, not a backup."""
        doubt = "; who has seen results since then is not known" if in_doubt else ""
        seq = self.log("went back to a backup", f"of {backup_utc}{doubt}")
        mark_as_in_use(self._db)
        return self.insert("rollbacks", seq=seq, backup_utc=backup_utc, in_doubt=in_doubt)

    def note_written(self, sha256: str) -> None:
        if not self._row("SELECT 1 FROM written_files WHERE sha256 = ?", sha256):
            self.insert("written_files", sha256=sha256)

    # Runs

    def add_contaminant(self, name: str, spectrum: Spectrum) -> None:
        self.insert(
            "contaminants",
            seq=self.log("added contaminant"),
            name=name,
            digest=spectrum.digest,
            shift_cm=spectrum.shift_cm.astype("<f8").tobytes(),
            intensity=spectrum.intensity.astype("<f8").tobytes(),
        )

    def remove_contaminant(self, name: str) -> None:
        self.log("removed contaminant")
        self._db.execute("UPDATE contaminants SET removed = 1 WHERE name = ?", [name])

    def add_run(self, kind: RunKind, detail: str, parent: int | None = None) -> int:
        if parent is None and self._lock_seq():
            raise UserError("The model is locked. Unlock it before you train or load another.")
        return self.insert(
            "runs", seq=self.log(_RUN_ACTIONS[kind], detail), kind=kind.value, parent=parent
        )

    def _lock_seq(self) -> int | None:
        return next(
            (lock.stamp.seq for lock in model_locks.load(self._db) if not lock.unlocked), None
        )

    def lock_model(self, run: int, patients: Collection[int], title: str) -> None:
        seq = self.log("locked the model", title)
        self.insert("locks", seq=seq, run=run, patient_keys=json.dumps(sorted(patients)))

    def unlock_model(self, reason: str) -> None:
        seq = self.log("unlocked the model", reason)
        self.insert("unlocks", seq=seq, lock=self._lock_seq(), reason=reason)

    def add_run_part(self, run: int, name: str, pieces: codec.Pieces) -> None:
        run_rows.add_part(self._db, run, name, pieces)

    def keep_processed(self, recipe: Recipe, spectra: Mapping[int, Processed]) -> None:
        rows = (
            (seq, recipe.key, p.problem, p.values.astype("<f4").tobytes())
            for seq, p in spectra.items()
        )
        self._db.executemany("REPLACE INTO processed VALUES (?, ?, ?, ?)", rows)
