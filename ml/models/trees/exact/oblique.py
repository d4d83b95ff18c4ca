"""Linear combinations for a node to split on. Logistic regression finds their directions; the kernel, their cuts."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.models.linear.likelihood import plain_likelihood
from ml.models.linear.solvers.newton import newton
from ml.models.linear.solvers.objective import Objective
from ml.models.problem import no_progress
from ml.models.trees.exact.presort import Presorted
from ml.models.trees.layout import ENTRY
from ml.models.trees.traversal import combine_rows
from ml.models.trees.words import ROW_MASK, sort_feature

# Smaller nodes get ordinary splits, which bounds the number of fits.
_SMALLEST_SHARE, _FEWEST_ROWS = 1 / 50, 4
# What one direction is fitted on.
_MOST_ROWS, _MOST_FEATURES, _ROWS_PER_FEATURE = 20_000, 32, 2
_NEARLY_SEPARABLE = 0.05
# Just enough to keep the direction finite when a plane separates the classes.
_FAINT_L2 = 1e-12
_ITERATIONS = 40
# A shorter combination, without the terms below this share of the largest, is offered first.
_MINOR_TERM = 0.2


class Projections(NamedTuple):
    """For each combination: its terms, its value on each of `rows`, its sorted list and its cost in bits."""

    rows: Ints
    entries: list[Records]
    values: Floats
    lists: Ints
    bits: Floats


NO_PROJECTIONS = Projections(np.empty(0, np.int64), [], np.empty((0, 0)), np.empty((0, 0), np.int64), np.empty(0))


class Projector:
    def __init__(self, data: Presorted, weights: Floats) -> None:
        self._data, self._weights = data, weights
        self._features = np.flatnonzero((data.deviations > 1e-150) & (data.deviations < 1e150))
        self._fewest_rows = max(_FEWEST_ROWS, np.count_nonzero(weights) * _SMALLEST_SHARE)

    def project(self, tags: Ints, shares: Floats) -> Projections:
        if len(tags) < self._fewest_rows or len(self._features) < 2:
            return NO_PROJECTIONS
        rows, data = tags & ROW_MASK, self._data
        sample = np.arange(len(rows))
        if len(rows) > _MOST_ROWS:
            sample = np.sort(np.random.default_rng(len(rows)).choice(len(rows), _MOST_ROWS, replace=False))
        weights, means = (self._weights[rows] * shares)[sample], data.means[self._features]
        matrix = np.array([data.problem.columns[feature].take(rows) for feature in self._features]).T.copy()
        centred = np.where(np.isnan(matrix[sample]), means, matrix[sample]).T
        centred = centred - np.average(centred, axis=1, weights=weights)[:, None]
        scales = np.sqrt(np.average(centred * centred, axis=1, weights=weights))
        varied = np.flatnonzero(scales > 1e-12 * np.maximum(np.abs(means), data.deviations[self._features]))
        standardised = centred[varied] / scales[varied, None]

        entries, values = [], []
        for used, direction in _directions(standardised, self._side(rows[sample], weights, standardised), weights):
            terms = np.zeros(len(used), ENTRY)
            coefficients = direction / scales[varied[used]]
            # For readers, the term that matters most has the coefficient 1.
            terms["key"], terms["value"] = varied[used], coefficients / coefficients[np.abs(direction).argmax()]
            values.append(np.empty(len(rows)))
            combine_rows(terms, means, matrix, values[-1])
            terms["key"] = self._features[terms["key"]]
            entries.append(terms)
        if not entries:
            return NO_PROJECTIONS
        lists = np.empty((len(entries), len(rows)), np.int64)
        for projected, words in zip(values, lists, strict=True):
            sort_feature(projected, tags, False, words)
        bits = np.array([(len(terms) - 1) * math.log2(len(rows)) / 2 for terms in entries])
        return Projections(rows, entries, np.array(values), lists, bits)

    def _side(self, rows: Ints, weights: Floats, standardised: Floats) -> Flags:
        """Two groups for the fit to tell apart: high targets and low ones, or the classes by where they lie."""
        problem = self._data.problem
        if not problem.classes:
            target = problem.target[rows]
            return np.asarray(target > np.average(target, weights=weights))
        classes, class_of = np.unique(problem.labels[rows], return_inverse=True)
        if len(classes) <= 2 or not len(standardised):
            return np.asarray(class_of == 1)
        sums = np.array([np.bincount(class_of, weights * feature) for feature in standardised])
        # The axis along which the classes' centres spread most.
        along = np.linalg.svd(sums / np.sqrt(np.bincount(class_of, weights)), full_matrices=False)[2][0]
        return np.asarray(along[class_of] > 0)


def _directions(standardised: Floats, side: Flags, weights: Floats) -> Iterator[tuple[Ints, Floats]]:
    correlations = np.abs(standardised @ (weights * side))
    used = np.sort(np.argsort(-correlations, kind="stable")[: min(_MOST_FEATURES, len(side) // _ROWS_PER_FEATURE)])
    if len(used) < 2 or side.all() or not side.any():
        return
    point = _fit(standardised[used], side, weights, np.zeros(len(used) + 1))
    major = np.abs(point[1:]) > _MINOR_TERM * np.abs(point[1:]).max()
    if 2 <= np.count_nonzero(major) < len(used):
        yield used[major], _fit(standardised[used[major]], side, weights, point[np.append(True, major)])[1:]
    if major.any():
        yield used, point[1:]


def _fit(standardised: Floats, side: Flags, weights: Floats, start: Floats) -> Floats:
    """A ridge fit or, if a plane parts the two sides without error, that plane."""
    likelihood = plain_likelihood(standardised, side, weights / weights.mean())
    dense = likelihood.design.dense

    def solve(l2: float, point: Floats) -> tuple[Floats, int]:
        objective = Objective(likelihood, np.ones((1, len(dense)), bool), l2)
        # The cut is searched for afterwards, so a rough optimum will do.
        objective.tolerance = 0.01
        point = newton(objective, point, _ITERATIONS, no_progress).point
        return point, int(np.count_nonzero((point @ dense > 0) != side))

    ridge, errors = solve(1.0, start)
    if 0 < errors <= 3 + _NEARLY_SEPARABLE * len(side):
        plane, errors = solve(_FAINT_L2, ridge)
        return ridge if errors else plane
    return ridge
