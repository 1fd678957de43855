"""The study file's tables. A change here needs its step in migrations/steps.py."""

APPLICATION_ID = 0x52616D52  # "RamR"
FORMAT_VERSION = 3
REMOVED_FOR_GOOD = 2
"""In a column `removed`, beside false and true: the row is a blank that an erasure has left."""

# A row's `seq` is its place in the audit trail, `events`, which says who added it and when.
TABLES = """
-- The file itself

CREATE TABLE identity (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- See checksums.py and commits.py.
CREATE TABLE checksums (name TEXT PRIMARY KEY, total INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE digests (digest INTEGER PRIMARY KEY);
CREATE TABLE commits (
    key INTEGER PRIMARY KEY, targets TEXT NOT NULL, token TEXT NOT NULL DEFAULT ''
);
-- The exports and reports that were made from it, which it may overwrite.
CREATE TABLE written_files (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;

-- The study

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE readers (
    key INTEGER PRIMARY KEY, name TEXT NOT NULL, place TEXT NOT NULL DEFAULT '{}'
);
-- `detail` names things by key: see audit.py.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, reader INTEGER NOT NULL REFERENCES readers, utc TEXT NOT NULL,
    action TEXT NOT NULL, target INTEGER REFERENCES targets, detail TEXT NOT NULL
);
CREATE INDEX events_by_target ON events (target);
-- Names that were corrected away. They are kept to be found in free text, and never shown.
CREATE TABLE former_names (
    kind TEXT NOT NULL, subject INTEGER NOT NULL, name TEXT NOT NULL,
    PRIMARY KEY (kind, subject, name)
) WITHOUT ROWID;
-- Each removal, and each restoring, of one patient, slide, target or map.
CREATE TABLE removals (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    slide INTEGER REFERENCES slides, target INTEGER REFERENCES targets,
    map INTEGER REFERENCES maps, removed INTEGER NOT NULL, with_patient INTEGER NOT NULL
);
CREATE INDEX removals_by_target ON removals (target);
-- Each time that the study went back to a backup. `in_doubt`: later disclosures may be missing.
CREATE TABLE rollbacks (
    seq INTEGER PRIMARY KEY REFERENCES events, backup_utc TEXT NOT NULL, in_doubt INTEGER NOT NULL
);
-- A row for each patient who was erased: see erasure.py.
CREATE TABLE erasures (seq INTEGER PRIMARY KEY REFERENCES events);

-- Patients and their cases. A case without a patient is that of the targets which have none.

CREATE TABLE patients (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, removed INTEGER NOT NULL DEFAULT 0, photo BLOB
);
CREATE TABLE photo_changes (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients
);
CREATE TABLE comments (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    text TEXT NOT NULL
);
CREATE TABLE signatures (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    digest TEXT NOT NULL, pdf BLOB NOT NULL, run INTEGER REFERENCES runs,
    reason TEXT NOT NULL DEFAULT '', facts TEXT NOT NULL DEFAULT ''
);
-- A row is made when first needed. Measurements have their specimen's name, and not its key.
CREATE TABLE specimens (
    key INTEGER PRIMARY KEY, patient INTEGER NOT NULL REFERENCES patients, name TEXT NOT NULL
);
-- Each reader's statements on margins. A row without `histology` takes the reader's back.
CREATE TABLE histology (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients,
    specimen INTEGER NOT NULL REFERENCES specimens, margin TEXT NOT NULL, histology TEXT,
    invasive_mm REAL, invasive_bound TEXT, dcis_mm REAL, dcis_bound TEXT, blind INTEGER NOT NULL
);
-- `specimen` replaces that `margin` of the specimen `replaces`. With no margin, it no longer does.
CREATE TABLE shaves (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients,
    specimen INTEGER NOT NULL REFERENCES specimens, replaces INTEGER NOT NULL REFERENCES specimens,
    margin TEXT NOT NULL
);
-- Where a target or a map belonged until it was edited. With no specimen, it had no patient.
CREATE TABLE former_sites (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER REFERENCES targets,
    map INTEGER REFERENCES maps, specimen INTEGER REFERENCES specimens, margin TEXT NOT NULL,
    repeat_of INTEGER
);
CREATE TABLE patient_details (
    patient INTEGER PRIMARY KEY REFERENCES patients, operation TEXT NOT NULL, side TEXT NOT NULL,
    diagnosis TEXT NOT NULL, neoadjuvant TEXT NOT NULL, age_group TEXT NOT NULL
);

-- Slides

CREATE TABLE slides (
    key INTEGER PRIMARY KEY, patient INTEGER REFERENCES patients, name TEXT NOT NULL,
    path TEXT NOT NULL, fingerprint TEXT NOT NULL,
    left_px INTEGER NOT NULL, top_px INTEGER NOT NULL,
    right_px INTEGER NOT NULL, bottom_px INTEGER NOT NULL,
    mpp_x REAL, mpp_y REAL, removed INTEGER NOT NULL DEFAULT 0,
    orientation INTEGER NOT NULL DEFAULT 1
);
-- A row for each drawing, change and deletion. `annotation` is the seq of its first row.
CREATE TABLE annotations (
    seq INTEGER PRIMARY KEY REFERENCES events, annotation INTEGER NOT NULL,
    slide INTEGER NOT NULL REFERENCES slides, uid TEXT NOT NULL,
    author INTEGER NOT NULL REFERENCES readers, blind INTEGER NOT NULL, deleted INTEGER NOT NULL,
    form TEXT NOT NULL, class TEXT NOT NULL, label TEXT NOT NULL, margin TEXT NOT NULL,
    wkb BLOB NOT NULL
);

-- Targets

CREATE TABLE targets (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, patient INTEGER REFERENCES patients,
    region TEXT NOT NULL, stage_x_mm REAL, stage_y_mm REAL, removed INTEGER NOT NULL DEFAULT 0,
    specimen TEXT NOT NULL DEFAULT '', margin TEXT NOT NULL DEFAULT '',
    tissue TEXT NOT NULL DEFAULT '', tissue_by INTEGER REFERENCES readers,
    photo_x REAL, photo_y REAL, folder_patient TEXT NOT NULL DEFAULT '',
    repeat_of INTEGER REFERENCES targets, late_histology_seq INTEGER
);
CREATE UNIQUE INDEX target_ids ON targets (label, ifnull(patient, 0)) WHERE NOT removed;
-- Each holds the instrument's raw axis, and what turned it into the stored one.
CREATE TABLE calibrations (fingerprint TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE spectra (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    digest TEXT NOT NULL, from_cm REAL NOT NULL, to_cm REAL NOT NULL, laser_nm REAL,
    calibration TEXT REFERENCES calibrations, map_digest TEXT
);
CREATE INDEX spectra_by_target ON spectra (target);
CREATE INDEX spectra_by_digest ON spectra (digest);
CREATE TABLE points (
    seq INTEGER NOT NULL REFERENCES spectra, is_background INTEGER NOT NULL,
    shift_cm BLOB NOT NULL, intensity BLOB NOT NULL, saturated BLOB NOT NULL,
    PRIMARY KEY (seq, is_background)
);
-- Derived from the raw spectra, and safe to empty.
CREATE TABLE processed (
    seq INTEGER PRIMARY KEY REFERENCES spectra, recipe TEXT NOT NULL, problem TEXT NOT NULL,
    points BLOB NOT NULL
);
CREATE TABLE moves (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    slide INTEGER REFERENCES slides, x_px REAL, y_px REAL,
    approximate INTEGER NOT NULL, fitted INTEGER NOT NULL, blind INTEGER NOT NULL,
    wrong_slide INTEGER NOT NULL DEFAULT 0, mpp_x REAL, mpp_y REAL
);
CREATE INDEX moves_by_target ON moves (target);
-- `together` is a consensus's readers, as a JSON list.
CREATE TABLE grades (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    value INTEGER CHECK (value IN (-1, 0, 25, 50, 75, 100)), undoes INTEGER REFERENCES grades,
    blind INTEGER NOT NULL, slide INTEGER REFERENCES slides, x_px REAL, y_px REAL,
    mpp_x REAL, mpp_y REAL, field_um REAL NOT NULL, spot_um REAL NOT NULL, spectrum_shown INTEGER,
    stated INTEGER NOT NULL DEFAULT 0, together TEXT
);
CREATE INDEX grades_by_target ON grades (target);
CREATE TABLE adjudications (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    final INTEGER CHECK (final IN (-1, 0, 25, 50, 75, 100)), excluded INTEGER NOT NULL,
    undoes INTEGER REFERENCES adjudications, reason TEXT NOT NULL, note TEXT NOT NULL,
    run INTEGER REFERENCES runs, call INTEGER, slide INTEGER REFERENCES slides, x_px REAL, y_px REAL
);
CREATE INDEX adjudications_by_target ON adjudications (target);
CREATE TABLE notes (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    stage TEXT NOT NULL, text TEXT NOT NULL, deferred INTEGER NOT NULL
);
CREATE INDEX notes_by_target ON notes (target);

-- Maps

-- Its points and spectra are `map_parts`: see map_rows.py.
CREATE TABLE maps (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, patient INTEGER REFERENCES patients,
    specimen TEXT NOT NULL, margin TEXT NOT NULL, seq INTEGER NOT NULL REFERENCES events,
    digest TEXT NOT NULL, points INTEGER NOT NULL, step_mm REAL NOT NULL,
    has_scale INTEGER NOT NULL, from_cm REAL NOT NULL, to_cm REAL NOT NULL, laser_nm REAL,
    calibration TEXT REFERENCES calibrations, has_photo INTEGER NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0, folder_patient TEXT NOT NULL DEFAULT '',
    late_histology_seq INTEGER
);
CREATE TABLE map_parts (
    map INTEGER NOT NULL REFERENCES maps, name TEXT NOT NULL, number INTEGER NOT NULL,
    content BLOB NOT NULL, PRIMARY KEY (map, name, number)
);
-- Each alignment. `landmarks` is a JSON list of [x_mm, y_mm, x_px, y_px].
CREATE TABLE map_placings (
    seq INTEGER PRIMARY KEY REFERENCES events, map INTEGER NOT NULL REFERENCES maps,
    slide INTEGER REFERENCES slides, landmarks TEXT NOT NULL, blind INTEGER NOT NULL
);
-- What labels the points of a map that was disclosed. `outlines` is a JSON list of the seqs of
-- rows of `annotations`.
CREATE TABLE map_references (
    key INTEGER PRIMARY KEY, seq INTEGER NOT NULL REFERENCES events,
    map INTEGER NOT NULL REFERENCES maps, placing INTEGER REFERENCES map_placings,
    mpp_x REAL, mpp_y REAL, outlines TEXT NOT NULL, given_late_by INTEGER REFERENCES readers
);

-- Who was shown what. A row names a target or a map; or, for one that was lost in going back to a
-- backup, the digest of its spectra. See Disclosure in records.py.
CREATE TABLE disclosures (
    key INTEGER PRIMARY KEY, seq INTEGER NOT NULL REFERENCES events,
    reader INTEGER NOT NULL REFERENCES readers, shown TEXT NOT NULL,
    target INTEGER REFERENCES targets, map INTEGER REFERENCES maps, digest TEXT,
    patient INTEGER REFERENCES patients, repeats INTEGER
);
CREATE INDEX disclosures_by_target ON disclosures (target);
CREATE INDEX disclosures_by_map ON disclosures (map) WHERE map IS NOT NULL;
CREATE INDEX disclosures_by_digest ON disclosures (digest) WHERE digest IS NOT NULL;

-- Readers who are waited for, and readers elsewhere

-- `readers` and `measurements` are JSON lists: see reading_plan.py.
CREATE TABLE planned_readers (seq INTEGER PRIMARY KEY REFERENCES events, readers TEXT NOT NULL);
CREATE TABLE waivers (
    seq INTEGER PRIMARY KEY REFERENCES events, readers TEXT NOT NULL, measurements TEXT NOT NULL,
    occasion TEXT NOT NULL
);
CREATE TABLE packets (
    seq INTEGER PRIMARY KEY REFERENCES events, id TEXT NOT NULL,
    reader INTEGER NOT NULL REFERENCES readers
);
-- Each act in a packet that was merged, and the event that stands for it here.
CREATE TABLE merged_work (
    key INTEGER PRIMARY KEY, digest TEXT NOT NULL, seq INTEGER NOT NULL REFERENCES events,
    target INTEGER REFERENCES targets, slide INTEGER REFERENCES slides,
    patient INTEGER REFERENCES patients
);

-- Models, and what they said

-- What a lab has measured of its inks and the like, less the background, so that models name them.
CREATE TABLE contaminants (
    seq INTEGER PRIMARY KEY REFERENCES events, name TEXT NOT NULL, digest TEXT NOT NULL,
    shift_cm BLOB NOT NULL, intensity BLOB NOT NULL, removed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY REFERENCES events, kind TEXT NOT NULL, parent INTEGER REFERENCES runs,
    erased_patients INTEGER NOT NULL DEFAULT 0
);
-- `pieces` is a JSON list of keys of `run_pieces`, which parts share: see run_rows.py.
CREATE TABLE run_parts (
    key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL,
    pieces TEXT NOT NULL
);
CREATE INDEX run_parts_by_run ON run_parts (run, name);
CREATE TABLE run_pieces (key INTEGER PRIMARY KEY, digest INTEGER NOT NULL, content BLOB NOT NULL);
CREATE INDEX run_pieces_by_digest ON run_pieces (digest);
-- `patient_keys` is a JSON list: see model_locks.py.
CREATE TABLE locks (
    seq INTEGER PRIMARY KEY REFERENCES events, run INTEGER NOT NULL REFERENCES runs,
    patient_keys TEXT NOT NULL
);
CREATE TABLE unlocks (
    seq INTEGER PRIMARY KEY REFERENCES events, lock INTEGER NOT NULL REFERENCES locks,
    reason TEXT NOT NULL
);

-- Each time that a folder was watched, and its files: see watch_rows.py.

CREATE TABLE watches (
    seq INTEGER PRIMARY KEY REFERENCES events, folder BLOB NOT NULL, patient TEXT NOT NULL
);
CREATE TABLE watched_files (
    key INTEGER PRIMARY KEY, watch INTEGER NOT NULL REFERENCES watches, name BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha TEXT NOT NULL,
    target INTEGER REFERENCES targets
);
"""

BULKY = ("map_parts", "patients", "points", "run_parts", "run_pieces", "signatures")
"""Their blobs are checked only as they are read, so read them whole, with `Study._rows`.

A study is checked by this list before it is migrated, so no table is ever taken off it.
"""
NOT_CHECKED_ON_OPENING = ("run_pieces",)
"""Each training adds hundreds of rows. `Study.run_part` notices one that is lost or damaged."""
CACHES = ("processed",)

APPEND_ONLY = (
    "adjudications",
    "annotations",
    "calibrations",
    "comments",
    "disclosures",
    "erasures",
    "events",
    "former_names",
    "former_sites",
    "grades",
    "histology",
    "locks",
    "map_parts",
    "map_placings",
    "map_references",
    "merged_work",
    "moves",
    "notes",
    "packets",
    "photo_changes",
    "planned_readers",
    "points",
    "removals",
    "rollbacks",
    "run_parts",
    "run_pieces",
    "runs",
    "shaves",
    "signatures",
    "spectra",
    "unlocks",
    "waivers",
    "watched_files",
    "watches",
)
"""Triggers refuse to update or delete their rows. Only an erasure lifts that."""
