"""Whether one model is better than another on the same rows."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri, stdtr, stdtrit

from ml.base.arrays import Floats

Metric = Literal["accuracy", "log_loss", "brier", "rmse", "mae"]

_LEVEL = 0.05


class Difference(NamedTuple):
    """The second score less the first, with a 95% interval. `better` is 0 or 1 if the difference is significant."""

    scores: tuple[float, float]
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    test: str
    better: int | None


def compare(metric: Metric, first: Floats, second: Floats) -> Difference:
    """From each row's part in the metric: 1 if right, or its loss. There must be two rows."""
    scores = float(first.mean()), float(second.mean())
    low, high, p_value = _mcnemar(first, second) if metric == "accuracy" else _paired_t(second - first)
    if metric == "rmse":
        # A difference of squares is the difference of their roots times the sum of their roots.
        scores = math.sqrt(scores[0]), math.sqrt(scores[1])
        low, high = (bound / (sum(scores) or 1.0) for bound in (low, high))
    significant = p_value < _LEVEL and (low > 0 or high < 0)
    second_is_better = low > 0 if metric == "accuracy" else high < 0
    better = int(second_is_better) if significant else None
    test = "mcnemar" if metric == "accuracy" else "paired_t"
    return Difference(scores, scores[1] - scores[0], low, high, p_value, test, better)


def _mcnemar(first: Floats, second: Floats) -> tuple[float, float, float]:
    """The exact test, and Agresti and Min's interval, which adds half a row to each cell."""
    gained, lost = int(np.sum(second > first)), int(np.sum(second < first))
    p_value = min(1.0, 2.0 * float(bdtr(min(gained, lost), gained + lost, 0.5)))
    rows = len(first) + 2
    centre = (gained - lost) / rows
    margin = float(ndtri(1 - _LEVEL / 2)) * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / rows) / rows
    return max(centre - margin, -1.0), min(centre + margin, 1.0), p_value


def _paired_t(differences: Floats) -> tuple[float, float, float]:
    mean, freedom = float(differences.mean()), len(differences) - 1
    # Scaled, since the squares of large losses would overflow.
    unit = float(np.abs(differences).max()) or 1.0
    error = unit * float((differences / unit).std(ddof=1)) / math.sqrt(len(differences))
    p_value = 2.0 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    margin = float(stdtrit(freedom, 1 - _LEVEL / 2)) * error
    return mean - margin, mean + margin, p_value
