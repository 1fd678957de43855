"""Exhibits of how well the probabilities tell tumor from healthy tissue."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core import metrics
from core.arrays import FloatArray
from core.report import colors, wording
from core.report.exhibits.accuracy import NONE_COUNTED
from core.report.exhibits.base import Exhibit, ExhibitInputs, Links, NotApplicable, Table, keys
from core.report.spreadsheet import Cell
from core.results import evaluation
from core.results.evaluation import Comparison, Fields
from core.review.opinion import BIN_RANGES, BINS

_DASHES = ("--", "-.", ":", "-")
_OTHER_LINES = tuple(color for color in colors.NETWORK_LINES if color != colors.INK)


def _compared(inputs: ExhibitInputs) -> dict[Fields, dict[str, Comparison]]:
    _ = inputs.model
    kinds = evaluation.fields_in(inputs.counted)
    found = {fields: evaluation.comparison(inputs.counted, fields) for fields in kinds}
    if not found[Fields.ANY_TUMOR]:
        raise NotApplicable("This needs held-out targets graded 0%, and others with tumor.")
    return {fields: compared for fields, compared in found.items() if compared}


def _headline(compared: dict[str, Comparison]) -> str | None:
    return next((n for n in wording.scores_in_order(compared) if compared[n].is_headline), None)


def comparison(inputs: ExhibitInputs) -> Exhibit:
    found = _compared(inputs)
    headline, rows = _headline(found[Fields.ANY_TUMOR]), []
    for name in wording.scores_in_order(found[Fields.ANY_TUMOR]):
        cells = [wording.score_title(name)]
        for method in (compared[name] for compared in found.values()):
            difference = method.difference.decimal() if method.difference else ""
            cells += [f"{method.auc:.3f}", "in use" if name == headline else difference]
        rows.append(cells)
    header = [title for kind in found for title in (f"{wording.FIELDS[kind]}: AUC", "Difference")]
    patients = evaluation.judged(inputs.counted, Fields.ANY_TUMOR)["patient_key"]
    by_patient = patients.notna().all() and patients.nunique() > 1
    return Exhibit(
        "How well each method separates the same held-out targets, from 0.5 (chance) to 1, and how "
        "far it is ahead of the score in use or behind it. Where the 95% interval, taken by "
        f"{'patient' if by_patient else 'target'}, includes 0, this study cannot tell them apart.",
        Table(["Method", *header], rows),
    )


@dataclass(frozen=True)
class _Curves:
    by_classifier: dict[str, tuple[FloatArray, FloatArray]]
    operating_point: tuple[float, float] | None
    """Where the calls that were made lie: 1 − specificity, and sensitivity."""

    @classmethod
    def of(cls, inputs: ExhibitInputs, fields: Fields) -> "_Curves":
        tumor = evaluation.judged(inputs.counted, fields)["tumor"].to_numpy(bool)
        scores = evaluation.held_out_scores(inputs.counted, fields)
        rates = evaluation.called(inputs.counted, fields).groupby("tumor")["call"].mean().tolist()
        return cls(
            {name: metrics.roc(values, tumor) for name, values in scores.items()},
            (rates[0], rates[1]) if len(rates) == 2 else None,
        )

    def draw(self, axes: Axes, styles: dict[str, dict[str, Any]]) -> None:
        axes.plot([0, 1], [0, 1], color=colors.FAINT, lw=0.6, ls=":")
        for name, style in styles.items():
            axes.plot(*self.by_classifier[name], **style)
        if self.operating_point:
            marker: dict[str, Any] = {
                "ms": 8,
                "mfc": colors.PAPER,
                "mec": colors.INK,
                "mew": 1.8,
                "zorder": 5,
            }
            axes.plot(*self.operating_point, "o", label="The calls that were made", **marker)
        axes.set(aspect="equal", xlabel="False alarms (1 − specificity)")


def roc(inputs: ExhibitInputs) -> Exhibit:
    found = _compared(inputs)
    curves = {fields: _Curves.of(inputs, fields) for fields in found}
    headline, styles = _headline(found[Fields.ANY_TUMOR]), dict[str, dict[str, Any]]()
    others = zip(cycle(_OTHER_LINES), cycle(_DASHES))
    for name in wording.scores_in_order(found[Fields.ANY_TUMOR]):
        if name == headline:
            styles[name] = {"color": colors.INK, "lw": 2.2, "zorder": 4}
        else:
            color, dash = next(others)
            styles[name] = {"color": color, "ls": dash, "lw": 1}
        areas = " / ".join(f"{compared[name].auc:.3f}" for compared in found.values())
        styles[name]["label"] = f"{wording.score_title(name)}: AUC {areas}"

    def draw(figure: Figure) -> Links:
        panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
        for axes, (fields, curve_set) in zip(panels, curves.items(), strict=True):
            curve_set.draw(axes, styles)
            axes.set_title(wording.FIELDS_DEFINED[fields])
        panels[0].set_ylabel("Tumor found (sensitivity)")
        entries = panels[0].get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=2, handlelength=3)
        return {}

    rows: list[list[Cell]] = [
        [name, float(x), float(y), found[fields][name].auc, fields.name.lower()]
        for fields, curve_set in curves.items()
        for name, curve in curve_set.by_classifier.items()
        for x, y in zip(*curve, strict=True)
    ]
    return Exhibit(
        "The nearer a curve comes to the top left, the better its probability of "
        f"{inputs.model.classes[1]} tells fields with tumor from those without. The heavy line "
        "is the score in use.",
        Table(["method", "false_positive_rate", "sensitivity", "auc", "fields"], rows),
        draw,
        3.4 + 0.09 * len(styles),
    )


def calibration(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    counted, points = evaluation.judged(inputs.counted, Fields.PURE), []
    for number in BINS:
        in_bin = counted[counted["bin"] == number]
        if share := metrics.wilson(int(in_bin["tumor"].sum()), len(in_bin)):
            points.append((number, keys(in_bin), float(in_bin["p_tumor"].mean()), share))
    if not points:
        raise NotApplicable(NONE_COUNTED)

    def draw(figure: Figure) -> Links:
        axes, links = figure.add_subplot(aspect="equal"), Links()
        axes.plot([0, 1], [0, 1], color=colors.FAINT, lw=0.6, ls=":")
        for _, behind, p, share in points:
            axes.vlines(p, share.low, share.high, colors.FAINT, lw=1)
            links[axes.scatter(p, share.value, 40, colors.HEALTHY, picker=6, zorder=3)] = [behind]
            axes.annotate(
                f"n = {len(behind):,}",
                (p, share.low if share.value > 0.5 else share.high),
                (0, -10 if share.value > 0.5 else 5),
                textcoords="offset points",
                ha="center",
            )
        axes.set(xlabel="Mean probability of tumor", ylabel="Share graded 100% tumor")
        axes.set(xlim=(-0.1, 1.1), ylim=(-0.1, 1.1))
        return links

    return Exhibit(
        "Where a point lies on the diagonal, the probability can be taken at its word. Each point "
        "is the pure fields in one range of probability, with a 95% interval.",
        Table(
            ["bin", "targets", "mean_p_tumor", "share_tumor", "low", "high", "range"],
            [
                [n, len(targets), p, s.value, s.low, s.high, BIN_RANGES[n]]
                for n, targets, p, s in points
            ],
        ),
        draw,
    )
