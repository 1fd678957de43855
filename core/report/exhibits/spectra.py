"""Exhibits of the study's spectra."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core.arrays import FloatArray
from core.models import clusters
from core.models.model import ClassMean
from core.models.panel import bands_per_network
from core.models.settings import Settings
from core.report import colors
from core.report.band_labels import spread
from core.report.exhibits.base import (
    CellLinks,
    Exhibit,
    ExhibitInputs,
    Links,
    NotApplicable,
    Table,
    columns,
    keys,
    legend_above,
)
from core.report.exhibits.networks import network_title
from core.report.style import ShiftAxis, families
from core.report.wording import target_name
from core.results import evaluation
from core.review.opinion import BIN_RANGES, BINS
from core.spectra.bands import band_values
from core.study.records import QUINTILES
from core.words import short

_MOST_STACKED = 15


def band(axes: Axes, x: FloatArray, kind: ClassMean, color: str, label: str) -> None:
    axes.fill_between(x, kind.mean - kind.sd, kind.mean + kind.sd, color=color, alpha=0.22, lw=0)
    axes.plot(x, kind.mean, color=color, lw=1, label=label)


def _stacked_means(
    inputs: ExhibitInputs, column: str, groups: Sequence[tuple[object, str, str]], caption: str
) -> Exhibit:
    """Stack mean spectra from the bottom up. A group is a value of `column`, a name and a color."""
    grid, spectra = inputs.spectra
    found = inputs.table.loc[list(spectra)].groupby(column).groups
    members = {name: list(found[value]) for value, name, _ in groups if value in found}
    means = {n: ClassMean.of(np.array([spectra[k] for k in ks])) for n, ks in members.items()}
    if not means:
        raise NotApplicable("No target with a usable spectrum has a value to group it by yet.")
    color_of = {name: color for _, name, color in groups}

    def draw(figure: Figure) -> Links:
        axes, axis, links = figure.add_subplot(), ShiftAxis(grid), Links()
        step = 0.8 * max(np.ptp(kind.mean) for kind in means.values())
        for place, (name, kind) in enumerate(means.items()):
            lifted = ClassMean(kind.count, kind.mean + place * step, kind.sd)
            band(axes, axis.points, lifted, color_of[name], name)
            axes.lines[-1].set_picker(6)
            links[axes.lines[-1]] = [members[name]]
        axis.decorate(axes, "")
        labels = [f"{short(name)}\nn = {kind.count}" for name, kind in means.items()]
        axes.set_yticks(np.arange(len(means)) * step, labels, family=families(labels))
        return links

    data = {
        f"{n} {part}": getattr(kind, part) for n, kind in means.items() for part in ("mean", "sd")
    }
    height_in = max(3.4, 0.5 * len(means))
    return Exhibit(caption, columns({"shift_cm": grid.shift_cm, **data}), draw, height_in)


def per_quintile(inputs: ExhibitInputs) -> Exhibit:
    return _stacked_means(
        inputs,
        "reference",
        [(q, f"{q}% tumor", color) for q, color in zip(QUINTILES, colors.FIVE_LINES, strict=True)],
        "The mean spectrum at each reference grade, shaded ± 1σ, shows how the tissue's chemistry "
        "changes as more of the field is tumor.",
    )


def per_bin(inputs: ExhibitInputs) -> Exhibit:
    _ = inputs.calling_model
    return _stacked_means(
        inputs,
        "bin",
        [
            (n, f"P {BIN_RANGES[n]}", color)
            for n, color in zip(BINS, colors.FIVE_LINES, strict=True)
        ],
        "The mean spectrum in each range of probability, shaded ± 1σ, shows what the model takes "
        "for healthy tissue (at the bottom) and for tumor (at the top).",
    )


def per_tissue(inputs: ExhibitInputs) -> Exhibit:
    types = [name for name in evaluation.by_tissue(inputs.table) if name][:_MOST_STACKED]
    groups = [(name, name, color) for name, color in zip(types, cycle(colors.NETWORK_LINES))]
    return _stacked_means(
        inputs,
        "tissue",
        groups[::-1],
        "The mean spectrum of each tissue type under the spot, shaded ± 1σ: a benign type that "
        "resembles tumor here is a likely source of false alarms.",
    )


def class_means(inputs: ExhibitInputs) -> Exhibit:
    model = inputs.model
    low, high = model.classes
    difference = model.tumor.mean - model.healthy.mean

    def draw(figure: Figure) -> Links:
        axis = ShiftAxis(model.grid)
        above, below = figure.subplots(2, height_ratios=(2, 1), sharex=True)
        band(above, axis.points, model.healthy, colors.HEALTHY, f"{low}, n = {model.healthy.count}")
        band(above, axis.points, model.tumor, colors.TUMOR, f"{high}, n = {model.tumor.count}")
        above.lines[0].set_linestyle("--")
        below.axhline(0, color=colors.FAINT, lw=0.6)
        below.plot(axis.points, difference, color=colors.INK, lw=1)
        axis.decorate(above)
        axis.decorate(below, "Difference")
        above.set_xlabel("")
        legend_above(figure, above)
        return {}

    data = {"shift_cm": model.grid.shift_cm, f"{low} mean": model.healthy.mean}
    data |= {f"{low} sd": model.healthy.sd, f"{high} mean": model.tumor.mean}
    return Exhibit(
        f"The training spectra's two means, shaded ± 1σ, above their difference: where it is above "
        f"zero, {high} spectra are the higher.",
        columns(data | {f"{high} sd": model.tumor.sd, "difference": difference}),
        draw,
        3.4,
    )


def _settings_and_bands(inputs: ExhibitInputs) -> tuple[Settings, dict[str, tuple[float, ...]]]:
    model = inputs.results.model
    if model:
        return model.settings, {name: network.bands_cm for name, network in model.panel.items()}
    return Settings(), bands_per_network(Settings().bands_cm, inputs.spectra[0])


def variance(inputs: ExhibitInputs) -> Exhibit:
    grid, spectra = inputs.spectra
    curve = np.array(list(spectra.values())).var(axis=0, ddof=1)
    settings, per_network = _settings_and_bands(inputs)
    bands = sorted({shift for bands_cm in per_network.values() for shift in bands_cm})

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(grid)
        axes.plot(axis.points, curve * 1e4, color=colors.INK, lw=1, label="variance")
        top = 1.35e4 * curve[np.isfinite(axis.points)].max() or 1
        shown = [shift for shift in bands if np.isfinite(axis.x(shift))]
        at = axis.x(shown).tolist()
        axes.vlines(at, 0, top * 0.82, colors.TUMOR, lw=0.8, label="band of the three networks")
        for x, shift in zip(spread(at, np.ptp(axis.limits) / 45, *axis.limits), shown, strict=True):
            axes.text(x, top, f"{shift:g}", rotation=90, ha="center", va="top", size=7.5)
        if settings.excluded_cm:
            left_out = ~grid.outside(settings.excluded_cm)
            axes.fill_between(
                axis.points, 0, top, where=left_out.tolist(), color=colors.WASH, label="excluded"
            )
        axes.set_ylim(0, top)
        axis.decorate(axes, "Variance (× 0.0001)")
        legend_above(figure, axes)
        return {}

    return Exhibit(
        "Spectra differ from each other most at the peaks of this curve, so a useful band lies on "
        "or near one.",
        columns({"shift_cm": grid.shift_cm, "variance": curve}),
        draw,
        2.7,
    )


def kmeans(inputs: ExhibitInputs) -> Exhibit:
    grid, spectra = inputs.spectra
    settings, per_network = _settings_and_bands(inputs)
    if not per_network or not grid.start_cm <= clusters.LIPID_BANDS_CM[0] <= grid.end_cm:
        raise NotApplicable(f"The spectra's range, {grid}, lacks the bands that k-means needs.")
    values, targets = np.array(list(spectra.values())), np.array(list(spectra))
    grades = inputs.table["reference"].loc[list(spectra)].to_numpy(float, na_value=np.nan)
    lipid, rows, links = clusters.lipid_signal(values, grid), [], CellLinks()
    for place, (name, bands) in enumerate(per_network.items()):
        poor = clusters.lipid_poor(band_values(values, grid, bands), lipid, settings.seed) == 1
        tumor, healthy = grades == 100, grades == 0
        cells = [poor, ~poor, poor & tumor, ~poor & healthy]
        right, judged = int(cells[2].sum() + cells[3].sum()), int(tumor.sum() + healthy.sum())
        shares = [f"{cells[2].sum()} of {tumor.sum()}", f"{cells[3].sum()} of {healthy.sum()}"]
        agreement = f"{right / judged:.1%}" if judged else ""
        rows.append([network_title(name), str(poor.sum()), str((~poor).sum()), *shares, agreement])
        links |= {(place, n): targets[cell].tolist() for n, cell in enumerate(cells, 1)}
    header = [
        "Network's bands",
        "Lipid-poor",
        "Lipid-rich",
        "100% fields in lipid-poor",
        "0% fields in lipid-rich",
        "Agreement",
    ]
    return Exhibit(
        "K-means splits any spectra in two without seeing a grade, so its lipid-poor cluster can "
        "stand for tumor only where agreement with the reference is high.",
        Table(header, rows, links),
    )


def flagged_spectra(inputs: ExhibitInputs) -> Exhibit:
    grid, spectra = inputs.spectra
    usable = inputs.table.loc[list(spectra)]
    flagged = usable[usable["flags"] != ""].sort_values("priority", kind="stable")
    if flagged.empty:
        raise NotApplicable("No target with a usable spectrum is flagged.")
    shown = keys(flagged)[:_MOST_STACKED]
    names = [short(target_name(inputs.results.rows[key]), 30) for key in shown]

    def draw(figure: Figure) -> Links:
        axes, axis, links = figure.add_subplot(), ShiftAxis(grid), Links()
        step = 0.6 * np.median([np.ptp(spectra[key]) for key in shown])
        for place, key in enumerate(shown):
            color = (colors.INK, colors.HEALTHY)[place % 2]
            (line,) = axes.plot(
                axis.points, spectra[key] - place * step, color=color, lw=0.7, picker=4
            )
            links[line] = [[key]]
        axis.decorate(axes, "")
        axes.set_yticks(-step * np.arange(len(shown)), names, family=families(names))
        return links

    ids = flagged[["patient", "target"]].head(1000).itertuples()
    data = {f"{patient} {target}".strip(): spectra[key] for key, patient, target in ids}
    which = (
        "flagged targets"
        if len(shown) == len(flagged)
        else f"first {len(shown)} of {len(flagged)} flagged targets"
    )
    return Exhibit(
        f"The spectra of the {which}, in the worklist's order: a peak that they share, such as "
        "ink's, may explain the flags.",
        columns({"shift_cm": grid.shift_cm, **data}),
        draw,
        1.4 + 0.2 * len(shown),
    )
