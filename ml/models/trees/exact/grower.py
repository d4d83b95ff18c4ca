"""A table and the settings of an algorithm, ready to grow any number of trees."""

from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise, quote
from ml.models.problem import Problem, Progress, no_progress
from ml.models.trees.exact.builder import grow
from ml.models.trees.exact.criteria import ENTROPY, GINI, SQUARED_ERROR
from ml.models.trees.exact.footprint import require_room_to_sort
from ml.models.trees.exact.presort import presort
from ml.models.trees.layout import FULL_COST, MANY_LEVELS_COST, NO_COST, Rules
from ml.models.trees.model import TreeModel
from ml.models.trees.params import TreeParams
from ml.models.trees.traversal import Paths
from ml.models.trees.tree import Tree

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "gain_ratio": ENTROPY, "squared_error": SQUARED_ERROR}
_COSTS = {"none": NO_COST, "many_levels": MANY_LEVELS_COST, "all": FULL_COST}
_UNLIMITED = 1 << 40
_MOST_TALLIES = 50_000_000


class Grower:
    def __init__(self, problem: Problem, params: TreeParams, max_features: int = _UNLIMITED) -> None:
        widest = max(problem.schema.features, key=lambda feature: len(feature.levels))
        if len(widest.levels) * problem.classes > _MOST_TALLIES:
            cause = f"{quote(widest.name)} has too many levels for {problem.classes} classes."
            raise InputError("too_many_levels", cause, advice=advise("Ignore it, or group them.", ignore=widest.name))
        # Leaf weights, smoothing and split costs count in rows, so weights that are shares are scaled up to rows.
        if (mean_weight := problem.weights.mean()) < 1.0:
            problem = replace(problem, weights=problem.weights / mean_weight)
        self.problem, self.params = problem, params
        require_room_to_sort(problem)
        self.data = presort(problem)
        self.rules = Rules(
            criterion=_CRITERIA[str(params.criterion)],
            gain_ratio=params.criterion == "gain_ratio",
            multiway=params.multiway,
            fractional=params.missing == "fractional",
            split_cost=_COSTS[str(params.split_cost)],
            # Cross-validation can judge a split by what it leads to, as with exclusive or.
            cost_stops=params.pruning not in ("cost_complexity", "none"),
            max_depth=_UNLIMITED if params.max_depth is None else params.max_depth,
            min_leaf_weight=float(params.min_leaf_weight or 0.0),
            max_features=min(max_features, _UNLIMITED),
            explain=False,
            unit_weights=False,
        )

    def final_tree(self, weights: Floats, progress: Progress) -> Tree:
        """A tree for readers, with its runner-up splits. No tree can be grown after it."""
        rules = self.rules._replace(explain=not self.problem.trial)
        return grow(self.data, rules, weights, oblique=self.params.oblique, last_use=True, progress=progress)

    def plain_tree(self, weights: Floats, seed: int = 0, progress: Progress = no_progress) -> Tree:
        tree = grow(self.data, self.rules, weights, oblique=self.params.oblique, seed=seed, progress=progress)
        tree.nodes["first_candidate"] = tree.nodes["candidates"] = 0
        return replace(tree, candidates=np.empty(0, tree.candidates.dtype))

    def paths(self, tree: Tree) -> Paths:
        return Paths(
            tree.nodes, tree.entries, np.zeros((1, 2), np.int64), self.problem.schema.categorical, self.data.means
        )

    def model(self, trees: list[Tree]) -> TreeModel:
        problem = self.problem
        return TreeModel(problem.schema, not problem.classes, trees, self.data.means, self.params.smoothing or 0.0)
