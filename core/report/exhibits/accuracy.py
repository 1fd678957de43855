"""Exhibits of how well the model and the readers did."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from core import metrics
from core.metrics import Accuracy
from core.report import colors
from core.report.exhibits.base import (
    CellLinks,
    Exhibit,
    Links,
    Material,
    NotApplicable,
    Table,
    keys,
)
from core.report.spreadsheet import Cell
from core.review.flags import Flag
from core.review.opinion import BIN_RANGES, BINS
from core.review.worklist import Row
from core.words import count, decimal
from core.workflow import evaluation

_HEADER = ("Tumor / healthy", "Accuracy", "Sensitivity", "Specificity", "AUC")
_NO_ENDS = "No scored target has a reference of 0% or 100% that the model was not trained on."


def _cells(found: Accuracy) -> list[str]:
    shares = found.accuracy, found.sensitivity, found.specificity
    return [
        f"{found.tumor} / {found.healthy}",
        *(share.percent() if share else "" for share in shares),
        found.auc.decimal() if found.auc else "",
    ]


def _judged(material: Material) -> list[Row]:
    rows = [r for r, _ in evaluation.countable(material.rows) if r.standing.reference in (0, 100)]
    if not rows:
        raise NotApplicable(_NO_ENDS)
    return rows


def accuracy(material: Material) -> Exhibit:
    model, results = material.calling_model, material.results
    found = {name: one for name, one in evaluation.accuracies(results).items() if one.accuracy}
    if results.run and not results.run.trained and model.accuracy.accuracy:
        found["The model's own training study"] = model.accuracy
    if not found:
        raise NotApplicable(_NO_ENDS)
    counts = results.counts.flags
    trained_here = results.run and results.run.trained
    how = model.settings.validation_in_words if trained_here else "on spectra new to the model"
    wrong = [row for row in material.rows if evaluation.is_miscalled(row)]
    return Exhibit(
        f"How often the call was right for targets graded 0% or 100%, {how}, with 95% intervals; "
        f"left out are {count(counts[Flag.NO_CALL], 'no-call')} and "
        f"{count(counts[Flag.READERS_DIFFER], 'target')} on which readers differ.",
        Table(
            ["Against", *_HEADER],
            [[n, *_cells(a)] for n, a in found.items()],
            {(0, -1): keys(wrong)},
        ),
    )


def quintile_by_bin(material: Material) -> Exhibit:
    _ = material.calling_model
    table = evaluation.quintile_by_bin(material.rows)
    rows, links = [], CellLinks()
    for place, grade in enumerate(reversed(table)):
        rate = evaluation.detection_rate(table[grade])
        sizes = [len(table[grade][number]) for number in BINS]
        rows.append(
            [f"{grade}%", *map(str, sizes), str(sum(sizes)), rate.percent() if rate else ""]
        )
        links |= {(place, number): keys(table[grade][number]) for number in BINS}
        links[place, -1] = keys(row for cell in table[grade].values() for row in cell)
    if not any(links.values()):
        raise NotApplicable("No target has both a reference grade and a held-out probability.")
    bins = [f"Bin {number}\n{span}" for number, span in BIN_RANGES.items()]
    return Exhibit(
        "How many fields of each reference grade fell in each probability bin, and the share that "
        "was called tumor, with its 95% interval.",
        Table(["Reference", *bins, "Total", "Called tumor"], rows, links),
    )


def roc(material: Material) -> Exhibit:
    model, areas = material.model, evaluation.network_aucs(material.results)
    if not areas:
        raise NotApplicable("ROC curves need held-out targets graded 0% and others graded 100%.")
    curves = {}
    for name, scored in evaluation.held_out_scores(material.results).items():
        if name in areas:
            truth = np.array([row.standing.reference == 100 for row, _ in scored])
            curves[name] = metrics.roc(np.array([p for _, p in scored]), truth)

    def draw(figure: Figure) -> Links:
        axes = figure.add_subplot(aspect="equal", anchor="E")
        axes.plot([0, 1], [0, 1], color=colors.FAINT, lw=0.6, ls=":")
        dashes = "-", "--", "-.", "-", ":", (0, (5, 1, 1, 1, 1, 1))
        for (name, curve), color, dash in zip(
            curves.items(), colors.NETWORK_LINES, dashes, strict=False
        ):
            axes.plot(*curve, color=color, ls=dash, label=f"{name}: AUC {areas[name]:.3f}")
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", anchor="C")
        axes.legend(loc="center left", bbox_to_anchor=(1.03, 0.5), handlelength=3)
        return {}

    rows: list[list[Cell]] = [
        [name, float(x), float(y), areas[name]]
        for name, curve in curves.items()
        for x, y in zip(*curve, strict=True)
    ]
    return Exhibit(
        "The nearer a curve comes to the top left, the better its probability of "
        f"{model.classes[1]} tells 100% fields from 0% fields; the simpler linear methods show "
        "what the networks add.",
        Table(["method", "false_positive_rate", "sensitivity", "auc"], rows),
        draw,
    )


def calibration(material: Material) -> Exhibit:
    _ = material.calling_model
    judged, points = _judged(material), []
    for number in BINS:
        rows = [row for row in judged if row.bin == number]
        share = metrics.wilson(sum(row.standing.reference == 100 for row in rows), len(rows))
        if share:
            points.append((number, rows, float(np.mean([row.p_tumor or 0 for row in rows])), share))

    def draw(figure: Figure) -> Links:
        axes = figure.add_subplot(aspect="equal")
        axes.plot([0, 1], [0, 1], color=colors.FAINT, lw=0.6, ls=":")
        for _, rows, p, share in points:
            axes.vlines(p, share.low, share.high, colors.HEALTHY, lw=1)
            axes.annotate(
                str(len(rows)),
                (p, share.high),
                (0, 3),
                textcoords="offset points",
                ha="center",
                size=7.5,
            )
        at = [p for _, _, p, _ in points], [share.value for *_, share in points]
        marks = axes.scatter(*at, color=colors.HEALTHY, picker=6, zorder=3)
        axes.set(xlabel="Mean P(tumor) in the bin", ylabel="Share graded 100%", ylim=(-0.03, 1.1))
        return {marks: [keys(rows) for _, rows, _, _ in points]}

    return Exhibit(
        "Where a point lies on the diagonal, the probability can be taken at its word; each "
        "point is a bin's targets graded 0% or 100%, with their number and a 95% interval.",
        Table(
            ["bin", "targets", "mean_p_tumor", "share_tumor", "low", "high"],
            [[n, len(rows), p, s.value, s.low, s.high] for n, rows, p, s in points],
        ),
        draw,
    )


def per_patient(material: Material) -> Exhibit:
    _ = material.calling_model
    patients = defaultdict(list)
    for row in _judged(material):
        patients[row.patient].append(row)
    if list(patients) == [""]:
        raise NotApplicable("The graded targets have no patient ids.")
    rows = [
        [name or "(none)", *_cells(evaluation.accuracy(material.results, own))[:-1]]
        for name, own in patients.items()
    ]
    return Exhibit(
        "Accuracy in each patient, with 95% intervals, shows whether the mistakes gather in a few.",
        Table(
            ["Patient", *_HEADER[:-1]],
            rows,
            {(n, -1): keys(own) for n, own in enumerate(patients.values())},
        ),
    )


def readers(material: Material) -> Exhibit:
    pairs = evaluation.reader_pairs(material.results)
    if not pairs:
        raise NotApplicable("No two readers have graded the same targets blind.")
    rows = [
        [
            *pair.names,
            str(len(pair.both)),
            str(len(pair.differing)),
            decimal(pair.kappa, 2) or "undefined",
        ]
        for pair in pairs
    ]
    links = {(place, 2): keys(pair.both) for place, pair in enumerate(pairs)}
    links |= {(place, -1): keys(pair.differing) for place, pair in enumerate(pairs)}
    return Exhibit(
        "Quadratic-weighted kappa between readers' blind grades is 1 for perfect agreement and 0 "
        "for no more than chance.",
        Table(["Reader", "Other reader", "Both graded", "Differ", "Kappa"], rows, links),
    )
