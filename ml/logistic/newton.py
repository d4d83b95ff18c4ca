"""Newton's method with a line search.

Where the Hessian is dear it comes from a sample of the rows, and is corrected by BFGS updates instead of being made
anew. The gradient is always exact, so the optimum is the same.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ml.arrays import Floats
from ml.logistic.likelihood import Likelihood
from ml.logistic.objective import Objective, Solution
from ml.problem import Progress

_CHEAP_HESSIAN = 2e7
_SUFFICIENT_DECREASE = 1e-4
_HALVINGS = 50
_ROUNDING = 1e-13


def newton(objective: Objective, point: Floats, max_iterations: int, progress: Progress) -> Solution:
    # Without a penalty, only true Newton steps tell separation from convergence.
    exact = not objective.l2.any() or objective.likelihood.rows * len(point) ** 2 < _CHEAP_HESSIAN
    sample = None if exact else _sample(objective.likelihood, len(point))
    loss, gradient = objective.evaluate(point)
    losses, hessian = [loss], objective.hessian(point, sample)
    expected = np.inf
    slow_steps = 0
    step = np.zeros_like(point)
    for iteration in range(max_iterations):
        step = -solve(hessian, gradient)
        previously_expected, expected = expected, -float(gradient @ step)
        if expected <= objective.tolerance:
            return Solution(point + step, "converged", losses, step)
        found = _line_search(objective, point, loss, step, expected)
        if found is None:
            return Solution(point, "stalled", losses, step)
        length, new_loss, new_gradient = found
        point = point + length * step
        far = loss - new_loss > 0.01 * new_loss
        slow_steps += not far and (length < 1.0 or expected > 0.1 * previously_expected)
        if exact or far or slow_steps > 2:
            sample = None if slow_steps > 2 else sample
            hessian, slow_steps = objective.hessian(point, sample), 0
        else:
            _correct(hessian, length * step, new_gradient - gradient)
        loss, gradient = new_loss, new_gradient
        losses.append(loss)
        progress(1.0 - 0.8 ** (iteration + 1))
    return Solution(point, "max_iterations", losses, step)


def solve(hessian: Floats, right: Floats) -> Floats:
    """Solve by Cholesky, with as little damping as a nearly singular Hessian needs."""
    diagonal = np.diag(hessian)
    damping = 1e-14 * np.maximum(diagonal, 1e-16 * diagonal.max()) + 1e-300
    while True:
        damped = hessian.copy()
        damped[np.diag_indices_from(damped)] += damping
        try:
            return np.asarray(cho_solve(cho_factor(damped.T, overwrite_a=True), right, check_finite=False))
        except LinAlgError:
            damping *= 100.0


def _sample(likelihood: Likelihood, size: int) -> Likelihood | None:
    wanted = max(8000, 30 * size)
    if likelihood.rows < 3 * wanted:
        return None
    rows = np.sort(np.random.default_rng(0).choice(likelihood.rows, wanted, replace=False))
    return likelihood.take(rows, likelihood.rows / wanted)


def _line_search(
    objective: Objective, point: Floats, loss: float, step: Floats, expected: float
) -> tuple[float, float, Floats] | None:
    length = 1.0
    for _ in range(_HALVINGS):
        new_loss, gradient = objective.evaluate(point + length * step)
        if new_loss <= loss - _SUFFICIENT_DECREASE * length * expected + _ROUNDING * abs(loss):
            return length, new_loss, gradient
        length /= 2.0
    return None


def _correct(hessian: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update: make the Hessian agree with how the gradient changed over this step."""
    predicted = hessian @ step
    if (observed := change @ step) > 0.0 and (assumed := predicted @ step) > 0.0:
        hessian += np.outer(change, change / observed) - np.outer(predicted, predicted / assumed)
