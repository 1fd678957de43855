"""A model gives no calls on another laser or tissue, or where blind grades refute it."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from pypdf import PdfReader

from core.actions import grading, maps, patients, removal, targets
from core.demo.spectra import SHIFT_CM
from core.errors import UserError
from core.importing.watching.news import Verdict, news_of
from core.maps.measured import MeasuredMap
from core.report.coding import coded
from core.report.exhibits import history
from core.report.exhibits.base import ExhibitInputs, NotApplicable
from core.report.summary import summary_data
from core.results import evaluation
from core.results.cases import trust
from core.results.cases.case import Case, cases_of
from core.results.cases.signature import digest
from core.results.columns import Fate
from core.results.coverage import Stop
from core.results.map_words import calls_in_words
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.scoring.scoring import score_new_maps, score_new_targets, score_study
from core.scoring.study_checks import choose_least_region_mm2
from core.spectra.readers.base import scan_of
from core.study.records import MeasurementDetails, TargetDetails
from core.study.store import Study
from tests.acts import only, unblind
from tests.contaminated import BLOOD, Tissue, with_bands
from tests.core.importing.test_watching import Bench
from tests.simulated import RECIPE, tissue
from tests.simulated_maps import grid_mm

SPECTRA, _, LABELS = tissue(patients=5, each=12, seed=7)
NEW = Tissue(SPECTRA, RECIPE)
FOREIGN = NEW.raw(with_bands((880, 9, 1), (1740, 9, 0.7)), 0.6)
ACCURACY_ELSEWHERE = "does not apply here"


@pytest.fixture(scope="module")
def model(trained_folder):
    with Study(trained_folder / "trial.study") as study:
        return read_results(study).model


@pytest.fixture
def study(tmp_path):
    with Study.create(tmp_path / "other.study") as study:
        yield study


def add(study, spectra, grades=()):
    with study.edit("AB"):
        first = len(study.snapshot.targets)
        patient = patients.add_patient(study, "AB", f"Q{first}")
        keys = []
        for number, spectrum in enumerate(spectra, first):
            keys.append(targets.add_target(study, "AB", TargetDetails(f"N{number}", patient)))
            targets.set_spectrum(study, "AB", keys[-1], spectrum)
        for key, grade in zip(keys, grades, strict=False):
            grading.import_grade(
                study, "AB", key, int(grade), study.snapshot.reader_named("AB"), False
            )
    return keys


def called(results, keys=None):
    return sum(results.rows[key].opinion.call is not None for key in keys or results.rows)


def add_map(study, spectra):
    counts = np.array([spectrum.intensity for spectrum in spectra])
    measured = MeasuredMap.of(scan_of("map", SHIFT_CM, "", counts, stage_mm=grid_mm(6, 10)))
    return maps.add_map(
        study, "AB", MeasurementDetails(f"M{len(study.snapshot.maps)}", 1), measured
    )


def test_another_laser_gets_no_call_and_an_unknown_one_does(study, model):
    lasers = (532, 786, None)
    keys = add(study, [replace(SPECTRA[0], laser_nm=laser_nm) for laser_nm in lasers])
    score_study(study, "AB", replace(model, lasers_nm=(785.0,)))
    results = read_results(study)
    problems = [results.rows[key].opinion.problem for key in keys]
    assert problems == ["It was measured at 532 nm, and the model is for 785 nm.", "", ""]
    assert ACCURACY_ELSEWHERE in trust.model_in_words(results)


def test_many_unnamed_misfits_stop_the_calls_on_the_rest_too(study, model, cli, tmp_path):
    keys = add(study, SPECTRA[:30] + FOREIGN[30:], 100 * LABELS)
    score_study(study, "AB", replace(model, settings=replace(model.settings, tissue="breast")))
    results = read_results(study)
    assert results.run.stop is Stop.OTHER_TISSUE and called(results) == 0
    assert ACCURACY_ELSEWHERE in trust.model_in_words(results)
    news = news_of(1, "a.txt", [results.rows[keys[0]]], results)
    assert news.verdict is Verdict.INDETERMINATE and "Too many" in news.detail
    assert "it is for breast" in results.cautions[0]

    study.close()
    summary = json.loads(cli("summary", study.path, "--json"))
    assert summary["model"]["stopped"] == "other_tissue"
    assert summary["no_calls"] == {"tumor": 30, "healthy": 30, "ungraded": 0}
    cli("report", study.path, tmp_path / "a.pdf")
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "a.pdf").pages]
    assert "Calls are stopped" in pages[0] and "95% intervals" not in " ".join(pages)


@pytest.mark.parametrize("dirty", [FOREIGN[:6], NEW.raw(BLOOD, 0.5)[:40]])
def test_a_few_dirty_spots_or_much_blood_stop_nothing(study, model, dirty):
    add(study, dirty + SPECTRA[len(dirty) :])
    score_study(study, "AB", model)
    results = read_results(study)
    assert results.run.stop is None and called(results) >= len(SPECTRA) - len(dirty) - 1
    assert ACCURACY_ELSEWHERE not in trust.model_in_words(results)


def test_another_tissue_in_the_models_own_study_leaves_its_held_out_calls(trained):
    before = read_results(trained)
    keys = add(trained, SPECTRA[:4] + FOREIGN[4:20], 100 - 100 * LABELS[:4])
    score_new_targets(trained, "AB")
    for results in read_results(trained), read_results(trained, before):
        assert called(results, keys) == 0 and called(results, before.rows) == 48
        assert (results.counted.loc[keys[:4], "fate"] == Fate.COUNTED).all()  # four wrong calls
    for key in keys[4:]:
        removal.remove_target(trained, "AB", key)
    assert called(read_results(trained, results), keys[:4]) == 4


def test_a_map_of_another_tissue_gets_no_calls_and_the_other_maps_do(trained):
    other, own = add_map(trained, SPECTRA[:30] + FOREIGN[30:]), add_map(trained, SPECTRA)
    score_new_maps(trained, "AB")
    found = read_results(trained).maps
    assert found[other].is_other_tissue and found[other].scores.no_call.all()
    assert found[other].opinion(0).p_tumor is None and found[other].residual(59).max() > 0
    assert not found[own].is_other_tissue and found[own].scores.no_call.sum() <= 1
    with pytest.raises(UserError, match="cannot be trusted"):
        maps.make_target(trained, "AB", other, 0)
    assert maps.make_target(trained, "AB", own, 0) in trained.snapshot.targets


def test_a_target_made_of_a_point_loses_its_call_with_its_map(trained, model):
    other, own = add_map(trained, SPECTRA[:30] + FOREIGN[30:]), add_map(trained, SPECTRA[::-1])
    seen, unseen = (maps.make_target(trained, "AB", other, point) for point in (0, 1))
    spared = maps.make_target(trained, "AB", own, 0)
    score_new_targets(trained, "AB")
    unblind(trained, "AB", [seen])
    before = read_results(trained)
    assert called(before, [seen, unseen, spared]) == 3
    score_new_maps(trained, "AB")
    results = read_results(trained, before)
    assert called(results, [seen, unseen]) == 0 and called(results, [spared]) == 1
    assert results.rows[seen].opinion.problem == Stop.OTHER_TISSUE.reason
    assert results.counted.loc[[seen, unseen], "p_tumor"].notna().tolist() == [True, False]
    score_study(trained, "AB", model)
    maps.remove_map(trained, "AB", other)
    assert called(read_results(trained), [seen, unseen]) == 0


def test_blind_grades_refute_a_model_and_removing_its_misses_does_not_help(study, model):
    by_chance = np.arange(60) // 2 % 2
    keys = add(study, SPECTRA, 100 * by_chance)
    score_study(study, "AB", model)
    results = read_results(study)
    assert results.run.stop is Stop.REFUTED and called(results) == 0
    assert "no better than chance" in results.cautions[0]
    assert evaluation.accuracy(results.counted).accuracy.value == pytest.approx(0.5, abs=0.05)
    unblind(study, "AB", keys)
    for key in np.array(keys)[by_chance != LABELS].tolist():
        removal.remove_target(study, "AB", key)
    assert read_results(study, results).run.stop is Stop.REFUTED


@pytest.mark.parametrize("grades", [100 * LABELS, 100 - 100 * LABELS[:12]])
def test_grades_that_agree_or_are_few_refute_nothing(study, model, grades):
    add(study, SPECTRA, grades)
    score_study(study, "AB", model)
    assert read_results(study).run.stop is None


def stop_by_new_spectra(trained):
    keys = add(trained, SPECTRA[:4] + FOREIGN[4:20])
    score_new_targets(trained, "AB")
    return keys


def exhibit_inputs(study):
    unblind(study, "AB", study.snapshot.targets)
    view = ReaderView(study, study.snapshot.reader_named("AB"))
    return ExhibitInputs(view.results, view.evidence, view.runs)


def test_measuring_a_training_target_again_does_not_get_round_a_stop(trained):
    keys = list(trained.snapshot.targets)[:20]
    for key, spectrum in zip(keys, SPECTRA[:4] + FOREIGN[4:20], strict=True):
        targets.set_spectrum(trained, "AB", key, spectrum)
    score_new_targets(trained, "AB")
    results = read_results(trained)
    assert results.run.stop is Stop.OTHER_TISSUE and called(results, keys) == 0


def test_a_case_that_keeps_its_calls_is_not_told_that_they_are_stopped(trained):
    stop_by_new_spectra(trained)
    results = read_results(trained)
    *earlier, new = cases_of(results)
    assert "since the training" in new.cautions[0] and new.cautions[0] in results.cautions
    assert new.cautions[0] in results.only(()).cautions  # at the bench, before the first file
    assert ACCURACY_ELSEWHERE in trust.model_in_words(new.own_results)
    for case in earlier:
        assert not case.cautions
        assert ACCURACY_ELSEWHERE not in trust.model_in_words(case.own_results)


def test_the_list_of_models_quotes_no_accuracy_of_a_stopped_one(study, model):
    add(study, SPECTRA[:30] + FOREIGN[30:])
    score_study(study, "AB", model)
    score_study(study, "AB", replace(model, name="Again"))
    rows = history.models(exhibit_inputs(study)).table.rows
    assert [row[-1] for row in rows] == [ACCURACY_ELSEWHERE] * 2


def test_an_earlier_models_stopped_calls_stay_stopped(study, model):
    add(study, SPECTRA, 100 * (np.arange(60) // 2 % 2))
    score_study(study, "AB", model)
    score_study(study, "AB", replace(model, name="Again"))
    with pytest.raises(NotApplicable, match="No target is in another range"):
        history.changed_bins(exhibit_inputs(study))


def test_removing_a_target_does_not_reveal_its_stopped_call(study, model):
    keys = add(study, SPECTRA, 100 * (np.arange(60) // 2 % 2))
    score_study(study, "AB", model)
    unblind(study, "AB", keys)
    removal.remove_target(study, "AB", keys[LABELS.argmax()])
    (case,) = cases_of(read_results(study))
    assert [row.p_tumor for row in case.withdrawn] == [None]


def test_a_coded_report_keeps_the_tissues_name_out_of_a_stop(study, model):
    add(study, SPECTRA[:30] + FOREIGN[30:])
    score_study(study, "AB", replace(model, settings=replace(model.settings, tissue="Jo's lump")))
    results = coded(read_results(study))
    said = [*results.warnings, *(row.opinion.problem for row in results.rows.values())]
    assert "Jo's" not in " ".join(said)


def test_a_stop_outdates_a_signature(trained):
    keys = add(trained, SPECTRA[20:24])
    score_new_targets(trained, "AB")
    patient = trained.snapshot.targets[keys[0]].patient
    signed = digest(Case.of(read_results(trained), patient))
    stop_by_new_spectra(trained)
    assert digest(Case.of(read_results(trained), patient)) != signed


def test_limited_results_do_not_give_the_auc_on_all_targets(trained):
    results = read_results(trained)
    limited = only(results, list(results.rows)[:5])
    assert "beside the model's" in " ".join(results.remarks)
    assert "beside the model's" not in " ".join(limited.remarks)
    assert summary_data(limited)["model"]["confounding"]["model_auc"] is None


def test_the_bench_takes_back_its_earlier_calls_when_calls_stop(trained, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    bench = Bench(trained, folder)
    for number, spectrum in enumerate(SPECTRA[:2] + FOREIGN[2:7]):
        points = zip(spectrum.shift_cm, spectrum.intensity, strict=True)
        bench.write(f"s{number}.txt", "".join(f"{x:.3f}\t{y:.2f}\n" for x, y in points).encode())
    assert {Verdict.TUMOR, Verdict.NO_TUMOR} & {news.verdict for news in bench.said}
    latest = {news.file: news.verdict for news in bench.said}
    assert list(latest.values()) == [Verdict.INDETERMINATE] * 7


def test_a_stopped_map_says_so_and_does_not_raise_the_least_area(trained):
    key = add_map(trained, SPECTRA[:10] + FOREIGN[10:25] + NEW.raw(BLOOD, 0.5)[25:])
    score_new_maps(trained, "AB")
    results = read_results(trained)
    result = results.maps[key]
    assert calls_in_words(result).endswith(Stop.OTHER_TISSUE.reason)

    stopped = results.run.stored.of_map(result.record)[-1].result
    healthy_maps = [
        SimpleNamespace(
            key=key,
            record=SimpleNamespace(patient=patient, has_scale=True),
            labels=np.zeros(60),
            data=result.data,
        )
        for patient in range(5)
    ]
    assert choose_least_region_mm2(healthy_maps, {key: replace(stopped, misfits={})})
    assert choose_least_region_mm2(healthy_maps, {key: stopped}) is None
