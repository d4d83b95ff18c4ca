"""How much each term counts in fitted trees: what its splits gain on unseen rows, beyond what chance would give."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.models.problem import Problem
from ml.models.trees.chance import beyond_chance
from ml.models.trees.exact.criteria import GINI, SQUARED_ERROR
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.held_out import Fold, folds_of
from ml.models.trees.exact.losses import impurity_masses
from ml.models.trees.exact.row_gains import gains_by_row
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.tree import Tree

# Fewer rows than this have none to spare, and show the impurity that the splits remove from them.
_FEWEST_ROWS = 30
# The rows whose gains are measured are a sample of at most so many rows, and of about so many cells.
_MOST_ROWS, _MOST_CELLS, _ROWS_OF_A_WIDE_TABLE = 50_000, 2_000_000, 2000
_COPIES_OF_GAINS = 4
# A tree that was not cross-validated is grown again in folds: on this many rows, or this share if that is more.
_PILOT_ROWS, _PILOT_SHARE = 4000, 0.1


class UnseenGains:
    """Each term's gain on each of a sample of the rows, over the trees that did not see the row."""

    def __init__(self, grower: Grower) -> None:
        self._grower, problem = grower, grower.problem
        terms = len(problem.columns)
        size = min(problem.rows, int(np.clip(_MOST_CELLS // terms, _ROWS_OF_A_WIDE_TABLE, _MOST_ROWS)))
        require_memory(_COPIES_OF_GAINS * size * terms * NUMBER, "Measuring the importances", FEWER_CELLS)
        self._rows = np.sort(np.random.default_rng(problem.seed).choice(problem.rows, size, replace=False))
        self._matrix = problem.matrix(self._rows)
        self._sums, self._trees = np.zeros((size, terms)), np.zeros(size)

    def measure(self, tree: Tree, unseen: Ints) -> tuple[Ints, Floats]:
        """What to `add` for this tree. Any thread may ask."""
        places = np.flatnonzero(np.isin(self._rows, unseen, kind="table"))
        target = self._grower.problem.target[self._rows[places]]
        return places, gains_by_row(tree, self._grower, self._matrix.take(places, axis=0), target)

    def add(self, places: Ints, gains: Floats) -> None:
        self._sums[places] += gains
        self._trees[places] += 1

    def importances(self, trees: list[Tree]) -> Floats:
        """For the model of these trees. A term that they do not use gets nothing."""
        problem = self._grower.problem
        measured = np.flatnonzero((self._trees > 0) & (problem.weights[self._rows] > 0))
        if problem.rows < _FEWEST_ROWS or len(measured) < 2:
            return sum((_decrease_by_feature(tree, self._grower) for tree in trees), np.zeros(len(problem.columns)))
        by_row = self._sums[measured] / self._trees[measured, None]
        used = np.zeros(len(problem.columns), bool)
        for tree in trees:
            used[tree.nodes["feature"][tree.nodes["feature"] >= 0]] = True
            used[tree.combined_features] = True
        by_row[:, ~used] = 0.0
        return beyond_chance(by_row, self._rows[measured], problem, _impurity_at_root(trees[0], problem))


def importances_from_folds(tree: Tree, grower: Grower, tried: Iterable[tuple[Fold, Tree]]) -> Floats:
    """`tried` are the trees that were grown like this one, each without its fold's rows."""
    gains = UnseenGains(grower)
    for fold, fold_tree in tried:
        gains.add(*gains.measure(fold_tree, fold.tested))
    return gains.importances([tree])


def importances_from_pilots(tree: Tree, grower: Grower) -> Floats:
    """For a tree that has seen all the rows: others are grown to stand in for it."""
    if grower.problem.rows < _FEWEST_ROWS or tree.depth == 0:
        return _decrease_by_feature(tree, grower)
    sample = _pilot_sample(grower.problem)
    least_leaf = grower.rules.min_leaf_weight * sample.weights.sum() / grower.problem.weights.sum()
    # A fold's tree has only part of the sample, so it is allowed leaves of half the weight.
    settings = {"max_depth": tree.depth, "min_leaf_weight": least_leaf / 2}
    pilot = Grower(sample, grower.params.model_copy(update=settings))
    folds = folds_of(sample, 5 if sample.rows <= _PILOT_ROWS / 4 else 2)
    return importances_from_folds(tree, pilot, ((fold, pilot.plain_tree(fold.weights)) for fold in folds))


def _pilot_sample(problem: Problem) -> Problem:
    """Only common classes are thinned, since a rare one has no rows to spare."""
    size = max(_PILOT_ROWS, _PILOT_SHARE * problem.rows)
    if problem.rows <= size:
        return problem
    counts = np.bincount(problem.labels)
    chances = np.maximum(size / problem.rows, size / (2 * len(counts) * np.maximum(counts, 1)))
    rows = np.flatnonzero(np.random.default_rng(problem.seed).random(problem.rows) < chances[problem.labels])
    return problem.take(rows)


def _impurity_at_root(tree: Tree, problem: Problem) -> float:
    root = replace(tree, nodes=tree.nodes[:1], totals=tree.totals[:1])
    return float(impurity_masses(root, GINI if problem.classes else SQUARED_ERROR)[0] / root.nodes["weight"][0])


def _decrease_by_feature(tree: Tree, grower: Grower) -> Floats:
    """The impurity that each feature's splits remove. A combination's is shared by the size of its terms."""
    masses, features = impurity_masses(tree, grower.rules.criterion), tree.nodes["feature"]
    decreases = np.maximum(masses - tree.sums_of_children(masses), 0.0)
    plain = features >= 0
    totals = np.bincount(features[plain], decreases[plain], len(grower.data.means)).astype(np.float64)
    for index in np.flatnonzero(features == OBLIQUE).tolist():
        terms = tree.entries_of(index)
        sizes = np.abs(terms["value"]) * grower.data.deviations[terms["key"]]
        totals[terms["key"]] += decreases[index] * sizes / sizes.sum()
    return totals
