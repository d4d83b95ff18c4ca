"""The table of algorithms. Learners are named, not imported, so that a web worker never loads them."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ml.features.schema import Schema
from ml.models.linear.model import LogisticModel
from ml.models.linear.params import LogisticParams
from ml.models.params import Params, Shape
from ml.models.problem import Fit, Predictor, Problem
from ml.models.trees.model import TreeModel
from ml.models.trees.params import C45Params, ForestParams, Id3Params, ObliqueParams, TreeParams


@dataclass(frozen=True)
class Algorithm:
    """`enters` says for which tables `auto` tries it."""

    params: type[Params]
    learner: str = "ml.models.trees.exact.learner:fit"
    updater: str | None = None
    regresses: bool = True
    readable: bool = True
    enters: Callable[[Shape], bool] = lambda shape: True
    against_overfitting: str | None = "Prune more, raise min_leaf_weight"

    def fit(self, problem: Problem, params: Params) -> Fit:
        learner: Callable[[Problem, Params], Fit] = resolve_name(self.learner)
        return learner(problem, params)

    def update(self, parent: Predictor, problem: Problem, params: dict[str, Any]) -> Fit:
        updater: Callable[[Predictor, Problem, Params], Fit] = resolve_name(str(self.updater))
        return updater(parent, problem, self.params(**params))


def _cells(shape: Shape) -> int:
    return shape.rows * len(shape.features)


ALGORITHMS = {
    "logistic": Algorithm(
        LogisticParams,
        "ml.models.linear.learner:fit",
        "ml.models.linear.online:update",
        regresses=False,
        against_overfitting="Raise l2",
    ),
    "id3": Algorithm(Id3Params, regresses=False, enters=lambda shape: False),
    "c45": Algorithm(C45Params, regresses=False),
    "cart": Algorithm(TreeParams),
    # In classification, logistic regression already offers a linear model.
    "oblique": Algorithm(
        ObliqueParams, enters=lambda shape: shape.task == "regression" and shape.rows > 50 and _cells(shape) <= 100_000
    ),
    # Its trees are meant to fit their rows, so a gap to unseen ones says nothing.
    "forest": Algorithm(
        ForestParams,
        "ml.models.trees.exact.forest:fit",
        readable=False,
        enters=lambda shape: shape.rows >= 100 and _cells(shape) <= 1_000_000,
        against_overfitting=None,
    ),
}

PREDICTORS: dict[str, Callable[[dict[str, Any], Schema, int], Predictor]] = {
    LogisticModel.kind: LogisticModel.from_json,
    TreeModel.kind: TreeModel.from_json,
}
