"""From log odds to a probability."""

import numpy as np

from core.arrays import FloatArray


def sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return 1 / (1 + e⁻ˣ), by way of tanh, which cannot overflow."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
