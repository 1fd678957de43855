"""Nothing about a validation patient reaches a locked model, and unlocking hides nothing."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from core.actions import erasing, grading, patients, removal, targets
from core.actions.contaminants import add_contaminant
from core.actions.locking import lock_model, unlock_model
from core.actions.settings import change_settings
from core.errors import UserError
from core.models.contaminants import Contaminant
from core.models.settings import Settings
from core.results.cohorts import Cohorts
from core.results.reading import read_results
from core.review.cohorts import Cohort, shows_spectrum
from core.scoring.resampling import resample_study
from core.scoring.scoring import score_new_targets, score_study
from core.scoring.training import train_study
from core.spectra.spectrum import Spectrum
from core.study.model_file import save_model
from core.study.records import Position, TargetDetails
from core.study.store import Study
from tests.acts import move, unblind
from tests.simulated import SHIFT_CM, tissue, tissue_table


def add_patient(study, label, seed, spectra=None):
    """Returns the keys of the patient and of the scored targets."""
    patient, keys = patients.add_patient(study, "AB", label), []
    for number, spectrum in enumerate(spectra or tissue(1, 4, seed)[0]):
        keys.append(targets.add_target(study, "AB", TargetDetails(f"{label}-{number}", patient)))
        targets.set_spectrum(study, "AB", keys[-1], spectrum, None)
    score_new_targets(study, "AB")
    return patient, keys


def give(study, key, patient):
    targets.edit_target(
        study, "AB", key, replace(study.snapshot.targets[key].details, patient=patient)
    )
    score_new_targets(study, "AB")


def cohorts_of(study):
    return Cohorts.of(study.snapshot, read_results(study).run)


def validating(study):
    cohorts, every = cohorts_of(study), read_results(study).measurements()
    return sorted(m.key for m in every if cohorts.of_measurement(m) == Cohort.VALIDATION)


@pytest.fixture
def locked(trained):
    lock_model(trained, "AB")
    return trained


def test_only_a_model_can_be_locked_and_only_once(cli, trained_path, tmp_path):
    cli("import", bare := tmp_path / "bare.study", tissue_table(tmp_path / "a.csv", patients=1))
    assert "no model to lock" in cli("lock", bare, status=1)
    assert "not locked" in cli("unlock", trained_path, "--reason", "None", status=1)
    assert "threshold of 0.5" in cli("lock", trained_path)
    assert "locked already" in cli("lock", trained_path, status=1)
    assert "Say why" in cli("unlock", trained_path, "--reason", " ", status=1)
    cli("unlock", trained_path, "--reason", "A new probe")
    with Study(trained_path) as study:
        last = study.audit_trail()[-1]
    assert (last.action, last.detail) == ("unlocked the model", "A new probe")


def test_no_command_replaces_a_locked_model(cli, trained_path, tmp_path):
    with Study(trained_path) as study:
        model = read_results(study).model
        other = replace(model, ensemble=replace(model.ensemble, threshold=0.1))
        save_model(other, path := tmp_path / "other.json")
    cli("lock", trained_path)
    (folder := tmp_path / "bench").mkdir()
    for command, *words in (
        ["train"],
        ["train", "--sensitivity", 95],
        ["score", "--model", path],
        ["watch", folder, "--model", path, "--patient", "V1"],
    ):
        assert "The model is locked" in cli(command, trained_path, *words, status=1)
    summary = json.loads(cli("summary", trained_path, "--json"))
    assert summary["model"]["fingerprint"] == model.fingerprint


def test_a_training_that_began_before_the_lock_is_not_stored(trained):
    def lock_meanwhile(_done, _doing):
        if not trained.snapshot.lock:
            lock_model(trained, "CD")

    with pytest.raises(UserError, match="locked"):
        score_study(trained, "AB", read_results(trained).model, lock_meanwhile)
    assert len(trained.snapshot.runs) == 1


def test_nothing_done_with_validation_patients_changes_the_model_or_outdates_it(locked):
    def state():
        results = read_results(locked)
        model = results.model
        return model.fingerprint, model.threshold, model.accuracy, results.out_of_date

    before = state()
    (first, own), (second, others) = add_patient(locked, "V1", 1), add_patient(locked, "V2", 2)
    band = np.exp(-(((SHIFT_CM - 1180) / 8) ** 2))
    inked = [
        Spectrum.of(SHIFT_CM, s.intensity + band * s.intensity.max()) for s in tissue(1, 16, 3)[0]
    ]
    acts = [
        lambda: grading.import_grade(locked, "AB", own[0], 100, 1, stated_blind=True),
        lambda: resample_study(locked, "AB", 2),
        lambda: change_settings(locked, "AB", replace(locked.snapshot.settings, field_um=500)),
        lambda: give(locked, own[1], 1),
        lambda: give(locked, 1, second),
        lambda: patients.rename_patient(locked, "AB", first, "P9"),
        lambda: removal.remove_target(locked, "AB", others[0]),
        lambda: erasing.erase_patient(locked, "AB", first),
        lambda: add_patient(locked, "V3", 3, inked),
    ]
    for act in acts:
        act()
        assert state() == before
    assert read_results(locked).run.stop
    add_contaminant(locked, "AB", Contaminant("ink", Spectrum.of(SHIFT_CM, 10 + 1000 * band)))
    score_new_targets(locked, "AB")
    assert state() == before


def test_a_locked_model_is_out_of_date_only_when_a_training_patient_is_erased(locked):
    erasing.erase_patient(locked, "AB", 2)
    assert read_results(locked).out_of_date == "1 erased patient"


def test_patients_who_come_after_the_lock_are_scored_on_import_as_validation(cli, trained_path):
    with Study(trained_path) as study:
        add_patient(study, "Between", 1)
        patients.add_patient(study, "AB", "Booked")
    cli("lock", trained_path)
    folder = trained_path.parent
    table = tissue_table(folder / "new.csv", "U", labeled=False, seed=5, patients=3, each=2)
    table.write_text(table.read_text().replace(",P2,", ",Booked,").replace(",P3,", ",V1,"))
    assert "Scored 6 targets" in cli("import", trained_path, table)
    assert "out of date" not in cli("export", trained_path, folder / "out.csv")
    rows = list(csv.DictReader((folder / "out.csv").read_text("utf-8-sig").splitlines()))
    assert all(row["call"] for row in rows if row["target"].startswith("U"))
    new = {(row["patient"], row["cohort"]) for row in rows if row["cohort"] != "training"}
    assert new == {("Booked", "validation"), ("V1", "validation")}


def test_a_spectrum_from_before_the_lock_never_validates_whoever_gets_it(locked):
    patient, own = add_patient(locked, "V1", 1)
    give(locked, 1, patient)
    give(locked, 2, renamed := patients.add_patient(locked, "AB", "Renamed"))
    assert validating(locked) == own
    assert cohorts_of(locked).of_patient(renamed) == Cohort.TRAINING


def test_a_training_patient_under_a_new_id_is_no_validation_patient(locked):
    again, _ = add_patient(locked, "V1", 0, [*tissue(1, 2, 7)[0], tissue()[0][0]])
    assert cohorts_of(locked).of_patient(again) == Cohort.TRAINING and not validating(locked)


def test_a_result_that_was_seen_neither_leaves_nor_joins_the_validation(locked):
    patient, own = add_patient(locked, "V1", 1)
    give(locked, own[0], 1)
    unblind(locked, "AB", own)
    give(locked, own[0], patient)
    give(locked, own[1], 1)
    removal.remove_target(locked, "AB", own[2])
    copy = targets.add_target(locked, "AB", TargetDetails("Copy", patient))
    targets.set_spectrum(locked, "AB", copy, tissue()[0][0], None)
    score_new_targets(locked, "AB")
    assert validating(locked) == [*own[1:], copy]
    assert not read_results(locked).counted.loc[copy, "held_out"]


def test_locking_the_same_model_again_drops_nobody_from_its_validation(locked):
    _, first = add_patient(locked, "V1", 1)
    unlock_model(locked, "AB", "A slip")
    _, between = add_patient(locked, "V2", 2)
    lock_model(locked, "AB")
    assert validating(locked) == first + between


def test_after_an_unlock_no_earlier_patient_validates_another_model(locked):
    add_patient(locked, "V1", 1)
    unlock_model(locked, "AB", "A lower threshold")
    model = train_study(locked, "AB", Settings(threshold=0.2, headline="papers"))
    lock_model(locked, "AB")
    _, second = add_patient(locked, "V2", 2)
    assert validating(locked) == second
    unlock_model(locked, "AB", "To load it")
    score_study(locked, "AB", model)
    assert not validating(locked)
    assert add_patient(locked, "V3", 3)[1] == validating(locked)


def test_a_patient_who_is_removed_and_comes_back_under_a_new_id_validates_nothing_new(locked):
    removal.remove_patient(locked, "AB", add_patient(locked, "V1", 1)[0])
    unlock_model(locked, "AB", "The totals were poor")
    train_study(locked, "AB", Settings(threshold=0.2, headline="papers"))
    lock_model(locked, "AB")
    add_patient(locked, "W1", 1)
    assert not validating(locked)


def test_a_loaded_model_is_validated_by_all_but_those_that_it_was_trained_on(trained, tmp_path):
    with Study.create(tmp_path / "other.study") as study:
        _, new = add_patient(study, "V1", 1)
        add_patient(study, "Known", 0, [*tissue(1, 2, 7)[0], tissue()[0][0]])
        score_study(study, "AB", read_results(trained).model)
        assert validating(study) == new
        lock_model(study, "AB")
        assert validating(study) == new


def test_loading_a_model_into_its_own_study_validates_it_only_on_later_patients(trained):
    add_patient(trained, "Ungraded", 1)
    model = train_study(trained, "AB", Settings(headline="papers"))
    _, later = add_patient(trained, "Later", 2)
    score_study(trained, "AB", model)
    assert validating(trained) == later


def test_validation_patients_are_graded_without_the_spectrum_unless_the_study_says_so(locked):
    _, keys = add_patient(locked, "V1", 1)
    patients.assign_slide(locked, "AB", 1, None)
    for key, is_wanted in zip(keys, (False, True), strict=False):
        change_settings(
            locked, "AB", replace(locked.snapshot.settings, spectrum_while_validating=is_wanted)
        )
        move(locked, "AB", key, Position(1, 100 + 500 * is_wanted, 100))
        grading.grade(locked, "AB", key, 0)
        assert locked.snapshot.targets[key].grades[-1].spectrum_shown is is_wanted
        assert shows_spectrum(locked.snapshot, locked.snapshot.targets[1])
