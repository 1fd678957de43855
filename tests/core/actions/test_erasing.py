"""Erasing a patient leaves no byte of their ids, and changes nothing of anybody else's."""

import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from core.actions import annotations, erasing, grading, maps, patients, removal, signing, targets
from core.actions.histology import declare_shave, state_histology
from core.actions.patient_details import set_patient_details
from core.actions.recovery import go_back_to_backup
from core.errors import Cancelled, UserError
from core.models.settings import Settings
from core.results.cases.case import Case
from core.results.cases.signature import Status
from core.results.reading import read_results
from core.results.stored_run import stored_runs
from core.scoring.scoring import score_new_maps, score_new_targets, score_study
from core.scoring.training import train_study
from core.study import backups, checksums, database, old_copies, scrubbing, watch_rows
from core.study.margin_records import PatientDetails
from core.study.records import MeasurementDetails, Stage, TargetDetails
from core.study.store import Study
from core.study.watch_rows import WatchedFile
from main import commands
from tests.acts import decide, see_maps, unblind
from tests.simulated import build_study, tissue
from tests.simulated_maps import add_aligned_map, disc, grid_mm, measured_map

ID, FORMER_ID = "ZX-90417", "Quilla Varnhagen"
ANY_SPELLING = re.compile(rb"zx.?90417|varnhagen", re.IGNORECASE)


def edit_target(study, key, **changes):
    targets.edit_target(study, "AB", key, replace(study.snapshot.targets[key].details, **changes))


def sign(study, patient):
    see_maps(study, "AB", study.snapshot.maps)
    unblind(study, "AB", study.snapshot.targets)
    case = Case.of(read_results(study), patient)
    pdf = f"%PDF of {study.snapshot.patients[patient]}".encode()
    signing.sign(study, 1, case, pdf, "2026-01-01T00:00:00+00:00", "Once more")


@pytest.fixture(scope="module")
def entangled_folder(tmp_path_factory):
    """Patient 4, who has the highest keys, is mentioned wherever text can be."""
    folder = tmp_path_factory.mktemp("entangled")
    with Study(build_study(folder, each=6)) as study:
        patients.rename_patient(study, "AB", 4, FORMER_ID)
        patients.rename_slide(study, "AB", 4, f"{FORMER_ID} A1")
        for patient in (2, 4):
            add_aligned_map(study, "AB", patient, points_mm=grid_mm(6, 6, 0.5))
        edit_target(study, 19, label="quilla_varnhagen_1", specimen=f"{FORMER_ID} left")
        patients.rename_patient(study, "AB", 4, ID)
        edit_target(study, 20, label=f"{ID}_2", margin="deep")
        train_study(study, "AB", Settings(), name=f"With {ID}")
        unblind(study, "AB", study.snapshot.targets)
        edit_target(study, 20, patient=2)
        score_new_targets(study, "AB")
        grading.write_note(study, "AB", 1, Stage.REVIEW, f"Like {FORMER_ID}'s", deferred=False)
        decide(study, "AB", 2, 50, note="As in zx90417")
        annotations.draw(study, "AB", 1, replace(disc(), label=f"See {ID}"))
        targets.add_target(study, "AB", TargetDetails("Stray"), folder_patient=ID)
        with study.edit("AB") as edit:
            watch = watch_rows.add_watch(edit, folder / FORMER_ID, ID)
            files = [WatchedFile(f"{ID}_{key}.txt", 1, 1, "", key) for key in (None, 20, 21)]
            watch_rows.add_files(edit, watch, files)
            edit.remember_place({"patient": ID})
            edit.relink_slide(3, folder / f"{ID} and others" / "3.tif")
        for patient in (2, 4):
            state_histology(study, "AB", patient, f"{ID} left", "deep", "close", "<1")
            declare_shave(study, "AB", patient, f"{ID} shave", f"{ID} left", "deep")
            set_patient_details(study, "AB", patient, PatientDetails(diagnosis=f"As {ID}"))
        with study.edit("AB") as edit:
            edit.lock_model(study.snapshot.runs[0].stamp.seq, study.snapshot.patients, f"With {ID}")
            edit.unlock_model(f"{ID} withdrew")
            edit.add_signature(
                3, "0", b"%PDF", "2026-01-01T00:00:00+00:00", None, f"Not {ID}", f'["{ID}"]'
            )
        for patient in (2, 3, 4):
            signing.set_comment(study, "AB", patient, f"Compare {ID}." if patient != 3 else "Fine")
            sign(study, patient)
        signing.set_comment(study, "AB", 3, "Changed since")
        removal.remove_target(study, "AB", 24)
    for name in ("damaged", "format 2 backup 2"):
        shutil.copy(folder / "trial.study", folder / f"trial ({name}).study")
    return folder


@pytest.fixture
def path(entangled_folder, tmp_path):
    return shutil.copytree(entangled_folder, tmp_path / "lab") / "trial.study"


def files_with_the_id(path):
    files = (file for file in path.parent.rglob("*") if file.is_file())
    return [file.name for file in files if ANY_SPELLING.search(file.read_bytes())]


def of_the_others(study):
    results = read_results(study)
    rows = [
        (row.key, row.grades.reference, row.grades.final, row.target.grades, row.target.disclosures)
        + ((row.p_tumor, row.opinion.call, row.opinion.source, row.flags) if row.opinion else ())
        for row in (*results.rows.values(), *results.withdrawn.values())
        if study.snapshot.target(row.key).patient != 4
    ]
    cases = [Case.of(results, patient) for patient in (1, 2, 3)]
    signatures = [study.snapshot.signatures[patient] for patient in (2, 3)]
    return (
        sorted(rows, key=lambda row: row[0]),
        [results.maps[1].scores.headline.tobytes(), results.maps[1].labels.tolist()],
        [Status.of(case).word for case in cases],
        [(signature.stamp, study.signed_report(signature)) for signature in signatures],
        results.model.fingerprint,
    )


def assert_whole(path):
    with closing(database.connect(path)) as db:
        checksums.check_everything(db)
        assert not db.execute("PRAGMA foreign_key_check").fetchall()


def test_no_byte_of_any_id_is_left_and_the_others_are_as_they_were(path):
    with Study(path) as study:
        study._db.execute("PRAGMA secure_delete = OFF")  # as SQLite is built for Windows
        before, spectrum = of_the_others(study), study.raw(study.snapshot.targets[19].spectrum)[0]
        assert before[2] == ["Draft", "Signed", "Changed since signing"]
        question = erasing.question(study, 4)
        said = " ".join(erasing.erase_patient(study, "AB", 4))
        assert files_with_the_id(path) == []
        assert spectrum.intensity[:20].tobytes() not in path.read_bytes()
        assert of_the_others(study) == before
        now, (run,) = study.snapshot, stored_runs(study)
        assert list(run.entries) == [*range(1, 19), 20] and list(run.maps_in_training) == [1]
        assert not study.run_part(run.seq, "map 2") and run.model.name == "With [erased]"
        grading.write_note(study, "AB", 3, Stage.GRADE, "Work goes on", deferred=False)
    assert "5 targets, 1 map and 1 slide" in question and "1 target without a patient" in question
    assert all('"trial (damaged).study"' in text for text in (question, said))
    assert "signed reports of P2 and P3" in said and "path of Slide 3" in said
    assert (now.targets[20].label, now.comments[2]) == ("[erased]_2", "Compare [erased].")
    assert {*now.patients, *now.slides, *now.comments, *now.signatures} == {1, 2, 3}
    assert [site.patient for site in now.margins.statements] == list(now.patient_details) == [2]
    assert not now.removed.targets and list(now.maps) == [1]
    assert not old_copies.set_aside_beside(path) and files_with_the_id(path) == []
    for file in (path, *(backup.path for backup in backups.of(path))):
        assert_whole(file)


def test_what_stays_is_a_count_and_a_model_that_is_out_of_date(path, cli):
    assert "out of date. Train again" in cli("erase", path, "--patient", ID, "--yes")
    summary = cli("summary", path)
    assert "Besides these, 1 patient was erased." in summary and "1 erased patient" in summary
    cli("export", path, path.with_name("out.xlsx"))
    cli("report", path, path.with_name("out.pdf"))
    assert "erased patient" not in cli("train", path)
    with Study(path) as study:
        assert [event.action for event in study.audit_trail()].count("erased a patient") == 1
        patient = patients.add_patient(study, "AB", ID)
        assert (patient, targets.add_target(study, "AB", TargetDetails("T", patient))) == (5, 26)
        with pytest.raises(sqlite3.IntegrityError, match="only ever added to"):
            study._db.execute("DELETE FROM events")


def test_a_model_that_did_not_learn_from_them_is_not_out_of_date(trained):
    patient = patients.add_patient(trained, "AB", "P5")
    key = targets.add_target(trained, "AB", TargetDetails("T1", patient))
    targets.set_spectrum(trained, "AB", key, tissue(1, 1, seed=9)[0][0], None)
    score_new_targets(trained, "AB")
    removal.remove_patient(trained, "AB", patient)
    erasing.erase_patient(trained, "AB", erasing.patient_named(trained, "P5"))
    assert read_results(trained).out_of_date == ""
    assert targets.add_target(trained, "AB", TargetDetails("New", 1)) == key + 1
    score_study(trained, "AB", read_results(trained).model)
    erasing.erase_patient(trained, "AB", 2)
    assert read_results(trained).out_of_date == "1 erased patient"


def test_a_short_id_mangles_nothing_else(trained):
    patients.rename_patient(trained, "AB", 2, "P10")
    patients.rename_patient(trained, "AB", 1, "1")
    edit_target(trained, 13, label="P1")
    signing.set_comment(trained, "AB", 2, "P10 is 1 mm from ink, as in patient 1 (P1).")
    erasing.erase_patient(trained, "AB", 1)
    now = trained.snapshot
    assert now.comments[2] == "P10 is 1 mm from ink, as in patient [erased] ([erased])."
    assert now.targets[13].label == "P1" and now.slides[2].path.exists()


def test_a_map_that_is_now_another_patients_keeps_its_fixed_reference(trained):
    key = add_aligned_map(trained, "AB", 1, points_mm=grid_mm(6, 6, 0.5))
    score_new_maps(trained, "AB")
    see_maps(trained, "AB", [key])
    maps.edit_map(trained, "AB", key, MeasurementDetails("P1 map", 2))
    labels = read_results(trained).maps[key].labels
    erasing.erase_patient(trained, "AB", 1)
    result = read_results(trained).maps[key]
    assert labels.max() == 1 and (result.labels == labels).all()
    assert result.record.label == "[erased] map"
    assert_whole(trained.path)


def test_a_read_only_window_drops_the_patient(path):
    with Study(path) as study, Study(path, write=False) as follower:
        earlier = read_results(follower)
        erasing.erase_patient(study, "AB", 4)
        assert follower.refresh()
        results = read_results(follower, earlier)
        assert results.rows.keys() == study.snapshot.targets.keys() and not results.removed_maps
        assert results.model.name == "With [erased]" and not results.snapshot.removed.targets
        assert all(
            drawn.slide != 4 for drawn in results.snapshot.annotation_history.latest.values()
        )
        with pytest.raises(UserError, match="read-only"):
            erasing.erase_patient(follower, "AB", 1)


def test_going_back_to_a_backup_does_not_bring_them_back(path, cli):
    cli("erase", path, "--patient", ID, "--yes")
    path.write_bytes(bytes(4096) + path.read_bytes()[4096:])
    go_back_to_backup(path)
    with Study(path) as study:
        assert (list(study.snapshot.patients), study.snapshot.erased_patients) == ([1, 2, 3], 1)
    assert files_with_the_id(path) == []


def test_what_a_kill_leaves_at_any_step_is_whole_and_can_be_finished(path, cli, monkeypatch):
    moments, unlink = [], Path.unlink

    def keep_moment(*_):
        moments.append(shutil.copytree(path.parent, path.parents[1] / str(len(moments))))

    def unlink_then_keep(file, missing_ok=False):
        existed = file.exists()
        unlink(file, missing_ok)
        if existed and "erasing" not in file.name:
            keep_moment()

    with Study(path) as study, monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink_then_keep)
        erasing.erase_patient(study, "AB", 4, keep_moment)
    assert len(moments) >= 7
    for folder in moments[1::2]:
        left = folder / path.name
        assert_whole(left)
        assert_whole(backups.of(left)[0].path)
        cli("erase", left, "--patient", ID, "--yes")
        assert files_with_the_id(left) == []


def test_the_old_end_of_a_file_that_was_not_shortened_goes_on_opening(trained_path):
    with trained_path.open("ab") as file:
        file.write(ID.encode() * 1024)
    Study(trained_path).close()
    assert files_with_the_id(trained_path) == []


@pytest.mark.parametrize("full_from", ["Copying", "Erasing", "Replacing", "the last step"])
def test_a_full_disk_leaves_the_study_as_it_was(path, monkeypatch, full_from):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    limits, delete_all = resource.getrlimit(resource.RLIMIT_FSIZE), old_copies.delete_all

    def fill_disk(_done, doing):
        if doing.startswith(full_from):
            resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))

    def delete_then_fill(*args, **kwargs):
        delete_all(*args, **kwargs)
        fill_disk(1, "the last step")

    monkeypatch.setattr(old_copies, "delete_all", delete_then_fill)
    with Study(path) as study:
        before = path.read_bytes()
        try:
            with pytest.raises(UserError, match="full"):
                erasing.erase_patient(study, "AB", 4, fill_disk)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert 4 in study.snapshot.patients and study.photo(4) is None and backups.of(path)
        assert path.read_bytes() == before and not list(path.parent.rglob(".*.study"))
        full_from = "never"
        erasing.erase_patient(study, "AB", 4)
    assert files_with_the_id(path) == []


def test_nothing_changes_without_a_yes_or_after_cancelling(path, cli):
    def cancel(_done, doing):
        if doing == "Replacing the backups":
            raise Cancelled

    before = path.read_bytes(), sorted(files_with_the_id(path))
    asked = CliRunner().invoke(commands, ["erase", str(path), "--patient", ID], input="\n")
    assert asked.exit_code == 1 and "cannot reach" in asked.output
    assert 'no patient "P"' in cli("erase", path, "--patient", "P", "--yes", status=1)
    assert (path.read_bytes(), sorted(files_with_the_id(path))) == before
    with Study(path) as study, pytest.raises(Cancelled):
        erasing.erase_patient(study, "AB", 4, cancel)
    assert path.read_bytes() == before[0] and len(old_copies.set_aside_beside(path)) == 2


@pytest.mark.parametrize("archive", ["v1.zip", "v2.zip"])
def test_an_old_study_is_erased_with_the_copy_that_its_migration_made(tmp_path, cli, archive):
    shutil.unpack_archive(Path(__file__).parents[2] / "formats" / archive, tmp_path)
    path = tmp_path / "trial.study"
    assert "backup).study" in cli("erase", path, "--patient", "P1", "--yes")
    assert list(tmp_path.glob("*.study")) == [path] and b"1_Private" not in path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        assert not re.search(r"\bP1\b", "".join(db.iterdump()))
    assert_whole(path)
    assert "1 patient was erased" in cli("summary", path)


def test_every_column_of_text_is_scrubbed_or_can_hold_no_id(trained):
    """If this fails: add the column to scrubbing.py, or here if only the program writes it."""
    own_words = {
        *("digest", "fingerprint", "sha", "sha256", "calibration", "token", "utc", "backup_utc"),
        *("action", "kind", "shown", "stage", "form", "class", "region", "recipe", "problem"),
        *("together", "landmarks", "outlines", "pieces", "targets", "json", "patient_keys"),
        *("histology", "invasive_bound", "dcis_bound", "readers", "measurements", "occasion"),
        *("packets.id", "spectra.map_digest"),
        *("checksums.name", "identity.name", "identity.value", "map_parts.name"),
        *("readers.name", "run_parts.name", "settings.name", "patients.label"),
    }
    scrubbed = {
        *("events.detail", "former_names.name", "readers.place", "settings.value", "slides.path"),
        *("targets.folder_patient", "maps.folder_patient", "watches.patient", "contaminants.name"),
        *("signatures.facts", "unlocks.reason"),
        *(f"{table}.{name}" for table, name in scrubbing.MARGIN_LABELS.items()),
        *(f"{table}.{name}" for table, (names, _) in scrubbing.FREE_TEXT.items() for name in names),
        *(f"{table}.{name}" for table, names in scrubbing.LABELS.items() for name in names),
    }
    columns = trained._db.execute(
        "SELECT own.name, col.name FROM sqlite_schema own, pragma_table_info(own.name) col "
        "WHERE own.type = 'table' AND col.type = 'TEXT'"
    )
    unknown = {f"{table}.{name}" for table, name in columns if name not in own_words}
    assert unknown - own_words - scrubbed == set()


def test_the_question_names_what_came_from_their_folder_and_has_no_patient(trained):
    targets.add_target(trained, "AB", TargetDetails("stray"), folder_patient="p04")
    small = measured_map(0, grid_mm(4, 3, 1.0))
    maps.add_map(trained, "AB", MeasurementDetails("M9"), small, folder_patient="P4")
    assert "Not erased: 1 target and 1 map without a patient" in erasing.question(trained, 4)
    assert "Not erased" not in erasing.question(trained, 3)
