"""Saves a small simulated study and model, with what they show, for later versions to open.

Run it once for each new format version:  python -m tests.formats.make tests/formats/v2.zip
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from core.models.model_file import save_model
from core.models.settings import Settings
from core.report.export import export
from core.study.records import REASONS, Details, Position
from core.study.store import Study
from core.workflow.results import Results
from core.workflow.training import score_new_targets, score_study, train_study
from tests.simulated import build_study, tissue


def fill(study, folder):
    with study.edit("Reader 2") as edit:
        edit.set_settings(replace(study.snapshot.settings, simulated=True))
        edit.grade(1, 0)
        edit.grade(2, 75)
        edit.undo_grade(3, edit.grade(3, 25))
    save_model(train_study(study, "Reader 1", Settings(), splits=2), folder / "model.json")
    with study.edit("Reader 1") as edit:
        late = edit.add_target(Details("Late", 1, "B"))
        edit.set_spectrum(late, tissue(1, 1, seed=9)[0][0], None)
        edit.move(late, Position(1, 900, 1300, approximate=True))
        edit.unblind([2, 4, 6], "Review")
    score_new_targets(study, "Reader 1")
    results = Results.of(study)
    with study.edit("Reader 1") as edit:
        for key, final in ((2, 50), (6, None)):
            call = results.rows[key].opinion.call
            edit.adjudicate(key, final, REASONS[0], "Ñote 注", results.run.seq, call)
        edit.remove_target(8)


def make(archive):
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as other:
        folder = Path(name)
        path = build_study(folder, "Reader 1", each=6)
        with Study(path) as study:
            fill(study, folder)
            export(study, Results.of(study), folder / "shown.xlsx")
            study.back_up(copy := Path(other) / "copy.study")
        with Study(copy) as study:
            score_study(study, "Reader 1", Results.of(study).model)
            export(study, Results.of(study), folder / "scored.xlsx")
        for lock in folder.glob(".*"):
            lock.unlink()
        shutil.make_archive(archive.with_suffix(""), "zip", folder)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
