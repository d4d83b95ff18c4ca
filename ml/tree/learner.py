"""Fitting a tree."""

from ml.problem import Fit, Problem
from ml.tree.builder import grow
from ml.tree.criteria import ENTROPY, GINI, SQUARED_ERROR
from ml.tree.layout import NO_COST, Rules
from ml.tree.model import TreeModel
from ml.tree.params import CartParams
from ml.tree.presort import presort


def fit(problem: Problem, params: CartParams) -> Fit:
    criterion = {"gini": GINI, "entropy": ENTROPY}.get(params.criterion or "", SQUARED_ERROR)
    depth = problem.rows if params.max_depth is None else params.max_depth
    rules = Rules(criterion, False, False, False, NO_COST, depth, float(params.min_leaf_weight), 1 << 30, True, False)
    data = presort(problem)
    tree = grow(data, rules, problem.weights, last_use=True, progress=problem.progress)
    size = {"nodes": len(tree.nodes), "leaves": int((~tree.inner).sum()), "depth": int(tree.depths[-1])}
    return Fit(TreeModel(problem.schema, not problem.classes, [tree], data.means, 0.0), {"size": size})
