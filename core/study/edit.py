"""Every change that can be made to a study. Each leaves a row in the audit trail."""

import json
import os
import sqlite3
import unicodedata
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from core.errors import UserError
from core.limits import MAX_TARGETS
from core.slides.source import Box, Scale
from core.spectra.grid import Grid
from core.spectra.preprocess import Processed, subtract_background
from core.spectra.spectrum import Spectrum
from core.study.records import (
    IMPORT_READER,
    Details,
    Position,
    Snapshot,
    StudySettings,
    grade_in_words,
)
from core.tables.size import too_many_targets
from core.words import count

MAX_LABEL_LENGTH = 200


def stored_path(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder)).as_posix()
    except ValueError:  # on another Windows drive
        return path.resolve().as_posix()


def clean_label(text: str) -> str:
    """One line, with accents in one form, so that ids that look the same are the same."""
    visible = (c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cs"))
    return " ".join(unicodedata.normalize("NFC", "".join(visible)).split())


def _checked(text: str, what: str) -> str:
    label = clean_label(text)
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise UserError(f"A {what} needs a name of 1 to {MAX_LABEL_LENGTH} characters.")
    return label


def _columns(position: Position | None) -> dict[str, Any]:
    return (
        {"slide": position.slide, "x_px": position.x_px, "y_px": position.y_px} if position else {}
    )


def imports_blind(seen_by: Collection[int], reader: int | None, replaces: bool) -> bool:
    """Unless its reader has seen the results, or it replaces a grade after anybody has."""
    return reader not in seen_by and not (replaces and seen_by)


class Edit:
    """Made by Study.edit. `before` is the study as the transaction found it."""

    def __init__(
        self, db: sqlite3.Connection, folder: Path, before: Snapshot, reader: int | str
    ) -> None:
        self._db, self._folder, self.before = db, folder, before
        self.touched: set[int] = set()
        self._target_count = len(before.targets)
        self.reader = self.reader_named(reader) if isinstance(reader, str) else reader

    def _insert(self, table: str, **values: Any) -> int:
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self._db.execute(query, tuple(values.values())).lastrowid or 0

    def _update(self, table: str, key: int, **values: Any) -> None:
        query = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in values)} WHERE key = ?"
        self._db.execute(query, (*values.values(), key))

    def log(
        self, action: str, detail: str = "", target: int | None = None, reader: int | None = None
    ) -> int:
        if target is not None:
            self.touched.add(target)
        utc, by = datetime.now(UTC).isoformat(timespec="seconds"), reader or self.reader
        return self._insert(
            "events", reader=by, utc=utc, action=action, target=target, detail=detail
        )

    def _seen_by(self, target: int) -> set[int]:
        rows = self._db.execute("SELECT reader FROM unblindings WHERE target = ?", [target])
        return {reader for (reader,) in rows}

    def _is_blind(self, target: int) -> bool:
        """Whoever imports from the command line is unknown, and may be anybody who has seen."""
        seen_by = self._seen_by(target)
        return not seen_by or self.reader not in {*seen_by, self._reader_key(IMPORT_READER)}

    def _position(self, target: int) -> dict[str, Any]:
        query = "SELECT slide, x_px, y_px FROM moves WHERE target = ? ORDER BY seq DESC LIMIT 1"
        row = self._db.execute(query, [target]).fetchone()
        return dict(row) if row and row["slide"] else {}

    # Readers and settings

    def _reader_key(self, name: str) -> int | None:
        rows = self._db.execute("SELECT key, name FROM readers")
        return next((key for key, known in rows if known.casefold() == name.casefold()), None)

    def reader_named(self, name: str) -> int:
        name = _checked(name, "reader")
        key = self._reader_key(name)
        if key is None:
            key = self._insert("readers", name=name)
            self.log("added reader", name, reader=key)
        return key

    def rename_reader(self, key: int, name: str) -> None:
        name = _checked(name, "reader")
        if self._reader_key(name) not in (None, key):
            raise UserError(f'There is already a reader named "{name}".')
        self._update("readers", key, name=name)
        self.log("renamed reader", f"{self.before.readers[key]} to {name}")

    def remember_place(self, place: Mapping[str, Any]) -> None:
        self._update("readers", self.reader, place=json.dumps(place))

    def set_settings(self, settings: StudySettings) -> None:
        for name, value in asdict(settings).items():
            if value != getattr(self.before.settings, name):
                self._db.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))
                self.log("changed setting", f"{name} to {value}")

    # Patients and slides

    def _free_patient_label(self, label: str, key: int | None = None) -> str:
        label = _checked(label, "patient")
        query = (
            "SELECT 1 FROM patients WHERE label = ? COLLATE NOCASE AND key IS NOT ? AND NOT removed"
        )
        if self._db.execute(query, (label, key)).fetchone():
            raise UserError(f'There is already a patient "{label}".')
        return label

    def add_patient(self, label: str) -> int:
        self.log("added patient", label := self._free_patient_label(label))
        return self._insert("patients", label=label)

    def rename_patient(self, key: int, label: str) -> None:
        self._update("patients", key, label=(label := self._free_patient_label(label, key)))
        self.log("renamed patient", f"{self.before.patients[key]} to {label}")

    def set_photo(self, key: int, photo: bytes | None) -> None:
        self._update("patients", key, photo=photo)
        self.log("set specimen photo" if photo else "removed photo", self.before.patients[key])

    def remove_patient(self, key: int) -> None:
        for target in self.before.targets.values():
            if target.patient == key:
                self.remove_target(target.key)
        for slide in self.before.slides.values():
            if slide.patient == key:
                self.remove_slide(slide.key)
        self._update("patients", key, removed=True)
        self.log("removed patient", self.before.patients[key])

    def add_slide(
        self, patient: int | None, path: Path, fingerprint: str, bounds_px: Box, mpp: Scale | None
    ) -> int:
        """A slide that was removed comes back, and with it the positions and grades on it."""
        query = (
            "SELECT key, name FROM slides WHERE removed AND fingerprint = :hash "
            "AND (patient IS NULL OR :patient IS NULL OR patient = :patient) "
            "AND ifnull(patient, 0) NOT IN (SELECT key FROM patients WHERE removed)"
        )
        if old := self._db.execute(query, {"hash": fingerprint, "patient": patient}).fetchone():
            found = {"path": stored_path(path, self._folder), "removed": False}
            self._update("slides", old["key"], **found | ({"patient": patient} if patient else {}))
            self.log("restored slide", old["name"])
            return int(old["key"])
        number = self._db.execute("SELECT count(*) + 1 FROM slides").fetchone()[0]
        self.log("added slide", name := f"Slide {number}")
        return self._insert(
            "slides",
            patient=patient,
            name=name,
            path=stored_path(path, self._folder),
            fingerprint=fingerprint,
            **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), bounds_px, strict=True)),
            **dict(zip(("mpp_x", "mpp_y"), mpp or (), strict=False)),
        )

    def rename_slide(self, key: int, name: str) -> None:
        name = _checked(name, "slide")
        if any(s.name == name and s.key != key for s in self.before.slides.values()):
            raise UserError(f'There is already a slide named "{name}".')
        self._update("slides", key, name=name)
        self.log("renamed slide", f"{self.before.slides[key].name} to {name}")

    def assign_slide(self, key: int, patient: int | None) -> None:
        self._update("slides", key, patient=patient)
        owner = self.before.patient_label(patient) or "nobody"
        self.log("assigned slide", f"{self.before.slides[key].name} to {owner}")

    def set_scale(self, key: int, mpp: Scale) -> None:
        self._update("slides", key, mpp_x=mpp[0], mpp_y=mpp[1])
        self.log("set scale", f"{self.before.slides[key].name}: {mpp[0]:g} × {mpp[1]:g} µm/px")

    def relink_slide(self, key: int, path: Path) -> None:
        self._update("slides", key, path=stored_path(path, self._folder))
        self.log("relinked slide", self.before.slides[key].name)

    def remove_slide(self, key: int) -> None:
        """Its targets keep their grades, and wait to be placed again."""
        self._update("slides", key, removed=True)
        self.log("removed slide", self.before.slides[key].name)

    # Targets

    def _detail_columns(self, details: Details, key: int | None) -> dict[str, Any]:
        label = _checked(details.label, "target")
        query = (
            "SELECT 1 FROM targets WHERE label = ? AND ifnull(patient, 0) = ? AND NOT removed "
            "AND key IS NOT ?"
        )
        if self._db.execute(query, (label, details.patient or 0, key)).fetchone():
            raise UserError(f'That patient already has a target "{label}".')
        x, y = details.stage_mm or (None, None)
        stage = {"stage_x_mm": x, "stage_y_mm": y}
        return {"label": label, "patient": details.patient, "region": details.region, **stage}

    def add_target(self, details: Details) -> int:
        self._target_count += 1
        if self._target_count > MAX_TARGETS:
            raise too_many_targets("This study would have")
        key = self._insert("targets", **self._detail_columns(details, None))
        self.log("added target", details.label, key)
        return key

    def set_details(self, key: int, details: Details) -> None:
        self._update("targets", key, **self._detail_columns(details, key))
        old, new = asdict(self.before.targets[key].details), asdict(details)
        for values in (old, new):
            query = "SELECT label FROM patients WHERE key = ?"
            values["patient"] = (self._db.execute(query, [values["patient"]]).fetchone() or [""])[0]
        changes = [f"{n} {old[n] or 'none'} to {new[n] or 'none'}" for n in new if old[n] != new[n]]
        self.log("edited target", "; ".join(changes), key)

    def remove_target(self, key: int) -> None:
        self._update("targets", key, removed=True)
        self.log("removed target", self.before.targets[key].label, key)

    def set_spectrum(self, target: int, spectrum: Spectrum, background: Spectrum | None) -> None:
        had_one = target in self.before.targets and self.before.targets[target].spectrum
        net = subtract_background(spectrum, background)
        low, high = net.span_cm
        action = "replaced spectrum" if had_one else "added spectrum"
        seq = self.log(action, f"{low:.0f}–{high:.0f} cm⁻¹", target)
        known = {"digest": net.digest, "from_cm": low, "to_cm": high, "laser_nm": net.laser_nm}
        self._insert("spectra", seq=seq, target=target, **known)
        for is_background, part in enumerate(filter(None, [spectrum, background])):
            self._insert(
                "points",
                seq=seq,
                is_background=is_background,
                shift_cm=part.shift_cm.astype("<f8").tobytes(),
                intensity=part.intensity.astype("<f8").tobytes(),
                saturated=zlib.compress(part.saturated.tobytes(), 1),
            )

    def move(self, target: int, position: Position, fitted: bool = False) -> None:
        slide = self._db.execute("SELECT name FROM slides WHERE key = ?", [position.slide])
        detail = f"{slide.fetchone()[0]} at {position.x_px:.0f}, {position.y_px:.0f} px"
        detail += ", approximate" * position.approximate + ", from its stage position" * fitted
        seq = self.log("moved" if self._position(target) else "placed", detail, target)
        how = {"approximate": position.approximate, "fitted": fitted}
        blind = self._is_blind(target)
        self._insert("moves", seq=seq, target=target, blind=blind, **how, **_columns(position))

    def unplace(self, target: int) -> None:
        how = {"approximate": False, "fitted": False, "blind": self._is_blind(target)}
        self._insert("moves", seq=self.log("unplaced", "", target), target=target, **how)

    # Grades and decisions

    def grade(self, target: int, value: int) -> int:
        """A grade given in the window."""
        shown = self.before.settings.spectrum_while_grading or not self.before.slides
        blind = self._is_blind(target)
        return self._grade("graded", target, self.reader, blind, value=value, spectrum_shown=shown)

    def import_grade(self, target: int, value: int, reader: int, replaces: bool) -> int:
        blind = imports_blind(self._seen_by(target), reader, replaces)
        action = "replaced grade by import" if replaces else "imported grade"
        return self._grade(action, target, reader, blind, value=value)

    def undo_grade(self, target: int, seq: int) -> None:
        blind = self._is_blind(target)
        self._grade("undid grade", target, self.reader, blind, undoes=seq)

    def _grade(self, action: str, target: int, reader: int, blind: bool, **values: Any) -> int:
        words = [grade_in_words(values.get("value")), "blind" if blind else "after unblinding"]
        seq = self.log(action, ", ".join(filter(None, words)), target, reader)
        position = self._position(target)
        query = "SELECT mpp_x, mpp_y FROM slides WHERE key = ? AND NOT removed"
        scale = self._db.execute(query, [position.get("slide")]).fetchone()
        values |= {**position, **scale} if scale else {}
        values |= {
            "field_um": self.before.settings.field_um,
            "spot_um": self.before.settings.spot_um,
        }
        return self._insert("grades", seq=seq, target=target, blind=blind, **values)

    def adjudicate(
        self,
        target: int,
        final: int | None,
        reason: str,
        note: str,
        run: int | None,
        call: bool | None,
    ) -> int:
        """With no final grade, the target is excluded."""
        self.unblind([target], "adjudication")
        outcome = "excluded" if final is None else f"final grade {grade_in_words(final)}"
        seq = self.log("adjudicated", "; ".join(filter(None, [outcome, reason, note])), target)
        said = {"final": final, "excluded": final is None, "reason": reason, "note": note}
        seen = {"run": run, "call": call, **self._position(target)}
        return self._insert("adjudications", seq=seq, target=target, **said, **seen)

    def undo_adjudication(self, target: int, seq: int) -> None:
        own = self.log("undid adjudication", "", target)
        nothing = {"excluded": False, "reason": "", "note": ""}
        self._insert("adjudications", seq=own, target=target, undoes=seq, **nothing)

    def unblind(self, targets: Collection[int], occasion: str) -> None:
        fresh = [key for key in targets if self.reader not in self._seen_by(key)]
        if fresh:
            seq = self.log("unblinded", f"{count(len(fresh), 'target')}, for {occasion}")
            rows = [(key, self.reader, seq) for key in fresh]
            self._db.executemany("INSERT INTO unblindings VALUES (?, ?, ?)", rows)
            self.touched.update(fresh)

    # Runs

    def add_run(self, kind: str, detail: str, parent: int | None = None) -> int:
        return self._insert("runs", seq=self.log(kind, detail), kind=kind, parent=parent)

    def add_run_part(self, run: int, name: str, content: bytes) -> None:
        self._insert("run_parts", run=run, name=name, json=content)

    def keep_processed(self, grid: Grid, spectra: Mapping[int, Processed]) -> None:
        rows = (
            (seq, str(grid), p.problem, p.values.astype("<f4").tobytes())
            for seq, p in spectra.items()
        )
        self._db.executemany("REPLACE INTO processed VALUES (?, ?, ?, ?)", rows)
