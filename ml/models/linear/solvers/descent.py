"""The textbook's solvers: gradient ascent on the likelihood of all the rows, and on mini-batches of them."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.threads import spans
from ml.models.linear.params import LinearParams
from ml.models.linear.report import Status
from ml.models.linear.solvers.objective import Objective, Solution, shrink
from ml.models.problem import Progress

_RUNAWAY = 1e6
_WORTHWHILE = 1e-5


def batch_gradient(objective: Objective, point: Floats, params: LinearParams, progress: Progress) -> Solution:
    first_rate, iterations = params.learning_rate or _safe_rate(objective), params.max_iterations or 1
    loss, gradient = objective.evaluate(point)
    losses, best, lowest = [loss], point, loss
    curvatures = objective.hessian_diagonal(point)
    for iteration in range(iterations):
        rate = first_rate / (1.0 + (params.decay or 0.0) * iteration)
        point = shrink(point - rate * gradient, rate * objective.l1)
        loss, gradient = objective.evaluate(point)
        losses.append(loss)
        left_to_gain = (objective.steepest(point, gradient) ** 2 / curvatures).sum()
        if left_to_gain <= objective.tolerance * 1e-6:
            return Solution(point, "converged", losses)
        if loss <= lowest:
            best, lowest = point, loss
        if loss > _RUNAWAY * losses[0]:
            break
        progress((iteration + 1) / iterations)
    # With a rate that is small enough, the loss never rises.
    recent = np.array(losses[-10:])
    has_risen = np.any(np.diff(recent) > 1e-9 * recent[1:])
    return Solution(best, "diverged" if has_risen else "max_iterations", losses)


def stochastic_gradient(
    objective: Objective, point: Floats, params: LinearParams, progress: Progress, seed: int
) -> Solution:
    """After each pass, the average of its points is scored on all the rows. The best of those is kept."""
    likelihood, random = objective.likelihood, np.random.default_rng(seed)
    weight, passes = float(likelihood.weights.sum()), params.max_iterations or 1
    batches = spans(likelihood.rows, params.batch_size or 1)
    # A small batch's gradient is noisy, and gets a shorter step.
    usual = _safe_rate(objective) * min(0.5, batches[0].stop / 100)
    first_rate = params.learning_rate / weight if params.learning_rate else usual
    losses, best = [objective.evaluate(point)[0]], point
    lowest, idle = losses[0], 0
    status: Status = "max_iterations"
    for done in range(passes):
        rate, order = first_rate / (1.0 + (params.decay or 0.0) * done), random.permutation(likelihood.rows)
        average = np.zeros_like(point)
        for rows in batches:
            gradient = objective.evaluate(point, likelihood.take(order[rows], len(batches)))[1]
            point = np.clip(shrink(point - rate * gradient, rate * objective.l1), -_RUNAWAY, _RUNAWAY)
            average += point / len(batches)
        if objective.sparse:
            # Noise keeps a coefficient from resting at 0, so the gradient of all the rows decides.
            pull = objective.hessian_diagonal(average) * average - objective.evaluate(average)[1]
            average[np.abs(pull) <= objective.l1] = 0.0
        losses.append(objective.evaluate(average)[0])
        idle = 0 if losses[-1] < lowest * (1.0 - _WORTHWHILE) else idle + 1
        if losses[-1] < lowest:
            best, lowest = average, losses[-1]
        if idle >= (params.patience or 1):
            status = "early_stopped"
            break
        progress((done + 1) / passes)
    return Solution(best, "diverged" if losses[-1] > 1.1 * lowest else status, losses)


def _safe_rate(objective: Objective) -> float:
    """One over the greatest curvature that the objective can have, found by power iteration."""
    likelihood = objective.likelihood
    direction = np.random.default_rng(0).uniform(0.5, 1.0, (1, likelihood.design.count))
    for _ in range(20):
        product, direction = np.zeros_like(direction), direction / np.linalg.norm(direction)
        for rows in spans(likelihood.rows, 8192):
            weighted_scores = likelihood.design.scores(direction, rows) * likelihood.weights[rows]
            likelihood.design.add_sums(weighted_scores, rows, product)
        direction = product
    greatest_eigenvalue = float(np.linalg.norm(direction))
    return 1.0 / (likelihood.loss.greatest_curvature * greatest_eigenvalue + float(objective.l2.max()))
