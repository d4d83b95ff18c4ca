"""Trees keep what holds on unseen rows, and claim no more: with rare classes, noise, entities and time."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from ml.evaluation.ties import Ties
from ml.features.schema import Feature, Schema
from ml.models.kinds import algorithms
from ml.models.params import Shape
from ml.models.problem import Problem
from tests.support.data import numbered
from tests.support.learn import learn


def fitted(algorithm, matrix, target, ties, **params):
    names = [f"x{index}" for index in range(matrix.shape[1])]
    classes = int(target.max()) + 1 if target.dtype.kind == "i" else 0
    schema = Schema([Feature(name, "numeric") for name in names])
    problem = Problem(schema, list(matrix.T.copy()), target.astype(float), np.ones(len(target)), classes, ties=ties)
    shape = Shape("classification" if classes else "regression", len(target), names)
    entry = algorithms()[algorithm]
    return entry.fit(problem, entry.params(**params).filled(shape))


def risky_tails(rows, seed, inside, outside):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, 4)).round(3)
    chances = np.where(np.abs(matrix[:, 0]) > 1.6, outside, inside)
    return matrix, (random.random(rows) < chances).astype(int), chances


@pytest.mark.parametrize(
    ("algorithm", "rows", "inside", "outside"),
    [
        ("cart", 10_000, 0.001, 0.04),
        ("cart", 4000, 0.005, 0.2),
        ("cart", 1500, 0.06, 0.4),
        ("oblique", 2000, 0.005, 0.2),
    ],
)
def test_pruning_keeps_a_risk_that_never_wins_the_vote(algorithm, rows, inside, outside):
    learned = learn(numbered(*risky_tails(rows, 0, inside, outside)[:2]), algorithm)
    matrix, target, chances = risky_tails(10_000, 1, inside, outside)
    ours = roc_auc_score(target, learned.outputs(numbered(matrix, target))[:, 1])
    assert ours > roc_auc_score(target, chances) - 0.04
    assert learned.facts["size"]["leaves"] <= 8


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_noise_is_pruned_away(rate):
    tables = [numbered(*risky_tails(1000, seed, rate, rate)[:2]) for seed in range(5)]
    assert np.median([learn(table, "cart").facts["size"]["leaves"] for table in tables]) == 1


@pytest.mark.parametrize("ties", [Ties(), Ties(times=np.arange(3000.0))])
def test_the_pruning_record_is_in_log_loss(ties):
    matrix, target, _ = risky_tails(3000, 0, 0.05, 0.4)
    fit = fitted("cart", matrix, target, ties, smoothing=0.0)
    record, (new_matrix, new_target, _) = fit.facts.pruning, risky_tails(10_000, 1, 0.05, 0.4)
    assert record["metric"] == "log_loss"
    assert record["after"] == pytest.approx(log_loss(new_target, fit.predictor.predict(new_matrix)), abs=0.03)
    root = record["decisions"][-1]
    assert root["before"] == pytest.approx(log_loss(target, fit.predictor.predict(matrix)))
    assert root["after"] == pytest.approx(log_loss(target, np.full(3000, target.mean())))


HALVES, ONE = np.arange(200) // 100, np.zeros(200, int)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pruning", ["cost_complexity", "post"])
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    "ties",
    [
        Ties(ONE, ONE),
        Ties(HALVES, HALVES),
        Ties(times=ONE * 1.0),
        Ties(times=HALVES * 1.0),
        Ties(ONE, ONE, np.arange(200.0)),
        Ties(HALVES, HALVES, np.arange(200.0) % 2),
    ],
)
def test_pruning_needs_no_more_than_one_group_or_period(ties, regression, pruning):
    matrix = np.random.default_rng(0).normal(size=(200, 2))
    target = (matrix[:, 0] > 0).astype(float if regression else int)
    fit = fitted("cart", matrix, target, ties, pruning=pruning)
    assert fit.facts.size["leaves"] == 2
    assert np.isfinite([fit.facts.pruning["before"], fit.facts.pruning["after"]]).all()
    assert fit.importances[0] > fit.importances[1] == 0


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(("algorithm", "params"), [("forest", {"trees": 30}), ("cart", {"pruning": "none"})])
def test_noise_with_many_values_wins_no_importance(algorithm, params, regression):
    random = np.random.default_rng(0)
    flag = random.integers(2, size=1000)
    score = 2 * flag - 1 + random.logistic(size=1000)
    noise = {"fine": random.normal(size=1000), "levels": [f"c{code}" for code in random.integers(30, size=1000)]}
    learned = learn({**noise, "flag": flag, "y": score if regression else score > 0}, algorithm, params=params)
    assert learned.facts["importances"]["flag"] > 0.95
