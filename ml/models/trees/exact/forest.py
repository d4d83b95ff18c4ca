"""Fitting a random forest."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_OUTPUTS, NUMBER, each_that_fits, require_memory, storing_bytes
from ml.base.messages import InputError, advise, counted
from ml.evaluation.metrics import measure
from ml.models.decision import most_probable
from ml.models.problem import Fit, Problem
from ml.models.trees.exact.footprint import held_bytes, model_bytes, stored_characters
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.summary import importances_of
from ml.models.trees.facts import ForestFacts, size_of
from ml.models.trees.params import ForestParams
from ml.models.trees.tree import Tree

# The numbers that a model's JSON can hold, at about eight characters each.
_MOST_NUMBERS = 110_000_000
_SMALLER_FOREST = "Lower trees or raise min_leaf_weight"
# The first trees tell the size of the whole forest.
_TREES_SAMPLED = 8
_COPIES_OF_VOTES = 3


def fit(problem: Problem, params: ForestParams) -> Fit:
    assert isinstance(params.max_features, int)
    grower = Grower(problem, params, params.max_features)
    problem = grower.problem
    # Only the final forest is scored out of bag.
    voting_rows = 0 if problem.trial else problem.rows
    by_row = 2 * len(problem.columns) + _COPIES_OF_VOTES * problem.classes
    require_memory(voting_rows * by_row * NUMBER, "Scoring the forest out of bag", FEWER_OUTPUTS)
    matrix = problem.matrix(slice(voting_rows))

    def grow_one(index: int) -> tuple[Tree, Ints, Floats]:
        random = np.random.default_rng([problem.seed, index])
        draws = np.bincount(random.integers(0, problem.rows, problem.rows), minlength=problem.rows)
        tree = grower.plain_tree(problem.weights * draws, int(random.integers(1 << 60)))
        unseen = np.flatnonzero(draws[:voting_rows] == 0)
        outputs = grower.model([tree]).predict(matrix.take(unseen, axis=0))
        return tree.packed() if problem.classes > 2 else tree, unseen, outputs

    trees, numbers = [], 0
    votes, voters = np.zeros((voting_rows, problem.classes or 1)), np.zeros(voting_rows)
    for tree, unseen, outputs in each_that_fits(grow_one, range(params.trees), problem.rows > 1000):
        trees.append(tree)
        votes[unseen] += outputs
        voters[unseen] += 1
        numbers += _stored_numbers(tree)
        if numbers / len(trees) * params.trees > _MOST_NUMBERS:
            advice = advise(f"{_SMALLER_FOREST}.", **{"params.trees": None, "params.min_leaf_weight": None})
            raise InputError("model_too_large", "The forest would be too large to store.", advice=advice)
        if len(trees) in (1, min(_TREES_SAMPLED, params.trees)):
            characters = _require_room_for_all(trees, params.trees, problem.trial)
        problem.progress(len(trees) / params.trees)

    if problem.trial:
        return Fit(grower.model(trees))
    facts = ForestFacts(size=size_of(trees))
    fitted = Fit(grower.model(trees), facts, importances=importances_of(trees, grower), stored_characters=characters)
    if len(scored := np.flatnonzero(voters)):
        fitted.unseen_rows = scored
        fitted.unseen_outputs = outputs = votes[scored] / voters[scored, None]
        decisions = most_probable(outputs, problem.tie_order) if problem.classes else None
        metrics = measure(problem.target[scored], problem.weights[scored], outputs, decisions)
        fitted.out_of_bag, facts.oob_score = metrics, metrics.get("accuracy", metrics.get("r2"))
    return fitted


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
