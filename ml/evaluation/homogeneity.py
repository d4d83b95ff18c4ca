"""Whether two rows of counts differ by more than they would, as often as `chance`, if both came from one source."""

import math
from statistics import NormalDist

import numpy as np

from ml.base.arrays import Floats


def differ(counts: Floats, freedom: float, chance: float) -> bool:
    """In any way, by the likelihood-ratio test."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    held = counts > 0
    statistic = 2.0 * float(counts[held] @ np.log(counts[held] / expected[held]))
    return statistic > _chi_squared_limit(max(freedom, 1), chance)


def lean(counts: Floats, chance: float) -> bool:
    """Towards one end of bins that are in order, by Wilcoxon's test. It finds a plain shift in fewer rows."""
    totals = counts.sum(axis=1)
    if not totals.all():
        return False
    pooled = counts.sum(axis=0) / totals.sum()
    ranks = np.cumsum(pooled) - pooled / 2 - 0.5
    first, second = counts @ ranks / totals
    error = math.sqrt(pooled @ ranks**2 * (1 / totals).sum())
    return bool(abs(first - second) > NormalDist().inv_cdf(1 - chance / 2) * error)


def _chi_squared_limit(freedom: float, chance: float) -> float:
    """Wilson and Hilferty's approximation."""
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance + NormalDist().inv_cdf(1 - chance) * math.sqrt(variance)) ** 3
