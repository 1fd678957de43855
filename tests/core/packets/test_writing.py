"""What a packet holds, and what it does not."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pydicom
import pytest

from core.actions import annotations, grading, patients, readers, removal, specimens, targets
from core.actions.histology import state_histology
from core.actions.patient_details import set_patient_details
from core.actions.settings import change_settings
from core.actions.slides import missing_slides, relink_from_folder
from core.errors import Cancelled, UserError
from core.packets import slide_files
from core.packets.contents import contents_for
from core.packets.slide_files import Sending
from core.packets.writing import write_packet
from core.slides.identity import examine, open_slide
from core.study.margin_records import PatientDetails
from core.study.records import Position, Stage, TargetDetails
from core.study.store import Study
from tests.acts import decide, move, unblind, unplace
from tests.packets import READER, SENDER, square
from tests.simulated import SLIDE_NAME, write_slide
from tests.simulated_dicom import write_dicom
from tests.simulated_maps import add_aligned_map


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def test_no_byte_holds_a_result_or_anybody_elses_work_or_patient(home, tmp_path):
    other = "Zebulon"
    patients.rename_patient(home, other, 1, "Wrongname")
    patients.rename_patient(home, other, 1, "Chosen-1")
    patients.rename_patient(home, other, 2, "Unchosen-2")
    set_patient_details(home, other, 1, PatientDetails(diagnosis="Secretoma"))
    grading.grade(home, other, 1, 75)
    grading.write_note(home, other, 1, Stage.GRADE, "Secret note")
    details = replace(home.snapshot.targets[1].details, tissue="invasive", region="T")
    targets.edit_target(home, other, 1, details)
    annotations.draw(home, other, 1, square(label="Secret outline"))
    state_histology(home, other, 1, "Lump", "secret face", "positive")
    add_aligned_map(home, other, 1)
    decide(home, other, 2, 50, note="Secret decision")

    written = write_packet(home, SENDER, tmp_path / "out", READER, {1})
    name = "Packet for Dr Lee.study"
    assert files_in(tmp_path / "out") == [name, "Read me.txt", "slides/slide-1.tif"]
    data = written.path.read_bytes()
    spectrum = home.snapshot.targets[1].spectrum
    words = other, "Wrongname", "Unchosen", "Secret", "secret", "trial", "MRN", spectrum.digest
    counts = home.raw(spectrum)[0].intensity[100:102].tobytes()
    outline = square().shape.wkb[-32:]
    assert [w for w in (*map(str.encode, words), counts, outline) if w in data] == []
    assert b"Chosen-1" in data and len(data) < 400_000
    with closing(sqlite3.connect(written.path)) as db:
        tables = [
            name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type='table'")
        ]
        assert {table for table in tables if db.execute(f"SELECT 1 FROM {table}").fetchone()} == {
            *("identity", "checksums", "digests", "commits", "settings", "readers", "events"),
            *("patients", "slides", "targets", "moves"),
        }
        assert db.execute("PRAGMA freelist_count").fetchone() == (0,)
    with Study(written.path) as packet:
        held = packet.snapshot
        assert (held.readers, held.patients) == ({1: READER}, {1: "Chosen-1"})
        assert held.targets[1].details == TargetDetails("T1", 1, "Lump", "medial")
        assert {t.patient for t in held.targets.values()} == {1} and len(held.targets) == 12
        assert open_slide(held.slides[1]).width == 2048
    assert b"SecretHospital" not in (tmp_path / "out" / "slides/slide-1.tif").read_bytes()


def test_what_others_have_done_or_seen_changes_nothing_that_a_packet_lists(home):
    state_histology(home, SENDER, 4, "", "medial", "negative")
    before = contents_for(home, READER)
    grading.grade(home, "CD", 1, 100)
    annotations.draw(home, "CD", 1, square())
    for margin in ("medial", "lateral", "an unusual face"):
        state_histology(home, "CD", 1, "Lump", margin, "positive")
    unblind(home, SENDER, range(1, 20))
    decide(home, SENDER, 2, 50)
    assert contents_for(home, READER) == before


def test_a_slide_that_cannot_be_cleaned_goes_only_if_the_sender_agrees(home, tmp_path):
    (folder := tmp_path / "Smith").mkdir()
    *_, base = write_dicom(folder)
    scan = pydicom.dcmread(base)
    scan.SpecimenLabelInImage = "YES"
    scan.save_as(base)
    file = examine(base)
    patients.add_slide(home, SENDER, 1, base, file.fingerprint, file.layout.bounds_px, (4, 4))
    written = write_packet(home, SENDER, tmp_path / "out", READER, {1})
    assert files_in(tmp_path / "out" / "slides") == ["slide-1.tif"]
    assert written.notes[0].startswith("Left out: Slide 5, which cannot be cleaned.")
    with Study(written.path) as packet:
        assert relink_from_folder(packet, 1, folder) == 1
    written = write_packet(home, SENDER, tmp_path / "all", READER, {1}, Sending.ALL)
    assert written.notes[0].startswith("Copied as scanned: Slide 5, which")
    assert (tmp_path / "all/slides/slide-5/level-000.dcm").read_bytes() == base.read_bytes()
    assert b"SecretHospital" not in (tmp_path / "all/slides/slide-1.tif").read_bytes()


def test_what_cannot_be_graded_blind_is_left_out_and_counted(home):
    grading.grade(home, READER, 1, 0)
    unblind(home, READER, [5, *range(37, 49)])
    unplace(home, SENDER, 6)
    contents = contents_for(home, "dr lee")
    assert contents.in_words == "33 fields to grade, 2 margins to state and 3 slides, of 3 patients"
    assert contents.notes == [
        "Left out: 14 targets that Dr Lee has graded or been shown already.",
        "Left out: 1 target with no position on a slide, or no scale.",
    ]


def test_a_slide_that_an_unchosen_patient_shares_stays_out(home):
    patients.assign_slide(home, SENDER, 2, None)
    move(home, SENDER, 1, Position(2, 900, 900))
    contents = contents_for(home, READER, {1})
    assert [slide.key for slide in contents.slides] == [1] and len(contents.fields) == 11
    assert "1 target on a slide that also holds a patient who was not chosen" in contents.notes[0]
    assert len(contents_for(home, READER, {1, 2}).fields) == 24


def test_a_failure_or_cancelling_leaves_no_folder_and_no_trace_in_the_study(home, tmp_path):
    def cancel(done, _doing):
        if done > 0.5:
            raise Cancelled

    before, out = home.path.read_bytes(), tmp_path / "out"
    with pytest.raises(Cancelled):
        write_packet(home, SENDER, out, READER, wait=True, progress=cancel)
    with pytest.raises(UserError, match="is not empty"):
        write_packet(home, SENDER, home.path.parent, READER)
    home.snapshot.slides[3].path.unlink()
    with pytest.raises(UserError, match=r"Slide 3 is missing.*or leave the slides out"):
        write_packet(home, SENDER, out, READER)
    assert not out.exists() and home.path.read_bytes() == before


def test_slides_that_were_left_out_are_found_by_their_content(home, send, tmp_path):
    packet = send(home, patients={1, 2}).study
    assert len(missing_slides(packet.snapshot)) == 2
    scans = tmp_path / "scans" / "2026"
    scans.mkdir(parents=True)
    write_slide(scans / "slide-1.tif", seed=9)
    shutil.copy(home.path.with_name(f"2_{SLIDE_NAME}"), scans / "any name.tif")
    assert relink_from_folder(packet, 1, tmp_path / "scans") == 1
    assert packet.snapshot.slides[2].path == scans / "any name.tif"
    assert [slide.key for slide in missing_slides(packet.snapshot)] == [1]


def test_a_dicom_slide_goes_without_its_label(home, tmp_path):
    (folder := tmp_path / "Smith").mkdir()
    write_dicom(folder)
    file = examine(next(folder.iterdir()))
    patient = patients.add_patient(home, SENDER, "P9")
    patients.add_slide(
        home, SENDER, patient, file.path, file.fingerprint, file.layout.bounds_px, (4, 4)
    )
    written = write_packet(home, SENDER, tmp_path / "out", READER, {patient})
    copied = files_in(tmp_path / "out" / "slides")
    assert copied == ["slide-5/level-000.dcm", "slide-5/level-001.dcm"]
    assert len(files_in(folder)) > len(copied)
    with Study(written.path) as packet:
        assert open_slide(packet.snapshot.slides[5]).layout == file.layout


@pytest.mark.parametrize(
    ("files", "copies"),
    [
        (["Smith.mrxs", "Smith/Index.dat"], ["slide-1.mrxs", "slide-1/Index.dat"]),
        (["Smith.vsi", "_Smith_/stack1/a.ets"], ["slide-1.vsi", "_slide-1_/stack1/a.ets"]),
        (["Smith.vms", "tile.jpg"], ["slide-1/slide-1.vms", "slide-1/tile.jpg"]),
        (["Smith.John"], ["slide-1"]),
    ],
)
def test_a_slides_other_files_go_with_it(home, tmp_path, files, copies):
    for name in (*files, "Jones.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("ImageFile=tile.jpg\n")
    sources = slide_files.whole_files(replace(home.snapshot.slides[1], path=tmp_path / files[0]))
    assert {to.as_posix(): source for to, source in sources.items()} == {
        f"slides/{to}": tmp_path / name for to, name in zip(copies, files, strict=True)
    }


def test_a_packet_takes_only_what_can_be_merged(home, send):
    packet = send(home).study
    for change, *args in (
        (move, 1, Position(1, 900, 900)),
        (removal.remove_target, 1),
        (targets.add_target, TargetDetails("New", 1)),
        (patients.rename_patient, 1, "P7"),
        (patients.set_scale, 1, (1, 1)),
        (specimens.set_margin, [1], None, "lateral"),
        (change_settings, replace(packet.snapshot.settings, field_um=500)),
    ):
        with pytest.raises(UserError, match="This is a packet for Dr Lee"):
            change(packet, READER, *args)
    with pytest.raises(UserError, match="This is a packet for Dr Lee"):
        readers.sign_in(packet, "Somebody else")
    with pytest.raises(UserError, match="is itself a packet"):
        contents_for(packet, "EF")
