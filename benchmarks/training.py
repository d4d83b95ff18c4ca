"""Fitting: our `fit_seconds`, which includes encoding and sorting, against the peers' `fit` on a ready matrix."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.report import US, race, timed
from ml.arrays import Floats
from ml.table.table import Column
from ml.training.options import TrainingOptions
from ml.training.trainer import Trained, train


def classification(rows: int, features: int, classes: int = 2) -> tuple[Floats, Floats]:
    """Standardised, so that every contender minimises the same objective, and rounded as scikit-learn's trees round."""
    matrix, target = make_classification(
        rows, features, n_informative=features // 2, n_classes=classes, flip_y=0.05, random_state=0
    )
    matrix = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    return matrix.astype(np.float32).astype(np.float64), target.astype(np.float64)


class Ours:
    def __init__(self, matrix: Floats, target: Floats, algorithm: str, **params: Any) -> None:
        columns = {f"x{index}": column for index, column in enumerate(matrix.T.copy())}
        self._table = {name: Column(name, "numeric", values) for name, values in {**columns, "y": target}.items()}
        request = {"algorithm": algorithm, "params": params, "evaluation": {"method": "none"}}
        self._request = TrainingOptions.model_validate(
            {"target": "y", "task": "classification", "features": list(columns), **request}
        )
        self.trained = self._train()

    def _train(self) -> Trained[TrainingOptions]:
        # As in the job process.
        with threadpool_limits(1):
            return train(self._table, self._request)

    def __call__(self) -> float:
        return self._train().fit_seconds


def tree(rounds: int) -> None:
    matrix, target = classification(200_000, 20)
    for depth, label, goal in ((10, "depth 10", 10), (None, "whole", 10)):
        ours = Ours(matrix, target, "cart", criterion="gini", pruning="none", max_depth=depth)
        peer = DecisionTreeClassifier(max_depth=depth, random_state=0)
        race(
            f"CART, 200,000 × 20, {label}",
            {US: ours, "scikit-learn": timed(partial(peer.fit, matrix, target))},
            rounds,
            goal,
        )
        agreement = np.mean(ours.trained.model.outputs(matrix).argmax(axis=1) == peer.predict(matrix))
        assert agreement > 0.999, f"the trees agree on only {agreement:.2%} of the rows"


def logistic(rounds: int) -> None:
    matrix, target = classification(200_000, 50)
    ours = Ours(matrix, target, "logistic")
    peers = {
        solver: LogisticRegression(solver=solver, tol=1e-8, max_iter=1000)
        for solver in ("lbfgs", "newton-cholesky", "newton-cg")
    }
    contenders = {f"scikit-learn {name}": timed(partial(peer.fit, matrix, target)) for name, peer in peers.items()}
    race("Logistic, 200,000 × 50", {US: ours, **contenders}, rounds, 2)
    for name, peer in peers.items():
        gap = np.abs(ours.trained.model.outputs(matrix) - peer.predict_proba(matrix)).max()
        assert gap < 1e-4, f"{name} differs by {gap:g}"
