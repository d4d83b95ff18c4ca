"""What the rows are worth as evidence: less than their number, if their weights are uneven or they are tied."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.models.problem import Problem
from ml.table.inference.repeats import row_hashes


def weight_of_one_row(problem: Problem) -> float:
    """The weight that tells as much as one observation, so that the unit of the weights does not matter.

    It is the variance of the loss's slope over its curvature, in a model that knows only the classes' shares.
    """
    weights = problem.weights
    if weights.min() == weights.max():
        return float(weights[0])
    if not problem.classes:
        return float(weights @ weights / weights.sum())
    if not problem.rebalanced and _are_counts(problem):
        return 1.0
    totals, squares = np.bincount(problem.labels, weights), np.bincount(problem.labels, weights * weights)
    shares = totals / totals.sum()
    squared_errors = (1.0 - shares) ** 2 + (shares @ shares - shares * shares)
    return float(squares @ squared_errors / (totals @ squared_errors))


def _are_counts(problem: Problem) -> bool:
    """A table of counts has the same values with several classes, and one count for each, whole or in even pieces."""
    weights = problem.weights
    if np.any(weights % 1):
        return False
    patterns, pattern_of = np.unique(row_hashes(problem.columns), return_inverse=True)
    _, firsts, cell_of = np.unique(pattern_of * problem.classes + problem.labels, True, True)
    return len(patterns) <= 0.75 * len(firsts) and bool(np.all(np.abs(weights - weights[firsts][cell_of]) <= 1))


def design_effect(slopes: Floats, clusterings: list[Ints]) -> float:
    """How many times more the sums of these lines of the rows' slopes vary than if the rows were independent."""
    slopes = slopes - slopes.mean(axis=1, keepdims=True)
    if not (independent := float((slopes * slopes).sum())):
        return 1.0
    clustered = [sum(float((np.bincount(clusters, line) ** 2).sum()) for line in slopes) for clusters in clusterings]
    return max(independent, *clustered) / independent
