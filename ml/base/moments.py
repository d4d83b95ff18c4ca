"""Weighted means and spreads that neither overflow nor lose a small spread around a large mean."""

import math

import numpy as np

from ml.base.arrays import Floats
from ml.base.kernels import vector_kernel

# Standardised values are held within this, so that sums of their products stay finite.
EXTREME = 1e100


def mean_and_deviation(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and population standard deviation of the known values."""
    mean, deviation = _moments(values, weights, 1.0)
    if not 1e-140 < deviation < 1e140:
        largest = max(abs(float(bound)) for bound in (np.fmin.reduce(values), np.fmax.reduce(values)))
        unit = math.ldexp(1.0, max(math.frexp(largest)[1] - 1, -1000))
        mean, deviation = (figure * unit for figure in _moments(values, weights, 1.0 / unit))
    return (0.0, 0.0) if math.isnan(mean) else (mean, deviation)


@vector_kernel
def _moments(values: Floats, weights: Floats, factor: float) -> tuple[float, float]:
    weight = total = 0.0
    for row in range(len(values)):
        known = values[row] == values[row]
        weight += weights[row] if known else 0.0
        total += weights[row] * (values[row] * factor) if known else 0.0
    mean = total / weight
    drift = squares = 0.0
    for row in range(len(values)):
        deviation = values[row] * factor - mean if values[row] == values[row] else 0.0
        drift += weights[row] * deviation
        squares += weights[row] * deviation * deviation
    drift /= weight
    return mean + drift, math.sqrt(abs(squares / weight - drift * drift))
