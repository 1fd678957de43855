"""Exhibits of what the model reacts to."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from core.arrays import FloatArray
from core.models.model import Model
from core.report import colors
from core.report.band_labels import band_label, spread
from core.report.exhibits.base import (
    Exhibit,
    ExhibitInputs,
    Links,
    NextStep,
    NotApplicable,
    Table,
    columns,
    legend_above,
)
from core.report.exhibits.networks import network_title
from core.report.style import ShiftAxis
from core.spectra.bands import assignment_near
from core.words import count, decimal


def _model_with_signal(inputs: ExhibitInputs) -> Model:
    if inputs.model.verdict == "too-little-signal":
        raise NotApplicable("The labels carry too little signal, so the map would mean nothing.")
    return inputs.model


def _assignment(shift_cm: float) -> str:
    near = assignment_near(shift_cm)
    return near.description if near else ""


def _name_peaks(axes: Axes, axis: ShiftAxis, curve: FloatArray, shifts: list[float]) -> None:
    """Write the peaks' names above the curve, which must reach no higher than 1."""
    at = axis.x(shifts).tolist()
    places = spread(at, np.ptp(axis.limits) / 45, *axis.limits)
    for shift, x, place in zip(shifts, at, places, strict=True):
        height = max(float(np.interp(shift, axis.grid.shift_cm, curve)), 0)
        axes.plot([x, x, place], [height, 1, 1.08], color=colors.FAINT, lw=0.4)
        axes.text(place, 1.1, band_label(shift), rotation=90, ha="center", va="bottom", size=7.5)


def shaded_bands(inputs: ExhibitInputs) -> Exhibit:
    model = _model_with_signal(inputs)
    overlay, (healthy, tumor) = model.overlay, model.classes
    if overlay is None:
        raise NotApplicable("This model was trained by an earlier version. Train again.")
    curve, shifts = overlay.curve, sorted(band.shift_cm for band in overlay.bands)

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(model.grid)
        for part, color, kind in (
            (curve.clip(min=0), colors.TUMOR, f"above the line: toward {tumor}"),
            (curve.clip(max=0), colors.HEALTHY, f"below the line: toward {healthy}"),
        ):
            axes.fill_between(axis.points, part, color=color, alpha=0.7, lw=0, label=kind)
        axes.axhline(0, color=colors.FAINT, lw=0.6)
        _name_peaks(axes, axis, curve, shifts)
        axes.set_ylim(-1.05, 2.7 if shifts else 1.05)
        axes.set_yticks([])
        axis.decorate(axes, "Effect of more signal")
        legend_above(figure, axes)
        return {}

    shaded = np.where(np.isin(model.grid.shift_cm, shifts), np.sign(curve), 0).astype(int)
    return Exhibit(
        f"How the call ({model.p_tumor_source}) moves when the signal rises by its usual spread. "
        "The named bands, where the class means differ that way too, are shaded in each target's "
        f"spectrum. {overlay.verdict}",
        columns({"shift_cm": model.grid.shift_cm, "effect": curve, "shaded": shaded}),
        draw,
        3.4,
    )


def sensitivity_map(inputs: ExhibitInputs) -> Exhibit:
    model = _model_with_signal(inputs)
    curve, shifts = model.sensitivity.map, sorted(p.shift_cm for p in model.sensitivity.peaks)

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(model.grid)
        scaled = curve / (curve.max() or 1)
        axes.fill_between(axis.points, scaled, color=colors.BAND, lw=0)
        axes.plot(axis.points, scaled, color=colors.INK, lw=1)
        _name_peaks(axes, axis, scaled, shifts)
        axes.set_ylim(0, 1.9)
        axes.set_yticks([])
        axis.decorate(axes, "Sensitivity")
        return {}

    return Exhibit(
        "The papers' map: the spectrum network's answer changes most, either way, at these peaks. "
        f"It mostly shows that network's {model.settings.components} principal components, "
        "whatever the labels.",
        columns({"shift_cm": model.grid.shift_cm, "sensitivity": curve}),
        draw,
        3.2,
    )


def band_table(inputs: ExhibitInputs) -> Exhibit:
    model = _model_with_signal(inputs)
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
        "The peaks of the papers' map, strongest first, with the direction of change relative "
        f"to the rest of the spectrum and an adjusted t-test on {units}.",
        Table(["cm⁻¹", "Usual assignment", "Sensitivity", f"In {model.classes[1]}", "p"], rows),
    )


def panel_bands(inputs: ExhibitInputs) -> Exhibit:
    model = _model_with_signal(inputs)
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
            *(decimal(by_shift.get(shift), 2) for by_shift in per_band.values()),
        ]
        for shift in sorted({shift for by_shift in per_band.values() for shift in by_shift})
    ]
    return Exhibit(
        "How strongly each band network reacts to each of its bands, from 0 (not at all) to 1 (to "
        "that band alone).",
        Table(["cm⁻¹", "Usual assignment", *map(network_title, per_band)], rows),
    )


def reproducibility(inputs: ExhibitInputs) -> Exhibit:
    model = _model_with_signal(inputs)
    halves = model.reproducibility
    if halves is None:
        raise NotApplicable(
            "It is worked out on request: Model > Test reproducibility, or train --splits 100.",
            NextStep.RESAMPLE,
        )

    def draw(figure: Figure) -> Links:
        axes, axis = figure.add_subplot(), ShiftAxis(model.grid)
        for name, found, color, dash in (
            ("real labels", halves.real, colors.INK, "-"),
            ("shuffled labels", halves.shuffled, colors.TUMOR, "--"),
        ):
            label = f"{name}: halves correlate at {found.correlation:.2f}"
            axes.plot(axis.points, found.z, dash, color=color, lw=1, label=label)
        axis.decorate(axes, "Mean Z")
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
