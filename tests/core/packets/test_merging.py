"""Work that comes back in a packet."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from core.actions import annotations, grading, patients, readers, removal, targets
from core.actions.erasing import erase_patient
from core.actions.histology import state_histology
from core.actions.recovery import go_back_to_backup, open_study
from core.actions.settings import change_settings
from core.actions.specimens import set_margin
from core.blinding.grades import grades_of
from core.blinding.histology import histology_of
from core.errors import UserError
from core.packets.merging import preview
from core.packets.returned import read_packet
from core.packets.slide_files import Sending
from core.report.summary import summary_data
from core.results.margins import counted_margins
from core.results.reading import read_results
from core.slides.fingerprint import fingerprint
from core.study import transaction
from core.study.margin_records import Site
from core.study.records import Position, Stage, TargetDetails
from core.study.store import Study
from tests.acts import move, unblind
from tests.packets import READER, SENDER, merged, square
from tests.simulated import build_study, write_slide
from tests.simulated_maps import add_aligned_map, disc


@pytest.fixture
def clock(monkeypatch):
    """Sets the time of all that follows, in hours from now."""

    def set_to(hours):
        utc = (datetime.now(UTC) + timedelta(hours=hours)).isoformat(timespec="seconds")
        monkeypatch.setattr(transaction, "now_utc", lambda: utc)
        return utc

    return set_to


def grades(study, key):
    return grades_of(study.snapshot.target(key), study.snapshot)


def blind_grade(study, key, name=READER):
    return grades(study, key).blind.get(study.snapshot.reader_named(name))


def margin(study, face, specimen="Lump", patient=1):
    return histology_of(study.snapshot, Site.of(patient, specimen, face))


def changes_nothing(home, path):
    before = home.path.read_bytes()
    outcome = merged(home, path)
    return home.path.read_bytes() == before and not outcome.merged


def test_it_all_comes_out_as_if_both_had_read_in_one_study(home, send, tmp_path):
    state_histology(home, SENDER, 1, "Lump", "medial", "positive", "0")
    state_histology(home, SENDER, 1, "Lump", "deep", "close")

    def read(study):
        with study.edit(READER):
            for key in range(1, 49):
                grading.grade(study, READER, key, (100, 0, 100, 0, 75, 0, -1)[key % 7])
        grading.undo_grade(study, READER, 2, grading.grade(study, READER, 2, 25))
        grading.grade(study, READER, 3, 0)
        grading.write_note(study, READER, 3, Stage.GRADE, "Folded", deferred=True)
        grading.set_tissue(study, READER, 4, "fat")
        annotations.change(study, READER, annotations.draw(study, READER, 1, square()), square(300))
        annotations.delete(study, READER, annotations.draw(study, READER, 2, square()))
        state_histology(study, READER, 1, "Lump", "medial", "positive", "0")
        state_histology(study, READER, 1, "Lump", "deep", "negative", ">10")
        state_histology(study, READER, 1, "Lump", "lateral", "negative")

    def conclude(study):
        lee = study.snapshot.reader_named(READER)
        agenda = [k for k, row in read_results(study).rows.items() if row.grades.awaits_consensus]
        for key in agenda[:5]:
            grading.agree(study, SENDER, [lee], key, 50)
        unblind(study, SENDER, range(1, 49))
        results = read_results(study)
        rows = [
            (row.grades.blind, row.grades.reference, row.grades.final, row.target.details)
            for row in results.rows.values()
        ]
        notes = [(n.stamp.reader, n.text, n.deferred) for n in study.snapshot.targets[3].notes]
        drawn = [(a.slide, a.reader, a.drawing) for a in study.snapshot.blind_annotations.values()]
        margins = [(m.site, m.histology.counted, m.histology.own) for m in counted_margins(results)]
        return agenda, rows, notes, drawn, margins, summary_data(results)

    with Study(shutil.copytree(home.path.parent, tmp_path / "same") / home.path.name) as together:
        read(together)
        expected = conclude(together)
    lee = send(home)
    read(lee.study)
    outcome = lee.merge_into(home)
    assert outcome.summary(is_done=True) == (
        "Merged from Dr Lee: 48 grades, 1 note, 1 tissue type, 1 annotation and 3 margins."
    )
    assert outcome.problems == outcome.notes == []
    assert conclude(home) == expected
    assert len(expected[0]) > 5 and expected[-1]["kappa"][0]["kappa"] is not None


def test_a_preview_changes_nothing_and_the_merge_keeps_the_original_times(home, send, clock):
    lee = send(home)
    graded_at = clock(1)
    lee.grade(1, 25), lee.draw(1, square()), lee.state(1, "medial", "close", specimen="Lump")
    merged_at, sent, before = clock(30), lee.sent(), home.path.read_bytes()
    foreseen = preview(home, SENDER, read_packet(sent))
    assert home.path.read_bytes() == before and list(sent.parent.iterdir()) == [sent]
    assert merged(home, sent) == foreseen
    names = home.snapshot.readers
    assert [(e.action, names[e.stamp.reader], e.stamp.utc) for e in home.audit_trail()[-4:]] == [
        ("merged a packet", SENDER, merged_at),
        ("annotated", READER, graded_at),
        ("stated histology", READER, graded_at),
        ("graded in a packet", READER, graded_at),
    ]


def test_a_newer_copy_brings_corrections_and_an_older_or_the_same_one_nothing(home, send):
    change_settings(home, SENDER, replace(home.snapshot.settings, asks_tissue=True))
    lee = send(home)
    assert "has done nothing" in lee.merge_into(home).summary(is_done=True)
    lee.grade(1, 25), lee.do(grading.set_tissue, 1, "fat")
    mistaken, outline, stray = lee.grade(2, 50), lee.draw(1, square()), lee.draw(1, square(900))
    lee.state(1, "medial", "close", specimen="Lump"), lee.state(1, "deep", "close", specimen="Lump")
    first = lee.sent()
    lee.grade(1, 50), lee.do(grading.set_tissue, 1, "stroma")
    lee.do(annotations.change, outline, square(200))
    never_sent_in_time = lee.sent()
    (
        lee.grade(1, 75),
        lee.do(grading.undo_grade, 2, mistaken),
        lee.do(grading.set_tissue, 1, "other"),
    )
    lee.do(annotations.change, outline, square(300)), lee.do(annotations.delete, stray)
    lee.state(1, "medial", "positive", specimen="Lump"), lee.state(1, "deep", None, specimen="Lump")

    merged(home, first)
    assert changes_nothing(home, first)
    assert lee.merge_into(home).summary(is_done=True) == (
        "Merged from Dr Lee: 1 corrected grade, 1 grade taken back, 1 tissue type, 2 changed or "
        "deleted annotations and 2 margins."
    )
    assert all(changes_nothing(home, path) for path in (first, never_sent_in_time, lee.sent()))
    assert (blind_grade(home, 1), blind_grade(home, 2)) == (75, None)
    assert home.snapshot.targets[1].details.tissue == "other"
    assert [a.drawing for a in home.snapshot.annotations.values()] == [square(300)]
    assert margin(home, "medial").is_positive() and not margin(home, "deep").own


def test_an_older_copy_does_not_ask_for_fields_that_a_newer_one_has_brought(home, send):
    lee = send(home)
    lee.grade(1, 25)
    older = lee.sent()
    lee.grade(2, 25)
    mistaken = lee.grade(3, 25)
    left = lee.merge_into(home).ungraded
    assert merged(home, older).ungraded == left
    lee.do(grading.undo_grade, 3, mistaken)
    assert lee.merge_into(home).ungraded == left + 1


def test_two_copies_that_went_separate_ways_lose_nothing_and_the_later_grade_stands(
    home, send, clock
):
    lee = send(home)
    with Study(lee.sent()) as laptop:
        clock(1), lee.grade(1, 25), lee.grade(2, 25)
        clock(2), grading.grade(laptop, READER, 1, 75), grading.grade(laptop, READER, 3, 75)
    merged(home, laptop.path)
    assert lee.merge_into(home).problems == [
        "Not merged, for T1 of P1: the study has later work by Dr Lee, which stands."
    ]
    assert [blind_grade(home, key) for key in (1, 2, 3)] == [75, 25, 75]


def test_a_grade_merged_after_a_disclosure_is_late_whatever_time_it_claims(home, send, clock):
    grading.undo_grade(home, SENDER, 3, home.snapshot.targets[3].grades[0].stamp.seq)
    state_histology(home, SENDER, 1, "Lump", "medial", "positive")
    lee = send(home)
    lee.grade(1, 100), lee.grade(3, 25), lee.state(1, "medial", "negative", specimen="Lump")
    clock(1), unblind(home, SENDER, [1, 3])
    assert "already seen the results of 2 fields" in lee.merge_into(home).notes[0]
    assert (grades(home, 1).reference, blind_grade(home, 1)) == (0, 100)
    assert grades(home, 1).awaits_consensus and margin(home, "medial").is_positive()
    assert grades(home, 3).reference == 25 and grades(home, 3).is_late
    unblind(home, SENDER, [3]), lee.grade(3, 0), lee.merge_into(home)
    assert (grades(home, 3).reference, blind_grade(home, 3)) == (25, 0)


def test_a_reader_who_was_shown_a_result_is_blind_only_before_and_gives_no_reference(
    home, send, clock
):
    grading.undo_grade(home, SENDER, 3, home.snapshot.targets[3].grades[0].stamp.seq)
    lee = send(home)
    clock(1), lee.grade(3, 25)
    clock(2), unblind(home, READER, [1, 3])
    clock(3), lee.grade(1, 100), lee.draw(1, square())
    lee.state(1, "medial", "close", specimen="Lump")
    assert lee.merge_into(home).notes[0] == (
        "Not blind, since Dr Lee has been shown results or others' grades here: 1 grade, "
        "1 annotation and 1 margin."
    )
    assert (blind_grade(home, 3), grades(home, 3).reference) == (25, None)
    assert (blind_grade(home, 1), grades(home, 1).reference) == (None, 0)
    assert not home.snapshot.blind_annotations and margin(home, "medial").reference is None


def test_what_has_changed_in_the_study_is_named_and_merges_once_it_is_back(home, send):
    lee = send(home)
    for key in (1, 2, 3, 4, 5, 13, 25, 37):
        lee.grade(key, 50)
    lee.draw(3, square())
    was = home.snapshot.targets[1].position
    move(home, SENDER, 1, Position(1, 900, 900))
    move(home, SENDER, 5, replace(at := home.snapshot.targets[5].position, x_px=at.x_px + 10))
    removal.remove_target(home, SENDER, 2)
    targets.edit_target(home, SENDER, 3, replace(home.snapshot.targets[3].details, label="T3b"))
    patients.set_scale(home, SENDER, 2, (2, 2))
    removal.remove_slide(home, SENDER, 3)
    patients.rename_patient(home, SENDER, 4, "P44")
    readers.rename_reader(home, SENDER, home.snapshot.reader_named(READER), "JL")

    outcome = lee.merge_into(home)
    assert outcome.summary(is_done=True) == "Merged from JL: 4 grades."
    assert [problem.split(". ")[0] for problem in outcome.problems] == [
        "Not merged, for annotations on Slide 3 of P3 and T25 of P3: the slide was removed",
        "Not merged, for T1 of P1: the field has moved since",
        "Not merged, for T2 of P1: the target was removed",
        "Not merged, for T13 of P2: the field's size, or its slide's scale, has changed since",
    ]
    assert "T3 of P1 as T3b of P1 and patient P4 as P44" in outcome.notes[0]
    assert home.snapshot.targets[5].grades[-1].position == at
    assert 2 in home.snapshot.removed.targets and home.snapshot.reader_named(READER) is None

    move(home, SENDER, 1, was), removal.restore_target(home, SENDER, 2)
    patients.set_scale(home, SENDER, 2, (4, 4)), removal.restore_slide(home, SENDER, 3)
    assert (
        lee.merge_into(home).summary(is_done=True) == "Merged from JL: 4 grades and 1 annotation."
    )
    assert {blind_grade(home, key, "JL") for key in (1, 2, 3, 4, 5, 13, 25, 37)} == {50}


def test_a_field_of_another_size_is_not_merged(home, send):
    lee = send(home)
    lee.grade(1, 50)
    change_settings(home, SENDER, replace(home.snapshot.settings, field_um=500))
    assert "the field's size" in lee.merge_into(home).problems[0] and not blind_grade(home, 1)


def test_margins_follow_a_renamed_specimen_and_never_go_to_another_patient(home, send):
    lee = send(home)
    lee.state(1, "medial", "positive", specimen="Lump")
    patients.assign_slide(home, SENDER, 1, 2)
    assert lee.merge_into(home).problems == [
        "Not merged, for the medial margin (Lump) of P1: a slide that the reader saw as this "
        "patient's is now another's."
    ]
    patients.assign_slide(home, SENDER, 1, 1)
    set_margin(home, SENDER, [1, 2, 3, 4], "Left", None)
    lee.merge_into(home)
    assert margin(home, "medial", "Left").is_positive() and not margin(home, "medial").own


def test_an_outline_that_was_deleted_here_is_not_brought_back(home, send):
    lee = send(home)
    outline = lee.draw(1, square())
    lee.merge_into(home)
    unblind(home, SENDER, range(1, 13))
    annotations.delete(home, SENDER, *home.snapshot.annotations)
    lee.do(annotations.change, outline, square(300))
    assert "changed or deleted here" in lee.merge_into(home).problems[0]
    assert not home.snapshot.annotations


def test_an_erased_patient_is_named_and_nothing_of_them_comes_back(home, send):
    patients.rename_patient(home, SENDER, 1, "Gone-1234")
    lee = send(home)
    lee.grade(1, 50), lee.draw(1, square()), lee.state(1, "medial", "close", specimen="Lump")
    lee.merge_into(home)
    lee.do(grading.write_note, 2, Stage.GRADE, "Of the erased one")
    lee.do(grading.write_note, 13, Stage.GRADE, "Like Gone-1234")
    erase_patient(home, SENDER, 1)
    assert lee.merge_into(home).problems == ["Not merged, for Gone-1234: the patient was erased."]
    assert home.snapshot.targets[13].notes[0].text == "Like [erased]"
    data = home.path.read_bytes()
    assert b"Gone-1234" not in data and b"Of the erased one" not in data
    assert not home.snapshot.annotations and not home.snapshot.margins.statements


def test_a_damaged_packet_and_a_foreign_one_are_named_and_change_nothing(home, send, tmp_path):
    lee = send(home)
    lee.do(grading.write_note, 1, Stage.GRADE, "Mitoses")
    whole, before = lee.sent().read_bytes(), home.path.read_bytes()
    for data in (whole[: len(whole) // 2], whole.replace(b"Mitoses", b"Meioses")):
        (tmp_path / "bad.study").write_bytes(data)
        with pytest.raises(UserError, match=r"bad\.study is damaged or incomplete") as error:
            merged(home, tmp_path / "bad.study")
        assert type(error.value) is UserError  # or the window would offer to restore the study
    (folder := tmp_path / "other").mkdir()
    with Study(build_study(folder, each=2)) as other:
        with pytest.raises(UserError, match="was made from another study"):
            lee.merge_into(other)
        with pytest.raises(UserError, match="is a study and not a packet"):
            merged(home, other.path)
    assert home.path.read_bytes() == before


def add_case(study, label, seed):
    patient = patients.add_patient(study, SENDER, label)
    path = write_slide(study.path.with_name(f"{seed}.tif"), seed=seed)
    slide = patients.add_slide(
        study, SENDER, patient, path, fingerprint(path), (0, 0, 2048, 1536), (4, 4)
    )
    target = targets.add_target(study, SENDER, TargetDetails("T1", patient, margin="medial"))
    move(study, SENDER, target, Position(slide, 500, 500))
    return patient, target


def test_a_packet_merges_into_a_backup_from_before_it_was_written(home, send):
    reader = readers.sign_in(home, READER)
    home.back_up(backup := home.path.with_name("backup.study"))
    patient, target = add_case(home, "P5", seed=5)
    lee = send(home, sending=Sending.CLEANED)
    lee.grade(1, 25), lee.grade(target, 75), lee.state(patient, "medial", "positive")
    with open_study(backup) as restored:
        readers.rename_reader(restored, SENDER, reader, "JL")
        patients.rename_patient(restored, SENDER, 1, "P11")
        assert add_case(restored, "P6", seed=6) == (patient, target)
        outcome = lee.merge_into(restored)
        assert outcome.summary(is_done=True) == "Merged from JL: 1 grade."
        assert "medial margin of P5 and T1 of P5: the study has gone back" in outcome.problems[0]
        assert not restored.snapshot.targets[target].grades

        patient, target = add_case(restored, "P5", seed=5)
        assert lee.merge_into(restored).problems == []
        assert [blind_grade(restored, key, "JL") for key in (1, target)] == [25, 75]
        assert margin(restored, "medial", "", patient).is_positive()
        assert changes_nothing(restored, lee.sent())


def test_in_a_backup_a_margin_does_not_follow_a_slide_to_the_wrong_patient(home, send):
    mistaken, meant = (patients.add_patient(home, SENDER, label) for label in ("P5", "P6"))
    path = write_slide(home.path.with_name("P6.tif"), seed=6)
    facts = path, fingerprint(path), (0, 0, 2048, 1536), (4, 4)
    slide = patients.add_slide(home, SENDER, mistaken, *facts)
    home.back_up(backup := home.path.with_name("backup.study"))
    patients.assign_slide(home, SENDER, slide, meant)
    targets.add_target(home, SENDER, TargetDetails("T1", meant, margin="medial"))
    lee = send(home, patients={meant})
    lee.state(meant, "medial", "positive")
    with open_study(backup) as restored:
        assert "is now another's" in " ".join(lee.merge_into(restored).problems)
        assert not restored.snapshot.margins.statements


def test_in_a_backup_a_margin_does_not_follow_a_reused_key_to_another_specimen(home, send):
    home.back_up(backup := home.path.with_name("backup.study"))
    key = targets.add_target(home, SENDER, TargetDetails("New", 1, "Node", "medial"))
    lee = send(home, patients={1})
    lee.state(1, "medial", "positive", specimen="Node")
    with open_study(backup) as restored:
        assert targets.add_target(restored, SENDER, TargetDetails("X", 1, "Lump", "deep")) == key
        lee.merge_into(restored)
        assert [site.specimen for site in restored.snapshot.margins.statements] == ["node"]


def test_a_packet_that_was_damaged_at_its_readers_goes_on_from_its_backup(home, send):
    lee = send(home)
    lee.grade(1, 25), lee.study.close()
    (path := lee.study.path).write_bytes(path.read_bytes()[:9000])
    go_back_to_backup(path)
    with open_study(path) as packet:
        grading.grade(packet, READER, 2, 75)
    merged(home, path)
    assert (blind_grade(home, 1), blind_grade(home, 2)) == (25, 75)


def test_outlines_in_a_packet_give_a_map_its_reference(home, send):
    key = add_aligned_map(home, SENDER, 2, outlined=False)
    lee = send(home)
    lee.draw(2, disc()), lee.merge_into(home)
    (outline,) = read_results(home).maps[key].reference.outlines
    assert (home.snapshot.readers[outline.reader], outline.drawing) == (READER, disc())


def test_the_commands(trained_path, cli, tmp_path):
    out = tmp_path / "out"
    writing = "packet", trained_path, out, "--reader", READER, "--patient"
    assert 'no patient "P9". Its patients are P1, P2' in cli(*writing, "P9", status=1)
    said = cli(*writing, "P2", "--patient", "P3", "--no-slides")
    assert "24 fields to grade and 2 slides, of 2 patients" in said and "do not wait" in said
    (path,) = out.glob("*.study")
    assert not (out / "slides").exists()
    with Study(path) as packet:
        grading.grade(packet, READER, 13, 50)
    assert cli("import", trained_path, path).splitlines() == [
        "Merged from Dr Lee: 1 grade.",
        "Still to grade in this packet: 23 fields.",
    ]
    assert "Nothing new from Dr Lee" in cli("import", trained_path, path)
    for mixed_up in (("summary", path), ("export", path, out / "a.csv"), ("import", path, path)):
        assert "is a packet, and this command takes a study" in cli(*mixed_up, status=1)
    assert "by themselves" in cli("import", trained_path, path, out / "Read me.txt", status=2)
    assert "does not exist" in cli("import", tmp_path / "new.study", path, status=1)
