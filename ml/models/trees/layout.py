"""The records and buffers that the tree kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.kernels import routine
from ml.models.trees.words import LABEL_MASK, ROW_BITS, ROW_MASK

# In place of a node's feature.
LEAF, OBLIQUE = -1, -2
# In place of a branch: every branch, each with its share of the weight.
SPREAD = -1
# The threshold of a split that only asks whether the value is known.
ANY_VALUE = float(np.finfo(np.float64).max)
# No piece of a row is lighter than this share of it; what would be goes down the heaviest branch.
LIGHTEST_FRAGMENT = 0.15

# Which splits pay for the choices that they had.
NO_COST, MANY_LEVELS_COST, FULL_COST = range(3)
MANY_LEVELS = 10

NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("weight", "f8"),
        ("feature", "i4"),
        ("first_child", "i4"),
        ("children", "i4"),
        ("missing_branch", "i4"),
        ("other_branch", "i4"),  # for a level that has no entry
        ("first_entry", "i4"),
        ("entries", "i4"),
        ("first_candidate", "i4"),
        ("candidates", "i4"),
    ],
    align=True,
)
# A level and its branch, or in an oblique node a feature and its coefficient.
ENTRY = np.dtype([("key", "i8"), ("value", "f8")])
# The best split that one feature offers at one node.
CANDIDATE = np.dtype(
    [
        ("feature", "i4"),
        ("branches", "i4"),
        ("row_below", "i4"),
        ("row_above", "i4"),
        ("threshold", "f8"),
        ("score", "f8"),
        ("gain", "f8"),
        ("intrinsic_value", "f8"),
        ("gini_index", "f8"),
    ]
)
# Where in its feature's list a candidate cuts.
CUT = np.dtype([("position", "i8"), ("known", "i8"), ("missing_branch", "i8")])
# A node that is yet to be grown, and its span of the lists.
FRAME = np.dtype([("node", "i8"), ("start", "i8"), ("end", "i8"), ("depth", "i8"), ("seed", "i8")])
BRANCH = np.dtype([("weight", "f8"), ("start", "i8"), ("size", "i8"), ("cursor", "i8")])

# The rows of `Search.tallies`.
WHOLE, MISSING, BASE, LEFT, BEST_LEFT, SCALE = TALLIES = range(6)


class Rules(NamedTuple):
    criterion: int
    gain_ratio: bool
    multiway: bool
    fractional: bool
    split_cost: int
    cost_stops: bool  # whether a node stays a leaf when no split pays its cost
    max_depth: int
    min_leaf_weight: float
    max_features: int
    explain: bool
    unit_weights: bool


class Arena(NamedTuple):
    """The rows of the nodes being grown: sorted by each feature, and in their own order with their shares."""

    lists: Ints
    tags: Ints
    shares: Floats


class Search(NamedTuple):
    """Scratch space for scoring one feature."""

    moments: Floats  # by row: its weight at this node, and that times its target
    tallies: Floats
    table: Floats  # a tally for each level, then for each branch
    levels: Ints  # for each row of the table: its code, its branch, and a place in the order being tried
    keys: Floats


class Routing(NamedTuple):
    """Scratch space for sending rows to branches."""

    branch_of: Codes
    sides: NDArray[np.uint8]
    branches: Records
    receivers: Ints
    spare: Ints
    spare_shares: Floats


class Output(NamedTuple):
    nodes: Records
    totals: Floats
    entries: Records
    candidates: Records
    frames: Records


@routine
def add_row(word: int, moments: Floats, rules: Rules, regression: bool, tally: Floats) -> None:
    row = word & ROW_MASK
    if regression:
        tally[0] += moments[row, 0]
        tally[1] += moments[row, 1]
    else:
        tally[(word >> ROW_BITS) & LABEL_MASK] += 1.0 if rules.unit_weights else moments[row, 0]
