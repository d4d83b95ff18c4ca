"""Fitting a random forest."""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_OUTPUTS, NUMBER, each_that_fits, require_memory, storing_bytes
from ml.base.messages import InputError, advise, counted
from ml.evaluation.metrics import measure
from ml.models.decision import most_probable
from ml.models.problem import Fit, Problem
from ml.models.trees.exact.footprint import held_bytes, model_bytes, stored_characters
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.importances import UnseenGains
from ml.models.trees.facts import ForestFacts, size_of
from ml.models.trees.params import ForestParams
from ml.models.trees.tree import Tree

# The numbers that a model's JSON can hold, at about eight characters each.
_MOST_NUMBERS = 110_000_000
_SMALLER_FOREST = "Lower trees or raise min_leaf_weight"
# The first trees tell the size of the whole forest.
_TREES_SAMPLED = 8
_COPIES_OF_VOTES = 3
# Neighbours in time are alike, so they are drawn together, in this many stretches.
_STRETCHES = 100


class _Grown(NamedTuple):
    """A tree, and its outputs and its gains on the rows that it did not see."""

    tree: Tree
    unseen: Ints
    outputs: Floats
    gains: tuple[Ints, Floats] | None


def fit(problem: Problem, params: ForestParams) -> Fit:
    assert isinstance(params.max_features, int)
    grower = Grower(problem, params, params.max_features)
    problem = grower.problem
    # Only the final forest is scored out of bag.
    voting_rows = 0 if problem.trial else problem.rows
    by_row = 2 * len(problem.columns) + _COPIES_OF_VOTES * problem.classes
    require_memory(voting_rows * by_row * NUMBER, "Scoring the forest out of bag", FEWER_OUTPUTS)
    matrix = problem.matrix(slice(voting_rows))
    units = _units_to_draw(problem)
    unit_count = int(units.max()) + 1
    gains = None if problem.trial else UnseenGains(grower)

    def grow_one(index: int) -> _Grown:
        random = np.random.default_rng([problem.seed, index])
        draws = _bootstrap(units, unit_count, problem.weights, random)
        tree = grower.plain_tree(problem.weights * draws, int(random.integers(1 << 60)))
        unseen = np.flatnonzero(draws[:voting_rows] == 0)
        outputs = grower.model([tree]).predict(matrix.take(unseen, axis=0))
        measured = gains.measure(tree, unseen) if gains else None
        return _Grown(tree.packed() if problem.classes > 2 else tree, unseen, outputs, measured)

    trees, numbers = [], 0
    votes, voters = np.zeros((voting_rows, problem.classes or 1)), np.zeros(voting_rows)
    for tree, unseen, outputs, measured in each_that_fits(grow_one, range(params.trees), problem.rows > 1000):
        trees.append(tree)
        votes[unseen] += outputs
        voters[unseen] += 1
        if gains and measured:
            gains.add(*measured)
        numbers += _stored_numbers(tree)
        if numbers / len(trees) * params.trees > _MOST_NUMBERS:
            advice = advise(f"{_SMALLER_FOREST}.", **{"params.trees": None, "params.min_leaf_weight": None})
            raise InputError("model_too_large", "The forest would be too large to store.", advice=advice)
        if len(trees) in (1, min(_TREES_SAMPLED, params.trees)):
            characters = _require_room_for_all(trees, params.trees, problem.trial)
        problem.progress(len(trees) / params.trees)

    if gains is None:
        return Fit(grower.model(trees))
    facts = ForestFacts(size=size_of(trees))
    fitted = Fit(grower.model(trees), facts, importances=gains.importances(trees), stored_characters=characters)
    scored = np.flatnonzero(voters * problem.weights)
    if not len(scored):
        return fitted
    fitted.unseen_rows = scored
    fitted.unseen_outputs = outputs = votes[scored] / voters[scored, None]
    # Trees that did not see a row have still seen later ones, so forward in time this score would flatter.
    if problem.ties.times is None:
        decisions = most_probable(outputs, problem.tie_order) if problem.classes else None
        metrics = measure(problem.target[scored], problem.weights[scored], outputs, decisions)
        fitted.out_of_bag, facts.oob_score = metrics, metrics.get("accuracy", metrics.get("r2"))
    return fitted


def _units_to_draw(problem: Problem) -> Ints:
    """For each row, the number of what it is drawn with: its group, its stretch of time, or nothing but itself."""
    ties = problem.ties
    if ties.times is not None and ties.entities is None:
        edges = np.quantile(ties.times, np.arange(1, _STRETCHES) / _STRETCHES, method="lower")
        tied_by = np.searchsorted(edges, ties.times)
    elif ties.groups is not None:
        tied_by = ties.groups
    else:
        return np.arange(problem.rows)
    return np.asarray(np.unique(tied_by, return_inverse=True)[1], np.int64)


def _bootstrap(units: Ints, count: int, weights: Floats, random: np.random.Generator) -> Ints:
    """How often each row is drawn. A tree needs some row with weight."""
    while True:
        draws = np.bincount(random.integers(0, count, count), minlength=count)[units]
        if weights[draws > 0].any() or not weights.any():
            return np.asarray(draws, np.int64)


def _stored_numbers(tree: Tree) -> int:
    """Roughly, with short ones counted as part of one."""
    return 3 * len(tree.nodes) + tree.totals.size // 2 + len(tree.entries)


def _require_room_for_all(grown: list[Tree], count: int, trial: bool) -> int:
    """For a forest of `count` trees like these. Returns the length of its JSON."""
    scale = count / len(grown)
    characters = 0 if trial else round(scale * sum(map(stored_characters, grown)))
    yet_to_grow = (scale - 1) * sum(map(held_bytes, grown))
    size = yet_to_grow + scale * sum(map(model_bytes, grown)) + storing_bytes(characters)
    require_memory(size, f"A forest of {counted(count, 'tree')}", _SMALLER_FOREST)
    return characters
