"""The margins at the bench: where each file goes, and what stays in view."""

from dataclasses import replace

import pytest

from core.actions.locking import lock_model
from core.errors import UserError
from core.importing.apply import import_found
from core.importing.entries import Options
from core.importing.gather import gather
from core.importing.watching.news import Verdict
from core.importing.watching.places import NOWHERE
from core.results.margins import counted_margins
from core.results.reading import read_results
from tests.core.importing.test_watching import FAT, TUMOR, Bench, rows_of, text_of


class Operator(Bench):
    """Takes a few seconds to move the probe after each key."""

    def press(self, face, seconds=3):
        self.watcher.aims.choose_face(face, self.watcher.board)
        if seconds:
            self.wait(seconds)

    def repeat(self):
        self.watcher.aims.repeat(self.watcher.board)
        self.wait(3)

    def shave(self):
        aims = self.watcher.aims
        aims.choose(self.watcher.board.new_shave_of(aims.current.place))
        self.wait(3)

    @property
    def probed(self):
        return [tile.line for tile in self.watcher.board.tiles if tile.call]

    @property
    def margins(self):
        return {label: target.details.margin for label, target in self.targets().items()}


@pytest.fixture
def bench(trained, folder):
    return Operator(trained, folder)


def test_a_key_or_the_files_name_says_the_margin_and_a_slip_is_mended(bench):
    assert [tile.words for tile in bench.watcher.board.tiles] == ["Not probed"] * 6
    unnamed = bench.write("postop 1.txt", text_of(TUMOR, 1))
    assert bench.probed == ["No margin: Tumor signal (1 of 1 spot)"]
    bench.press("medial")
    bench.write("a.txt", text_of(FAT, 2))
    named = bench.write("post2.txt", text_of(FAT, 3))
    assert "Its name says posterior, though medial was chosen." in named.line
    bench.watcher.move(unnamed)
    bench.wait()
    assert bench.margins == {"postop 1": "medial", "a": "medial", "post2": "posterior"}
    assert bench.probed == [
        "Posterior: No tumor signal (1 spot)",
        "Medial: Tumor signal (1 of 2 spots)",
    ]


def test_only_a_good_repeat_settles_an_indeterminate_spot(bench):
    bench.press("lateral")
    bench.write("a.txt", text_of(None, 1))
    bench.write("b.txt", text_of(FAT, 2))
    assert bench.watcher.board.answer == "Indeterminate: lateral"
    bench.press("medial")
    bench.repeat()
    assert bench.watcher.aims.current.words == "Next: a repeat of a, on lateral"
    bench.write("broken.spc", b"\0\1garbage" * 99, 9)
    assert "It repeats a." in bench.write("c.txt", text_of(None, 3)).line
    assert [spot.label for spot in bench.watcher.board.open_spots] == ["c"]
    bench.repeat()
    assert "so it is no repeat" in bench.write("ant_1.txt", text_of(FAT, 4)).line
    bench.repeat()
    bench.save("d.txt", text_of(FAT, 5))
    bench.write("e.txt", text_of(FAT, 6))
    assert bench.watcher.board.answer == "No tumor signal at 6 spots"
    assert (bench.margins["d"], bench.margins["e"]) == ("lateral", "medial")
    counted = counted_margins(read_results(bench.study))
    assert [margin.call.words for margin in counted if margin.name == "lateral"][
        -1
    ] == "No tumor signal"


def test_a_tumor_signal_outlasts_its_file_and_a_later_background(bench):
    bench.press("medial")
    bench.write("last.txt", text_of(TUMOR, 1))
    assert bench.write("last.txt", text_of(FAT, 2)).verdict is Verdict.NO_TUMOR
    assert bench.probed == ["Medial: Tumor signal (1 of 2 spots)"]
    bench.press("lateral")
    bench.write("b.txt", text_of(TUMOR, 3))
    bench.write("b_bg.txt", text_of(TUMOR, 3))
    assert bench.said[-1].verdict is Verdict.INDETERMINATE and "Called again" in bench.said[-1].line
    assert bench.probed[1].startswith("Lateral: Tumor signal (tumor signal at first in b")
    assert bench.watcher.board.answer == "Tumor signal: medial, lateral"


def test_a_shave_is_stored_with_its_first_spot_and_is_not_pooled(bench):
    bench.press("medial")
    patient = bench.write("a.txt", text_of(TUMOR, 1)) and bench.targets()["a"].patient
    bench.shave()
    assert bench.study.snapshot.margins.shaves_of(patient) == []
    bench.write("med_2.txt", text_of(TUMOR, 2))
    bench.write("lat_1.txt", text_of(FAT, 3))
    bench.shave()
    bench.write("b.txt", text_of(FAT, 4))
    bench.write("inf_shave_1.txt", text_of(FAT, 5))
    assert bench.probed == [
        "Medial: Tumor signal (shaved since · 1 of 1 spot)",
        "Lateral: No tumor signal (1 spot)",
        "Medial shave: Tumor signal (shaved since · 1 of 1 spot)",
        "Medial shave 2: No tumor signal (1 spot)",
        "Inferior shave: No tumor signal (1 spot)",
    ]
    chosen = []
    for _ in range(3):
        bench.press("medial", 0)
        chosen.append(bench.watcher.aims.current.place.words)
    assert chosen == ["medial", "medial shave", "medial shave 2"]


@pytest.mark.parametrize("drive_is_ahead_s", [0, 40, -40])
def test_no_slow_or_late_file_lands_on_the_next_margin(bench, folder, drive_is_ahead_s):
    bench.epoch_s += drive_is_ahead_s
    bench.press("anterior")
    bench.write("first.txt", text_of(FAT, 1))
    bench.write("slow.txt", rows_of(text_of(FAT, 2), 700))
    bench.write("draft.tmp", text_of(FAT, 3))
    bench.write("redone.txt", rows_of(text_of(FAT, 4), 700))
    bench.write("empty.txt", b"")
    bench.save("just before.txt", text_of(FAT, 5))
    bench.press("posterior", 0)
    bench.wait(0.5)
    bench.wait(8)
    bench.write("slow.txt", text_of(FAT, 2))
    (folder / "draft.tmp").rename(folder / "draft.txt")
    bench.write("redone.txt", text_of(FAT, 6))
    bench.write("empty.txt", text_of(FAT, 7))
    bench.save("cached.txt", text_of(FAT, 8), ago_s=15)
    assert "may have been saved before the margin was changed" in bench.wait().line
    assert bench.margins == {
        **dict.fromkeys(["first", "slow", "draft", "just before"], "anterior"),
        **{"redone": "posterior", "empty": "", "cached": ""},
    }


@pytest.mark.parametrize(
    ("drive_is_ahead_s", "margins"), [(0, ["medial", "lateral"]), (40, ["", ""])]
)
def test_files_saved_while_the_drive_was_away_go_by_their_time_if_its_clock_is_ours(
    bench, folder, drive_is_ahead_s, margins
):
    bench.epoch_s += drive_is_ahead_s
    bench.press("medial", 0.5)
    bench.write("a.txt", text_of(FAT, 1))
    bench.folder = folder.rename(folder.with_name("away"))
    bench.write("b.txt", text_of(FAT, 2), 5)
    bench.press("lateral")
    bench.write("c.txt", text_of(FAT, 3), 5)
    bench.folder.rename(folder)
    bench.wait()
    assert [bench.margins["b"], bench.margins["c"]] == margins


def test_finishing_completes_a_begun_file_and_the_next_patient_gets_no_late_one(bench, folder):
    bench.press("medial")
    bench.write("a.txt", text_of(FAT, 1))
    bench.save("begun.txt", rows_of(text_of(TUMOR, 2), 700))
    bench.watcher.finish()

    def meanwhile(news):
        bench.now += 0.3
        if news is None and not (folder / "after.txt").exists():
            bench.save("begun.txt", text_of(TUMOR, 2))
            bench.save("after.txt", text_of(FAT, 3))

    bench.watcher.run(meanwhile)
    assert bench.margins == {"a": "medial", "begun": "medial"}
    second = Operator(bench.study, folder, "N2", after=bench)
    assert second.start.left == ["after.txt"] and second.watcher.aims.current.place == NOWHERE
    second.wait(3)
    second.save("late.txt", text_of(TUMOR, 4), ago_s=6)
    assert "may be another's" in second.wait().detail
    assert second.write("b.txt", text_of(FAT, 5)).target == "b"
    assert list(second.targets("N2")) == ["b"] and second.probed == [
        "No margin: No tumor signal (1 spot)"
    ]


def test_a_margin_with_results_that_the_reader_has_not_seen_is_not_called_free_of_tumor(bench):
    (bench.folder.parent / "med_1.txt").write_bytes(text_of(TUMOR, 1))
    found = gather([bench.folder.parent / "med_1.txt"], Options(patient="N1"))
    import_found(bench.study, "CD", found, Options(patient="N1"))
    bench.write("med_2.txt", text_of(FAT, 2))
    assert bench.watcher.board.tiles[4].words == "Earlier results hidden"


def test_margins_are_told_without_a_patient_too(trained, folder):
    bench = Operator(trained, folder, "")
    bench.write("med_1.txt", text_of(TUMOR, 1))
    assert bench.probed == ["Medial: Tumor signal (1 of 1 spot)"]


def test_another_laser_is_not_told_to_measure_again(trained, folder):
    model = replace(read_results(trained).model, lasers_nm=(785.0,), name="Red")
    bench = Operator(trained, folder, model=model)
    news = bench.write("a.txt", b"# Laser: 532 nm\n" + text_of(FAT, 1))
    assert news.verdict is Verdict.INDETERMINATE and "again" not in news.line
    assert "It was measured at 532 nm, and the model is for 785 nm." in news.detail


def test_a_new_patient_is_scored_by_the_locked_model_and_by_no_other(trained, folder):
    lock_model(trained, "AB")
    locked = read_results(trained).model
    assert Operator(trained, folder).write("med_1.txt", text_of(TUMOR, 1)).verdict is Verdict.TUMOR
    assert read_results(trained).model.fingerprint == locked.fingerprint
    with pytest.raises(UserError, match="locked"):
        Operator(trained, folder, "N2", replace(locked, headline=locked.headline * 2))


def test_a_file_that_is_named_a_repeat_settles_that_spot_and_no_other(bench):
    bench.write("med_1.txt", text_of(None, 1))
    bench.write("med_10.txt", text_of(None, 2))
    assert "It repeats med_1." in bench.write("med_1_repeat.txt", text_of(None, 3)).line
    bench.write("med_1 repeat 2.txt", text_of(FAT, 4))
    assert "no earlier spot" in bench.write("med_3_repeat.txt", text_of(FAT, 5)).line
    bench.write("med_10.txt", text_of(FAT, 6))
    bench.repeat()
    assert "It repeats med_10 (2)." in bench.write("med_10_redo.txt", text_of(FAT, 7)).line
    bench.write("lat_repeat_1.txt", text_of(None, 8))
    bench.write("lat_repeat_2.txt", text_of(FAT, 9))
    assert [spot.label for spot in bench.watcher.board.open_spots] == ["lat_repeat_1", "med_10"]


def test_a_repeat_follows_its_spot_and_ends_with_a_file_that_may_have_been_it(bench):
    bench.press("medial")
    first = bench.write("a.txt", text_of(None, 1))
    bench.repeat()
    bench.save("cached.txt", text_of(FAT, 2), ago_s=5)
    assert "no repeat" in bench.wait().line and bench.margins["cached"] == "medial"
    bench.write("another.txt", text_of(FAT, 3))
    assert bench.watcher.board.answer == "Indeterminate: medial"
    bench.press("lateral")
    bench.watcher.move(first)
    bench.repeat()
    bench.write("b.txt", text_of(FAT, 4))
    assert bench.probed[1] == "Lateral: No tumor signal (2 spots)"


def test_a_drive_that_is_often_late_is_not_taken_for_one_with_another_clock(bench):
    bench.press("medial")
    for seed, late_s in enumerate((0, 8, 8)):
        bench.wait(9)
        bench.wait()
        bench.save(f"{seed}.txt", text_of(FAT, seed), ago_s=late_s)
        bench.wait()
    bench.press("lateral")
    bench.save("late.txt", text_of(TUMOR, 4), ago_s=8)
    bench.wait()
    assert bench.margins["late"] == ""


def test_a_tumor_signal_without_a_margin_outlasts_a_later_background(bench):
    bench.write("b.txt", text_of(TUMOR, 3))
    bench.write("b_bg.txt", text_of(TUMOR, 3))
    assert bench.watcher.board.answer == "Tumor signal"


def test_a_name_says_which_specimen_and_which_shave(bench):
    bench.write("left_med_1.txt", text_of(TUMOR, 1))
    bench.press("medial")
    bench.shave()
    names = "right_med_1", "med_2", "left_med_shave2_1", "left_med_shave1_2", "right_med_shave_1"
    told = [bench.write(f"{name}.txt", text_of(FAT, seed)) for seed, name in enumerate(names, 2)]
    shave = "left medial shave"
    specimens = ["right", shave, f"{shave} 2", shave, "right medial shave"]
    assert [news.place.specimen for news in told] == specimens
    assert told[-1].place.replaces == told[0].place and "was chosen" in told[0].line
    bench.watcher.aims.choose(NOWHERE)
    bench.wait(3)
    bench.save("med_8.txt", text_of(FAT, 8), ago_s=5)
    assert bench.wait().place == NOWHERE, "it may be from when the shave was chosen"
    bench.wait(3)
    assert "not on its shave" in bench.write("left_med_9.txt", text_of(FAT, 9)).line


def test_a_shave_goes_when_its_only_spot_is_moved_off_it(bench):
    bench.press("medial")
    bench.write("a.txt", text_of(TUMOR, 1))
    bench.shave()
    slip = bench.write("b.txt", text_of(FAT, 2))
    bench.press("lateral")
    bench.watcher.move(slip)
    assert "Accuracy goes by" in bench.wait().line
    assert bench.watcher.board.answer == "Tumor signal: medial"
    assert len(bench.watcher.board.tiles) == 6


def test_importing_the_benchs_folder_afterwards_changes_nothing(bench):
    bench.press("medial")
    for seed, name in enumerate(["med_1", "med_1_repeat", "med_shave_1", "lat_shave_1"]):
        bench.write(f"{name}.txt", text_of(FAT, seed))
    before, options = {k: t.details for k, t in bench.targets().items()}, Options(patient="N1")
    import_found(bench.study, "AB", gather([bench.folder], options), options)
    assert {label: target.details for label, target in bench.targets().items()} == before
