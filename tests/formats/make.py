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
from core.workflow import grading, removal, targets
from core.workflow.results import Results
from core.workflow.settings import change_settings
from core.workflow.training import score_new_targets, score_study, train_study
from tests.acts import decide, move, unblind
from tests.simulated import build_study, tissue


def fill(study, folder):
    change_settings(study, "Reader 2", replace(study.snapshot.settings, simulated=True))
    grading.grade(study, "Reader 2", 1, 0)
    grading.grade(study, "Reader 2", 2, 75)
    grading.undo_grade(study, "Reader 2", 3, grading.grade(study, "Reader 2", 3, 25))
    save_model(train_study(study, "Reader 1", Settings(), splits=2), folder / "model.json")
    late = targets.add_target(study, "Reader 1", Details("Late", 1, "B"))
    targets.set_spectrum(study, "Reader 1", late, tissue(1, 1, seed=9)[0][0], None)
    move(study, "Reader 1", late, Position(1, 900, 1300, approximate=True))
    unblind(study, "Reader 1", [2, 4, 6])
    score_new_targets(study, "Reader 1")
    for key, final in ((2, 50), (6, None)):
        decide(study, "Reader 1", key, final, REASONS[0], "Ñote 注")
    removal.remove_target(study, "Reader 1", 8)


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
