"""Checks on public data. They are skipped without it."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from core import metrics
from core.errors import UserError
from core.importing.apply import import_files
from core.importing.entries import Options
from core.importing.gather import gather
from core.models import classifiers
from core.models.papers import OUTLIER_IF, SPECTRUM
from core.models.settings import Settings
from core.models.training import train
from core.report.exhibits.base import ExhibitInputs, NotApplicable
from core.report.exhibits.catalog import offered
from core.report.style import new_figure
from core.results.evidence import Evidence
from core.results.reading import read_results
from core.results.runs import all_runs
from core.review.flags import Flag
from core.review.query import Query, in_groups
from core.scoring.scoring import score_study
from core.scoring.training import train_study
from core.slides.slide import Slide
from core.spectra.grid import choose_grid
from core.spectra.preprocess import process_all
from core.spectra.readers.detect import read_spectra
from core.spectra.recipe import Recipe
from core.spectra.spectrum import Spectrum
from core.spectra.spikes import repair_spikes
from core.study.model_file import save_model
from core.study.store import Study
from tests.public_studies import calibration_gap
from tests.simulated import RECIPE, cohort, write_table
from tests.test_commands import MAIN


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def records(path):
    header, *rows = table(path)
    return [dict(zip(header, row, strict=True)) for row in rows]


def trained_study(real_data, name, validation, folder):
    path = folder / f"{name}.study"
    import_files(path, sorted((real_data / "studies" / name).glob("*.csv")), Options())
    with Study(path) as study:
        train_study(study, "test", Settings(validation=validation))
    return path


@pytest.fixture(scope="module")
def studies(real_data, tmp_path_factory):
    return {
        name: trained_study(real_data, name, validation, tmp_path_factory.mktemp(name))
        for name, validation in (("breast", "spectrum"), ("colon", "patient"))
    }


def model_of(path):
    with Study(path, write=False) as study:
        return read_results(study).model


def exported(cli, study, folder):
    cli("export", study, folder / "out.csv")
    return records(folder / "out.csv")


def auc_of(rows, column):
    rows = [row for row in rows if row[column]]
    return metrics.auc(
        np.array([float(r[column]) for r in rows]), np.array([r["quintile"] == "100" for r in rows])
    )


def test_the_breast_study(cli, studies, tmp_path):
    rows = exported(cli, studies["breast"], tmp_path)
    assert len(rows) == 111 and all(row["x_px"] for row in rows)
    assert all("optimistic" in row["scored_as"] for row in rows if row["p_tumor"])
    assert auc_of(rows, "p_fphw") >= 0.92 and auc_of(rows, "p_spectrum") >= 0.92
    assert np.mean(["no-call" in row["flags"] for row in rows]) <= 0.05  # the gate's promise


def test_the_breast_worklist_has_wrong_calls_first_and_folds_the_rest(studies):
    with Study(studies["breast"], write=False) as study:
        rows = list(read_results(study).rows.values())
    is_tumor = {row.key: row.grades.reference > 0 for row in rows}
    calls = {row.key: row.opinion.call for row in rows}
    wrong = {key for key, call in calls.items() if call is not None and call != is_tumor[key]}
    uncalled_tumor = {key for key, call in calls.items() if call is None and is_tumor[key]}
    disagreeing = {row.key for row in rows if Flag.DISAGREEMENT in row.flags}
    groups = in_groups(Query().select(rows), {})
    listed = [row.key for members in groups.values() for row in members]
    unfolded = {row.key for group in groups if group.is_work for row in groups[group]}
    print(f"{len(wrong)=} {len(uncalled_tumor)=} {len(disagreeing)=} {len(unfolded)=}")
    assert wrong and disagreeing - wrong and len(listed) > len(unfolded)
    assert set(listed[: len(wrong | uncalled_tumor)]) == wrong | uncalled_tumor
    assert unfolded == wrong | uncalled_tumor | disagreeing


def test_the_colon_study(cli, studies, tmp_path):
    rows = exported(cli, studies["colon"], tmp_path)
    assert auc_of(rows, "p_tumor") >= 0.85 and not any(row["v_er"] or row["p_hw"] for row in rows)
    assert np.mean(["no-call" in row["flags"] for row in rows]) <= 0.05  # the gate's promise


@pytest.mark.parametrize(("name", "auc", "calls"), [("colon", 0.885, 0.75), ("breast", 0.98, 0.9)])
def test_the_combined_score_is_accurate_and_calibrated(cli, studies, tmp_path, name, auc, calls):
    rows = [row for row in exported(cli, studies[name], tmp_path) if row["p_tumor"]]
    p = np.array([float(row["p_tumor"]) for row in rows])
    tumor = np.array([row["quintile"] == "100" for row in rows])
    assert metrics.auc(p, tumor) >= auc and calibration_gap(p, tumor) <= 0.08
    assert min(np.mean(p[tumor] > 0.5), np.mean(p[~tumor] <= 0.5)) >= calls
    assert model_of(studies[name]).overlay.bands


def test_each_public_model_leaves_the_other_tissues_without_calls(real_data, studies, tmp_path):
    paths = {name: Path(shutil.copy(path, tmp_path)) for name, path in studies.items()}
    paths["liver"] = trained_study(real_data, "liver", "spectrum", tmp_path)
    models = {name: model_of(path) for name, path in paths.items()}
    for own, other in permutations(models, 2):
        with Study(paths[other]) as study:
            score_study(study, "AB", models[own])
            rows = read_results(study).rows.values()
        assert np.mean([row.opinion.call is not None for row in rows]) <= 0.05, (own, other)


def test_the_colon_study_with_shuffled_labels_makes_no_calls(cli, real_data, tmp_path):
    header, *rows = table(real_data / "studies/colon/spectra.csv")
    for row, label in zip(
        rows, np.random.default_rng(0).permutation([r[2] for r in rows]), strict=True
    ):
        row[2] = label
    cli("import", study := tmp_path / "a.study", write_table(tmp_path / "a.csv", [header, *rows]))
    assert "too little signal" in cli("train", study)
    assert not any(
        row["p_tumor"] or row["bin"] or row["flags"] not in ("", "no-call")
        for row in exported(cli, study, tmp_path)
    )


def test_p_outlier_finds_flipped_labels_in_the_colon_study(real_data, monkeypatch):
    monkeypatch.setattr(classifiers, "CLASSIFIERS", [classifiers.named(SPECTRUM)])  # to save time
    entries = gather([real_data / "studies/colon/spectra.csv"], Options()).entries
    spectra, labels = [e.spectrum for e in entries], np.array([e.grade // 100 for e in entries])
    patients = np.unique([e.patient for e in entries], return_inverse=True)[1]
    study, areas = cohort(spectra, patients, labels, choose_grid([s.span_cm for s in spectra])), []
    for seed in range(5):
        flipped = np.random.default_rng(seed).permutation(440) < 22
        given = labels ^ flipped
        scores = train(replace(study, grades=given), Settings(seed=seed)).scores
        if_healthy, if_tumor = (scores.measures[name] for name in OUTLIER_IF)
        areas.append(metrics.auc(np.where(given, if_tumor, if_healthy), flipped))
    print(f"AUC of p_outlier for flipped labels: {np.mean(areas):.3f}")
    assert np.mean(areas) >= 0.83


def test_a_saved_model_scores_other_mice_alike_in_a_new_process_and_alone(cli, real_data, tmp_path):
    header, *rows = table(real_data / "studies/colon/spectra.csv")
    first_mice = sorted({row[1] for row in rows})[:30]
    others = [row for row in rows if row[1] not in first_mice]
    for name, own in (
        ("first", [r for r in rows if r[1] in first_mice]),
        ("others", others),
        ("one", others[7:8]),
    ):
        cli(
            "import",
            tmp_path / f"{name}.study",
            write_table(tmp_path / f"{name}.csv", [header, *own]),
        )
    with Study(tmp_path / "first.study") as study:
        model = train_study(study, "test", Settings())
    entries = gather([tmp_path / "others.csv"], Options()).entries
    before = model.score(
        process_all([entry.spectrum for entry in entries], Recipe.current(model.grid))
    )
    expected = {
        e.target: (p, fp)
        for e, p, fp in zip(entries, before.headline, before.mean("FP"), strict=True)
    }
    save_model(model, tmp_path / "model.json")
    for name, size in (("others", len(others)), ("one", 1)):
        study = tmp_path / f"{name}.study"
        subprocess.run(
            [sys.executable, MAIN, "score", study, "--model", tmp_path / "model.json"], check=True
        )
        with Study(study) as opened:
            found = {
                r.target.label: (r.p_tumor, r.opinion.means["FP"])
                for r in read_results(opened).rows.values()
            }
        assert len(found) == size
        assert all(
            numbers == pytest.approx(expected[target], abs=1e-9)
            for target, numbers in found.items()
        )


@pytest.mark.parametrize(("name", "drawn"), [("breast", 16), ("colon", 16)])
def test_each_exhibit_draws_or_says_why_not(studies, name, drawn):
    with Study(studies[name], write=False) as study:
        results, reasons = read_results(study), []
        material = ExhibitInputs(
            results, Evidence(study, results.snapshot, results.run), all_runs(study)
        )
        for entry in offered(results):
            try:
                exhibit = entry.build(material)
            except NotApplicable as reason:
                reasons.append(str(reason))
                continue
            assert exhibit.table.rows and exhibit.caption.endswith(".")
            if exhibit.draw:
                exhibit.draw(figure := new_figure())
                figure.draw_without_rendering()
    assert len(offered(results)) - len(reasons) >= drawn and all(
        reason.endswith(".") for reason in reasons
    )


def test_inspect_agrees_with_the_expected_values(cli, real_data):
    for row in records(real_data / "spectra/expected.csv"):
        path = real_data / "spectra" / row["file"]
        facts = json.loads(cli("inspect", path, "--json"))
        for end in ("axis_min", "axis_max") if row["axis"] == "nm" else ():
            facts[end] = 1 / (1 / facts["laser_nm"] - facts[end] / 1e7)
        for name in facts.keys() & row.keys():
            assert facts[name] == pytest.approx(float(row[name] or 0), abs=0.001), (path, name)
    assert len(read_spectra(real_data / "spectra/matlab/VRRdata_breastExVivo.mat")) == 111


@pytest.mark.parametrize("share", [0.1, 0.37, 0.6, 0.85])
def test_cut_off_copies_are_refused_where_the_format_can_tell(real_data, tmp_path, share):
    for path in (real_data / "spectra").glob("*/*"):
        if path.parent.name == "horiba" or path.name.endswith("1x3s.txt"):
            continue  # two plain columns say nothing of their length
        content = path.read_bytes()[: int(path.stat().st_size * share)]
        if path.parent.name == "witec" and content.rstrip(b" ").endswith(b"\n"):
            continue  # nor does this format, when it is cut between rows
        (cut := tmp_path / path.name).write_bytes(content)
        try:
            readings = read_spectra(cut)
        except UserError:
            continue
        # Only trailing notes were lost.
        assert [r.spectrum.digest for r in readings] == [
            r.spectrum.digest for r in read_spectra(path)
        ], path


def test_reference_materials_are_no_calls(real_data, studies, trained):
    patterns = "*/PST*", "*/polystyrene*", "*/Ne_*", "*/acetonitrile*"
    paths = [path for pattern in patterns for path in (real_data / "spectra").glob(pattern)]
    # Without their saturation masks, so that likeness alone has to catch them.
    spectra = [read_spectra(path)[0].spectrum for path in paths]
    spectra = [Spectrum.of(s.shift_cm, s.intensity) for s in spectra]
    assert len(spectra) == 7
    for model in (*map(model_of, studies.values()), read_results(trained).model):
        problems = model.score(process_all(spectra, Recipe.current(model.grid))).problems
        assert all("nothing like" in problem for problem in problems), problems


@pytest.mark.parametrize("name", ["breast", "colon"])
@pytest.mark.parametrize("width", [1, 2])
def test_a_cosmic_ray_in_a_real_spectrum_moves_no_probability(real_data, studies, name, width):
    model, rng = model_of(studies[name]), np.random.default_rng(width)
    spectra = [
        e.spectrum
        for e in gather([real_data / "studies" / name / "spectra.csv"], Options()).entries
    ][:111]
    hit = []
    for spectrum in spectra:
        at = np.searchsorted(
            spectrum.shift_cm, rng.choice([*Settings().bands_cm[:6], 1003, rng.uniform(600, 1780)])
        )
        ray = np.roll(np.arange(len(spectrum.shift_cm)) < width, at)
        hit.append(
            Spectrum.of(
                spectrum.shift_cm, spectrum.intensity + 3 * np.ptp(spectrum.intensity) * ray
            )
        )
    before, after = (
        model.score(process_all(own, Recipe.current(model.grid))) for own in (spectra, hit)
    )
    for name in model.panel:
        assert np.nanmax(np.abs(before.mean(name) - after.mean(name))) <= 0.05
    assert np.abs(before.mean("Spectrum") - after.mean("Spectrum")).max() <= 0.05
    assert np.abs(before.headline - after.headline).max() <= 0.05


def test_the_real_peak_at_1003_keeps_its_height(real_data):
    paths = [
        *(real_data / "spectra").glob("*/PST*"),
        *(real_data / "studies").glob("*/spectra.csv"),
    ]
    for spectrum in (
        entry.spectrum for path in paths for entry in gather([path], Options()).entries
    ):
        near = np.abs(spectrum.shift_cm - 1003) < 8
        assert (
            repair_spikes(spectrum.shift_cm, spectrum.intensity, RECIPE.spikes)[near].max()
            == spectrum.intensity[near].max()
        )


def test_every_slide_opens_with_the_right_picture_and_scale(real_data):
    scales = {"CMU": 0.499, "OS-": 0.2271, "lun": 0.5026, "sm_": 0.499, "TCG": None, "box": None}
    for path in (real_data / "slides").iterdir():
        slide, expected = Slide.open(path), scales[path.name[:3]]
        assert slide.layout.mpp == (expected and pytest.approx((expected,) * 2, abs=0.001))
        left, top = slide.width // 2 - 20, slide.height // 2 - 20
        picture = slide.picture((left, top, left + 40, top + 40), (40, 40))
        if openslide.OpenSlide.detect_format(path):
            stored = openslide.OpenSlide(path).read_region((left, top), 0, (40, 40)).convert("RGB")
        elif path.suffix == ".jpg":
            stored = Image.open(path).crop((left, top, left + 40, top + 40))
        else:
            stored = tifffile.imread(path)[top : top + 40, left : left + 40]
        difference = np.abs(np.asarray(picture.image, int) - np.asarray(stored)).mean()
        assert not picture.damaged and (
            difference < 40 if slide.layout.icc_profile else difference == 0
        )
        assert difference > 1 or not path.name.startswith("luna"), (
            "its color profile was not applied"
        )
