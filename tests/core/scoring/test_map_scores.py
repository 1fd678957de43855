import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from core.actions import annotations, maps, patients, removal, targets
from core.errors import Cancelled, UserError
from core.models.settings import Settings
from core.report.exhibits.base import ExhibitInputs
from core.report.exhibits.catalog import EXHIBITS
from core.results.evidence import Evidence
from core.results.map_accuracy import map_accuracy
from core.results.reading import read_results
from core.review.opinion import Source
from core.scoring.map_sample import POINTS_PER_CLASS
from core.scoring.scoring import score_new_maps, score_new_targets, score_study
from core.scoring.training import train_study
from core.slides.shapes import Category
from core.study.model_file import save_model
from core.study.records import MeasurementDetails, TargetDetails
from core.study.store import Study
from tests import simulated_maps as simulated
from tests.acts import only, see_maps, viewers
from tests.simulated import build_study, tissue
from tests.simulated_maps import add_aligned_map, grid_mm, landmarks, measured_map

FAILED = 17


@pytest.fixture(scope="module")
def mapped_folder(tmp_path_factory):
    """Four patients with an outlined map and two ungraded targets each, trained."""
    folder = tmp_path_factory.mktemp("mapped")
    with Study(build_study(folder, graded=False, each=2)) as study:
        for patient in study.snapshot.patients:
            add_aligned_map(study, "AB", patient, failed=[FAILED])
        train_study(study, "AB", Settings())
    return folder


@pytest.fixture
def mapped(mapped_folder, tmp_path):
    with Study(shutil.copytree(mapped_folder, tmp_path / "lab") / "trial.study") as study:
        yield study


def first(study):
    return read_results(study).maps[1]


def test_outlines_alone_train_a_model_that_finds_the_tumor(mapped):
    results = read_results(mapped)
    for one in results.maps.values():
        lesson = results.run.stored.maps_in_training[one.key]
        assert len(lesson.tumor) == len(lesson.healthy) == POINTS_PER_CLASS
        assert one.scores.fold == results.run.stored.split.patient_folds[one.record.patient]
        assert one.regions[0].area_mm2 == pytest.approx(np.pi * 1.2**2, rel=0.1)
        assert np.flatnonzero(one.scores.no_call).tolist() == [FAILED]
        assert one.scores.problem(FAILED)
    assert not results.warnings


def test_changing_a_patients_outlines_cannot_change_that_patients_scores(mapped):
    before = read_results(mapped)
    for outline in before.maps[1].reference.outlines:
        annotations.delete(mapped, "AB", outline.key)
    annotations.draw(mapped, "AB", 1, simulated.disc(Category.HEALTHY, 120))
    assert read_results(mapped).out_of_date == "1 map with other outlines"
    train_study(mapped, "AB", Settings())
    after = read_results(mapped)
    np.testing.assert_array_equal(after.maps[1].scores.headline, before.maps[1].scores.headline)
    assert after.rows[1].opinion.headline == before.rows[1].opinion.headline
    assert after.maps[2].scores.headline[0] != before.maps[2].scores.headline[0]


def test_a_later_map_is_scored_by_its_patients_fold_and_can_be_cancelled(mapped):
    key = maps.add_map(mapped, "AB", MeasurementDetails("M2", 2), measured_map(9, grid_mm(4, 4)))

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        score_new_maps(mapped, "AB", cancel)
    assert read_results(mapped).maps[key].scores is None
    assert [score_new_maps(mapped, "AB"), score_new_maps(mapped, "AB")] == [1, 0]
    results = read_results(mapped)
    assert results.maps[key].scores.fold == results.maps[2].scores.fold
    maps.edit_map(mapped, "AB", key, MeasurementDetails("M2", 3))
    score_new_maps(mapped, "AB")
    assert read_results(mapped).maps[key].scores.fold == results.maps[3].scores.fold


def test_a_map_on_a_drifted_axis_gets_a_caution(mapped):
    maps.add_map(
        mapped, "AB", MeasurementDetails("M2", 2), measured_map(9, grid_mm(4, 4), offset_cm=8)
    )
    score_new_maps(mapped, "AB")
    (warning,) = read_results(mapped).warnings
    assert warning.startswith("In map M2 of patient P2, the Raman shift axis lies about")


def test_a_loaded_model_is_not_held_out_from_a_map_that_it_learned_from(mapped):
    score_study(mapped, "AB", read_results(mapped).model)
    assert first(mapped).scored.source == Source.SEEN
    assert first(mapped).opinion(0).source == Source.SEEN


def test_a_point_made_a_target_keeps_its_score_and_place_and_unblinds_its_viewer(mapped):
    one = first(mapped)
    point = read_results(mapped).run.stored.maps_in_training[1].tumor[0]
    key = maps.make_target(mapped, "CD", 1, point)
    assert maps.make_target(mapped, "CD", 1, point) == key
    score_new_targets(mapped, "CD")
    row = read_results(mapped).rows[key]
    assert row.opinion.p_tumor == pytest.approx(one.scores.p_tumor[point], abs=1e-9)
    assert one.opinion(point).means == pytest.approx(row.opinion.means)
    assert row.opinion.source == Source.HELD_OUT
    assert one.explanation(point) is not None
    at = row.position.x_px, row.position.y_px
    assert at == pytest.approx(simulated.true_px(one.data.points_mm[point]))
    assert viewers(row.target) == {mapped.snapshot.reader_named("CD")}


def test_work_after_seeing_a_map_does_not_reach_the_reference(mapped):
    before = first(mapped)
    see_maps(mapped, "AB", [1], "a look")
    annotations.draw(mapped, "AB", 1, simulated.disc(Category.HEALTHY))
    annotations.delete(mapped, "AB", before.reference.outlines[0].key)
    moved = [replace(m, slide_px=(m.slide_px[0] + 200, m.slide_px[1])) for m in landmarks()]
    maps.align_map(mapped, "AB", 1, 1, moved)
    after = first(mapped)
    assert after.on_slide.placing.landmarks == tuple(moved)
    assert after.labels.tolist() == before.labels.tolist()
    assert not read_results(mapped).out_of_date
    assert {t.patient for t in mapped.snapshot.targets.values() if viewers(t)} == {1}
    maps.align_map(mapped, "CD", 1, 1, moved)  # blind, but too late
    assert first(mapped).labels.tolist() == before.labels.tolist()


def test_importing_a_seen_map_again_makes_nobody_blind(mapped):
    see_maps(mapped, "AB", [1], "a look")
    maps.remove_map(mapped, "AB", 1)
    key = maps.add_map(mapped, "AB", MeasurementDetails("again"), measured_map(1, failed=[FAILED]))
    later = targets.add_target(mapped, "CD", TargetDetails("later", 1))
    had_seen = {mapped.snapshot.reader_named("AB")}
    assert viewers(mapped.snapshot.maps[key]) == had_seen
    assert viewers(mapped.snapshot.targets[later]) == had_seen
    assert "kept in the figures as it was then: 1 map removed." in " ".join(
        read_results(mapped).remarks
    )


def test_limited_results_hold_nothing_of_other_maps(mapped):
    results = read_results(mapped)
    limited = only(results, results.rows, maps={2})
    assert list(limited.maps) == [2]
    assert "Limited to 1 of the study's 4 maps." in limited.remarks
    assert not only(results, results.rows).maps


def test_a_map_lies_only_on_its_own_patients_slide(mapped):
    with pytest.raises(UserError, match="patient P2's"):
        maps.align_map(mapped, "AB", 1, 2, landmarks())
    maps.edit_map(mapped, "AB", 1, MeasurementDetails("moved", 2))
    assert first(mapped).on_slide is None
    assert set(first(mapped).labels) == {-1}


def test_clusters_and_a_band_show_the_tumor_without_a_model(mapped):
    data = first(mapped).data
    tumor = np.delete(simulated.is_tumor(data.points_mm), FAILED)
    clusters = np.delete(data.cluster_layer(2).values, FAILED)
    assert (clusters == 2).tolist() == tumor.tolist()
    lipid = np.delete(data.band_layer(1301).values, FAILED)
    assert np.median(lipid[~tumor]) > 3 * np.median(lipid[tumor])


def test_accuracy_on_maps_is_in_the_summary_and_an_exhibit(mapped, cli):
    assert "held out by patient (mean of 4 patients" in cli("summary", mapped.path)
    found = json.loads(cli("summary", mapped.path, "--json"))["map_accuracy"]
    one = first(mapped)
    assert found["patients"][0]["tumor"] == (one.labels == 1).sum()
    assert found["patients"][0]["no_call"] == 1
    assert min(found["sensitivity"]["lowest"], found["specificity"]["lowest"]) > 0.9
    results = read_results(mapped)
    exhibit = EXHIBITS["map_accuracy"].build(
        ExhibitInputs(results, Evidence(mapped, results.snapshot, results.run), [])
    )
    assert [row[0] for row in exhibit.table.rows] == ["Mean (range)", "P1", "P2", "P3", "P4"]
    assert not EXHIBITS["map_accuracy"].offered(only(results, results.rows))


def test_a_study_of_maps_alone_is_scored_summarized_and_exported(mapped, cli, tmp_path):
    study, out, model = tmp_path / "alone.study", tmp_path / "points.csv", tmp_path / "model.json"
    save_model(read_results(mapped).model, model)

    def exported():
        cli("export", study, out, "--maps")
        return list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))

    cli("import", study, simulated.map_table(tmp_path / "=m.csv", "007", 7, failed=[3]), "--map")
    assert {row["no_call_reason"] for row in exported()} == {"No model has scored this map."}
    assert "summary gives each map's calls" in cli("score", study, "--model", model)
    assert "Map =m of patient 007: tumor signal at 16 of" in cli("summary", study)
    rows, points_mm = exported(), grid_mm(8, 7, 0.5)
    assert list(rows[0]) == ["map", "patient", "x_mm", "y_mm", "p_tumor", "no_call_reason"]
    assert {(row["map"], row["patient"]) for row in rows} == {("'=m", "007")}
    assert [[float(row["x_mm"]), float(row["y_mm"])] for row in rows] == points_mm.tolist()
    assert [n for n, row in enumerate(rows) if row["no_call_reason"]] == [3]
    assert [n for n, row in enumerate(rows) if not row["p_tumor"]] == [3]
    calls = [float(row["p_tumor"] or 0) > 0.5 for row in rows]
    assert calls == simulated.is_tumor(points_mm).tolist()
    later = simulated.map_table(tmp_path / "later.csv", "008", 8, grid_mm(3, 3))
    assert "Scored 1 map" in cli("import", study, later, "--map")
    assert len(json.loads(cli("summary", study, "--json"))["maps"]) == 2


def test_a_maps_calls_follow_the_models_threshold(mapped):
    model = read_results(mapped).model
    strict = float(np.nanquantile(first(mapped).scores.headline, 0.95))
    score_study(mapped, "AB", replace(model, ensemble=replace(model.ensemble, threshold=strict)))
    scores = first(mapped).scores
    assert scores.tumor.tolist() == (scores.headline > strict).tolist()
    assert scores.tumor.sum() < (scores.headline > 0.5).sum()


def test_a_patient_whose_targets_taught_a_loaded_model_is_not_held_out(trained):
    add_aligned_map(trained, "AB", 1, points_mm=grid_mm(8, 7, 0.5))
    later = targets.add_target(trained, "AB", TargetDetails("later", 1))
    targets.set_spectrum(trained, "AB", later, tissue(1, 1, seed=9)[0][0])
    score_new_maps(trained, "AB")
    assert first(trained).scored.source == Source.HELD_OUT
    for key in range(1, 13):  # so that only the study's own record can tell whose they were
        removal.remove_target(trained, "AB", key)
    score_study(trained, "AB", read_results(trained).model)
    results = read_results(trained)
    assert results.maps[1].scored.source == results.rows[later].opinion.source == Source.SEEN
    assert map_accuracy(results.counted_maps).not_held_out == 1


def test_a_map_is_not_held_out_where_only_single_spectra_of_its_patient_were(trained):
    train_study(trained, "AB", Settings(validation="spectrum"))
    add_aligned_map(trained, "AB", 1, points_mm=grid_mm(8, 7, 0.5))
    score_new_maps(trained, "AB")
    assert first(trained).scored.source == Source.SEEN


@pytest.mark.parametrize(
    "change",
    [
        (maps.remove_map, 1),
        (removal.remove_slide, 1),
        (removal.remove_patient, 1),
        (patients.assign_slide, 1, 2),
        (patients.set_scale, 1, (12, 12)),
        (maps.edit_map, 1, MeasurementDetails("M1")),
        (maps.edit_map, 1, MeasurementDetails("M2", 2)),
        (annotations.draw, 1, simulated.disc(Category.NECROSIS)),
    ],
    ids=lambda change: change[0].__name__,
)
def test_a_disclosed_map_counts_as_it_was_seen(mapped, change):
    see_maps(mapped, "AB", [1])
    seen = map_accuracy(read_results(mapped).counted_maps).patients
    change[0](mapped, "CD", *change[1:])
    score_new_maps(mapped, "CD")
    assert set(map_accuracy(read_results(mapped).counted_maps).patients) == set(seen)


def test_a_map_without_a_reference_gets_one_late_from_a_reader_who_has_not_seen_it(mapped):
    for outline in first(mapped).reference.outlines:
        annotations.delete(mapped, "AB", outline.key)
    see_maps(mapped, "AB", [1])
    annotations.draw(mapped, "AB", 1, simulated.disc())
    assert first(mapped).reference is None
    for name in ("CD", "CD", "EF"):
        annotations.draw(mapped, name, 1, simulated.disc())
    assert len(first(mapped).reference.outlines) == 2
    assert "The reference of 1 map was given after" in " ".join(read_results(mapped).remarks)
