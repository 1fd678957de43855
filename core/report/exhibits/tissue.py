"""Exhibits of the calls by what lay under the spot, and by where the spot lay."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core.report import colors
from core.report.exhibits.base import (
    CellLinks,
    Exhibit,
    ExhibitInputs,
    Links,
    NotApplicable,
    Table,
    keys,
    legend_above,
)
from core.report.style import families
from core.results import evaluation
from core.results.evaluation import Fields
from core.review.calls import Call
from core.review.lines import lines_of
from core.study.records import QUINTILES
from core.words import short

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_LINES_DRAWN = 12
_ACROSS = 3
_NO_CALL_AT = -0.13
"""Below the scale, where it cannot be read as a probability."""


def calls(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    rows, links = [], CellLinks()
    for place, (name, of_type) in enumerate(evaluation.by_tissue(inputs.counted).items()):
        counted, called = (
            evaluation.called(of_type, Fields.ANY_TUMOR),
            of_type[of_type["call"].notna()],
        )
        healthy, tumor = counted[~counted["tumor"]], counted[counted["tumor"]]
        shares = [
            (called[called["call"]], called),
            (healthy[healthy["wrong"]], healthy),
            (tumor[tumor["wrong"]], tumor),
            (of_type[of_type["no_call_reason"] != ""], of_type),
            (of_type[of_type["flags"] != ""], of_type),
        ]
        cells = [f"{len(part):,} of {len(of):,}" if len(of) else "" for part, of in shares]
        rows.append([name or "(not given)", f"{len(of_type):,}", *cells])
        links[place, -1] = keys(of_type)
        links |= {(place, column): keys(part) for column, (part, _) in enumerate(shares, 2)}
    header = ["Tissue type", "Targets", Call.TUMOR.words, "False alarms", "Missed tumor"]
    return Exhibit(
        "Calls, mistakes and flags by the tissue under the spot. False alarms are counted among "
        "fields whose reference is 0% tumor, and missed tumor among the others.",
        Table([*header, Call.NONE.words, "Flagged"], rows, links),
    )


def _draw_line(axes: Axes, line: DataFrame, links: Links) -> None:
    distance = line["distance_mm"].to_numpy()
    grades = line["reference"].where(line["reference"].isin(QUINTILES))
    for values, label, color, marker in (
        (
            line["p_tumor"].to_numpy(float),
            "Probability of tumor, from the spectrum",
            colors.TUMOR,
            "o-",
        ),
        (
            grades.to_numpy(float, na_value=np.nan) / 100,
            "Reference grade, in % tumor",
            colors.HEALTHY,
            "s--",
        ),
        (
            np.where(line["no_call_reason"] != "", _NO_CALL_AT, np.nan),
            Call.NONE.words,
            colors.INK,
            "x",
        ),
    ):
        axes.plot(distance, values, marker, color=color, ms=4.5, label=label)
        links[axes.scatter(distance, values, alpha=0, picker=5)] = [[key] for key in keys(line)]
    ids = {kind: short(line[kind].iloc[0]) for kind in ("patient", "specimen")}
    title = ", ".join(f"{kind} {name}" for kind, name in ids.items() if name)
    axes.set_title(title[:1].upper() + title[1:], family=families([title]))
    axes.set_ylim(_NO_CALL_AT - 0.07, 1.06)
    axes.set_yticks([grade / 100 for grade in QUINTILES], [f"{grade}%" for grade in QUINTILES])


def lines(inputs: ExhibitInputs) -> Exhibit:
    found = list(lines_of(inputs.rows))
    if not found:
        raise NotApplicable("No patient's targets lie along a line.")
    parts = [
        inputs.table.loc[list(line.distance_mm)].assign(distance_mm=[*line.distance_mm.values()])
        for line in found
    ]
    drawn = parts[:_MOST_LINES_DRAWN]
    down, across = math.ceil(len(drawn) / _ACROSS), min(len(drawn), _ACROSS)

    def draw(figure: Figure) -> Links:
        links = Links()
        for place, line in enumerate(drawn, 1):
            axes = figure.add_subplot(down, across, place)
            _draw_line(axes, line, links)
            if place > len(drawn) - across:
                axes.set_xlabel("Distance along the line (mm)")
        legend_above(figure, figure.axes[0])
        return links

    header = ["patient", "specimen", "target", "distance_mm", "p_tumor", "reference"]
    which = (
        "" if len(drawn) == len(parts) else f" The first {len(drawn)} of {len(parts)} are drawn."
    )
    return Exhibit(
        "Along each line of targets, from its tumor end, the probability should fall where the "
        f"grade does.{which}",
        Table(header, [row for part in parts for row in Table.of(part[header]).rows]),
        draw,
        1.2 + 1.4 * down,
    )
