"""L-BFGS, for more coefficients than a Hessian can hold. With an L1 penalty it keeps to one orthant in each step."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ml.base.arrays import Floats
from ml.models.linear.solvers.objective import Objective, Solution
from ml.models.problem import Progress

_PAIRS = 20
_PAIR_NUMBERS = 40_000_000
_RESCALE_EVERY = 25


def pairs_kept(coefficients: int) -> int:
    """How many past steps are remembered."""
    return max(min(_PAIRS, _PAIR_NUMBERS // coefficients), 3)


def lbfgs(
    objective: Objective, point: Floats, max_iterations: int, progress: Progress, categories: list[slice]
) -> Solution:
    loss, gradient = objective.evaluate(point)
    losses = [loss]
    pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=pairs_kept(len(point)))
    for iteration in range(max_iterations):
        if iteration == 2 or iteration % _RESCALE_EVERY == 0:
            rescale = _first_guess(objective, point, categories)
        slope = objective.steepest(point, gradient) if objective.sparse else gradient
        step, signs = -_apply_inverse(slope, pairs, rescale), None
        if objective.sparse:
            has_lasso = objective.l1 > 0
            signs = np.where(point == 0, -np.sign(slope), np.sign(point)) * has_lasso
            leaves_zero_uphill = (point == 0) & (step * slope >= 0) & has_lasso
            step[leaves_zero_uphill] = 0.0
        expected, least = -float(slope @ step), objective.least_gain(loss)
        # Its estimate of what is left to gain is rougher than Newton's, so it is held to less.
        if expected <= least / 10 and slope @ rescale(slope) <= least:
            return Solution(point, "converged", losses)
        found = objective.search_line(point, loss, step, expected, signs) if expected > 0 else None
        if found is None:
            if not pairs:
                return Solution(point, "stalled", losses)
            pairs.clear()
            continue
        moved, loss, new_gradient, _ = found
        step, change = moved - point, new_gradient - gradient
        if objective.sparse:
            change *= step != 0
        if (curvature := float(step @ change)) > 0:
            pairs.append((step, change, curvature))
        point, gradient = moved, new_gradient
        losses.append(loss)
        progress(1.0 - 0.98 ** (iteration + 1))
    return Solution(point, "max_iterations", losses)


def _apply_inverse(
    slope: Floats, pairs: deque[tuple[Floats, Floats, float]], rescale: Callable[[Floats], Floats]
) -> Floats:
    """The two-loop recursion."""
    result, amounts = slope.copy(), []
    for step, change, curvature in reversed(pairs):
        amounts.append(step @ result / curvature)
        result -= amounts[-1] * change
    result = rescale(result)
    if pairs:
        _, last_change, last_curvature = pairs[-1]
        result *= last_curvature / max(float(last_change @ rescale(last_change)), 1e-300)
    for step, change, curvature in pairs:
        result += (amounts.pop() - change @ result / curvature) * step
    return result


def _first_guess(objective: Objective, point: Floats, categories: list[slice]) -> Callable[[Floats], Floats]:
    """The inverse of the Hessian's diagonal, kept out of the directions that change no output.

    Only the ridge bends the objective there, so little that they would take most of the iterations; and it is least
    where each category's levels, and each term's classes, average 0.
    """
    diagonal = objective.coefficients(objective.hessian_diagonal(point))
    # Standardised numbers share one scale: small differences would only lead the steps into their collinear directions.
    numbers = diagonal[:, 1 : len(objective.likelihood.design.dense)]
    if numbers.size:
        usual = np.median(numbers, axis=1, keepdims=True)
        numbers[:] = np.where((numbers > usual / 4) & (numbers < usual * 4), usual, numbers)
    inverse = 1.0 / diagonal[objective.free]
    if objective.sparse or objective.past or not objective.l2.any():
        return lambda slope: slope * inverse
    held = [(levels, objective.free[0, levels] / objective.free[0, levels].sum()) for levels in categories]

    def centred(values: Floats) -> Floats:
        return values - values.mean(axis=0) if len(values) > 1 else values

    def rescale(slope: Floats) -> Floats:
        values = centred(objective.coefficients(slope))
        for levels, shares in held:
            values[:, levels] += np.outer(values[:, 0] - values[:, levels].sum(axis=1), shares)
        values = objective.coefficients(values[objective.free] * inverse)
        for levels, shares in held:
            means = values[:, levels] @ shares
            values[:, levels] -= means[:, None]
            values[:, 0] += means
        return centred(values)[objective.free]

    return rescale
