"""The SQL that takes a study from each format to the next. schema.py explains the tables."""

TO_FORMAT_2 = """
DELETE FROM processed;
ALTER TABLE processed RENAME grid TO recipe;

CREATE TABLE checksums (name TEXT PRIMARY KEY, total INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE digests (digest INTEGER PRIMARY KEY);
CREATE TABLE commits (key INTEGER PRIMARY KEY, targets TEXT NOT NULL);

ALTER TABLE targets ADD specimen TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD margin TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD tissue TEXT NOT NULL DEFAULT '';
ALTER TABLE targets ADD tissue_by INTEGER REFERENCES readers;
ALTER TABLE targets ADD photo_x REAL;
ALTER TABLE targets ADD photo_y REAL;
ALTER TABLE targets ADD folder_patient TEXT NOT NULL DEFAULT '';
CREATE INDEX spectra_by_digest ON spectra (digest);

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
ALTER TABLE grades ADD together TEXT;

CREATE TABLE grades_seen (
    target INTEGER NOT NULL REFERENCES targets, reader INTEGER NOT NULL REFERENCES readers,
    seq INTEGER NOT NULL REFERENCES events, PRIMARY KEY (target, reader)
) WITHOUT ROWID;

CREATE TABLE notes (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER NOT NULL REFERENCES targets,
    stage TEXT NOT NULL, text TEXT NOT NULL, deferred INTEGER NOT NULL
);
CREATE INDEX notes_by_target ON notes (target);

CREATE TABLE annotations (
    seq INTEGER PRIMARY KEY REFERENCES events, annotation INTEGER NOT NULL,
    slide INTEGER NOT NULL REFERENCES slides, uid TEXT NOT NULL,
    author INTEGER NOT NULL REFERENCES readers, blind INTEGER NOT NULL, deleted INTEGER NOT NULL,
    form TEXT NOT NULL, class TEXT NOT NULL, label TEXT NOT NULL, margin TEXT NOT NULL,
    wkb BLOB NOT NULL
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
    digest TEXT NOT NULL, pdf BLOB NOT NULL
);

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
CREATE TABLE map_placings (
    seq INTEGER PRIMARY KEY REFERENCES events, map INTEGER NOT NULL REFERENCES maps,
    slide INTEGER REFERENCES slides, landmarks TEXT NOT NULL, blind INTEGER NOT NULL
);
CREATE TABLE maps_seen (
    map INTEGER NOT NULL REFERENCES maps, reader INTEGER NOT NULL REFERENCES readers,
    seq INTEGER NOT NULL REFERENCES events, PRIMARY KEY (map, reader)
) WITHOUT ROWID;

CREATE TABLE watches (
    seq INTEGER PRIMARY KEY REFERENCES events, folder BLOB NOT NULL, patient TEXT NOT NULL
);
CREATE TABLE watched_files (
    key INTEGER PRIMARY KEY, watch INTEGER NOT NULL REFERENCES watches, name BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sha TEXT NOT NULL,
    target INTEGER REFERENCES targets
);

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

TO_FORMAT_3 = """
CREATE TABLE identity (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- Not drawn at random, since copies of one study may be migrated on different computers.
INSERT INTO identity
SELECT 'study', utc FROM events ORDER BY seq LIMIT 1;
ALTER TABLE commits ADD token TEXT NOT NULL DEFAULT '';
ALTER TABLE slides ADD orientation INTEGER NOT NULL DEFAULT 1;
ALTER TABLE maps ADD folder_patient TEXT NOT NULL DEFAULT '';
CREATE TABLE written_files (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE contaminants (
    seq INTEGER PRIMARY KEY REFERENCES events, name TEXT NOT NULL, digest TEXT NOT NULL,
    shift_cm BLOB NOT NULL, intensity BLOB NOT NULL, removed INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE rollbacks (
    seq INTEGER PRIMARY KEY REFERENCES events, backup_utc TEXT NOT NULL, in_doubt INTEGER NOT NULL
);
CREATE TABLE erasures (seq INTEGER PRIMARY KEY REFERENCES events);
ALTER TABLE runs ADD erased_patients INTEGER NOT NULL DEFAULT 0;
-- old_events.py fills it.
CREATE TABLE former_names (
    kind TEXT NOT NULL, subject INTEGER NOT NULL, name TEXT NOT NULL,
    PRIMARY KEY (kind, subject, name)
) WITHOUT ROWID;

ALTER TABLE targets ADD repeat_of INTEGER REFERENCES targets;
ALTER TABLE targets ADD late_histology_seq INTEGER;
ALTER TABLE maps ADD late_histology_seq INTEGER;
ALTER TABLE spectra ADD map_digest TEXT;
ALTER TABLE signatures ADD run INTEGER REFERENCES runs;
ALTER TABLE signatures ADD reason TEXT NOT NULL DEFAULT '';
ALTER TABLE signatures ADD facts TEXT NOT NULL DEFAULT '';
UPDATE signatures SET run = (
    SELECT max(seq) FROM runs WHERE parent IS NULL AND runs.seq < signatures.seq
);
CREATE TABLE specimens (
    key INTEGER PRIMARY KEY, patient INTEGER NOT NULL REFERENCES patients, name TEXT NOT NULL
);
CREATE TABLE histology (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients,
    specimen INTEGER NOT NULL REFERENCES specimens, margin TEXT NOT NULL, histology TEXT,
    invasive_mm REAL, invasive_bound TEXT, dcis_mm REAL, dcis_bound TEXT, blind INTEGER NOT NULL
);
CREATE TABLE shaves (
    seq INTEGER PRIMARY KEY REFERENCES events, patient INTEGER NOT NULL REFERENCES patients,
    specimen INTEGER NOT NULL REFERENCES specimens, replaces INTEGER NOT NULL REFERENCES specimens,
    margin TEXT NOT NULL
);
CREATE TABLE former_sites (
    seq INTEGER PRIMARY KEY REFERENCES events, target INTEGER REFERENCES targets,
    map INTEGER REFERENCES maps, specimen INTEGER REFERENCES specimens, margin TEXT NOT NULL,
    repeat_of INTEGER
);
CREATE TABLE patient_details (
    patient INTEGER PRIMARY KEY REFERENCES patients, operation TEXT NOT NULL, side TEXT NOT NULL,
    diagnosis TEXT NOT NULL, neoadjuvant TEXT NOT NULL, age_group TEXT NOT NULL
);
CREATE TABLE locks (
    seq INTEGER PRIMARY KEY REFERENCES events, run INTEGER NOT NULL REFERENCES runs,
    patient_keys TEXT NOT NULL
);
CREATE TABLE unlocks (
    seq INTEGER PRIMARY KEY REFERENCES events, lock INTEGER NOT NULL REFERENCES locks,
    reason TEXT NOT NULL
);
CREATE TABLE planned_readers (seq INTEGER PRIMARY KEY REFERENCES events, readers TEXT NOT NULL);
CREATE TABLE waivers (
    seq INTEGER PRIMARY KEY REFERENCES events, readers TEXT NOT NULL, measurements TEXT NOT NULL,
    occasion TEXT NOT NULL
);
CREATE TABLE packets (
    seq INTEGER PRIMARY KEY REFERENCES events, id TEXT NOT NULL,
    reader INTEGER NOT NULL REFERENCES readers
);
CREATE TABLE merged_work (
    key INTEGER PRIMARY KEY, digest TEXT NOT NULL, seq INTEGER NOT NULL REFERENCES events,
    target INTEGER REFERENCES targets, slide INTEGER REFERENCES slides,
    patient INTEGER REFERENCES patients
);

-- old_runs.py moves the parts over.
DROP INDEX run_parts_by_run;
ALTER TABLE run_parts RENAME TO old_run_parts;
CREATE TABLE run_parts (
    key INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, name TEXT NOT NULL,
    pieces TEXT NOT NULL
);
CREATE INDEX run_parts_by_run ON run_parts (run, name);
CREATE TABLE run_pieces (key INTEGER PRIMARY KEY, digest INTEGER NOT NULL, content BLOB NOT NULL);
CREATE INDEX run_pieces_by_digest ON run_pieces (digest);

CREATE TABLE disclosures (
    key INTEGER PRIMARY KEY, seq INTEGER NOT NULL REFERENCES events,
    reader INTEGER NOT NULL REFERENCES readers, shown TEXT NOT NULL,
    target INTEGER REFERENCES targets, map INTEGER REFERENCES maps, digest TEXT,
    patient INTEGER REFERENCES patients, repeats INTEGER
);
CREATE INDEX disclosures_by_target ON disclosures (target);
CREATE INDEX disclosures_by_map ON disclosures (map) WHERE map IS NOT NULL;
CREATE INDEX disclosures_by_digest ON disclosures (digest) WHERE digest IS NOT NULL;
INSERT INTO disclosures (seq, reader, shown, target, patient)
SELECT seq, reader, shown, target, patient FROM (
    SELECT *, 'results' shown FROM unblindings UNION ALL SELECT *, 'grades' FROM grades_seen
) JOIN targets ON key = target ORDER BY seq;
INSERT INTO disclosures (seq, reader, shown, map, patient)
SELECT seen.seq, reader, 'results', map, patient FROM maps_seen seen JOIN maps ON key = map
ORDER BY seen.seq;
DROP TABLE unblindings;
DROP TABLE grades_seen;
DROP TABLE maps_seen;

CREATE TABLE map_references (
    key INTEGER PRIMARY KEY, seq INTEGER NOT NULL REFERENCES events,
    map INTEGER NOT NULL REFERENCES maps, placing INTEGER REFERENCES map_placings,
    mpp_x REAL, mpp_y REAL, outlines TEXT NOT NULL, given_late_by INTEGER REFERENCES readers
);
-- A map that was seen keeps the reference that format 2 gave it: its last blind alignment, and
-- that slide's blind outlines, each drawn before its author saw the map.
INSERT INTO map_references (seq, map, placing, mpp_x, mpp_y, outlines)
SELECT (SELECT min(seq) FROM disclosures WHERE map = m.key), m.key,
    iif(s.key, p.seq, NULL), s.mpp_x, s.mpp_y, (
        SELECT json_group_array(a.seq) FROM annotations a
        WHERE a.slide = s.key AND NOT a.deleted AND a.form = 'outline'
        AND a.class IN ('tumor', 'invasive', 'in situ', 'healthy', 'necrosis')
        AND a.seq = (SELECT max(seq) FROM annotations WHERE annotation = a.annotation AND blind)
        AND NOT EXISTS (
            SELECT 1 FROM disclosures d WHERE d.map = m.key AND d.reader = a.author
            AND d.seq < a.seq
        )
    )
FROM maps m
LEFT JOIN map_placings p ON p.seq = (SELECT max(seq) FROM map_placings WHERE map = m.key AND blind)
LEFT JOIN slides s ON s.key = p.slide AND NOT s.removed AND ifnull(s.patient = m.patient, 1)
WHERE m.key IN (SELECT map FROM disclosures);
"""
