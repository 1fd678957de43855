"""A report's first page, its table of targets, and its closing methods."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from reportlab.platypus import KeepTogether, Spacer

from core import __version__
from core.models import classifiers
from core.models.classifier import Role
from core.report.pdf.pictures import bin_marker
from core.report.pdf.text import say, side_by_side, tables
from core.report.style import short
from core.report.summary import accuracy_lines, contents, model_in_words
from core.review.flags import MEANINGS, can_occur
from core.review.opinion import BIN_RANGES, BINS
from core.review.query import Query
from core.review.worklist import Row
from core.study.records import NOT_ASSESSABLE, grade_in_words
from core.words import count, decimal, listing
from core.workflow.results import Counts, Results

_COMBINED = (
    " The combined score is the program's own: it corrects each spectrum's axis and slope, then "
    "averages two networks and a logistic regression."
)


def first_page(results: Results, rows: Sequence[Row], scope: str, width: float) -> list[Any]:
    counts, model = Counts.of(rows), results.model
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    story = [
        say(results.name, "title", bookmark=0),
        say(f"Raman Review report on {scope}, made {made}", "caption"),
    ]
    if results.simulated:
        story.append(
            say("Simulated data: the slides, spectra and grades were made by a program.", "warning")
        )
    story += [say(warning, "warning") for warning in results.warnings]
    story += [
        say("What was measured", "heading"),
        say(f"{contents(counts)}."),
        say(model_in_words(results)),
    ]

    story.append(say("Still to adjudicate", "heading"))
    waiting = listing((short(row.target.label) for row in Query().select(rows)), 40)
    done = (
        f"{count(counts.adjudicated, 'target')} adjudicated, of which {counts.excluded} excluded."
    )
    story.append(
        say(f"{count(counts.waiting, 'target')}: {waiting}. {done}" if waiting else f"None. {done}")
    )

    flags = [
        [flag.value, str(number) if can_occur(flag, model) else "n/a", MEANINGS[flag]]
        for flag, number in counts.flags.items()
    ]
    heading = say(f"Flags, on {count(counts.flagged, 'target')}", "heading")
    if model and model.verdict == "calls":
        bins = [[bin_marker(n), BIN_RANGES[n], str(counts.bins[n])] for n in BINS]
        bins.append(["none", "", str(counts.targets - sum(counts.bins.values()))])
        left = [
            say("Probability bins", "heading"),
            *tables(["Bin", "P(tumor)", "Targets"], bins, 140),
        ]
        right = [heading, *tables(["Flag", "Targets", "Meaning"], flags, width - 158)]
        story += [Spacer(1, 8), side_by_side(left, right, [158, width - 158])]
        story.append(say("Held-out accuracy in the whole study, with 95% intervals", "heading"))
        story += map(say, accuracy_lines(results))
    else:
        story += [heading, *tables(["Flag", "Targets", "Meaning"], flags, width)]
    return story + [say(remark) for remark in results.remarks]


def _brief(grade: int | None) -> str:
    return "n/a" if grade == NOT_ASSESSABLE else grade_in_words(grade)


def all_targets(results: Results, rows: Sequence[Row], width: float) -> list[Any]:
    model = results.model
    networks = [*model.panel, "Spectrum"] if model else []
    header = ["Target", "Patient", "Ref.", *(name[:4] + "." * (len(name) > 4) for name in networks)]
    header += ["V_ER", "P", "Bin", "Final", "Flags"]
    cells = [
        [
            row.target.label,
            row.patient,
            _brief(row.standing.reference),
            *(decimal(row.opinion.means.get(name) if row.opinion else None) for name in networks),
            decimal(row.v_er),
            decimal(row.p_tumor),
            str(row.bin or ""),
            "excl." if row.standing.excluded else _brief(row.standing.final),
            " ".join(row.flags),
        ]
        for row in rows
    ]
    used = [index for index in range(len(header)) if any(line[index] for line in cells)]
    legend = (
        f"Ref.: the reference grade. FP, HW, FPHW and Spec.: each network's probability of "
        f"{model.classes[1] if model else 'tumor'}. P: P(tumor). Final: the grade set in review. "
        "n/a: not assessable. Columns that are empty throughout are left out."
    )
    table = tables([header[i] for i in used], [[line[i] for i in used] for line in cells], width)
    return [say("All targets", "section", bookmark=0), say(legend, "caption"), *table]


def _grading(results: Results) -> str:
    settings = results.study.settings
    shown = [
        g.spectrum_shown
        for t in results.study.targets.values()
        for g in t.grades
        if g.blind and g.undoes is None
    ]
    ways = {
        True: "with the spectrum in view",
        False: "with the spectrum hidden",
        None: "imported from a table",
    }
    given = listing(f"{shown.count(way):,} {words}" for way, words in ways.items() if way in shown)
    return (
        f"A grade is the share of the {settings.field_um:g} µm square field around a target that "
        "is involved by tumor; without slides, normal is 0% and tumor 100%. The reference is the "
        "grade on which every reader's latest blind grade agrees, and nothing done after "
        f"unblinding changes it. Blind grades: {given or 'none'}."
    )


def methods(results: Results) -> list[Any]:
    story = [say("Methods", "section", bookmark=0), say(_grading(results))]
    if results.run:
        model, chosen = results.run.model, results.run.model.settings
        bands = "; ".join(
            f"{n} at {', '.join(f'{b:g}' for b in net.bands_cm)} cm⁻¹"
            for n, net in model.panel.items()
        )
        excluded = listing(f"{low:g}–{high:g}" for low, high in chosen.excluded_cm)
        lasers = listing(f"{nm:g}" for nm in model.lasers_nm)
        story += [
            say(
                f"Spectra were cleared of cosmic rays, resampled to 2 cm⁻¹ over {model.grid}, "
                "corrected with an arPLS baseline, smoothed and normalized. Plots leave out "
                "1800–2800 cm⁻¹, and shade the bands that point the same way in separate halves "
                "of the training study."
                + (f" Excluded: {excluded} cm⁻¹." if excluded else "")
                + (f" The model's laser: {lasers} nm." if lasers else "")
            ),
            say(
                "The band networks follow Kothari et al. 2021 (doi 10.1038/s41598-021-85758-6), "
                f"with ten repeats each: {bands or 'none fitted this range'}. V_RA is the "
                "variance of a network's repeats, and V_ER that of the three networks' means. "
                "The spectrum network follows Zheng, Qin and Chen 2007 (doi 10.1117/1.2748060), "
                f"with {chosen.components} principal components, {chosen.hidden_units} hidden "
                "units and five starts. The program's manual lists where it departs from both."
                + (_COMBINED if classifiers.among(model.ensemble.fitted, Role.COMBINED) else "")
            ),
            say(
                f"{model_in_words(results)} It learned from {model.healthy.count} "
                f"{model.classes[0]} and {model.tumor.count} {model.classes[1]} spectra. "
                "Intervals are a bootstrap over patients, and never narrower than Wilson's."
            ),
        ]
    story.append(
        say(f"Program: Raman Review {__version__}. For research use only, not for diagnosis.")
    )
    lines = [
        part
        for role in ("Pathologist", "Reviewed by")
        for part in (
            Spacer(1, 26),
            say(f"{role}: {'_' * 26}  Signature: {'_' * 26}  Date: {'_' * 14}"),
        )
    ]
    return [KeepTogether([*story, say("Signatures", "heading"), *lines])]
