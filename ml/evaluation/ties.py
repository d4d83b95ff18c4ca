"""The one rule for holding rows out, whether to evaluate a model or to tune a part of it."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.evaluation.resampling import deal, hold_out

# Forward in time, this share of the rows is tested on. The first period then still has enough before it to learn from.
_TESTED_SHARE = 0.6
# Of the groups that reach into a period from before it, one in so many is tested there. The others are learned from.
_TURNS = 3
# Neighbours in time err alike, so a standard error rests on this many stretches and not on the rows.
_STRETCHES = 12


@dataclass(frozen=True)
class Ties:
    """What ties rows to each other. Each array has an item for each row.

    Rows of one group are never on both sides of a split: they are copies, or of one of the `entities`.
    With `times`, a model learns only from rows before those that it is tested on.
    """

    groups: Ints | None = None
    entities: Ints | None = None
    times: Floats | None = None

    @classmethod
    def of_entities(cls, entities: Ints) -> "Ties":
        return cls(groups=entities, entities=entities)

    def take(self, rows: slice | Ints) -> "Ties":
        return Ties(
            None if self.groups is None else self.groups[rows],
            None if self.entities is None else self.entities[rows],
            None if self.times is None else self.times[rows],
        )

    def in_order_of(self, times: Floats) -> "Ties":
        """Copies need no tie then: those of one moment stay together, and new rows will have earlier ones too."""
        return Ties(self.entities, self.entities, times)

    def folds(self, target: Floats, count: int, seed: int) -> list[Ints]:
        """The rows to test on in each of at most `count` folds. Forward in time, the earliest rows are in none."""
        if periods := self._periods(np.linspace(1.0 - _TESTED_SHARE, 1.0, count + 1)[:-1], seed):
            return periods
        unit_target, unit_of = self._units(target)
        fold_of = deal(unit_target, count, seed)[unit_of]
        return [np.flatnonzero(fold_of == fold) for fold in range(min(count, len(unit_target)))]

    def hold_out(self, target: Floats, share: float, seed: int, classification: bool) -> Ints:
        """About this share of the rows, to test on. None at all if every class has one row."""
        if periods := self._periods(np.array([1.0 - share]), seed):
            return periods[0]
        unit_target, unit_of = self._units(target)
        return np.flatnonzero(hold_out(unit_target, share, seed, classification)[unit_of])

    def learnable(self, tested: Ints, rows: int) -> Flags:
        """Which of so many rows a model may learn from, if it is to be tested on these."""
        allowed = np.ones(rows, bool)
        allowed[tested] = False
        if self.groups is not None:
            allowed &= ~np.isin(self.groups, self.groups[tested])
        if self.times is not None and len(tested):
            earlier: Flags = allowed & (self.times < self.times[tested].min())
            # Rows that are all of one moment have no order to keep.
            return earlier if earlier.any() else allowed
        return allowed

    def standard_error(self, values: Floats, weights: Floats) -> float:
        """Of the weighted mean of a value for each row. Rows that are tied count as one."""
        shares = weights / weights.sum()
        deviations = (values - values @ shares) * shares
        sums = [deviations, *(np.bincount(clusters, deviations) for clusters in self.clusterings())]
        return max(_error_of_sum(np.asarray(one, np.float64)) for one in sums)

    def clusterings(self) -> list[Ints]:
        """For each way in which rows may err alike, each row's cluster, numbered from 0."""
        found = [] if self.groups is None else [self.groups]
        if self.times is not None:
            edges = np.quantile(self.times, np.arange(1, _STRETCHES) / _STRETCHES, method="lower")
            found.append(np.searchsorted(edges, self.times))
        return [np.unique(clusters, return_inverse=True)[1] for clusters in found]

    def _units(self, target: Floats) -> tuple[Floats, Ints]:
        """The first target of each thing that can be held out, and which of those each row is."""
        if self.groups is None:
            return target, np.arange(len(target))
        _, firsts, unit_of = np.unique(self.groups, return_index=True, return_inverse=True)
        return target[firsts], unit_of

    def _periods(self, shares_before: Floats, seed: int) -> list[Ints]:
        """The rows of successive periods, each of which starts after that share of the rows."""
        if self.times is None:
            return []
        ordered = np.sort(self.times)
        # Rows of one moment stay together, and the earliest moment is always left to learn from.
        after_earliest = int(np.searchsorted(ordered, ordered[0], side="right"))
        if after_earliest == len(ordered):
            return []
        places = np.clip(np.round(shares_before * len(ordered)).astype(np.int64), after_earliest, len(ordered) - 1)
        starts = np.unique(ordered[places])
        period_of = np.searchsorted(starts, self.times, side="right") - 1
        periods = [self._testable(period_of, period, seed) for period in range(len(starts))]
        return [rows for rows in periods if len(rows)]

    def _testable(self, period_of: Ints, period: int, seed: int) -> Ints:
        """A tested group loses its earlier rows, so those that have any take turns."""
        inside = period_of == period
        if self.entities is None or self.groups is None:
            return np.flatnonzero(inside)
        begun = np.random.default_rng(seed).permutation(np.unique(self.groups[period_of < period]))
        tested = begun[1:][period % _TURNS :: _TURNS]
        return np.flatnonzero(inside & ~np.isin(self.groups, np.setdiff1d(begun, tested)))


def _error_of_sum(deviations: Floats) -> float:
    count = len(deviations)
    # Scaled, since the squares of large losses would overflow.
    unit = float(np.abs(deviations).max()) or 1.0
    return unit * float(np.linalg.norm(deviations / unit) * np.sqrt(count / max(count - 1, 1)))
