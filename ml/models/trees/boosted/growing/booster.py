"""One run of boosting, which can be carried on round after round."""

import math
from collections.abc import Mapping

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.base.team import LEADER, helpers, new_board
from ml.base.threads import thread_count
from ml.models.problem import Problem, score_count
from ml.models.trees.boosted.grove import Grove
from ml.models.trees.boosted.growing import state
from ml.models.trees.boosted.growing.bins import MOST_BINS, Binned, column_count
from ml.models.trees.boosted.growing.growth import grow_trees
from ml.models.trees.boosted.growing.state import STRIDE, Columns, Growth, Rows, Rules
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.branching import joined
from ml.models.trees.layout import LEAF

# The number of shards grows with the root of the cells, in pairs. It never depends on the threads.
_ROOT_OF_CELLS_FOR_A_PAIR, _USUAL_COLUMNS, _FEWEST_ROWS_OF_A_SHARD = 220, 20, 256
_MOST_MEMBERS = 16
_LEAST_NOISE = 1 << 14
_BYTES_A_ROW, _BYTES_A_NODE = 48, 200


class Booster:
    """Rows without weight are not learned from, and get their scores all the same."""

    def __init__(
        self, problem: Problem, binned: Binned, weights: Floats, rules: Rules, signs: Mapping[int, float]
    ) -> None:
        self._schema, self._binned, self._rules, target = problem.schema, binned, rules, problem.target
        self.base = _base(target, weights, rules.classes)
        column_signs = np.array([signs.get(term, 0.0) for term in binned.terms.tolist()], np.float32)
        self._columns = Columns(binned.by_row, binned.by_column, binned.sizes, binned.has_levels, column_signs)
        self._rows = _rows(target, weights, self.base, rules, len(binned.terms))
        self._members = min(thread_count(), len(self._rows.sums), _MOST_MEMBERS)
        self._growth = _growth(len(binned.terms), rules.max_leaves, self._members)
        self._sizes: list[Ints] = []
        self._grown: list[Records] = []
        self.rounds = self.nodes = 0

    def grow(self, rounds: int) -> None:
        """A round has a tree for each score."""
        sizes = np.empty(rounds * len(self.base), np.int64)
        grown = np.zeros(len(sizes) * len(self._growth.nodes), state.GROWN)
        shared, first_tree = (self._columns, self._rows, self._growth, self._rules), self.rounds * len(self.base)

        def take_part(member: int) -> int:
            return grow_trees(*shared, member, first_tree, sizes, grown)

        with helpers(self._growth.board, self._members, take_part):
            self._grown.append(grown[: take_part(LEADER)].copy())
        self._sizes.append(sizes)
        self.rounds, self.nodes = self.rounds + rounds, self.nodes + len(self._grown[-1])

    def scores(self, rows: Ints) -> Floats:
        return self._rows.scores.take(rows, axis=1).T.astype(np.float64)

    def model(self, rounds: int) -> tuple[BoostedModel, Floats]:
        """The first so many rounds, and what each term's splits gain in them."""
        binned, sizes = self._binned, np.concatenate(self._sizes)[: rounds * len(self.base)]
        grown = joined(self._grown)[0][: sizes.sum()]
        columns, inner = grown["column"], grown["column"] != LEAF
        by_level = inner & binned.has_levels[columns]
        missing_branch = (grown["branches"][:, 0] & 1).astype(np.int64)
        branches = np.unpackbits(grown["branches"][by_level], axis=1, bitorder="little")
        splits, listed_bins = np.nonzero(branches != branches[:, :1])
        level_counts = np.bincount(np.flatnonzero(by_level)[splits], minlength=len(grown))
        levels = binned.marks[columns[by_level][splits], listed_bins].astype(np.int64)
        thresholds = np.where(by_level, 0.0, binned.marks[columns, grown["cut"]])
        feature, number = np.where(inner, binned.terms[columns], LEAF), np.where(inner, thresholds, grown["value"])
        scores = np.arange(len(sizes)) % len(self.base)
        grove = Grove(sizes, scores, feature, number, missing_branch, level_counts, levels, grown["weight"][~inner])
        gains = np.bincount(feature[inner], grown["gain"][inner], len(binned.means)).astype(np.float64)
        return BoostedModel(self._schema, self._rules.classes, grove, self.base, binned.means), gains


def booster_bytes(problem: Problem, leaves: int, nodes: int) -> int:
    """For one that grows up to so many nodes in all, and makes a model of them."""
    by_row = _BYTES_A_ROW + 8 * score_count(problem.classes)
    histograms = (leaves + thread_count()) * column_count(problem) * STRIDE * 8
    return problem.rows * by_row + histograms + _BYTES_A_NODE * nodes


def _base(target: Floats, weights: Floats, classes: int) -> Floats:
    if not classes:
        return np.array([np.average(target, weights=weights)])
    # Half a row keeps a class that has none here from an infinite score.
    totals = np.bincount(target.astype(np.int64), weights, classes)
    logs = np.log(np.where(totals > 0, totals, 0.5))
    return np.asarray(logs - logs.mean() if classes > 2 else np.diff(logs))


def _rows(target: Floats, weights: Floats, base: Floats, rules: Rules, columns: int) -> Rows:
    rows = len(target)
    pairs = int(math.sqrt(rows * max(columns, _USUAL_COLUMNS)) / _ROOT_OF_CELLS_FOR_A_PAIR)
    shards = max(min(2 * pairs, rows // _FEWEST_ROWS_OF_A_SHARD), 1)
    starts = np.arange(shards + 1) * rows // shards
    scores = np.repeat(base.astype(np.float32)[:, None], rows, axis=1)
    longest_run = max(rows // shards + 1, columns, _LEAST_NOISE)
    return Rows(
        starts,
        target.astype(np.float32),
        weights.astype(np.float32),
        scores,
        outputs=np.empty_like(scores) if rules.classes else scores,
        softmax_parts=np.empty((2, rows if score_count(rules.classes) > 1 else 0), np.float32),
        cells=np.empty(rows, np.int64),
        order=np.empty(rows, np.uint32),
        spare=np.empty(rows, np.uint32),
        spans=np.zeros((shards, 2 * rules.max_leaves, 2, 2), np.int64),
        sums=np.zeros(shards, state.SUMS),
        noise=np.random.default_rng(rules.seed).random(2 * longest_run, np.float32),
    )


def _growth(columns: int, leaves: int, members: int) -> Growth:
    nodes = 2 * leaves - 1
    return Growth(
        new_board(),
        task=np.zeros(1, state.TASK),
        nodes=np.zeros(nodes, state.NODE),
        branches=np.zeros((nodes, MOST_BINS), np.uint8),
        histograms=np.empty((leaves, columns, STRIDE), np.int64),
        tried=np.zeros((2, columns), np.bool_),
        offers=np.zeros((columns, 2), state.OFFER),
        queue=np.zeros(nodes, np.int64),
        no_costs=np.zeros(MOST_BINS, np.float32),
        partial=np.zeros((members, columns * STRIDE), np.int64),
        has_partial=np.zeros(members, np.bool_),
        ordered=np.zeros((members, STRIDE), np.int64),
        keys=np.zeros((members, STRIDE), np.float32),
        levels=np.zeros((members, 2 * MOST_BINS), np.uint8),
    )
