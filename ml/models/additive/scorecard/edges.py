"""Round numbers at which a scorecard may cut a feature."""

import math
from decimal import Decimal

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Feature
from ml.table.cells.times import SECONDS_A_DAY

_CANDIDATES = 40
# In seconds, from the roundest.
_ROUND_TIMES = (SECONDS_A_DAY, 6 * 3600, 3600, 900, 60, 1)


def round_edges(feature: Feature, values: Floats) -> Floats:
    """About evenly spaced among the rows. Each is the roundest number that parts them nearly as its quantile would."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.empty(0)
    marks = np.unique(known[np.linspace(0, len(known) - 1, _CANDIDATES + 1).round().astype(np.int64)])
    # A value that many rows share may need a bin to itself, so an edge must follow close behind it.
    following = np.searchsorted(known, marks, side="right")
    is_crowded = (following - np.searchsorted(known, marks) > len(known) / _CANDIDATES) & (following < len(known))
    marks = np.union1d(marks, known[following[is_crowded]])
    roundest = _roundest_time if feature.type == "datetime" else _roundest
    return np.array([roundest(low, high) for low, high in zip(marks[:-1].tolist(), marks[1:].tolist(), strict=True)])


def _roundest(low: float, high: float) -> float:
    """Above `low`, and at most `high`."""
    if low < 0 <= high:
        return 0.0
    top = Decimal(repr(high))
    largest = max(top.adjusted(), Decimal(repr(low)).adjusted())
    for power in range(largest + 1, largest - 17, -1):
        for step in (Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1)):
            if low < (found := float(math.floor(top / step) * step)) <= high:
                return found
    return high


def _roundest_time(low: float, high: float) -> float:
    candidates = (math.floor(high * SECONDS_A_DAY / step) * step / SECONDS_A_DAY for step in _ROUND_TIMES)
    return next((found for found in candidates if low < found <= high), high)
