"""The log-loss of two classes for many rows at once.

The library's exponential and logarithm take one number at a time, and were most of a fit. These series give 13 digits.
"""

import math

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.kernels import inlined, vector_kernel

_LN_2 = math.log(2)
_LOWEST_POWER, _EXPONENT_BIAS = -700.0, 1023
# Enough for the remainder to be lost in the rounding, and a multiple of the eight by which the compiler unrolls.
_TERMS = 16
_EXP_SERIES = np.array([1 / math.factorial(power) for power in reversed(range(_TERMS))])
_ATANH_SERIES = np.array([1 / (2 * power + 1) for power in reversed(range(_TERMS))])


@vector_kernel
def log_losses_and_slopes(scores: Floats, is_positive: Flags, losses: Floats, slopes: Floats) -> None:
    """Both stay accurate for rows that are almost certain."""
    # In short loops, since the processor overlaps the steps of only so many rows.
    for row in range(len(scores)):
        slopes[row] = _exp(-abs(scores[row]))
    for row in range(len(scores)):
        losses[row] = _log1p(slopes[row])
    for row in range(len(scores)):
        sign = -1.0 if is_positive[row] else 1.0
        against, lesser_odds = sign * scores[row], slopes[row]
        losses[row] += 0.0 if against < 0 else against
        slopes[row] = sign * (lesser_odds if against < 0 else 1.0) / (1.0 + lesser_odds)


@inlined
def _exp(power: float) -> float:
    """For a power up to 0."""
    power = power if power > _LOWEST_POWER else _LOWEST_POWER
    doublings = np.int32(power * (1 / _LN_2) - 0.5)
    two_to_the_doublings = np.int64((doublings + _EXPONENT_BIAS) << 52).view(np.float64)
    return float(_polynomial(_EXP_SERIES, power - doublings * _LN_2) * two_to_the_doublings)


@inlined
def _log1p(value: float) -> float:
    """For a value from 0 to 1."""
    ratio = value / (2.0 + value)
    return 2.0 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@inlined
def _polynomial(series: Floats, value: float) -> float:
    """Its highest power comes first."""
    total = 0.0
    for place in range(len(series)):
        total = total * value + series[place]
    return total
