import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.actions import patients
from core.demo.spectra import SHIFT_CM, Patient
from core.errors import UserError
from core.importing.apply import import_files
from core.importing.entries import Options
from core.importing.watching import earlier
from core.importing.watching.folder import list_folder
from core.importing.watching.news import Verdict
from core.importing.watching.starting import start_watching
from core.importing.watching.watcher import Watcher
from core.limits import MAX_WATCHED_BYTES
from core.results.reading import read_results
from core.scoring.scoring import score_study
from core.study.model_file import save_model
from core.study.store import Study
from tests.acts import viewers
from tests.core.importing.lab_layouts import write_own
from tests.simulated_maps import map_table

TUMOR, FAT = (0, 0.8), (0.8, 0)


def text_of(mix, seed, offset_cm=0):
    rng = np.random.default_rng(seed)
    person = Patient(offset_cm, 1, 1, 1)
    spectrum = person.spectrum(rng, *mix) if mix else person.failed(rng)
    points = zip(spectrum.shift_cm, spectrum.intensity, strict=True)
    return "".join(f"{shift:.3f}\t{counts:.2f}\n" for shift, counts in points).encode()


def rows_of(content, rows):
    return b"".join(content.splitlines(keepends=True)[:rows])


class Bench:
    """A watcher on a clock that the test turns."""

    def __init__(self, study, folder, patient="N1", model=None, after=None):
        self.study, self.folder, self.now, self.said = study, folder, after.now if after else 0, []
        present, options = list_folder(folder), Options(patient=patient)
        self.start = start_watching(study, "AB", folder, present, options, model)
        self.watcher = Watcher(self.start, lambda: self.now, after and after.watcher.hand_over())
        self.epoch_s = self.watcher.hand_over().drive.epoch_s
        """What the folder's drive takes for the time when `now` is 0."""

    def wait(self, seconds=0.5):
        for _ in range(4):
            self.said += self.watcher.look()
            self.now += seconds / 3
        return max(reversed(self.said), key=lambda news: news.turn, default=None)

    def save(self, name, content, ago_s=0):
        (self.folder / name).write_bytes(content)
        os.utime(self.folder / name, (0, self.epoch_s + self.now - ago_s - 0.01))

    def write(self, name, content, seconds=0.5):
        self.save(name, content)
        return self.wait(seconds)

    def targets(self, patient="N1"):
        now = self.study.snapshot
        return {t.label: t for t in now.targets.values() if now.ids_of(t)[0] == patient}

    def points(self, label):
        return len(self.study.raw(self.targets()[label].spectrum)[0].intensity)


@pytest.fixture
def bench(trained, folder):
    return Bench(trained, folder)


def test_each_file_is_called_after_its_watcher_is_unblinded(bench):
    assert bench.write("medial 1.txt", text_of(TUMOR, 1)).verdict is Verdict.TUMOR
    assert bench.write("b.txt", text_of(FAT, 2)).verdict is Verdict.NO_TUMOR
    failed = bench.write("c.txt", text_of(None, 3))
    assert failed.verdict is Verdict.INDETERMINATE and "no Raman signal" in failed.detail
    reader = bench.study.snapshot.reader_named("AB")
    assert [viewers(t) for t in bench.targets().values()] == [{reader}] * 3
    assert not any(viewers(t) for t in bench.targets("P1").values())
    assert bench.targets()["medial 1"].details.margin == "medial"
    assert bench.watcher.cautions == []


@pytest.mark.parametrize("order", [1, -1])
def test_text_cut_anywhere_with_long_pauses_is_kept_only_whole(bench, order):
    whole = b"".join(text_of(TUMOR, 1).splitlines(keepends=True)[::order])
    for part in (b"", whole[:9], rows_of(whole, 700), rows_of(whole, 1460), rows_of(whole, 1499)):
        assert bench.write("a.txt", part, 60).verdict is Verdict.MEASURE_AGAIN
    assert bench.write("a.txt", whole[:-5], 1).verdict is Verdict.ARRIVING
    assert bench.targets() == {}
    assert bench.write("a.txt", whole).verdict is Verdict.TUMOR
    assert list(bench.targets()) == ["a"] and bench.points("a") == len(SHIFT_CM)


def test_a_first_file_is_measured_against_the_models_own_spectra(trained, folder, tmp_path):
    whole = text_of(TUMOR, 1)
    with Study.create(tmp_path / "new.study") as study:
        bench = Bench(study, folder, model=read_results(trained).model)
        assert "incomplete" in bench.write("a.txt", rows_of(whole, 1499), 60).detail
        assert bench.targets() == {}
        assert bench.write("a.txt", whole).verdict is Verdict.TUMOR


@pytest.fixture
def of_unknown_range(trained):
    return replace(read_results(trained).model, spans_cm=())


def test_a_first_file_that_goes_on_completes_its_own_target(of_unknown_range, folder, tmp_path):
    whole = text_of(TUMOR, 1)
    with Study.create(tmp_path / "new.study") as study:
        bench = Bench(study, folder, model=of_unknown_range)
        assert "the model needs" in bench.write("a.txt", rows_of(whole, 700), 9).detail
        assert bench.write("a.txt", rows_of(whole, 1460), 5).verdict is Verdict.ARRIVING
        bench.wait(100)
        assert bench.write("a.txt", whole, 1).verdict is Verdict.TUMOR
        assert list(bench.targets()) == ["a"] and bench.points("a") == len(SHIFT_CM)


@pytest.mark.skipif(sys.platform == "darwin", reason="it does not tell who has a file open")
def test_a_first_file_is_not_read_while_its_writer_has_it_open(of_unknown_range, folder, tmp_path):
    with Study.create(tmp_path / "new.study") as study:
        bench = Bench(study, folder, model=of_unknown_range)
        with (folder / "a.txt").open("wb", buffering=0) as file:
            file.write(rows_of(text_of(TUMOR, 1), 1460))
            assert bench.wait(60).verdict is Verdict.ARRIVING


def test_saving_again_renaming_and_copying_add_no_target(bench, folder):
    whole = text_of(TUMOR, 1)
    assert bench.write("a.tmp", whole) is None
    (folder / "a.tmp").rename(folder / "a.txt")
    assert bench.wait().target == "a"
    bench.write("a.txt", rows_of(whole, 900), 9)
    assert bench.write("a.txt", whole).verdict is Verdict.TUMOR
    assert bench.write("a.csv", whole.replace(b"\t", b",").replace(b"0\n", b"1\n")).target == "a"
    stale = bench.write("b.txt", whole)
    assert stale.verdict is Verdict.NOT_IMPORTED and "same spectrum as a" in stale.detail
    assert list(bench.targets()) == ["a"]


def test_another_spectrum_under_the_same_name_is_another_target(bench, folder):
    bench.write("last.txt", text_of(TUMOR, 1).ljust(30_000))
    before = (folder / "last.txt").stat()
    (folder / "last.txt").write_bytes(text_of(FAT, 2).ljust(30_000))
    os.utime(folder / "last.txt", ns=(before.st_atime_ns, before.st_mtime_ns))  # a coarse clock
    news = bench.wait()
    assert (news.target, news.verdict) == ("last (2)", Verdict.NO_TUMOR)
    assert list(bench.targets()) == ["last", "last (2)"]


def test_a_broken_file_and_a_lost_folder_do_not_stop_the_rest(bench, folder):
    bench.write("a.txt", text_of(TUMOR, 1))
    assert bench.write("b.spc", b"\0\1garbage" * 99).verdict is Verdict.ARRIVING
    assert bench.wait(5).verdict is Verdict.MEASURE_AGAIN
    away = folder.rename(folder.with_name("away"))
    (away / "c.txt").write_bytes(text_of(FAT, 2))
    bench.wait()
    assert "cannot be reached" in bench.watcher.trouble
    away.rename(folder)
    assert bench.wait().target == "c" and not bench.watcher.trouble
    assert list(bench.targets()) == ["a", "c"]


def dark_of(level):
    return "".join(f"{x:.3f}\t{level * (2 + np.sin(x / level)):.2f}\n" for x in SHIFT_CM).encode()


SITTINGS = {
    "N1": {"dark.txt": "", "a.txt": "dark.txt", "dark2.txt": "", "b.txt": "dark2.txt"},
    "N2": {"c.txt": "", "dark.txt": "", "d.txt": "dark.txt"},
    "N3": {"dark3.txt": "", "bg.txt": "", "e.txt": "bg.txt", "f.txt": "bg.txt", "f_bg.txt": ""},
}
"""Each patient's files in order, with the background that each spectrum is first called with."""


def test_three_patients_in_a_row_get_the_probabilities_of_their_imported_folders(
    trained, folder, tmp_path
):
    model, saved = read_results(trained).model, 0
    for patient, files in SITTINGS.items():
        bench = Bench(trained, folder, patient)
        (tmp_path / "lab 2" / patient).mkdir(parents=True)
        for name, background in files.items():
            saved += 1
            is_spectrum = len(name) == len("a.txt")
            (folder / name).write_bytes(
                text_of((0.4, 0.3), saved) if is_spectrum else dark_of(9 * saved)
            )
            os.utime(folder / name, (0, 1e9 + 60 * saved))
            shutil.copy2(folder / name, tmp_path / "lab 2" / patient)
            news = bench.wait()
            if is_spectrum:
                assert (
                    f"Background: {background}." if background else "no separate background"
                ) in news.line
    assert bench.said[-1].line.endswith("Called again. Background: f_bg.txt.")
    imported = tmp_path / "imported.study"
    import_files(imported, [tmp_path / "lab 2"], Options(patients_from_folders=True))

    def probabilities(study):
        rows = read_results(study).rows.values()
        return {(r.patient, r.target.label): r.p_tumor for r in rows if r.patient in SITTINGS}

    with Study(imported) as study:
        score_study(study, "AB", model)
        assert all(study.raw(target.spectrum)[1] for target in study.snapshot.targets.values())
        assert len(set(probabilities(study).values()) - {None}) == 6
        assert probabilities(trained) == pytest.approx(probabilities(study), rel=1e-6)


def test_a_background_from_before_is_used_only_on_the_users_word(trained, folder):
    (folder / "dark.txt").write_bytes(dark_of(20))
    bench = Bench(trained, folder)
    assert bench.start.left == ["dark.txt"]
    assert "no separate background" in bench.write("a.txt", text_of(FAT, 1)).line
    assert "says P2" in bench.write("P2_dark.txt", dark_of(30)).detail
    bench.watcher.import_anyway("dark.txt")
    bench.wait()
    assert bench.said[-1].line.endswith("Called again. Background: dark.txt.")


def test_a_file_that_was_left_is_known_in_any_form(trained, folder, monkeypatch):
    monkeypatch.setattr(earlier, "MOST_READ", 2)
    before = {"old.txt": text_of(FAT, 1), "x.tmp": text_of(FAT, 2), "new.txt": text_of(FAT, 3)}
    for minute, (name, content) in enumerate((before | {"begun.txt": b""}).items()):
        (folder / name).write_bytes(content)
        os.utime(folder / name, (0, 1e9 + 60 * minute))
    bench = Bench(trained, folder)
    (folder / "x.tmp").rename(folder / "x.txt")
    bench.write("copy.txt", before["old.txt"])
    bench.write("old.txt", before["old.txt"])
    bench.write("new.txt", b"# Saved again\n" + before["new.txt"])
    bench.write("export.csv", before["new.txt"].replace(b"\t", b","))
    bench.write("begun.txt", text_of(FAT, 4))
    assert bench.targets() == {} and sum(news.can_import_anyway for news in bench.said) == 6
    assert bench.write("begun.txt", text_of(FAT, 5)).target == "begun"


def test_a_restart_takes_nothing_once_another_patient_was_measured(bench, trained, folder):
    (folder / "b.txt").write_bytes(text_of(FAT, 2))
    (folder.parent / "elsewhere").mkdir()
    Bench(trained, folder.parent / "elsewhere", "N2")
    assert Bench(trained, folder).start.left == ["b.txt"]


def test_a_large_map_is_left_unread_and_a_small_one_and_a_log_alone(bench, folder, monkeypatch):
    read_bytes = Path.read_bytes

    def read_unless_large(path):
        assert path.name != "large.wdf"
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", read_unless_large)
    assert "probably a map" in bench.write("large.wdf", bytes(MAX_WATCHED_BYTES + 1)).detail
    map_table(folder / "small.csv", "N1")
    assert "It is a map" in bench.wait().detail
    log = "Time (s),Temperature (C)\n" + "".join(f"{5 * n},21.{n % 7}\n" for n in range(1, 60))
    assert bench.write("room.csv", log.encode()).verdict is Verdict.PASSED_OVER
    table = b"patient,margin,histology\nN1,medial,positive\n"
    assert bench.write("margins.csv", table).verdict is Verdict.PASSED_OVER
    assert Bench(bench.study, folder, "N2").wait() is None


def test_a_file_that_crashes_its_reader_stops_neither_this_watch_nor_the_next(bench, folder):
    write_own("zeroed_tail", folder)
    assert bench.wait(9).verdict is Verdict.MEASURE_AGAIN
    assert bench.write("a.txt", text_of(FAT, 1)).target == "a"
    assert Bench(bench.study, folder, "N2").write("b.txt", text_of(FAT, 2)).target == "b"


def test_a_restart_takes_what_came_meanwhile_but_not_for_another_patient(bench, trained, folder):
    bench.write("a.txt", text_of(TUMOR, 1))
    (folder / "b.txt").write_bytes(text_of(FAT, 2))
    assert Bench(trained, folder).wait().target == "b"
    (folder / "c.txt").write_bytes(text_of(FAT, 3))
    (folder / "d.txt").write_bytes(rows_of(text_of(FAT, 4), 500))
    second = Bench(trained, folder, "N2")
    assert sorted(second.start.left) == ["c.txt", "d.txt"] and second.wait() is None
    second.write("d.txt", text_of(FAT, 4))
    second.write("copy of c.txt", text_of(FAT, 3))
    second.write("b.txt", text_of(FAT, 2))
    second.write("N1_e.txt", text_of(FAT, 5))
    assert second.targets("N2") == {}
    assert second.write("a.txt", text_of(FAT, 6)).target == "a"
    again = Bench(trained, folder, "N2")
    again.wait()
    assert list(again.targets("N2")) == ["a"] and list(again.targets()) == ["a", "b"]
    again.watcher.import_anyway("c.txt")
    assert again.wait().target == "c"


def test_a_restart_takes_nothing_for_an_id_that_has_since_been_corrected(bench, trained, folder):
    bench.write("a.txt", text_of(TUMOR, 1))
    (folder / "b.txt").write_bytes(text_of(FAT, 2))
    patients.rename_patient(trained, "AB", bench.targets()["a"].patient, "N2")
    assert Bench(trained, folder, "N1").start.left == ["b.txt"]


def test_a_first_watch_takes_only_earlier_files_that_name_the_patient(trained, folder):
    for seed, name in enumerate(["a.txt", "b.txt", "P7_own.txt"]):
        (folder / name).write_bytes(text_of(FAT, seed))
    bench = Bench(trained, folder, "P7")
    bench.wait()
    assert list(bench.targets("P7")) == ["P7_own"] and "2 files" in bench.start.note


def test_drift_is_cautioned_and_a_misspelled_patient_refused(bench, trained, folder):
    bench.write("a.txt", text_of(TUMOR, 1, offset_cm=9))
    assert "axis lies about" in bench.watcher.cautions[0]
    with pytest.raises(UserError, match="probably one patient"):
        Bench(trained, folder, "p1")


def test_another_specimens_id_is_refused_before_anything_is_measured(trained, folder):
    with pytest.raises(UserError, match='"P1N" and the study\'s "P1" may be specimens'):
        Bench(trained, folder, "P1N")


def test_the_command_prints_each_call_until_interrupted(cli, trained, folder, monkeypatch):
    model, path = folder.parent / "model.json", folder.parent / "new.study"
    save_model(read_results(trained).model, model)
    assert "--model" in cli("watch", path, folder, status=1) and not path.exists()
    run = Watcher.run

    def until_called(watcher, tell):
        def told(news):
            tell(news)
            if news and news.target:
                raise KeyboardInterrupt

        (folder / "medial.txt").write_bytes(text_of(TUMOR, 1))
        run(watcher, told)

    monkeypatch.setattr(Watcher, "run", until_called)
    said = cli("watch", path, folder, "--patient", "N1", "--model", model)
    assert (
        "medial: Tumor signal (medial)." in said and "  Medial: Tumor signal (1 of 1 spot)" in said
    )
    assert said.splitlines()[-1].startswith("N1: ")
    assert "Not probed: anterior" in said


def test_the_command_does_not_end_with_a_map_that_the_reader_has_not_seen(
    cli, trained_path, folder, monkeypatch
):
    cli("import", trained_path, map_table(folder.parent / "m.csv", "N1"), "--map")
    monkeypatch.setattr(Watcher, "run", lambda watcher, tell: None)
    assert "tumor" not in cli("watch", trained_path, folder, "--patient", "N1", "--reader", "AB")


def test_an_axis_in_its_own_file_serves_every_patient(trained, folder):
    shifts, counts = zip(*map(bytes.split, text_of(TUMOR, 1).splitlines()), strict=True)
    (folder / "wavenumbers.txt").write_bytes(b"\n".join([*shifts, b""]))
    bench = Bench(trained, folder)
    assert bench.write("a.txt", b"\n".join([*counts, b""])).verdict is Verdict.TUMOR
    assert bench.start.left == []
