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

# The different thresholds, or listed levels, that one feature may have.
MOST_POINTS = 65_000
WORD_BITS = 64
_SEARCHED_AT_ONCE = 256

# A feature that some split asks for, and where its sorted thresholds or levels are among the points.
COLUMN = np.dtype([("feature", "u4"), ("first_point", "u4"), ("points", "u4"), ("has_levels", "u4")])
# A leaf is its own child. A split on a category has its words from `first_word` on, and any other node has 0 there.
STEP = np.dtype([("child", "u4"), ("column", "u4"), ("first_word", "u4"), ("cut", "u2"), ("missing_branch", "u2")])
TREE = np.dtype([("root", "u4"), ("size", "u4"), ("score", "u4")])


class Routes(NamedTuple):
    """A gap has the rank 0, as has a level that no split lists. `words` have a bit for each rank: its branch."""

    columns: Records
    points: Floats
    trees: Records
    steps: Records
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
    steps["child"], steps["missing_branch"] = grove.first_children, grove.missing_branch
    steps["column"][by_number], steps["column"][owners] = np.split(column_of, [thresholds])
    # No rank is above a leaf's cut, so a row stays there.
    steps["cut"] = np.iinfo(np.uint16).max
    steps["cut"][by_number] = ranks[:thresholds] - grove.missing_branch[by_number]

    word_counts = columns["points"][steps["column"][by_level]].astype(np.int64) // WORD_BITS + 1
    steps["first_word"][by_level] = 1 + starts_of(word_counts)
    words = _words(word_counts, grove.missing_branch[by_level], steps["first_word"][owners], ranks[thresholds:])
    trees = np.zeros(len(grove.sizes), TREE)
    trees["root"], trees["size"], trees["score"] = grove.roots, grove.sizes, grove.scores
    return Routes(columns, points, trees, steps, words)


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
    """Every rank goes with the gaps, and then the listed ones are turned round. The first word is not used."""
    with_gaps = np.repeat(-missing_branches, counts)
    words = np.append(0, with_gaps).view(np.uint64)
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
    """The ranks have a line for each column."""
    for index in range(len(columns)):
        column, ranks = columns[index], all_ranks[index]
        points, values = all_points[column["first_point"] :][: column["points"]], matrix[:, column["feature"]]
        rank_values(points, values, ranks)
        for row in range(len(values) if column["has_levels"] else 0):
            ranks[row] = _if_listed(ranks[row], points, values[row])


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
        ranks[index] = _if_listed(rank, points, value) if column["has_levels"] else rank


@inlined
def branch_at(step: np.void, words: Words, rank: np.uint16) -> np.uint16:
    if step["first_word"]:
        return branch_by_level(words[step["first_word"] + (rank >> np.uint16(6))], rank)
    return branch_by_number(step["cut"], step["missing_branch"], rank)


@inlined
def branch_by_number(cut: np.uint16, missing_branch: np.uint16, rank: np.uint16) -> np.uint16:
    """If gaps take the second branch, their 0 wraps round to the highest rank."""
    return np.uint16(np.uint16(rank - missing_branch) > cut)


@inlined
def branch_by_level(word: np.uint64, rank: np.uint16) -> np.uint16:
    return np.uint16((word >> np.uint64(rank & np.uint16(WORD_BITS - 1))) & np.uint64(1))
