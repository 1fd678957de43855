import re
from collections import defaultdict
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from core.demo.spectra import SHIFT_CM, Patient, peaks
from core.errors import UserError
from core.models.contaminants import Contaminant, library
from core.models.fitting import Pool, TrainingFold
from core.models.gate_fitting import with_gate
from core.models.meter import Search
from core.models.misfit import Misfit
from core.models.settings import Settings
from core.models.training import train
from core.models.variation import Waves
from core.spectra.preprocess import process_all
from core.spectra.spectrum import Spectrum
from core.study.model_file import load_model, save_model
from tests import contaminated
from tests.contaminated import BLOOD, BLUE_INK, HEIGHTS, PARAFFIN, Tissue, flipped, named, unnamed
from tests.public_studies import PublicStudy, drifted, without_gate
from tests.simulated import GRID, RECIPE, cohort, tissue

SPECTRA, PATIENTS, LABELS = tissue()
NEW_SPECTRA, _, NEW_LABELS = tissue(patients=3, each=6, seed=5)
INK_CM = np.arange(500.0, 1900)
INK = Contaminant("Blue ink", Spectrum.of(INK_CM, BLUE_INK(INK_CM) + 3 * np.exp(-INK_CM / 900)))


@pytest.fixture(scope="module")
def model():
    return train(cohort(SPECTRA, PATIENTS, LABELS), Settings()).model


@pytest.fixture(scope="module")
def new():
    return Tissue(NEW_SPECTRA, RECIPE)


def gated(spectra, patients, labels, own=(), **settings):
    pool = Pool(process_all(spectra, RECIPE).values, labels, patients)
    fold = TrainingFold(pool, np.arange(len(spectra)), GRID, Settings(**settings))
    return with_gate(fold, library(RECIPE, own))


def misfits_of(gate, values):
    return gate.screen(values, gate.reference.level(values), GRID, library(RECIPE, ())).misfits


def test_clean_fat_stroma_tumor_and_their_mixtures_are_called(model):
    rng = np.random.default_rng(1)
    mixes = (1, 0), (0, 0), (0, 1), (0.5, 0.5), (0.8, 0.1), (0.3, 0.3)
    spectra = [Patient.draw(rng).spectrum(rng, *mix) for mix in mixes * 5]
    assert model.has_gate and not any(model.score(process_all(spectra, RECIPE)).problems)


@pytest.mark.parametrize("drift", [(8, 1), (-8, 1), (0, 2.5), (0, 0.4)])
def test_drift_is_no_misfit(model, drift):
    batch = process_all([drifted(spectrum, *drift) for spectrum in NEW_SPECTRA], RECIPE)
    assert len(model.score(batch).misfits) <= 1


@pytest.mark.parametrize("height", HEIGHTS)
def test_blood_and_paraffin_are_named(model, new, height):
    bloody, waxy = (model.score(new.under(each, height)) for each in (BLOOD, PARAFFIN))
    assert set(bloody.problems) == {"Blood on the surface? Blot and measure again."}
    assert named(bloody, "Blood").all() and named(waxy, "Paraffin").all()
    assert all(np.isnan(repeats).all() for repeats in bloody.repeats.values())


def test_an_ink_is_placed_until_the_lab_measures_it_and_is_then_named(model, new):
    batch = new.under(BLUE_INK, 0.5)
    before, after = model.score(batch), model.score(batch, contaminants=[INK])
    assert unnamed(before).all() and named(after, "Blue ink").all()
    assert all(abs(misfit.near_cm - 1528) <= 4 for misfit in before.misfits.values())
    assert before.problems[0].startswith("Unlike this model's tissue near 15")
    assert after.problems[0].startswith("Blue ink on the surface?")
    assert model.score_headline(batch, contaminants=[INK]).misfits == after.misfits


def test_what_the_tissue_holds_and_a_measurement_without_signal_name_nothing(model):
    rng = np.random.default_rng(0)
    person = Patient.draw(rng)
    own = [Contaminant("Oil", person.spectrum(rng, 1, 0)), Contaminant("Air", person.failed(rng))]
    assert own[1].processed(RECIPE).problem
    assert not any(model.score(process_all(NEW_SPECTRA, RECIPE), contaminants=own).problems)
    assert len(gated(SPECTRA, PATIENTS, LABELS, own)[0].rows) == 48


def test_the_residual_is_the_foreign_band_on_the_spectrums_own_axis_and_scale(model, new):
    stained = new.raw(contaminated.with_bands((1560, 7, 1)), 0.4)[1]
    spectra = [drifted(spectrum, 6, 1.5) for spectrum in (NEW_SPECTRA[1], stained)]
    clean, dirty = process_all(spectra, RECIPE).values
    residual = model.residual(dirty)
    assert GRID.shift_cm[residual.argmax()] == pytest.approx(1566, abs=2)
    assert residual.max() == pytest.approx((dirty - clean).max(), rel=0.3)
    assert np.abs(model.residual(clean)).max() < residual.max() / 3


def with_gate_as(model, **changes):
    gate = replace(model.ensemble.gate, **changes)
    return replace(model, ensemble=replace(model.ensemble, gate=gate))


def at_threshold(model, threshold):
    return replace(model, ensemble=replace(model.ensemble, threshold=threshold))


@pytest.mark.parametrize("headline", [("Combined",), ("FP",)])
def test_not_tumor_must_also_hold_without_a_faint_broad_band(model, new, headline):
    batch = new.under(contaminated.with_bands((1440, 45, 1)), 0.5)
    # These limits refuse nothing, and count any broad band as faint.
    lenient = with_gate_as(
        replace(model, headline=headline),
        limits=np.full(5, 1e4),
        search=replace(Search.current(), faint_limit=0),
    )
    p = without_gate(lenient).score(batch).headline
    row = np.argmax(lenient.score(process_all(NEW_SPECTRA, RECIPE)).headline - p)
    called, turned, cleared = (
        at_threshold(lenient, threshold).score(batch)
        for threshold in (p[row] - 1e-6, p[row] + 1e-6, 1)
    )
    assert called.headline[row] == cleared.headline[row] == p[row]
    assert np.isnan(turned.headline[row]) and turned.problems[row].startswith("Unlike this model")
    assert turned.misfits[row].near_cm == pytest.approx(1440, abs=30)


def test_curves_without_bands_get_no_call(model):
    curves = contaminated.curves_without_bands(GRID, np.random.default_rng(0))
    assert all(model.score(process_all(curves, RECIPE)).problems)


def test_a_failed_acquisition_and_a_wrong_axis_are_not_misfits(model):
    rng = np.random.default_rng(0)
    plastic = Spectrum.of(SHIFT_CM, peaks((700, 4, 1), (1180, 4, 1), (1600, 4, 1)))
    spectra = [Patient.draw(rng).failed(rng), drifted(NEW_SPECTRA[0], 30), plastic]
    scores = model.score(process_all(spectra, RECIPE))
    assert all(scores.problems) and scores.misfits == {2: Misfit()}


@pytest.mark.parametrize(
    "settings", [Settings(headline="papers", validation="spectrum"), Settings(labels="kmeans")]
)
def test_dirty_training_spectra_teach_nothing_and_get_no_call(new, settings):
    dirty = [*new.raw(BLOOD, 0.5)[:2], *new.raw(BLUE_INK, 0.5)[2:4]]
    patients, labels = np.append(PATIENTS, range(4)), np.append(LABELS, NEW_LABELS[:4])
    done = train(cohort(SPECTRA + dirty, patients, labels), settings, contaminants=[INK])
    expected = {48 + row: Misfit("Blood" if row < 2 else "Blue ink") for row in range(4)}
    assert done.scores.misfits == expected and len(done.model.trained_on) == 48
    assert unnamed(done.model.score_headline(new.under(BLUE_INK, 0.25))).all()


def test_a_few_spots_of_an_unknown_ink_do_not_excuse_each_other(new):
    spectra, patients, labels = tissue(patients=4, each=30)
    inked = new.raw(BLUE_INK, 0.3)[:4]
    fold, _ = gated(spectra + inked, np.append(patients, range(4)), np.append(labels, [0, 1, 0, 1]))
    assert fold.rows.tolist() == list(range(120))


def test_faint_named_stains_are_not_learned_as_tissue():
    spectra, patients, labels = tissue(patients=4, each=18)
    clean = Tissue(spectra, RECIPE)
    stained = [*clean.raw(BLOOD, 0.1)[:2], *clean.raw(BLUE_INK, 0.1)[2:4]]
    patients, labels = np.append(patients, range(4)), np.append(labels, labels[:4])
    fold, _ = gated(spectra + stained, patients, labels, [INK])
    assert fold.rows.tolist() == list(range(72))


def test_blood_that_one_class_always_holds_is_part_of_the_tissue():
    bloody = Tissue(SPECTRA, RECIPE).raw(BLOOD, 0.5)
    spectra = [pair[label] for *pair, label in zip(SPECTRA, bloody, LABELS, strict=True)]
    fold, gate = gated(spectra, PATIENTS, LABELS)
    assert len(fold.rows) == 48 and not misfits_of(gate, fold.values)


def test_a_rare_class_is_not_taken_for_dirt():
    fold, _ = gated(*tissue(patients=6, each=20, tumor_share=0.05))
    assert len(fold.rows) == 120


def test_an_ink_inside_an_excluded_range_is_not_read(new):
    _, gate = gated(SPECTRA, PATIENTS, LABELS, excluded_cm=((1480, 1620),))
    assert not misfits_of(gate, new.under(contaminated.with_bands((1550, 5, 1)), 0.5).values)


def test_a_saved_model_keeps_its_gate_and_its_fingerprint(model, new, tmp_path):
    save_model(model, tmp_path / "model.json")
    loaded, batch = load_model(tmp_path / "model.json"), new.under(BLUE_INK, 0.25)
    assert loaded.score(batch).misfits == model.score(batch).misfits
    assert loaded.fingerprint == model.fingerprint


def test_a_saved_gate_scores_by_its_own_settings(model, new, tmp_path, monkeypatch):
    save_model(model, tmp_path / "model.json")
    for settings in (Waves, Search):
        monkeypatch.delattr(settings, "current")
    loaded, batch = load_model(tmp_path / "model.json"), new.under(BLOOD, 0.25)
    assert named(loaded.score(batch), "Blood").all()
    other = with_gate_as(loaded, search=replace(loaded.ensemble.gate.search, name_explains=1e9))
    assert unnamed(other.score(batch)).all() and other.fingerprint != loaded.fingerprint


@pytest.mark.parametrize("field", ["shortest_cm", "widest_step_cm"])
def test_a_model_file_with_impossible_gate_settings_is_refused(model, tmp_path, field):
    path = tmp_path / "model.json"
    save_model(model, path)
    path.write_text(re.sub(rf'"{field}": ?\d+', f'"{field}": 0', path.read_text("utf-8")), "utf-8")
    with pytest.raises(UserError):
        load_model(path)


def test_broad_bands_that_are_hardest_to_see_turn_few_colon_tumors(real_data):
    study, found = PublicStudy.read(real_data, "colon"), defaultdict(list)
    for first, second in permutations(study.halves(1)):
        model = train(first.cohort(), Settings(bands_cm=(3500.0,))).model
        before, tissue = model.score_headline(second.batch()), Tissue(second.spectra, model.recipe)
        for band, height in ((1263, 45, 1), 0.25), ((1075, 110, 1), 0.5):
            after = model.score_headline(tissue.under(contaminated.with_bands(band), height))
            found[height] += flipped(before, after, second.tumor).tolist()
    assert np.mean(found[0.25]) <= 0.1 and np.mean(found[0.5]) <= 0.05


@pytest.mark.parametrize(
    ("name", "other", "validation"), [("colon", "breast", "patient"), ("breast", "", "spectrum")]
)
def test_contaminants_turn_few_real_tumors_into_healthy_tissue(real_data, name, other, validation):
    first, second = PublicStudy.read(real_data, name).halves(1)
    model = train(first.cohort(), Settings(validation=validation, bands_cm=(3500.0,))).model
    before, tissue = model.score_headline(second.batch()), Tissue(second.spectra, model.recipe)
    assert np.isnan(before.headline).mean() <= 0.08  # one half; the benchmark has the mean
    rng = np.random.default_rng(7)
    unknown = [contaminated.made_up(rng, widths_cm) for widths_cm in ((3, 10), (10, 30), (30, 60))]
    for contaminant in (BLOOD, PARAFFIN, BLUE_INK, contaminated.fringes(90), *unknown):
        for height, most in ((0.25, 0.1), (1, 0.05)):
            after = model.score_headline(tissue.under(contaminant, height))
            assert flipped(before, after, second.tumor).mean() <= most
    fringed = model.score_headline(tissue.under(contaminated.fringes(90), 0.25))
    assert flipped(before, fringed, second.tumor, to_tumor=True).mean() <= 0.1
    if other:
        batch = replace(PublicStudy.read(real_data, other), grid=model.grid).batch()
        assert np.isnan(model.score_headline(batch).headline).mean() >= 0.95
