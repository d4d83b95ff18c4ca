"""The sums and tests that the choice of a date's terms rests on. An array of `lines` has a column for each row."""

import numpy as np
from scipy.special import fdtrc

from ml.base.arrays import Floats, Ints

# Of a variance of 1, what is left under this is rounding error.
NOTHING = 1e-12


class Groups:
    """Rows that share a key. `of` numbers each row's group, in the order of the keys."""

    def __init__(self, keys: Ints) -> None:
        held = np.bincount(keys) > 0
        self.of, self.count = (np.cumsum(held) - 1)[keys], int(held.sum())

    def sums(self, values: Floats) -> Floats:
        if values.ndim == 1:
            return np.asarray(np.bincount(self.of, values, self.count), np.float64)
        return np.array([self.sums(line) for line in values])

    def means(self, values: Floats, weights: Floats) -> Floats:
        return self.sums(values * weights) / self.sums(weights)

    def spread(self, by_group: Floats) -> Floats:
        """Each row's item."""
        return by_group.take(self.of, axis=-1)


def centred(values: Floats, weights: Floats) -> Floats:
    means: Floats = np.asarray(values @ weights / weights.sum())[..., None]
    return values - means


def squares(values: Floats, weights: Floats) -> Floats:
    return np.asarray(np.square(values) @ weights)


def slopes(lines: Floats, values: Floats, weights: Floats) -> Floats:
    """Of each line on these centred values, as a column."""
    return np.asarray(lines @ (values * weights) / (squares(values, weights) + NOTHING))[:, None]


def _f_ratio(explained: Floats, degrees: float, left: Floats, degrees_left: float) -> Floats:
    return explained / max(degrees, 1) / (np.maximum(left, 0.0) / max(degrees_left, 1) + NOTHING)


def chance(explained: Floats, degrees: float, left: Floats, degrees_left: float) -> Floats:
    """For each line, that noise would explain so great a sum of squares."""
    if min(degrees, degrees_left) < 1:
        return np.ones(len(explained))
    ratios = _f_ratio(np.maximum(explained, 0.0), degrees, left, degrees_left)
    return np.asarray(fdtrc(degrees, degrees_left, ratios))


def chance_of_slope(lines: Floats, values: Floats, weights: Floats) -> Floats:
    lines, values = centred(lines, weights), centred(values, weights)
    explained = slopes(lines, values, weights)[:, 0] ** 2 * squares(values, weights)
    return chance(explained, 1, squares(lines, weights) - explained, len(values) - 2)


def chance_of_groups(lines: Floats, groups: Groups, weights: Floats) -> Floats:
    lines = centred(lines, weights)
    explained = squares(groups.means(lines, weights), groups.sums(weights))
    return chance(explained, groups.count - 1, squares(lines, weights) - explained, len(weights) - groups.count)


def shrunk_means(lines: Floats, groups: Groups, weights: Floats) -> Floats:
    """For each row, the mean of its group, drawn towards 0 as far as noise would explain it."""
    sizes, means = groups.sums(weights), groups.means(lines, weights)
    explained = squares(means, sizes)
    noise = (squares(lines, weights) - explained) / max(len(weights) - groups.count, 1)
    signal = np.maximum(explained - groups.count * noise, 0.0)[:, None] / weights.sum()
    if groups.count == len(weights):
        signal[:] = 0.0
    return groups.spread(means * signal / (signal + np.maximum(noise[:, None], NOTHING) / sizes))
