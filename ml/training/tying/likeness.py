"""Whether rows that share something, an entity or a stretch of time, are alike in some value."""

import numpy as np
from scipy.special import chdtrc

from ml.base.arrays import Floats, Ints
from ml.table.cells.columns import Column

_MOST_CLASSES = 8


def likeness(values: Floats, sets: Ints, chance: float, units: Ints | None = None) -> float:
    """The correlation between two rows of one set, or 0 if luck would give as much with more than this chance.

    Two rows of one of the `units` are no evidence, since they are known to be alike.
    """
    centred = values - values.mean()
    sums, sizes = centred, np.ones(len(values))
    if units is not None:
        _, firsts, part_of = np.unique(sets * (units.max() + 1) + units, return_index=True, return_inverse=True)
        sums, sizes, sets = np.bincount(part_of, centred), np.bincount(part_of).astype(np.float64), sets[firsts]
    pairs, products, spread = (_over_pairs(amounts, sets) for amounts in (sizes, sums, sums**2))
    if min(pairs, products, spread) <= 0:
        return 0.0
    # The sum is about a chi-square with a degree of freedom for each set, which has a long tail if they are few.
    freedom = np.count_nonzero(np.bincount(sets) > 1)
    is_luck = chdtrc(freedom, freedom + products * np.sqrt(2 * freedom / spread)) > chance
    return 0.0 if is_luck else products / (pairs * float(centred.var()))


def _over_pairs(values: Floats, sets: Ints) -> float:
    """The sum of the products of every two values in one set."""
    sums = np.bincount(sets, values)
    return float(sums @ sums - values @ values) / 2


def telling_classes(labels: Ints) -> Ints:
    """The commonest few. Of two classes, the second only repeats the first."""
    counts = np.bincount(labels)
    return np.argsort(-counts, kind="stable")[: min(max(np.count_nonzero(counts) - 1, 1), _MOST_CLASSES)]


def ranks(values: Floats) -> Floats:
    """From 0 to 1, with gaps last."""
    return np.asarray(np.searchsorted(np.sort(values), values) / len(values))


def as_numbers(column: Column) -> Floats:
    """Its ranks, or for a category whether a row has the commonest level."""
    if column.type != "categorical":
        return ranks(column.values)
    codes = np.nan_to_num(column.values, nan=len(column.levels)).astype(np.int64)
    return np.asarray(codes == np.bincount(codes).argmax(), np.float64)
