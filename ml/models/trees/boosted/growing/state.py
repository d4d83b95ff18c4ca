"""What the kernels of boosting share.

A row's slope and curvature are rounded at random to two whole numbers, which share one 64-bit cell. Adding a row to a
bin is then one addition, and sums are exact, so they are the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.base.arrays import Flags, Ints, Records
from ml.base.kernels import inlined
from ml.models.trees.boosted.growing.bins import MOST_BINS, Bytes

Singles = NDArray[np.float32]
RowNumbers = NDArray[np.uint32]

# A little more than the bins, or the first bins of all columns would compete for the same place in the cache.
STRIDE = MOST_BINS + 8
# The slopes of all the rows add up to at most this in size, as do the curvatures.
FULL_SCALE = 2.0**30
# The two lists of a shard's rows. Idle rows are held out, or not drawn for this tree, and only get its values.
DRAWN, IDLE = range(2)
NO_SPLIT = 0.0

# The best split of a node, by one column or by any. The bins up to `cut` go left: a category's by their order there.
OFFER = np.dtype([("gain", "f8"), ("left", "i8"), ("column", "i4"), ("cut", "i2"), ("missing_branch", "i2")])
NODE = np.dtype(
    [
        ("total", "i8"),
        ("weight", "f8"),
        ("value", "f8"),
        # What monotone features allow.
        ("lowest", "f8"),
        ("highest", "f8"),
        ("least_curvature", "f8"),
        ("depth", "i8"),
        # Which of the histograms is its own.
        ("slot", "i8"),
        # 0 for a leaf.
        ("first_child", "i8"),
        ("offer", OFFER),
    ]
)
# A node of a finished tree. `branches` has a bit for each bin.
GROWN = np.dtype(
    [("value", "f8"), ("weight", "f8"), ("gain", "f8"), ("column", "i4"), ("cut", "i4"), ("branches", "u1", (32,))]
)
# The step that the team is working on.
TASK = np.dtype(
    [
        ("step", "i8"),
        ("tree", "i8"),
        ("score", "i8"),
        ("nodes", "i8"),
        # The node that is being divided, or the first of those that are being `searched`.
        ("node", "i8"),
        ("searched", "i8"),
        # The new node whose rows are counted, and the other one.
        ("counted", "i8"),
        ("sibling", "i8"),
        ("needs_histogram", "i8"),
        ("slope_unit", "f8"),
        ("curvature_unit", "f8"),
        # What a split at a given place gains by chance, on average.
        ("dispersion", "f8"),
    ]
)
# What a shard found in its last step.
SUMS = np.dtype([("slopes", "f8"), ("curvatures", "f8"), ("squares", "f8"), ("weight", "f8"), ("spacer", "f8", (4,))])


class Rules(NamedTuple):
    classes: int
    rate: float
    max_leaves: int
    max_depth: int
    min_leaf_weight: float
    l2: float
    columns_tried: int
    row_share: float
    has_even_weights: bool
    seed: int
    # What a split must gain, in units of what chance gives: for each step of depth, and for sorting a category.
    depth_cost: float
    level_cost: float


class Columns(NamedTuple):
    by_row: Bytes
    by_column: Bytes
    sizes: Ints
    has_levels: Flags
    # 1 or -1 for a monotone column, and otherwise 0.
    signs: Singles


class Rows(NamedTuple):
    """Rows are worked on in shards, each from one of the `starts` to the next. `spans` are places in `order`."""

    starts: Ints
    target: Singles
    weights: Singles
    # These two have a line for each score.
    scores: Singles
    outputs: Singles
    softmax_parts: Singles
    cells: Ints
    order: RowNumbers
    spare: RowNumbers
    # By shard, node and list: a start and an end.
    spans: Ints
    sums: Records
    # Random numbers from 0 to 1, which are read from a random place on.
    noise: Singles


class Growth(NamedTuple):
    """The tree that is being grown. A histogram holds, for each column, the sum of each bin and all those before it."""

    board: Ints
    task: Records
    nodes: Records
    branches: Bytes
    histograms: Ints
    tried: Flags
    offers: Records
    queue: Ints
    no_costs: Singles
    # These have a line for each member of the team.
    partial: Ints
    has_partial: Flags
    ordered: Ints
    keys: Singles
    levels: Bytes


@inlined
def slope_of(cell: int) -> np.float32:
    return np.float32(np.int32(cell >> 32))


@inlined
def curvature_of(cell: int) -> np.float32:
    return np.float32(np.int32(cell))


@inlined
def random_place(seed: int, tree: int, purpose: int, noise: Singles) -> int:
    """Somewhere in the first half of the noise. The mixing is SplitMix64's."""
    mixed = np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15) * np.uint64((tree << 24) + purpose + 1)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(mixed >> np.uint64(33))) % (len(noise) // 2)
