"""The short answers about a model: how accurate it is, where it fails, and what it looks at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from core.models.model import Model
from core.report import colors
from core.report.exhibits.accuracy import NONE_COUNTED
from core.report.exhibits.base import keys
from core.report.headline import Figures, Headline, headline, notes_without_headline
from core.report.spectrum_plot import shading_in_words
from core.report.style import short
from core.report.summary import model_in_words
from core.results import evaluation
from core.results.columns import Fate
from core.results.evaluation import Fields
from core.results.results import Results
from core.review.flags import Flag, can_occur
from core.spectra.bands import assignment_near
from core.words import count, listing

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Failure:
    """One kind of spot to look at again."""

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
            answer, basis = _in_a_line(found.figures[0]), f"{found.title}."
        elif model.verdict == "calls":
            answer, basis = "Its accuracy in this study is not known yet", NONE_COUNTED
        else:
            answer, basis = "This model gives no calls", ""
        notes = found.notes if found else notes_without_headline(results)
        if results.stop:
            answer = "This model's calls are stopped"
        return cls(
            answer,
            basis,
            [*results.warnings, *(found.cautions if found else ())],
            found.figures if found else (),
            _about_figures(found) if found else "Not measured.",
            _failures(results, model),
            _bands_in_words(model),
            [model_in_words(results), *notes, *results.remarks],
        )


def _in_a_line(figures: Figures) -> str:
    found = figures.accuracy
    shares = {"sensitivity": found.sensitivity, "specificity": found.specificity}
    known = listing(f"{name} {_percent(share.value)}" for name, share in shares.items() if share)
    return f"{figures.unit}: {known}"


def _about_figures(found: Headline) -> str:
    counts = " ".join(f"{each.counts}." for each in found.figures)
    return "\n\n".join([f"{counts} The bars are 95% intervals.", *found.remarks[:1]])


def _percent(share: float) -> str:
    """Round to a whole percent, but never up to a perfect score."""
    return f"{share:.0%}" if share == 1 or share < 0.995 else "over 99%"


def _commonest_tissue(spots: DataFrame) -> str:
    tissues = spots.loc[spots["tissue"] != "", "tissue"].value_counts()
    if tissues.empty or tissues.iloc[0] < 2:
        return ""
    return f"{tissues.iloc[0]:,} in {short(str(tissues.index[0]), 30)}"


def _of(size: int, what: str, *parts: str) -> str:
    among = "; ".join(filter(None, parts))
    return f"Of {count(size, 'spot')} {what}{f'; {among}' if among else ''}."


def _failures(results: Results, model: Model) -> list[Failure]:
    table, found = results.counted, []
    counted = evaluation.called(table, Fields.ANY_TUMOR)
    tumor, healthy = counted[counted["tumor"]], counted[~counted["tumor"]]
    if len(tumor):
        missed = tumor[tumor["wrong"]]
        mixed = int(missed["reference"].isin((25, 50, 75)).sum())
        partly = f"{mixed:,} in fields that are only partly tumor" if mixed else ""
        detail = _of(len(tumor), "with tumor", partly or _commonest_tissue(missed))
        found.append(Failure(count(len(missed), "missed tumor"), detail, keys(missed)))
    if len(healthy):
        alarms = healthy[healthy["wrong"]]
        detail = _of(len(healthy), "without tumor", _commonest_tissue(alarms))
        found.append(Failure(count(len(alarms), "false alarm"), detail, keys(alarms)))
    if refused := keys(table[table["fate"] == Fate.NO_CALL]):
        with_tumor = len(evaluation.no_calls_by_class(table)["tumor"])
        detail = f"{with_tumor:,} of them with tumor." if with_tumor else ""
        found.append(Failure(count(len(refused), "indeterminate spot"), detail, refused))
    if can_occur(Flag.DISAGREEMENT, model) and results.rows:
        split = [key for key, row in results.rows.items() if Flag.DISAGREEMENT in row.flags]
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
