"""Newton's method with a line search.

Where the Hessian is dear it comes from a sample of the rows, and is corrected by BFGS updates instead of being made
anew. The gradient is always exact, so the optimum is the same.
"""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ml.base.arrays import Floats
from ml.base.kernels import vector_kernel
from ml.models.linear.solvers.objective import Objective, Solution
from ml.models.problem import Progress

_CHEAP_HESSIAN = 1e6
_SWEEPS = 1000


def newton(objective: Objective, point: Floats, max_iterations: int, progress: Progress) -> Solution:
    # Without a ridge, corrections cannot keep up with a curvature that vanishes under separation.
    exact = not objective.l2.any() or objective.likelihood.rows * len(point) ** 2 < _CHEAP_HESSIAN
    fewest_sampled = min(max(objective.likelihood.rows // 10, 2000), 8000)
    sample = None if exact else objective.likelihood.sample(len(point), fewest_sampled)
    loss, gradient = objective.evaluate(point)
    losses, hessian = [loss], objective.hessian(point, sample)
    expected, slow_steps = np.inf, 0
    for iteration in range(max_iterations):
        step = _sparse_step(objective, hessian, gradient, point) if objective.sparse else -solve(hessian, gradient)
        previously_expected = expected
        expected = -float(gradient @ step + objective.l1 @ (np.abs(point + step) - np.abs(point)))
        if expected <= objective.least_gain(loss):
            return Solution(point + step, "converged", losses)
        if (found := objective.search_line(point, loss, step, expected)) is None:
            return Solution(point, "stalled", losses)
        moved, new_loss, new_gradient, whole = found
        far = loss - new_loss > 0.01 * new_loss
        is_slow = not whole or expected > 0.1 * previously_expected
        if is_slow and not far:
            slow_steps += 1
        sample_misleads = slow_steps > 2
        if sample_misleads:
            sample = None
        if iteration + 1 == max_iterations:
            return Solution(moved, "max_iterations", [*losses, new_loss])
        if exact or far or sample_misleads:
            hessian, slow_steps = objective.hessian(moved, sample), 0
        else:
            _correct(hessian, moved - point, new_gradient - gradient)
        point, loss, gradient = moved, new_loss, new_gradient
        losses.append(loss)
        progress(1.0 - 0.8 ** (iteration + 1))
    return Solution(point, "max_iterations", losses)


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


def _correct(hessian: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update: make the Hessian agree with how the gradient changed over this step."""
    predicted = hessian @ step
    if (observed := change @ step) > 0.0 and (assumed := predicted @ step) > 0.0:
        hessian += np.outer(change, change / observed) - np.outer(predicted, predicted / assumed)


def _sparse_step(objective: Objective, hessian: Floats, gradient: Floats, point: Floats) -> Floats:
    target = point.copy()
    _descend_coordinates(hessian, gradient.copy(), objective.l1, objective.tolerance, target)
    return target - point


@vector_kernel
def _descend_coordinates(hessian: Floats, slopes: Floats, l1: Floats, tolerance: float, point: Floats) -> None:
    """Minimise the quadratic model plus the L1 penalty, one coefficient at a time."""
    total = 0.0
    for _ in range(_SWEEPS):
        gained = 0.0
        for index in range(len(point)):
            curvature, line = hessian[index, index] + tolerance, hessian[index]
            pull = curvature * point[index] - slopes[index]
            value = 0.0 if abs(pull) <= l1[index] else (pull - l1[index] * np.sign(pull)) / curvature
            change, point[index] = value - point[index], value
            for other in range(len(point) if change else 0):
                slopes[other] += change * line[other]
            gained += curvature * change * change
        total += gained
        if gained <= 1e-8 * total + 1e-6 * tolerance:
            break
