"""The gate on the public studies: under simulated contaminants and drift, and on other tissue."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from core import metrics
from core.models.contaminants import Contaminant
from core.models.settings import Settings
from core.models.training import train
from core.spectra.grid import Grid
from core.spectra.preprocess import process_all
from core.spectra.spectrum import Spectrum
from tests import contaminated
from tests.benchmarks.accuracy import DRIFTS, STUDIES, rates
from tests.contaminated import HEIGHTS, Tissue, flipped, named, unnamed
from tests.public_studies import PublicStudy, without_gate

SEEDS = range(70, 75)
SHARED_GRID = Grid(600, 1790)
HALF_WIDTHS_CM = {"narrow": (3, 10), "medium": (10, 30), "broad": (30, 60), "very broad": (60, 120)}
EACH = 8
_MADE_UP_SEED = 271828
"""Like `SEEDS`, not used while the gate was designed. After a change of design, choose new ones."""
_INK_CM = np.arange(400.0, 2000)
LAB_INK = Contaminant("Blue ink", Spectrum.of(_INK_CM, 1 + contaminated.BLUE_INK(_INK_CM)))


def contaminants():
    """By kind. The program is told only of those that it should name."""
    rng = np.random.default_rng(_MADE_UP_SEED)
    return {
        "Blood": [contaminated.BLOOD],
        "Paraffin": [contaminated.PARAFFIN],
        "Blue ink": [contaminated.BLUE_INK],
        "blue ink, never told": [contaminated.BLUE_INK],
        "carbon": [contaminated.CARBON],
        **{
            f"made up, {kind}": [contaminated.made_up(rng, widths_cm) for _ in range(EACH)]
            for kind, widths_cm in HALF_WIDTHS_CM.items()
        },
        "fringes": [
            contaminated.fringes(period_cm * rng.uniform(0.9, 1.1), rng.uniform(0, 2 * np.pi))
            for period_cm in (13, 20, 35, 60, 100, 170, 300)
        ],
    }


def trials(name, study):
    """Each half's model, with the rows of the other half."""
    for seed in SEEDS:
        side = study.sides(seed)
        for taught in (side, ~side):
            settings = Settings(seed=seed, **STUDIES[name])
            yield train(study.only(taught).cohort(), settings).model, ~taught


def under_contaminants(name, study, halves):
    clean = study.batch()
    tissue = Tissue(study.spectra, clean.recipe)

    def share_flipped(batch, own=(), change=lambda model: model, to_tumor=False):
        found = []
        for model, rows in halves:
            before, after = (change(model).score_headline(b, None, own) for b in (clean, batch))
            before = replace(before, headline=np.where(rows, before.headline, np.nan))
            found += flipped(before, after, study.tumor, to_tumor).tolist()
        return np.mean(found)

    for kind, members in contaminants().items():
        own, found = [LAB_INK] if kind == LAB_INK.name else [], defaultdict(list)
        for height in HEIGHTS:
            batches = [tissue.under(member, height) for member in members]
            flips = [share_flipped(batch, own) for batch in batches]
            found["tumors lost"].append(f"{np.mean(flips):.1%} (worst {max(flips):.1%})")
            ungated = [share_flipped(batch, change=without_gate) for batch in batches]
            found["without the gate"].append(f"{np.mean(ungated):.0%} (worst {max(ungated):.0%})")
            if kind == "fringes":
                false = max(share_flipped(batch, to_tumor=True) for batch in batches)
                found["false tumor calls at worst"].append(f"{false:.1%}")
            if kind[0].isupper():
                right = [named(m.score_headline(batches[0], None, own), kind)[r] for m, r in halves]
                found["named"].append(f"{np.concatenate(right).mean():.0%}")
        print(f"{name}, {kind}:", "; ".join(f"{k} {', '.join(v)}" for k, v in found.items()))


def on_the_other_half(name, study, halves):
    batch, found = study.batch(), []
    for model, rows in halves:
        both = [m.score_headline(batch).headline for m in (model, without_gate(model))]
        known = [rows & np.isfinite(p) for p in both]
        found.append([metrics.auc(p[k], study.tumor[k]) for p, k in zip(both, known, strict=True)])
    print("{}: AUC {:.4f}, and {:.4f} with the refused spectra".format(name, *np.mean(found, 0)))


def under_drift(name, study, halves):
    for drift_name, drift in list(DRIFTS.items())[:5]:
        batch, found = study.batch(*drift), []
        for model, rows in halves:
            p = model.score_headline(batch).headline[rows]
            found.append([np.isnan(p).mean(), *rates(p, study.tumor[rows])])
        words = "{:.1%} refused; {:.1%} / {:.1%} of all".format(*np.mean(found, axis=0))
        print(f"{name}, {drift_name}: {words}; most refused in a half {max(found)[0]:.1%}")


def on_other_tissue(name, studies):
    """On the range that all three cover, or most would get no call for their range alone."""
    study = replace(studies[name], grid=SHARED_GRID)
    done = train(study.cohort(), Settings(**STUDIES[name]))
    misfit, sizes = unnamed(done.scores), np.bincount(study.patients + 1)[1:]
    print(f"{name}, held out: {misfit.mean():.1%} unnamed misfits")
    if len(sizes):
        counts = np.bincount(study.patients, misfit).astype(int)
        worst = np.argsort(-counts / sizes)[:3]
        print("  most in a patient:", ", ".join(f"{counts[at]} of {sizes[at]}" for at in worst))
    curves = contaminated.curves_without_bands(SHARED_GRID, np.random.default_rng(0))
    others = {other: studies[other].spectra for other in studies if other != name}
    for other, spectra in (others | {f"{len(curves)} curves without bands": curves}).items():
        scores = done.model.score_headline(process_all(spectra, done.model.recipe))
        no_call = np.isnan(scores.headline).mean()
        print(f"  on {other}: {no_call:.1%} no call, {unnamed(scores).mean():.1%} unnamed misfits")


def run(_folder):
    if not (data := os.environ.get("RAMAN_REVIEW_TEST_DATA")):
        print("The gate's benchmark needs the public studies: set RAMAN_REVIEW_TEST_DATA.")
        return
    print(f"Both halves of {len(SEEDS)} splits. Contaminants are simulated, at heights {HEIGHTS}.")
    studies = {name: PublicStudy.read(Path(data), name) for name in STUDIES}
    for name in ("colon", "breast"):
        halves = list(trials(name, studies[name]))
        on_the_other_half(name, studies[name], halves)
        under_drift(name, studies[name], halves)
        under_contaminants(name, studies[name], halves)
    for name in studies:
        on_other_tissue(name, studies)
