"""Exhibits of what the networks react to."""

import numpy as np
from matplotlib.figure import Figure

from core.models.model import Model
from core.report import colors
from core.report.exhibits.base import (
    Exhibit,
    Links,
    Material,
    NotApplicable,
    Remedy,
    Table,
    columns,
    legend_above,
)
from core.report.spectrum_plot import band_label, spread
from core.report.style import ShiftAxis
from core.spectra.bands import assignment_near
from core.words import count, decimal


def _meaningful(material: Material) -> Model:
    if material.model.verdict == "too-little-signal":
        raise NotApplicable("The labels carry too little signal, so the map would mean nothing.")
    return material.model


def _assignment(shift_cm: float) -> str:
    near = assignment_near(shift_cm)
    return near.description if near else ""


def sensitivity_map(material: Material) -> Exhibit:
    model = _meaningful(material)
    curve, shifts = model.sensitivity.map, sorted(p.shift_cm for p in model.sensitivity.peaks)

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(model.grid)
        axes.fill_between(axis.points, curve, color=colors.BAND, lw=0)
        axes.plot(axis.points, curve, color=colors.INK, lw=1)
        at, top = axis.x(shifts).tolist(), curve.max() or 1
        places = spread(at, np.ptp(axis.limits) / 45, *axis.limits)
        for shift, x, place in zip(shifts, at, places, strict=True):
            height = float(np.interp(shift, model.grid.shift_cm, curve))
            axes.plot([x, x, place], [height, top, 1.06 * top], color=colors.FAINT, lw=0.4)
            axes.text(
                place,
                1.08 * top,
                band_label(shift),
                rotation=90,
                ha="center",
                va="bottom",
                size=7.5,
            )
        axes.set_ylim(0, 1.9 * top)
        axes.set_yticks([])
        axis.dress(axes, "Sensitivity")
        return {}

    return Exhibit(
        "The spectrum network's answer changes most with the signal at the peaks of this curve, "
        f"which can show only what its {model.settings.components} principal components contain.",
        columns({"shift_cm": model.grid.shift_cm, "sensitivity": curve}),
        draw,
        3.2,
    )


def band_table(material: Material) -> Exhibit:
    model = _meaningful(material)
    peaks = model.sensitivity.peaks
    if not peaks:
        raise NotApplicable("The sensitivity map has no peaks.")
    rows = [
        [
            f"{peak.shift_cm:.0f}",
            _assignment(peak.shift_cm),
            f"{peak.height / peaks[0].height:.2f}",
            "higher" if peak.change > 0 else "lower",
            "< 0.001"
            if peak.p_adjusted is not None and peak.p_adjusted < 0.001
            else decimal(peak.p_adjusted),
        ]
        for peak in peaks
    ]
    units = (
        "patients' means"
        if model.sensitivity.tested_per_patient
        else "single spectra, which is optimistic"
    )
    return Exhibit(
        "The map's peaks, strongest first, with the direction of change relative to the rest of "
        f"the spectrum and an adjusted t-test on {units}.",
        Table(["cm⁻¹", "Usual assignment", "Sensitivity", f"In {model.classes[1]}", "p"], rows),
    )


def panel_bands(material: Material) -> Exhibit:
    model = _meaningful(material)
    per_band = {
        name: dict(zip(network.bands_cm, model.sensitivity.per_band[name].tolist(), strict=True))
        for name, network in model.panel.items()
    }
    if not per_band:
        raise NotApplicable(f"No band network has all its bands inside {model.grid}.")
    rows = [
        [
            f"{shift:g}",
            _assignment(shift),
            *(decimal(own.get(shift), 2) for own in per_band.values()),
        ]
        for shift in sorted({shift for own in per_band.values() for shift in own})
    ]
    return Exhibit(
        "How strongly each band network reacts to each of its bands, from 0 (not at all) to 1 (to "
        "that band alone).",
        Table(["cm⁻¹", "Usual assignment", *per_band], rows),
    )


def reproducibility(material: Material) -> Exhibit:
    model = _meaningful(material)
    halves = model.reproducibility
    if halves is None:
        raise NotApplicable(
            "It is worked out on request: Test reproducibility on the Models page, or train "
            "--splits 100.",
            Remedy.RESAMPLE,
        )

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(model.grid)
        for name, found, color, dash in (
            ("real labels", halves.real, colors.INK, "-"),
            ("shuffled labels", halves.shuffled, colors.TUMOR, "--"),
        ):
            label = f"{name}: halves correlate at {found.correlation:.2f}"
            axes.plot(axis.points, found.z, dash, color=color, lw=1, label=label)
        axis.dress(axes, "Mean Z")
        legend_above(figure, axes)
        return {}

    data = {"shift_cm": model.grid.shift_cm, "z": halves.real.z, "z_shuffled": halves.shuffled.z}
    return Exhibit(
        f"Over {count(halves.splits, 'split')} of the "
        f"{'patients' if halves.by_patient else 'spectra'} into halves, a band counts only as far "
        "as its Z stands above that for shuffled labels (held-out AUC "
        f"{decimal(model.label_auc, 2)}).",
        columns(data),
        draw,
        2.7,
    )
