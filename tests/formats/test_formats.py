"""Each archive holds a simulated study and model as a release saved them. None is ever remade."""

import shutil
from pathlib import Path

import openpyxl
import pytest

from core.actions import grading
from core.report.pdf.signed import as_signed
from core.results.cases.case import Case
from core.results.cases.signature import Status
from core.results.reading import read_results
from core.study import model_file, schema
from core.study.store import Study
from tests.formats.stored_fields import stored_fields

ARCHIVES = sorted(Path(__file__).parent.glob("v*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def saved(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def assert_still_shows(then, now, sheet, changed=None):
    """Columns may have been added since."""

    def records(path):
        header, *rows = openpyxl.load_workbook(path)[sheet].values
        return [dict(zip(header, row, strict=True)) for row in rows]

    for old, new in zip(records(then), records(now), strict=True):
        old.pop("caution", None)  # wording, not data
        old.pop(changed, None)
        assert {name: new[name] for name in old} == pytest.approx(old, abs=1e-3)


def test_every_version_has_an_archive():
    assert len(ARCHIVES) >= max(schema.FORMAT_VERSION, model_file.FORMAT_VERSION)


def test_no_stored_record_has_changed_without_a_new_format():
    """If this fails: raise the format version, and convert old records in core.study.migrations."""
    listed = Path(__file__).with_name(f"v{schema.FORMAT_VERSION}-fields.txt")
    assert stored_fields() == listed.read_text("utf-8").splitlines()


def test_a_saved_study_opens_whole_and_can_be_worked_on(saved, cli):
    path = saved / "trial.study"
    cli("export", path, saved / "now.xlsx")
    for sheet in ("Targets", "Audit trail"):
        assert_still_shows(saved / "shown.xlsx", saved / "now.xlsx", sheet)
    cli("report", path, saved / "now.pdf", "--patient", "P1")
    with Study(path) as study:
        records = [target.spectrum for target in study.snapshot.targets.values()]
        assert [study.raw(r)[0].digest for r in records] == [r.digest for r in records]
        grading.grade(study, "Reader 3", 1, 0)
    assert "Held-out accuracy" in cli("train", path)


def test_a_saved_model_gives_the_numbers_that_it_gave(saved, cli):
    cli("score", saved / "trial.study", "--model", saved / "model.json")
    cli("export", saved / "trial.study", saved / "now.xlsx")
    # Every patient here taught the model, which formats 1 and 2 noticed only for copied spectra.
    assert_still_shows(saved / "scored.xlsx", saved / "now.xlsx", "Targets", "scored_as")


@pytest.mark.parametrize("saved", ARCHIVES[1:], indirect=True, ids=lambda archive: archive.stem)
def test_a_saved_case_is_still_signed_and_its_map_still_scored(saved, cli):
    cli("export", saved / "trial.study", saved / "now.csv", "--maps")
    assert (saved / "now.csv").read_bytes() == (saved / "points.csv").read_bytes()
    with Study(saved / "trial.study") as study:
        case = Case.of(read_results(study), 1)
        assert Status.of(case).is_current and as_signed(study, case).startswith(b"%PDF")
        assert case.comment == "Simulated" and case.ink and study.photo(1)
    cli("score", saved / "trial.study", "--model", saved / "model.json")
    with Study(saved / "trial.study") as study:
        case = Case.of(read_results(study), 1)
        assert case.present and Status.of(case).is_current
