"""The log-loss is accurate, and the solvers know no loss in particular: given squares, they fit ridge regression."""

import numpy as np
import pytest
from scipy.special import expit, log_expit

from ml.features.schema import Feature, Schema
from ml.models.linear import learner
from ml.models.linear.losses import BinaryLogLoss
from ml.models.linear.params import LinearParams
from ml.models.problem import Problem

SCHEMA = Schema([Feature("a", "numeric"), Feature("b", "numeric"), Feature("shop", "categorical", ["x", "y", "z"])])


@pytest.mark.parametrize("label", [0, 1])
def test_the_log_loss_and_its_slope_are_scipys(label):
    sizes = np.concatenate([[0.0, 1e300], np.geomspace(1e-300, 700, 3000), np.linspace(0, 50, 30_000)])
    scores, sign = np.concatenate([sizes, -sizes, [np.nan]]), 2 * label - 1
    losses, [slopes] = BinaryLogLoss().losses_and_slopes(scores[None], np.full(len(scores), label))
    np.testing.assert_allclose(losses, -log_expit(sign * scores), rtol=1e-13, atol=1e-303)
    np.testing.assert_allclose(slopes[:-1], -sign * expit(-sign * scores[:-1]), rtol=1e-13, atol=1e-303)


def rows(seed):
    """The inputs, the target and the weights."""
    random = np.random.default_rng(seed)
    a, shop = random.normal(50, 9, 200), random.integers(0, 3, 200)
    b = a / 10 + random.normal(size=200)
    target = a / 9 - b + np.array([0.0, 2.0, -1.0])[shop] + random.normal(size=200)
    return np.column_stack([a, b, shop]), target, random.uniform(0.5, 2.0, 200)


def problem_of(inputs, target, weights):
    return Problem(SCHEMA, list(inputs.T.copy()), target, weights, classes=0)


def numpys_ridge(inputs, target, weights, l2, standardised_by=slice(None)):
    """Its predictions for these rows."""
    numbers, their_weights = inputs[standardised_by, :2], weights[standardised_by]
    means = np.average(numbers, axis=0, weights=their_weights)
    deviations = np.sqrt(np.average((numbers - means) ** 2, axis=0, weights=their_weights))
    levels = np.eye(3)[inputs[:, 2].astype(int)]
    design = np.column_stack([np.ones(len(inputs)), (inputs[:, :2] - means) / deviations, levels])
    penalty = l2 * np.diag([0, 1, 1, 1, 1, 1])
    coefficients, *_ = np.linalg.lstsq(design.T * weights @ design + penalty, design.T * weights @ target, rcond=1e-12)
    return (design @ coefficients)[:, None]


@pytest.mark.parametrize("l2", [0.0, 30.0])
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gradient"])
def test_a_squared_loss_and_the_identity_give_ridge_regression(solver, l2):
    inputs, target, weights = rows(0)
    problem, params = problem_of(inputs, target, weights), LinearParams(l2=l2, solver=solver, max_iterations=5000)
    fit = learner.fit(problem, params)
    assert (fit.facts.convergence["solver"], fit.facts.convergence["status"]) == (solver, "converged")
    np.testing.assert_allclose(fit.predictor.predict(inputs), numpys_ridge(inputs, target, weights, l2), atol=1e-5)


@pytest.mark.parametrize("l2", [0.0, 30.0])
def test_an_update_under_a_squared_loss_equals_a_fit_to_all_the_rows(l2):
    early, late, params = rows(0), rows(1), LinearParams(l2=l2, max_iterations=100)
    updated = learner.update(learner.fit(problem_of(*early), params).predictor, problem_of(*late), params)

    inputs, target, weights = (np.concatenate(parts) for parts in zip(early, late, strict=True))
    expected = numpys_ridge(inputs, target, weights, l2, standardised_by=slice(200))
    np.testing.assert_allclose(updated.predictor.predict(inputs), expected, atol=1e-9, rtol=0)
