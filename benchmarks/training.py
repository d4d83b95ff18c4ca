"""Fitting: our `fit_seconds`, which includes encoding and sorting, against the peers' `fit` on a ready matrix."""

import tracemalloc
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.report import US, at_most, race, timed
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

    def peak_bytes(self) -> int:
        """What the fit allocates, on top of the table itself."""
        tracemalloc.start()
        self._train()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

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


def forest(rounds: int) -> None:
    matrix, target = classification(60_000, 20)
    fitting, testing = slice(0, 50_000), slice(50_000, None)
    ours = Ours(matrix[fitting], target[fitting], "forest", min_leaf_weight=0, max_features=4)
    peer = RandomForestClassifier(random_state=0, n_jobs=-1)
    contenders = {US: ours, "scikit-learn": timed(partial(peer.fit, matrix[fitting], target[fitting]))}
    race("Forest of 100 whole trees, 50,000 × 20", contenders, rounds, 3)
    accuracy = np.mean(ours.trained.model.outputs(matrix[testing]).argmax(axis=1) == target[testing])
    assert accuracy > peer.score(matrix[testing], target[testing]) - 0.005


def gaps(rounds: int) -> None:
    """Not a race: what fragments of rows cost, beside the complete table."""
    matrix, target = classification(200_000, 20)
    holed = np.where(np.random.default_rng(0).random(matrix.shape) < 0.3, np.nan, matrix)
    for algorithm, pruning in (("c45", "pessimistic"), ("id3", "none")):
        pair = [Ours(table, target, algorithm, pruning=pruning) for table in (holed, matrix)]
        seconds = np.median([[ours() for ours in pair] for _ in range(rounds)], axis=0)
        memory = [ours.peak_bytes() / 2**20 for ours in pair]
        for figures, unit, most in ((seconds, "s", 10), (memory, "MiB", 3)):
            ratio = figures[0] / figures[1]
            print(
                f"| `{algorithm}`, pruning `{pruning}`, 200,000 × 20, 30% missing | {figures[0]:.3g} {unit} "
                f"| the complete table: {figures[1]:.3g} {unit} | costs {ratio:.1f}x "
                f"| {at_most(ratio, most)} |"
            )


def logistic(rounds: int) -> None:
    for rows, features, classes in ((200_000, 50, 2), (100_000, 50, 10), (10_000, 1000, 2)):
        _race_logistic(rounds, rows, features, classes)


def _race_logistic(rounds: int, rows: int, features: int, classes: int) -> None:
    matrix, target = classification(rows, features, classes)
    ours = Ours(matrix, target, "logistic")
    peers = {
        solver: LogisticRegression(solver=solver, tol=1e-8, max_iter=1000)
        for solver in ("lbfgs", "newton-cholesky", "newton-cg")
    }
    contenders = {f"scikit-learn {name}": timed(partial(peer.fit, matrix, target)) for name, peer in peers.items()}
    race(f"Logistic, {rows:,} × {features:,}, {classes} classes", {US: ours, **contenders}, rounds, 2)
    for name, peer in peers.items():
        gap = np.abs(ours.trained.model.outputs(matrix) - peer.predict_proba(matrix)).max()
        assert gap < 1e-4, f"{name} differs by {gap:g}"
