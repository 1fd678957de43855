"""Deleting one patient's rows, in a draft of the study: see `Study.rewriting`.

The rows of the patient, and of their slides, targets and maps, stay as blanks. That way no key is
ever used again, and what other patients' rows refer to still exists.
"""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from core.codec import Pieces
from core.study import audit, creation, run_rows
from core.study.belongings import Belongings
from core.study.records import ERASED
from core.study.schema import REMOVED_FOR_GOOD
from core.study.scrubbing import Scrubber
from core.study.snapshot import Snapshot
from core.study.transaction import Transaction

_OWNERS = ("patients", "slides", "targets", "maps")
_KEPT_REFERENCES = {
    "events.target",  # they go last, once nothing refers to them
    "watched_files.target",  # or watching would take the files for the next patient's
    # Another patient's measurement may once have been theirs, or have lain on their slide.
    "disclosures.patient",
    "adjudications.slide",
    "grades.slide",
    "map_placings.slide",
    "moves.slide",
    "annotations.slide",  # see `_delete_what_refers_to_them`
}
"""Any other row that refers to something of the patient's is deleted, in whatever table."""
_REFERENCES = """
SELECT own.name, link."from" FROM sqlite_schema own, pragma_foreign_key_list(own.name) link
WHERE own.type = 'table' AND link."table" = ?
"""
_LISTED = "(SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Traces:
    """What an erasure leaves for a person to see to."""

    signed: set[int]
    """Other patients, whose signed reports may tell of the erased one."""
    slides: set[int]
    """Other slides, whose files have the id in their paths and must be found again."""
    namesakes: list[str]
    """Other patients' ids that contain the id."""


class Erasure(Transaction):
    """The changes that erase a patient. They are made in a draft, so none needs to be undone."""

    def __init__(
        self,
        draft: sqlite3.Connection,
        folder: Path,
        before: Snapshot,
        reader: int | str,
        theirs: Belongings,
    ) -> None:
        super().__init__(draft, folder, before, reader)
        self.theirs = theirs
        self._keys_in = {
            "patients": json.dumps([theirs.patient]),
            "slides": json.dumps(sorted(theirs.slides)),
            "targets": json.dumps(sorted(theirs.targets)),
            "maps": json.dumps(sorted(theirs.maps)),
        }
        self.scrubber = Scrubber(draft, theirs)
        self._seq = self.insert("erasures", seq=self.log("erased a patient"))
        self._signed = self._signed_while_it_had_theirs()

    def _signed_while_it_had_theirs(self) -> set[int | None]:
        """Return the cases that were signed with a measurement which was given to them later."""
        query = "SELECT seq, detail FROM events WHERE instr(detail, ?)"
        patient = audit.name_of("patient", self.theirs.patient)
        moves = self._db.execute(query, [f" to {patient}"]).fetchall()
        return {
            case
            for signed_at, case in self._db.execute("SELECT seq, patient FROM signatures")
            for seq, detail in moves
            if seq > signed_at
            and f"patient {audit.name_of('patient', case, 'none')} to {patient}" in detail
        }

    # Runs

    def replace_run_part(self, run: int, name: str, pieces: Pieces) -> None:
        """With no pieces, the part is only deleted."""
        self._db.execute("DELETE FROM run_parts WHERE run = ? AND name = ?", (run, name))
        if pieces:
            run_rows.add_part(self._db, run, name, pieces)

    def note_learned_from(self, run: int) -> None:
        self._db.execute(
            "UPDATE runs SET erased_patients = erased_patients + 1 WHERE seq = ?", [run]
        )

    # Rows

    def erase_rows(self) -> Traces:
        self._signed |= self.scrubber.scrub_records()
        self._delete_what_refers_to_them()
        for table in _OWNERS:
            self._blank(table)
        self._delete_events()
        self.scrubber.scrub_events()
        run_rows.drop_unused_pieces(self._db)
        signed = self._signed & set(self._keys("SELECT patient FROM signatures"))
        return Traces(
            {patient for patient in signed if patient},
            self.scrubber.lost_slides,
            self.scrubber.namesakes,
        )

    def _run(self, statement: str, table: str) -> None:
        """Run a statement in which THEIRS stands for the patient's keys in `table`."""
        self._db.execute(statement.replace("THEIRS", _LISTED), [self._keys_in[table]])

    def _delete_what_refers_to_them(self) -> None:
        for table in ("points", "processed"):
            spectra = "SELECT seq FROM spectra WHERE target IN THEIRS"
            self._run(f"DELETE FROM {table} WHERE seq IN ({spectra})", "targets")
        # Another patient's measurement may once have been on one of their margins.
        specimens = "SELECT key FROM specimens WHERE patient IN THEIRS"
        self._run(
            f"UPDATE former_sites SET specimen = NULL, margin = '' WHERE specimen IN ({specimens})",
            "patients",
        )
        for owner in _OWNERS:
            for table, column in self._db.execute(_REFERENCES, [owner]).fetchall():
                if table not in _OWNERS and f"{table}.{column}" not in _KEPT_REFERENCES:
                    self._run(f"DELETE FROM {table} WHERE {column} IN THEIRS", owner)
        for kind in audit.NAMED:
            table = kind.partition("'")[0] + "s"
            self._db.execute(
                f"DELETE FROM former_names WHERE kind = ? AND subject IN {_LISTED}",
                (kind, self._keys_in[table]),
            )
        for kind in ("target", "map"):
            repeating = f"{kind} IS NOT NULL AND repeats IN THEIRS"
            self._run(f"UPDATE disclosures SET repeats = NULL WHERE {repeating}", f"{kind}s")
        # Outlines stay only where they are the fixed reference of another patient's map.
        fixed = "SELECT value FROM map_references, json_each(outlines)"
        self._run(
            f"DELETE FROM annotations WHERE slide IN THEIRS AND seq NOT IN ({fixed})", "slides"
        )
        self._db.execute(
            "DELETE FROM calibrations WHERE fingerprint NOT IN (SELECT ifnull(calibration, '') "
            "FROM spectra UNION SELECT ifnull(calibration, '') FROM maps "
            f"WHERE key NOT IN {_LISTED})",
            [self._keys_in["maps"]],
        )
        if None in self._signed or self.theirs.has_unassigned:
            # That report is nobody else's, and shows measurements of this patient.
            self._db.execute("DELETE FROM signatures WHERE patient IS NULL")

    def _blank(self, table: str) -> None:
        name = f"'{ERASED}'"
        special = {"label": name, "name": name, "removed": REMOVED_FOR_GOOD, "seq": self._seq}
        query = 'SELECT name, type, "notnull" FROM pragma_table_info(?) WHERE NOT pk'
        blanks = []
        for column, kind, is_required in self._db.execute(query, [table]).fetchall():
            blank = ("''" if kind == "TEXT" else 0) if is_required else "NULL"
            blanks.append(f"{column} = {special.get(column, blank)}")
        self._run(f"UPDATE {table} SET {', '.join(blanks)} WHERE key IN THEIRS", table)

    def _delete_events(self) -> None:
        self._run("DELETE FROM events WHERE target IN THEIRS", "targets")
        rows = self._db.execute("SELECT seq, detail FROM events WHERE target IS NULL").fetchall()
        theirs = [seq for seq, detail in rows if self.theirs.includes(audit.subject_of(detail))]
        in_use = " UNION ALL ".join(
            f"SELECT {column} FROM {table}"
            for table, column in self._db.execute(_REFERENCES, ["events"]).fetchall()
        )
        self._db.execute(
            f"DELETE FROM events WHERE seq IN {_LISTED} AND seq NOT IN ({in_use})",
            [json.dumps(theirs)],
        )

    def keep_signed(self, signature_seq: int, digest: str) -> None:
        """Give a signature the digest that its case has now that the id is gone from its text."""
        with creation.unprotected(self._db):
            query = "UPDATE signatures SET digest = ? WHERE seq = ?"
            self._db.execute(query, (digest, signature_seq))
