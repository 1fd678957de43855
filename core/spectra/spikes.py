"""Finding and repairing cosmic-ray spikes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.arrays import BoolArray, FloatArray
from core.spectra.recipe import SpikeRule


def find_spikes(shift_cm: FloatArray, intensity: FloatArray, rule: SpikeRule) -> BoolArray:
    """Runs of 1 to 3 points that rise far more steeply than their flanks."""
    spike, steps = (
        np.zeros(len(intensity), bool),
        np.diff(intensity[shift_cm >= rule.noise_from_cm]),
    )
    if len(steps) < 8:
        return spike
    noise = 1.4826 * np.median(np.abs(steps - np.median(steps)))
    padded = np.pad(intensity, 2, constant_values=np.nan)
    for width in range(1, rule.max_points + 1):
        windows = sliding_window_view(padded, width + 4)
        # fmax passes over the padding, so a spike on the first or last point is found too.
        rise = windows[:, 2:-2].min(axis=1) - np.fmax(windows[:, 1], windows[:, -2])
        flank = np.fmax(
            np.abs(windows[:, 1] - windows[:, 0]), np.abs(windows[:, -1] - windows[:, -2])
        )
        for start in np.flatnonzero(
            (rise > rule.rise_over_noise * noise) & (rise > rule.rise_over_flank * flank)
        ):
            spike[start : start + width] = True
    return spike


def _predicted(stretch: FloatArray, lost: BoolArray, order: int) -> FloatArray:
    """The lost points that best fit how the stretch's other points follow from each other.

    This is least-squares autoregressive interpolation. A straight line would cut the top off a
    peak that the ray landed on, and a fixed curve would magnify noise.
    """
    centered = stretch - stretch.mean()
    intact = sliding_window_view(centered, order + 1)[
        ~sliding_window_view(lost, order + 1).any(axis=1)
    ]
    if len(intact) < 3 * order:
        return stretch[lost]
    both_ways = np.vstack([intact, intact[:, ::-1]])
    rule = np.append(-np.linalg.lstsq(both_ways[:, :-1], both_ways[:, -1])[0], 1)

    def misfit(points: FloatArray) -> FloatArray:
        return np.concatenate([np.convolve(points, way, "valid") for way in (rule, rule[::-1])])

    effects = np.column_stack([misfit(nudge) for nudge in np.eye(len(stretch))[lost]])
    return np.asarray(stretch[lost] - np.linalg.lstsq(effects, misfit(centered))[0])


def repair_spikes(shift_cm: FloatArray, intensity: FloatArray, rule: SpikeRule) -> FloatArray:
    spike = find_spikes(shift_cm, intensity, rule)
    if not spike.any():
        return intensity
    repaired = np.where(spike, np.interp(shift_cm, shift_cm[~spike], intensity[~spike]), intensity)
    for start in np.flatnonzero(np.diff(spike, prepend=False) & spike):
        around = slice(max(0, start - rule.repair_reach_points), start + rule.repair_reach_points)
        repaired[around][spike[around]] = _predicted(
            repaired[around], spike[around], rule.repair_order
        )
    return repaired
