"""The short answers about a model: how accurate it is, where it fails, and what it looks at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from core.models.model import Model
from core.report import colors
from core.report.exhibits.accuracy import NONE_COUNTED
from core.report.exhibits.base import keys
from core.report.headline import (
    Figures,
    Headline,
    headline,
    leading_population,
    notes_without_headline,
)
from core.report.spectrum_plot import shading_in_words
from core.report.summary import model_in_words
from core.results import evaluation
from core.results.columns import Fate
from core.results.evaluation import Fields
from core.results.margin_accuracy import Tally
from core.results.results import Results
from core.review.flags import Flag, can_occur
from core.spectra.bands import assignment_near
from core.words import count, listing, short

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Failure:
    """One kind of margin or spot to look at again."""

    words: str
    detail: str
    targets: list[int]


@dataclass(frozen=True)
class ModelAnswer:
    """It needs the results' table, so make it off the GUI thread."""

    answer: str
    basis: str
    """Whom the answer was measured on, or why there is none."""
    cautions: list[str]
    figures: Sequence[Figures]
    about_figures: str
    failures: list[Failure]
    bands: str
    small_print: list[str]

    @classmethod
    def of(cls, results: Results, model: Model) -> ModelAnswer:
        found = headline(results)
        if found:
            first = found.figures[0]
            answer, basis = _in_a_line(first), f"{found.title}: {first.counts}."
        elif model.verdict != "calls":
            answer, basis = "This model gives no calls", ""
        elif results.left_out:
            answer, basis = "Its accuracy is hidden while you are blind", ""
        else:
            answer, basis = "Its accuracy in this study is not known yet", NONE_COUNTED
        if results.left_out:
            shown = f"{len(results.rows):,} of {len(results.rows) + results.left_out:,}"
            basis = f"{basis} Only the targets that you have been shown count here: {shown}."
        about = _about_figures(found) if found else []
        notes = found.notes if found else notes_without_headline(results)
        if results.stop:
            answer = "This model's calls are stopped"
        return cls(
            answer,
            basis.strip(),
            [*results.warnings, *(found.cautions if found else ())],
            found.figures if found else (),
            "\n\n".join(about),
            _failures(results, model),
            _bands_in_words(model),
            [model_in_words(results), *(n for n in notes if n not in about), *results.remarks],
        )


def _in_a_line(figures: Figures) -> str:
    found = figures.accuracy
    shares = {"sensitivity": found.sensitivity, "specificity": found.specificity}
    known = listing(f"{name} {_percent(share.value)}" for name, share in shares.items() if share)
    return f"{figures.unit}: {known}"


def _about_figures(found: Headline) -> list[str]:
    counts = [f"{each.counts}." for each in found.figures[1:]]
    return [" ".join([*counts, "The bars are 95% intervals."]), *found.remarks[:1]]


def _percent(share: float) -> str:
    """Round to a whole percent, but never up to a perfect score."""
    return f"{share:.0%}" if share == 1 or share < 0.995 else "over 99%"


def _commonest_tissue(spots: DataFrame) -> str:
    tissues = spots.loc[spots["tissue"] != "", "tissue"].value_counts()
    if tissues.empty or tissues.iloc[0] < 2:
        return ""
    return f"{tissues.iloc[0]:,} in {short(str(tissues.index[0]), 30)}"


def _of(whole: str, remark: str) -> str:
    return f"Of {whole}; {remark}." if remark else f"Of {whole}."


def _wrong_margins(tally: Tally) -> Iterator[Failure]:
    for is_positive, singular, plural, among in (
        (True, "missed positive margin", "", "positive margin"),
        (False, "margin with a false alarm", "margins with a false alarm", "other margin"),
    ):
        judged = [each for each in tally.judged if each.is_positive == is_positive]
        wrong = [margin for each in judged if not each.is_right for margin in each.margins]
        unknown = tally.indeterminate(is_positive)
        remark = f"{unknown:,} indeterminate, which counts as wrong" if unknown else ""
        detail = _of(count(len(judged), among), remark)
        if judged:
            targets = [row.key for margin in wrong for row in margin.rows]
            yield Failure(count(len(wrong), singular, plural), detail, targets)


def _failures(results: Results, model: Model) -> list[Failure]:
    """List them for the same patients as the answer: the validation's, once there is one."""
    population = leading_population(results)
    table, found = population.spots, list(_wrong_margins(population.margins.by_margin()))
    counted = evaluation.called(table, Fields.ANY_TUMOR)
    tumor, healthy = counted[counted["tumor"]], counted[~counted["tumor"]]
    if len(tumor):
        missed = tumor[tumor["wrong"]]
        mixed = int(missed["reference"].isin((25, 50, 75)).sum())
        partly = f"{mixed:,} only partly tumor" if mixed else ""
        detail = _of(f"{len(tumor):,} graded above 0% tumor", partly or _commonest_tissue(missed))
        found.append(Failure(f"{count(len(missed), 'spot')} of missed tumor", detail, keys(missed)))
    if len(healthy):
        alarms = healthy[healthy["wrong"]]
        detail = _of(f"{len(healthy):,} graded 0% tumor", _commonest_tissue(alarms))
        words = f"{count(len(alarms), 'spot')} with a false alarm"
        found.append(Failure(words, detail, keys(alarms)))
    if refused := keys(table[table["fate"] == Fate.NO_CALL]):
        with_tumor = len(evaluation.no_calls_by_class(table)["tumor"])
        detail = f"{with_tumor:,} of them with tumor." if with_tumor else ""
        found.append(Failure(count(len(refused), "indeterminate spot"), detail, refused))
    if can_occur(Flag.DISAGREEMENT, model) and len(table):
        split = keys(table[table["flags"].str.contains(Flag.DISAGREEMENT)])
        words = f"{count(len(split), 'spot')} where the networks disagree (V_ER)"
        found.append(Failure(words, "", split))
    return found


def _named(shift_cm: float) -> str:
    near = assignment_near(shift_cm)
    return f"{near.name}\N{NO-BREAK SPACE}({shift_cm:.0f})" if near else f"{shift_cm:.0f}"


def _bands_in_words(model: Model) -> str:
    if model.verdict == "too-little-signal" or not (model.overlay and model.overlay.bands):
        return shading_in_words(model)
    sides = {
        f"▲ Higher in {model.classes[1]}": [b for b in model.overlay.bands if b.strength > 0],
        "▼ Lower": [b for b in model.overlay.bands if b.strength < 0],
    }
    return "\n".join(
        f"{side}: {', '.join(_named(band.shift_cm) for band in bands)}."
        for side, bands in sides.items()
        if bands
    )


def draw_intervals(figure: Figure, figures: Sequence[Figures]) -> None:
    """Draw each sensitivity and specificity as a dot on its 95% interval."""
    shares = {
        f"{name} {each.unit.lower()}": share
        for each in figures
        for name, share in (
            ("Sensitivity", each.accuracy.sensitivity),
            ("Specificity", each.accuracy.specificity),
        )
        if share
    }
    axes = figure.add_subplot(xlim=(0, 1), ylim=(len(shares) - 0.6, -0.7), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    for place, (name, share) in enumerate(shares.items()):
        axes.plot([0, 1], [place] * 2, color=colors.WASH, lw=4, solid_capstyle="butt")
        interval = share.low, share.high
        axes.plot(interval, [place] * 2, color=colors.HEALTHY, lw=4, solid_capstyle="butt")
        axes.plot(share.value, place, "o", color=colors.INK, mec=colors.PAPER, ms=9, clip_on=False)
        for words, x, side in ((name, 0, "left"), (share.percent(), 1, "right")):
            axes.annotate(words, (x, place), (0, 7), textcoords="offset points", ha=side, size=9)
