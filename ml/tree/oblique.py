"""Linear combinations for a node to split on. Logistic regression finds their directions; the kernel, their cuts."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ml.arrays import Flags, Floats, Ints, Records
from ml.logistic.design import Design
from ml.logistic.likelihood import Likelihood
from ml.logistic.newton import newton
from ml.logistic.objective import Objective
from ml.problem import no_progress
from ml.tree.layout import ENTRY
from ml.tree.presort import Presorted
from ml.tree.traversal import combine_rows
from ml.tree.words import ROW_MASK, sort_feature

# Smaller nodes get ordinary splits, which bounds the number of fits.
_SMALLEST_SHARE, _FEWEST_ROWS = 1 / 100, 4
_MOST_FEATURES, _ROWS_PER_FEATURE = 32, 2
_MOST_CLASSES = 3
# Just enough to keep the direction finite when a plane separates the classes.
_L2 = 1e-8
_ITERATIONS = 30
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
        weights = self._weights[rows] * shares
        means = data.means[self._features]
        matrix = np.stack([data.problem.columns[feature][rows] for feature in self._features], axis=1)
        centred = np.where(np.isnan(matrix), means, matrix).T
        centred = centred - np.average(centred, axis=1, weights=weights)[:, None]
        scales = np.sqrt(np.average(centred * centred, axis=1, weights=weights))
        varied = np.flatnonzero(scales > 1e-12 * np.maximum(np.abs(means), data.deviations[self._features]))
        standardised = centred[varied] / scales[varied, None]

        entries, values = [], []
        for side in self._sides(rows, weights):
            for used, direction in _directions(standardised, side, weights):
                terms = np.zeros(len(used), ENTRY)
                coefficients = direction / scales[varied[used]]
                terms["key"], terms["value"] = varied[used], coefficients / np.abs(coefficients).max()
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

    def _sides(self, rows: Ints, weights: Floats) -> list[Flags]:
        """Ways to part the rows in two: a common class from the rest, or high targets from low ones."""
        problem = self._data.problem
        if not problem.classes:
            target = problem.target[rows]
            high = target > np.average(target, weights=weights)
            return [high] if high.any() and not high.all() else []
        labels = problem.labels[rows]
        totals = np.bincount(labels, weights)
        present = np.count_nonzero(totals)
        commonest = np.argsort(-totals, kind="stable")[: min(present, _MOST_CLASSES) if present > 2 else present - 1]
        return [labels == label for label in commonest]


def _directions(standardised: Floats, side: Flags, weights: Floats) -> Iterator[tuple[Ints, Floats]]:
    correlations = np.abs(standardised @ (weights * side))
    used = np.sort(np.argsort(-correlations, kind="stable")[: min(_MOST_FEATURES, len(side) // _ROWS_PER_FEATURE)])
    if len(used) < 2:
        return
    direction = _fit(standardised[used], side, weights)
    major = used[np.abs(direction) > _MINOR_TERM * np.abs(direction).max()]
    if 2 <= len(major) < len(used) and (shorter := _fit(standardised[major], side, weights)).any():
        yield major, shorter
    if direction.any():
        yield used, direction


def _fit(standardised: Floats, side: Flags, weights: Floats) -> Floats:
    dense = np.vstack([np.ones(len(side)), standardised])
    design = Design(len(dense), np.ascontiguousarray(dense), np.empty((0, len(side)), np.int32), np.empty(0, np.int64))
    likelihood = Likelihood(design, side.astype(np.int64), weights / weights.mean())
    objective = Objective(likelihood, np.ones((1, len(dense)), bool), _L2)
    # The cut is searched for afterwards, so a rough optimum will do.
    objective.tolerance = 1e-4
    direction = newton(objective, np.zeros(len(dense)), _ITERATIONS, no_progress).point[1:]
    # The largest term is positive, for readers.
    return direction if direction[np.abs(direction).argmax()] > 0 else -direction
