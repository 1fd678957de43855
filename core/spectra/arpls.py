"""The fluorescence baseline, by arPLS (Baek et al. 2015), for many spectra at once.

Each turn solves (W + λ DᵀD) baseline = W intensity, where D takes second differences, then lowers
the weights W of the points that stand above the baseline.
"""

import threading
from collections.abc import Callable
from functools import cache

import numpy as np

from core.arrays import FloatArray
from core.spectra.lanes import LANES, Kernel, Lanes, zero_arrays
from core.spectra.recipe import Arpls

_ARRAYS = 8
_PAD = 2
"""Zeros before and after each array, so that the recurrences need no special ends."""
_EPSILON = float(np.finfo(float).eps)
_compiling = threading.Lock()


def arpls(intensities: FloatArray, rule: Arpls) -> FloatArray:
    """A baseline for each row. Any thread may call."""
    spectra, points = intensities.shape
    with _compiling:
        fit = _compiled(points, rule)
    work = zero_arrays(_ARRAYS, points + 2 * _PAD)
    intensity, weight, baseline, diagonal, beside, *_ = work[:, _PAD:-_PAD]
    differences = np.ones(points - 2)
    diagonal[:] = rule.stiffness * np.convolve(differences, [1, 4, 1])[:, None]
    beside[:] = rule.stiffness * np.convolve(differences, [-2, -2, 0])[:, None]
    baselines = np.empty((spectra, points))
    for start in range(0, spectra, LANES):
        rows = intensities[start : start + LANES]
        intensity[:, : len(rows)] = rows.T
        intensity[:, len(rows) :] = 0
        weight[:] = 1
        fit(*work)
        baselines[start : start + LANES] = baseline.T[: len(rows)]
    return baselines


@cache
def _compiled(points: int, rule: Arpls) -> Callable[..., None]:
    """A spectrum that has converged keeps its baseline while its neighbors go on."""
    kernel, inside = Kernel(_ARRAYS), range(_PAD, _PAD + points)
    running = kernel.variable(1)
    with kernel.loop(range(rule.max_solves)):
        _solve(kernel, inside, rule.stiffness, running.value)
        below, mean, sd = _negative_residuals(kernel, inside)
        change = _reweight(kernel, inside, mean, sd)
        running.value = below.if_below(2, 0, change.if_below(rule.ratio, 0, running.value))
        kernel.return_if_all_zero(running.value)
    return kernel.compile()


def _solve(kernel: Kernel, inside: range, stiffness: float, running: Lanes) -> None:
    """By LDLᵀ. The penalty's bands are `diagonal`, `beside`, and then the stiffness itself."""
    intensity, weight, baseline, diagonal, beside, near, far, solution = kernel.arrays
    coupling, forward_1, forward_2 = (kernel.variable(0) for _ in range(3))
    with kernel.loop(inside) as i:
        pivot = diagonal[i] + weight[i] - far[i - 2] * stiffness - near[i - 1] * coupling.value
        forward = (
            weight[i] * intensity[i] - far[i - 2] * forward_2.value - near[i - 1] * forward_1.value
        )
        coupling.value = beside[i] - near[i - 1] * stiffness
        inverse = 1 / pivot
        near[i] = coupling.value * inverse
        far[i] = inverse * stiffness
        solution[i] = forward * inverse
        forward_2.value = forward_1.value
        forward_1.value = forward
    with kernel.loop(inside[::-1]) as i:
        solution[i] = solution[i] - far[i] * solution[i + 2] - near[i] * solution[i + 1]
        baseline[i] = running.if_below(1, baseline[i], solution[i])


def _negative_residuals(kernel: Kernel, inside: range) -> tuple[Lanes, Lanes, Lanes]:
    """Their number, mean and SD."""
    intensity, _, baseline, *_ = kernel.arrays
    number, total, squares = (kernel.variable(0) for _ in range(3))
    with kernel.loop(inside) as i:
        residual = intensity[i] - baseline[i]
        negative = residual.at_most(0)
        number.value += residual.if_below(0, 1, 0)
        total.value += negative
        squares.value += negative * negative
    enough = number.value.at_least(2)
    mean = total.value / enough
    variance = (squares.value - total.value * mean) / (enough - 1)
    return number.value, mean, variance.at_least(_EPSILON**4).sqrt()


def _reweight(kernel: Kernel, inside: range, mean: Lanes, sd: Lanes) -> Lanes:
    """Returns the weights' relative change."""
    intensity, weight, baseline, *_ = kernel.arrays
    steepness, middle = 2 / sd, sd * 2 - mean
    change, size = kernel.variable(0), kernel.variable(0)
    with kernel.loop(inside) as i:
        old = weight[i]
        new = _falling_logistic((intensity[i] - baseline[i] - middle) * steepness)
        weight[i] = new
        change.value += (new - old) * (new - old)
        size.value += old * old
    return (change.value / size.value).sqrt()


def _falling_logistic(x: Lanes) -> Lanes:
    """1 / (1 + eˣ) to 10⁻¹³, with eˣ as the 32nd power of a Padé fraction: exp has no lanes."""
    part = (x * (1 / 32)).at_least(-1).at_most(1)
    square = part * part
    even = ((square * (1 / 665280) + 1 / 792) * square + 5 / 44) * square + 1
    odd = ((square * (1 / 15840) + 1 / 66) * square + 1 / 2) * part
    over, under = even + odd, even - odd
    for _ in range(5):
        over *= over
        under *= under
    return under / (over + under)
