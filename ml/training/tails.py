"""How far a column's values reach, and how far its next largest one can be expected to."""

import math
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats

_SAMPLE_ROWS = 4096
# Of a long column, about this share is looked at in full: the values farthest out.
_OUTER_SHARE = 0.01
_MOST_TAIL_ROWS = 40


@dataclass(frozen=True)
class Spread:
    """`distances` are from the median, in rising order, and without those that are 0."""

    median: float
    distances: Floats

    @classmethod
    def of(cls, known: Floats) -> "Spread":
        sample = np.sort(known[:: (len(known) // _SAMPLE_ROWS) | 1])
        median = float(sample[len(sample) // 2])
        if len(sample) < len(known):
            outer = int(_OUTER_SHARE * len(sample))
            low, high = sample[outer], sample[-1 - outer]
            sample = np.concatenate([sample[(sample >= low) & (sample <= high)], known[(known < low) | (known > high)]])
        with np.errstate(over="ignore"):
            distances = np.minimum(np.abs(sample - median), np.finfo(np.float64).max)
        return cls(median, np.sort(distances[distances > 0]))


@dataclass(frozen=True)
class Tail:
    """The farthest `rows` taken as a Pareto tail. `heaviness` is Hill's estimate: near 0 if it ends sharply."""

    rows: int
    heaviness: float

    @classmethod
    def of(cls, distances: Floats) -> "Tail":
        rows = min(max(len(distances) // 4, 3), _MOST_TAIL_ROWS, len(distances) - 1)
        if rows < 1:
            return cls(1, 1.0)
        # With the usual distance added, values that are merely spread evenly do not pass for a tail.
        usual = distances[len(distances) // 2]
        logs = np.logaddexp(np.log(_untied(distances, rows + 1)), np.log(usual))
        return cls(rows, float(np.mean(logs[1:] - logs[0])))

    def leap(self, chance: float, least: float, most: float) -> float:
        """The factor by which the next value out passes the farthest with this chance, held between two bounds."""
        # The logarithm of that factor is exponential, with a mean that is known only from these rows.
        logarithm = self.heaviness * self.rows * (chance ** (-1 / self.rows) - 1)
        return max(math.exp(min(logarithm, math.log(most))), least)


def _untied(distances: Floats, count: int) -> Floats:
    """The last so many, with equal ones spread out down to the distance before. Counts are rounded, not cut off."""
    last = distances[-count:]
    first, end = np.searchsorted(distances, last), np.searchsorted(distances, last, side="right")
    before = np.where(first > 0, distances[first - 1], 0.0)
    shares = (np.arange(len(distances) - count, len(distances)) - first + 1) / (end - first)
    return np.asarray(np.maximum(before + (last - before) * shares, np.finfo(np.float64).smallest_subnormal))
