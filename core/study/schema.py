"""The study file's tables: those of format 1, and what format 2 changes in them."""

APPLICATION_ID = 0x52616D52  # "RamR"
FORMAT_VERSION = 2

# As released. A change belongs in the newest format below.
FORMAT_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE readers (
    key INTEGER PRIMARY KEY, name TEXT NOT NULL, place TEXT NOT NULL DEFAULT '{}'
);
CREATE TABLE patients (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, removed INTEGER NOT NULL DEFAULT 0, photo BLOB
);
CREATE TABLE slides (
    key INTEGER PRIMARY KEY, patient INTEGER REFERENCES patients, name TEXT NOT NULL,
    path TEXT NOT NULL, fingerprint TEXT NOT NULL,
    left_px INTEGER NOT NULL, top_px INTEGER NOT NULL,
    right_px INTEGER NOT NULL, bottom_px INTEGER NOT NULL,
    mpp_x REAL, mpp_y REAL, removed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE targets (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, patient INTEGER REFERENCES patients,
    region TEXT NOT NULL, stage_x_mm REAL, stage_y_mm REAL, removed INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX target_ids ON targets (label, ifnull(patient, 0)) WHERE NOT removed;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY, reader INTEGER NOT NULL REFERENCES readers, utc TEXT NOT NULL,
    action TEXT NOT NULL, target INTEGER REFERENCES targets, detail TEXT NOT NULL
);
CREATE TABLE spectra (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    digest TEXT NOT NULL, from_cm REAL NOT NULL, to_cm REAL NOT NULL, laser_nm REAL
);
CREATE TABLE points (
    seq INTEGER NOT NULL REFERENCES spectra, is_background INTEGER NOT NULL,
    shift_cm BLOB NOT NULL, intensity BLOB NOT NULL, saturated BLOB NOT NULL,
    PRIMARY KEY (seq, is_background)
);
CREATE TABLE moves (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    slide INTEGER REFERENCES slides, x_px REAL, y_px REAL,
    approximate INTEGER NOT NULL, fitted INTEGER NOT NULL, blind INTEGER NOT NULL
);
CREATE TABLE grades (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    value INTEGER CHECK (value IN (-1, 0, 25, 50, 75, 100)), undoes INTEGER REFERENCES grades,
    blind INTEGER NOT NULL, slide INTEGER REFERENCES slides, x_px REAL, y_px REAL,
    mpp_x REAL, mpp_y REAL, field_um REAL NOT NULL, spot_um REAL NOT NULL, spectrum_shown INTEGER
);
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY REFERENCES events, kind TEXT NOT NULL, parent INTEGER REFERENCES runs
);
CREATE TABLE run_parts (
    key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL,
    json BLOB NOT NULL
);
CREATE INDEX run_parts_by_run ON run_parts (run, name);
CREATE TABLE adjudications (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    final INTEGER CHECK (final IN (-1, 0, 25, 50, 75, 100)), excluded INTEGER NOT NULL,
    undoes INTEGER REFERENCES adjudications, reason TEXT NOT NULL, note TEXT NOT NULL,
    run INTEGER REFERENCES runs, call INTEGER, slide INTEGER REFERENCES slides, x_px REAL, y_px REAL
);
CREATE TABLE unblindings (
    target INTEGER NOT NULL REFERENCES targets, reader INTEGER NOT NULL REFERENCES readers,
    seq INTEGER NOT NULL REFERENCES events, PRIMARY KEY (target, reader)
) WITHOUT ROWID;

-- Derived from the raw spectra, and safe to empty.
CREATE TABLE processed (
    seq INTEGER PRIMARY KEY REFERENCES spectra, grid TEXT NOT NULL, problem TEXT NOT NULL,
    points BLOB NOT NULL
);
CREATE INDEX events_by_target ON events (target);
CREATE INDEX spectra_by_target ON spectra (target);
CREATE INDEX moves_by_target ON moves (target);
CREATE INDEX grades_by_target ON grades (target);
CREATE INDEX adjudications_by_target ON adjudications (target);
"""

# New studies and migrated ones both run this, in one transaction. It may update any table.
FORMAT_2 = """
DELETE FROM processed;
ALTER TABLE processed RENAME grid TO recipe;

-- See checksums.py.
CREATE TABLE checksums (name TEXT PRIMARY KEY, total INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE digests (digest INTEGER PRIMARY KEY);
-- The targets that each of the last commits touched, so that a read-only window reads only those.
CREATE TABLE commits (key INTEGER PRIMARY KEY, targets TEXT NOT NULL);

ALTER TABLE targets ADD specimen TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD margin TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD tissue TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD tissue_by INTEGER REFERENCES readers;
ALTER TABLE targets ADD photo_x REAL;
ALTER TABLE targets ADD photo_y REAL;
ALTER TABLE targets ADD folder_patient TEXT NOT NULL DEFAULT '';
CREATE INDEX spectra_by_digest ON spectra (digest);

-- Each holds the instrument's raw axis, and what turned it into the stored one.
CREATE TABLE calibrations (fingerprint TEXT PRIMARY KEY, json TEXT NOT NULL);
ALTER TABLE spectra ADD calibration TEXT REFERENCES calibrations;

ALTER TABLE moves ADD wrong_slide INTEGER NOT NULL DEFAULT 0;
ALTER TABLE moves ADD mpp_x REAL;
ALTER TABLE moves ADD mpp_y REAL;
UPDATE runs SET kind = CASE kind
    WHEN 'trained model' THEN 'trained' WHEN 'loaded model' THEN 'loaded'
    WHEN 'scored new targets' THEN 'extended' WHEN 'resampled map' THEN 'resampled' END;
UPDATE moves SET (mpp_x, mpp_y) = (SELECT mpp_x, mpp_y FROM slides WHERE key = moves.slide);

ALTER TABLE grades ADD stated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE grades ADD together TEXT;  -- a consensus's readers, as a JSON list

-- Who has seen other readers' grades. `unblindings` is who has seen the model's output too.
CREATE TABLE grades_seen (
    target INTEGER NOT NULL REFERENCES targets, reader INTEGER NOT NULL REFERENCES readers,
    seq INTEGER NOT NULL REFERENCES events, PRIMARY KEY (target, reader)
) WITHOUT ROWID;

CREATE TABLE notes (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    stage TEXT NOT NULL, text TEXT NOT NULL, deferred INTEGER NOT NULL
);
CREATE INDEX notes_by_target ON notes (target);

-- A row for each drawing, change and deletion. `annotation` is the seq of its first row.
CREATE TABLE annotations (
    seq INTEGER PRIMARY KEY REFERENCES events, annotation INTEGER NOT NULL,
    slide INTEGER NOT NULL REFERENCES slides, uid TEXT NOT NULL,
    author INTEGER NOT NULL REFERENCES readers, blind INTEGER NOT NULL, deleted INTEGER NOT NULL,
    form TEXT NOT NULL, class TEXT NOT NULL, label TEXT NOT NULL, margin TEXT NOT NULL,
    wkb BLOB NOT NULL
);

-- A case. One without a patient is that of the targets which have none.
CREATE TABLE photo_changes (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients
);
CREATE TABLE comments (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    text TEXT NOT NULL
);
CREATE TABLE signatures (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    digest TEXT NOT NULL, pdf BLOB NOT NULL
);

-- `seq` is where it was added. Its points and spectra are `map_parts`: see map_rows.py.
CREATE TABLE maps (
    key INTEGER PRIMARY KEY, label TEXT NOT NULL, patient INTEGER REFERENCES patients,
    specimen TEXT NOT NULL, margin TEXT NOT NULL, seq INTEGER NOT NULL REFERENCES events,
    digest TEXT NOT NULL, points INTEGER NOT NULL, step_mm REAL NOT NULL,
    has_scale INTEGER NOT NULL, from_cm REAL NOT NULL, to_cm REAL NOT NULL, laser_nm REAL,
    calibration TEXT REFERENCES calibrations, has_photo INTEGER NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0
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
CREATE TABLE maps_seen (
    map INTEGER NOT NULL REFERENCES maps, reader INTEGER NOT NULL REFERENCES readers,
    seq INTEGER NOT NULL REFERENCES events, PRIMARY KEY (map, reader)
) WITHOUT ROWID;

-- Each time that a folder was watched, and its files: see watch_rows.py.
CREATE TABLE watches (
    seq INTEGER PRIMARY KEY REFERENCES events, folder BLOB NOT NULL, patient TEXT NOT NULL
);
CREATE TABLE watched_files (
    key INTEGER PRIMARY KEY, watch INTEGER NOT NULL REFERENCES watches, name BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha TEXT NOT NULL,
    target INTEGER REFERENCES targets
);

-- Each removal, and each restoring, of one patient, slide, target or map.
CREATE TABLE removals (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER REFERENCES patients,
    slide INTEGER REFERENCES slides, target INTEGER REFERENCES targets,
    map INTEGER REFERENCES maps, removed INTEGER NOT NULL, with_patient INTEGER NOT NULL
);
CREATE INDEX removals_by_target ON removals (target);
-- Format 1 told of removals only in the audit trail's words.
INSERT INTO removals (seq, target, slide, removed, with_patient)
SELECT e.seq, t.key, s.key, 1, ifnull(p.removed, 0) FROM events e
LEFT JOIN targets t ON t.key = e.target
LEFT JOIN slides s ON s.key = (
    SELECT max(key) FROM slides WHERE e.action = 'removed slide' AND removed AND name = e.detail
)
LEFT JOIN patients p ON p.key = ifnull(t.patient, s.patient)
WHERE e.action IN ('removed target', 'removed slide');
"""

BULKY = ("map_parts", "patients", "points", "run_parts", "signatures")
"""Their blobs are checked only as they are read, so read them whole, with `Study._rows`."""
CACHES = ("processed",)

APPEND_ONLY = (
    "adjudications",
    "annotations",
    "calibrations",
    "comments",
    "events",
    "grades",
    "grades_seen",
    "map_parts",
    "map_placings",
    "maps_seen",
    "moves",
    "notes",
    "photo_changes",
    "points",
    "removals",
    "run_parts",
    "runs",
    "signatures",
    "spectra",
    "unblindings",
    "watched_files",
    "watches",
)
"""Triggers refuse to update or delete their rows."""
