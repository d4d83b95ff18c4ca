"""Rows that are the same, and whether that could be chance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.base.arrays import Floats

_SAMPLE = 2000
_UNLIKELY = 0.05
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(columns: Sequence[Floats]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # One pattern of bits for every NaN, and one for both zeros.
        hashes ^= np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes


def alike_by_chance(columns: Sequence[Floats]) -> bool:
    """Whether the columns have so few values that a row is likely to meet its like, were they independent."""
    rows = len(columns[0])
    sample, matches = np.random.default_rng(0).permutation(rows)[:_SAMPLE], float(rows)
    for column in columns:
        shares = np.unique(column[sample], return_counts=True)[1] / len(sample)
        if (matches := matches * float(shares @ shares)) < _UNLIKELY:
            return False
    return True
