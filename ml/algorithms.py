"""The table of algorithms. Learners are named, not imported, so that a web worker never loads them."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from ml.logistic.model import LogisticModel
from ml.logistic.params import LogisticParams
from ml.params import Params
from ml.problem import Fit, Predictor, Problem
from ml.table.schema import Schema
from ml.tree.model import TreeModel
from ml.tree.params import C45Params, ForestParams, Id3Params, ObliqueParams, TreeParams


@dataclass(frozen=True)
class Algorithm:
    params: type[Params]
    learner: str
    regresses: bool

    def fit(self, problem: Problem, params: Params) -> Fit:
        learner: Callable[[Problem, Params], Fit] = resolve_name(self.learner)
        return learner(problem, params)


ALGORITHMS = {
    "logistic": Algorithm(LogisticParams, "ml.logistic.learner:fit", regresses=False),
    "id3": Algorithm(Id3Params, "ml.tree.learner:fit", regresses=False),
    "c45": Algorithm(C45Params, "ml.tree.learner:fit", regresses=False),
    "cart": Algorithm(TreeParams, "ml.tree.learner:fit", regresses=True),
    "oblique": Algorithm(ObliqueParams, "ml.tree.learner:fit", regresses=True),
    "forest": Algorithm(ForestParams, "ml.tree.forest:fit", regresses=True),
}

PREDICTORS: dict[str, Callable[[dict[str, Any], Schema, int], Predictor]] = {
    LogisticModel.kind: LogisticModel.from_json,
    TreeModel.kind: TreeModel.from_json,
}
