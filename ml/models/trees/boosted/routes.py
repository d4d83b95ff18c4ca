"""A grove as prediction reads it. A row's values become small ranks once, so that a split compares whole numbers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.kernels import inlined, routine
from ml.models.trees.boosted.grove import Grove
from ml.models.trees.branching import starts_of

Ranks = NDArray[np.uint16]
Words = NDArray[np.uint64]

# The different thresholds, or listed levels, that one feature may have; and the features that splits may ask for.
MOST_POINTS, MOST_COLUMNS = 65_000, 32_000
# In place of a cut. No rank is above a leaf's, so a row stays there.
BY_LEVEL, _AT_A_LEAF = 2**16 - 2, 2**16 - 1
WORD_BITS = 64
_SEARCHED_AT_ONCE = 256

# A feature that some split asks for, and where its sorted thresholds or levels are among the points.
COLUMN = np.dtype([("feature", "u4"), ("first_point", "u4"), ("points", "u4"), ("has_levels", "u4")])
# A leaf is its own child. A step is kept this small since one row's time goes into fetching them.
STEP = np.dtype([("child", "u4"), ("line", "u2"), ("cut", "u2")])
TREE = np.dtype([("root", "u4"), ("size", "u4"), ("score", "u4")])


class Routes(NamedTuple):
    """A row takes a number's second branch if its rank in the step's `line` is above the `cut`.

    Each column has two lines. In the first, a gap has the rank 0, as has a level that no split lists. The second is one
    less, so that a gap wraps round to the highest rank. A category's split has `words` with the branch for each rank.
    """

    columns: Records
    points: Floats
    trees: Records
    steps: Records
    first_words: Records
    words: Words


def routes_of(grove: Grove, categorical: Flags) -> Routes:
    by_level = grove.inner & categorical[grove.feature]
    by_number, owners = grove.inner & ~by_level, grove.level_owners
    columns, points, column_of, ranks = _rank_points(
        np.concatenate([grove.feature[by_number], grove.feature[owners]]),
        np.concatenate([grove.number[by_number], grove.levels]),
        categorical,
    )
    thresholds = np.count_nonzero(by_number)
    steps = np.zeros(len(grove.feature), STEP)
    steps["child"], steps["cut"] = grove.first_children, np.where(by_level, BY_LEVEL, _AT_A_LEAF)
    steps["line"][by_number] = 2 * column_of[:thresholds] + grove.missing_branch[by_number]
    steps["cut"][by_number] = ranks[:thresholds] - grove.missing_branch[by_number]
    steps["line"][owners] = 2 * column_of[thresholds:]

    word_counts = columns["points"][steps["line"][by_level] // 2].astype(np.int64) // WORD_BITS + 1
    first_words = np.zeros(len(steps), np.uint32)
    first_words[by_level] = starts_of(word_counts)
    words = _words(word_counts, grove.missing_branch[by_level], first_words[owners], ranks[thresholds:])
    trees = np.zeros(len(grove.sizes), TREE)
    trees["root"], trees["size"], trees["score"] = grove.roots, grove.sizes, grove.scores
    return Routes(columns, points, trees, steps, first_words, words)


def _rank_points(features: Ints, values: Floats, categorical: Flags) -> tuple[Records, Floats, Ints, Ints]:
    """The columns and their points; and for each of these values its column, and its rank there from 1."""
    distinct, place_of = np.unique(values, return_inverse=True)
    spacing = max(len(distinct), 1)
    pairs, point_of = np.unique(features * spacing + place_of, return_inverse=True)
    used, first_points, counts = np.unique(pairs // spacing, return_index=True, return_counts=True)
    columns = np.zeros(len(used), COLUMN)
    columns["feature"], columns["first_point"], columns["points"] = used, first_points, counts
    columns["has_levels"] = categorical[used]
    column_of = np.searchsorted(used, features)
    return columns, distinct[pairs % spacing] + 0.0, column_of, point_of - first_points[column_of] + 1


def _words(counts: Ints, missing_branches: Ints, first_words: Records, listed_ranks: Ints) -> Words:
    """Every rank goes with the gaps, and then the listed ones are turned round."""
    words = np.repeat(-missing_branches, counts).view(np.uint64)
    bits = np.uint64(1) << (listed_ranks % WORD_BITS).astype(np.uint64)
    np.bitwise_xor.at(words, first_words + listed_ranks // WORD_BITS, bits)
    return words


@inlined
def rank_values(points: Floats, all_values: Floats, all_ranks: Records) -> None:
    """1 more than the number of the sorted points below each value, or 0 for a gap. They search in step."""
    for start in range(0, len(all_values), _SEARCHED_AT_ONCE):
        values, below = all_values[start : start + _SEARCHED_AT_ONCE], all_ranks[start:]
        for row in range(len(values)):
            below[row] = 0
        left = len(points)
        while left > 1:
            half = left >> 1
            middles = points[half - 1 :]
            for row in range(len(values)):
                below[row] += _if_above(half, values[row], middles[below[row]])
            left -= half
        for row in range(len(values)):
            below[row] = _rank(points, below[row], values[row])


@inlined
def _if_above(amount: int, value: float, point: float) -> int:
    """By the sign of their difference, since a comparison would become a branch. No point may be -0.0."""
    return int(amount & (np.float64(point - value).view(np.int64) >> 63))


@inlined
def _rank(points: Floats, place: int, value: float) -> int:
    return int((np.int64(place) + (points[np.uint64(place)] < value) + 1) * (value == value))


@inlined
def _if_listed(rank: int, points: Floats, value: float) -> int:
    return int(rank * (points[min(max(rank, 1), len(points)) - 1] == value))


@routine
def rank_rows(columns: Records, all_points: Floats, matrix: Floats, all_ranks: Ranks) -> None:
    for index in range(len(columns)):
        column, ranks, wrapped = columns[index], all_ranks[2 * index], all_ranks[2 * index + 1]
        points, values = all_points[column["first_point"] :][: column["points"]], matrix[:, column["feature"]]
        rank_values(points, values, ranks)
        for row in range(len(values) if column["has_levels"] else 0):
            ranks[row] = _if_listed(ranks[row], points, values[row])
        for row in range(len(values)):
            wrapped[row] = ranks[row] - 1


@inlined
def rank_row(columns: Records, all_points: Floats, row: Floats, ranks: Ranks) -> None:
    """As `rank_rows`, without the loops over rows, which for one row cost more than the search."""
    for index in range(len(columns)):
        column = columns[index]
        points, value = all_points[column["first_point"] :][: column["points"]], row[column["feature"]]
        below, left = 0, len(points)
        while left > 1:
            half = left >> 1
            below += _if_above(half, value, points[np.uint64(below + half - 1)])
            left -= half
        rank = _rank(points, below, value)
        ranks[2 * index] = _if_listed(rank, points, value) if column["has_levels"] else rank
        ranks[2 * index + 1] = rank - 1


@inlined
def branch_at(node: int, step: np.void, first_words: Records, words: Words, ranks: Ranks) -> np.uint16:
    rank = ranks[step["line"]]
    if step["cut"] == BY_LEVEL:
        return branch_by_level(words[first_words[node] + (rank >> np.uint16(6))], rank)
    return np.uint16(rank > step["cut"])


@inlined
def branch_by_level(word: np.uint64, rank: np.uint16) -> np.uint16:
    return np.uint16((word >> np.uint64(rank & np.uint16(WORD_BITS - 1))) & np.uint64(1))
