"""Logistic regression to the same optimum, against the peers' `fit` on a ready matrix."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.peers.pipeline import logistic_pipeline
from benchmarks.report import US, race, timed

_TIGHT = {"tol": 1e-8, "max_iter": 2000}


def _scikit_learn(settings: Mapping[str, Any] = _TIGHT) -> dict[str, Any]:
    solvers = ("lbfgs", "newton-cholesky", "newton-cg")
    return {f"scikit-learn {solver}": LogisticRegression(solver=solver, **settings) for solver in solvers}


def _others(rows: int, settings: Mapping[str, Any] = _TIGHT) -> dict[str, Any]:
    tolerance = settings.get("tol")
    peers = {"glum": GeneralizedLinearRegressor(family="binomial", alpha=1 / rows, l1_ratio=0, gradient_tol=tolerance)}
    # It is made only for some processors.
    with suppress(ImportError):
        from sklearnex.linear_model import LogisticRegression as Intel

        peers |= {
            f"scikit-learn-intelex {solver}": Intel(solver=solver, **settings) for solver in ("lbfgs", "newton-cg")
        }
    return peers


def _race(work: str, ours: Ours, peers: dict[str, Any], matrix: Any, target: Any, rounds: int) -> None:
    race(
        work, {US: ours, **{name: timed(partial(peer.fit, matrix, target)) for name, peer in peers.items()}}, rounds, 2
    )
    for name, peer in peers.items():
        theirs = peer.predict(matrix) if name == "glum" else peer.predict_proba(matrix)[:, -1]
        gap = np.abs(ours.outputs()[:, -1] - theirs).max()
        is_tight = (peer.gradient_tol if name == "glum" else peer.tol) == _TIGHT["tol"]
        assert gap < (1e-3 if is_tight else 0.05), f"{name} differs by {gap:g}"


def _race_numbers(rows: int, features: int, classes: int, peers: dict[str, Any], rounds: int, remark: str = "") -> None:
    table = data.numbers(rows, features, classes)
    work, matrix = f"Logistic, {rows:,} × {features:,}, {classes} classes{remark}", table.drop("y").to_numpy(order="c")
    _race(work, Ours(table, "logistic", l2=1.0), peers, matrix, table["y"].to_numpy(), rounds)


def logistic(rounds: int) -> None:
    _race_numbers(200_000, 50, 2, _scikit_learn() | _others(200_000), rounds)
    as_they_come = _scikit_learn({}) | _others(200_000, {})
    _race_numbers(200_000, 50, 2, as_they_come, rounds, ", the peers at their default tolerance")
    _race_numbers(100_000, 50, 10, _scikit_learn(), rounds)
    table = data.mixed(200_000)
    encoded = logistic_pipeline(table)[0].fit_transform(table.drop("y").to_pandas())
    _race(
        "Logistic, 200,000 × 20 mixed columns",
        Ours(table, "logistic", l2=1.0),
        _scikit_learn(),
        encoded,
        table["y"],
        rounds,
    )


def logistic_shapes(rounds: int) -> None:
    for rows, features in ((17, 5), (10_000, 20), (10_000, 1000), (10_000, 2000), (2_000_000, 5)):
        _race_numbers(rows, features, 2, _scikit_learn(), rounds)
