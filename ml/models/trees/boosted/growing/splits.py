"""The best split that a column's histogram offers."""

import math
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Ints
from ml.base.kernels import inlined, routine
from ml.models.trees.boosted.growing.bins import MOST_BINS, Bytes
from ml.models.trees.boosted.growing.state import NO_SPLIT, Rules, Singles, curvature_of, slope_of

_ZERO = np.float32(0)
_CUT_MASK = MOST_BINS - 1
# A level is ranked as if it had this much more curvature at the mean, so that rare ones lie in the middle.
_LEVEL_SMOOTHING = np.float32(10)


class Setting(NamedTuple):
    """A node, as the search reads it. A child's value is its own, the `centre`, plus a penalised step."""

    total: int
    slope_unit: np.float32
    curvature_unit: np.float32
    l2: np.float32
    centre: np.float32
    lowest_step: np.float32
    highest_step: np.float32
    least_curvature: np.float32


@inlined
def setting_of(node: np.void, task: np.void, rules: Rules) -> Setting:
    centre = node["value"]
    return Setting(
        node["total"],
        np.float32(task["slope_unit"]),
        np.float32(task["curvature_unit"]),
        np.float32(rules.l2),
        np.float32(centre),
        np.float32(node["lowest"] - centre),
        np.float32(node["highest"] - centre),
        np.float32(node["least_curvature"]),
    )


@inlined
def step_and_gain(cell: int, at: Setting) -> tuple[np.float32, np.float32]:
    """Newton's step for these rows, within the bounds, and twice the loss that it saves."""
    curvature = curvature_of(cell) * at.curvature_unit
    slope = slope_of(cell) * at.slope_unit + at.centre * curvature
    step = -slope / (curvature + at.l2)
    step = step if step > at.lowest_step else at.lowest_step
    step = step if step < at.highest_step else at.highest_step
    return step, -step * (slope + slope + step * (curvature + at.l2))


@routine
def offer_cut(sums: Ints, at: Setting, sign: np.float32, costs: Singles, offer: np.void) -> None:
    """`sums` run from the gaps' bin to the last. Gaps are tried on each side, if there are any."""
    gaps, unsplit, best = sums[0], step_and_gain(at.total, at)[1], np.int32(_CUT_MASK)
    offer["gain"] = NO_SPLIT
    for missing_branch in range(2 if gaps else 1):
        found, moved = np.int32(0), gaps * missing_branch
        for cut in range(1, len(sums)):
            left = sums[cut] - moved
            right = at.total - left
            (left_step, left_gain), (right_step, right_gain) = step_and_gain(left, at), step_and_gain(right, at)
            is_heavy = (curvature_of(left) >= at.least_curvature) & (curvature_of(right) >= at.least_curvature)
            is_allowed = is_heavy & (sign * (right_step - left_step) >= _ZERO)
            gain = left_gain + right_gain - unsplit - costs[cut] if is_allowed else _ZERO
            # Positive floats rank as their bits do. With the cut in the last byte, one maximum finds both.
            ranked = np.int32((np.float32(gain).view(np.int32) & ~_CUT_MASK) | cut)
            found = ranked if ranked > found else found
        if found > best:
            best, cut = found, int(found & _CUT_MASK)
            offer["gain"], offer["left"], offer["cut"] = np.int32(found).view(np.float32), sums[cut] - moved, cut
            left_is_lighter = 2 * curvature_of(sums[cut]) < curvature_of(at.total)
            offer["missing_branch"] = missing_branch if gaps else left_is_lighter


@routine
def order_levels(sums: Ints, at: Setting, keys: Singles, levels: Bytes, ordered: Ints) -> int:
    """The bins that have rows, by their values, and their running sums as if they were a number's.

    Returns the length of both. The gaps' bin stays first.
    """
    count, unsorted = 0, levels[MOST_BINS:]
    mean = slope_of(at.total) / max(curvature_of(at.total), np.float32(1))
    smoothing = _LEVEL_SMOOTHING / at.curvature_unit
    for level in range(1, len(sums)):
        cell = sums[level] - sums[level - 1]
        excess = slope_of(cell) - mean * curvature_of(cell)
        keys[count], unsorted[count] = excess / (curvature_of(cell) + smoothing), level
        count += int(curvature_of(cell) > _ZERO)
    # Counting the keys that go before each takes more comparisons than a sort, but many at once and with no branch.
    for index in range(count):
        key, rank = keys[index], np.int32(1)
        for other in range(count):
            rank = np.int32(rank + ((keys[other] < key) | ((keys[other] == key) & (other < index))))
        levels[rank] = unsorted[index]
    levels[0], ordered[0] = 0, 0
    for place in range(1, count + 1):
        ordered[place] = ordered[place - 1] + sums[levels[place]] - sums[levels[place] - 1]
    # Whatever has no curvature goes with the gaps.
    gaps = at.total - ordered[count]
    for place in range(count + 1):
        ordered[place] += gaps
    return count + 1


@routine
def price_cuts(levels: int, dispersion: float, costs: Singles) -> None:
    """What each cut gains by chance, only because the levels were sorted by their values.

    For k normal values, that is 2/π · k in the middle, and falls to the ends about as (4p(1 - p))^¾ with the share p.
    """
    in_the_middle = np.float32(2 / math.pi * max(levels - 2, 0) * dispersion)
    for cut in range(1, levels + 1):
        evenness = np.float32(4 * cut * (levels - cut)) / np.float32(levels * levels)
        costs[cut] = in_the_middle * np.sqrt(evenness * np.sqrt(evenness))
