"""Compiling every kernel ahead of its first real use. `python -m ml.warmup` fills the cache."""

import numpy as np

from ml.features.gaps import Gaps
from ml.features.schema import Feature, Schema
from ml.models.algorithms import ALGORITHMS
from ml.models.decision import most_probable
from ml.models.explanations import Explanations
from ml.models.linear.basis import Terms
from ml.models.linear.model import LogisticModel
from ml.models.model import Model
from ml.models.params import Shape
from ml.models.problem import Problem
from ml.models.trees.layout import CANDIDATE, ENTRY, LEAF, NODE
from ml.models.trees.model import TreeModel
from ml.models.trees.tree import Tree

_SCHEMA = Schema([Feature("number", "numeric"), Feature("category", "categorical", ("a", "b"))])


def warm_prediction() -> None:
    Gaps(_SCHEMA).settle(np.zeros((1, 2)))
    terms = Terms(_SCHEMA, np.zeros(2), np.ones(2))
    root = np.zeros(1, NODE)
    root["feature"], root["weight"] = LEAF, 2.0
    leaf = Tree(root, np.ones((1, 2)), np.zeros(0, ENTRY), np.zeros(0, CANDIDATE))
    for model in (
        LogisticModel(terms, np.zeros((terms.count, 1))),
        TreeModel(_SCHEMA, False, [leaf], np.zeros(2), 0.0),
    ):
        most_probable(model.predict(np.zeros((1, 2))), np.arange(2))


def warm_training() -> None:
    # Enough rows for the radix sort, and a target that needs few nodes.
    one, other = np.random.default_rng(0).random((2, 2000))
    schema = Schema([*_SCHEMA.features, Feature("other", "numeric")])
    problem = Problem(schema, [one, other.round(), other], one.round(), np.ones(len(one)), 2)
    shape = Shape("classification", problem.rows, list(schema.names))
    runs: dict[str, dict[str, float]] = {"logistic": {"l1": 1.0}, "oblique": {}, "forest": {"trees": 1}}
    for name, params in runs.items():
        fit = ALGORITHMS[name].fit(problem, ALGORITHMS[name].params(**params).filled(shape))
        Explanations(Model(schema, "y", [0, 1], np.arange(2), fit.predictor)).parts(np.zeros((1, 3)), np.zeros((1, 2)))


if __name__ == "__main__":
    warm_prediction()
    warm_training()
