"""Fitting a random forest."""

import numpy as np

from ml.arrays import Floats, Ints
from ml.decision import most_probable
from ml.evaluation.metrics import measure
from ml.messages import InputError
from ml.problem import Fit, Problem
from ml.threads import each
from ml.tree.grower import Grower
from ml.tree.params import ForestParams
from ml.tree.summary import summarise
from ml.tree.tree import Tree

# The numbers that a model's JSON can hold, at about eight characters each.
_MOST_NUMBERS = 110_000_000


def fit(problem: Problem, params: ForestParams) -> Fit:
    assert isinstance(params.max_features, int)
    grower = Grower(problem, params, params.max_features)
    problem = grower.problem
    matrix = problem.matrix(slice(None))

    def grow_one(index: int) -> tuple[Tree, Ints, Floats]:
        random = np.random.default_rng([problem.seed, index])
        draws = np.bincount(random.integers(0, problem.rows, problem.rows), minlength=problem.rows)
        tree = grower.plain_tree(problem.weights * draws, int(random.integers(1 << 60)))
        unseen = np.flatnonzero((draws == 0) & (not problem.trial))
        return tree, unseen, grower.model([tree]).predict(matrix.take(unseen, axis=0))

    trees, numbers = [], 0
    votes, voters = np.zeros((problem.rows, problem.classes or 1)), np.zeros(problem.rows)
    for tree, unseen, outputs in each(grow_one, range(params.trees), problem.rows > 1000):
        trees.append(tree)
        votes[unseen] += outputs
        voters[unseen] += 1
        numbers += 3 * len(tree.nodes) + tree.totals.size // 2 + len(tree.entries)
        if numbers / len(trees) * params.trees > _MOST_NUMBERS:
            detail = "The forest would be too large to store. Lower trees, or raise min_leaf_weight."
            raise InputError("model_too_large", detail)
        problem.progress(len(trees) / params.trees)

    fitted = Fit(grower.model(trees), {} if problem.trial else summarise(trees, grower))
    if len(scored := np.flatnonzero(voters)):
        fitted.unseen_outputs = outputs = votes[scored] / voters[scored, None]
        decisions = most_probable(outputs, problem.tie_order) if problem.classes else None
        metrics = measure(problem.target[scored], problem.weights[scored], outputs, decisions)
        fitted.facts |= {"out_of_bag": metrics, "oob_score": metrics.get("accuracy", metrics.get("r2"))}
    return fitted
