"""Conformal intervals from the evaluation's held-out errors, each measured against what is usual for a row like it."""

from dataclasses import replace
from typing import cast

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.features.schema import Schema
from ml.models.additive.model import AdditiveModel
from ml.models.additive.params import AdditiveParams
from ml.models.additive.smoothing import learner
from ml.models.intervals import Intervals, with_prediction
from ml.models.links import IDENTITY
from ml.models.model import Model
from ml.models.problem import Problem
from ml.models.tables import Sum, Table
from ml.training.examples import Examples
from ml.training.held_out import HeldOut
from ml.training.sampling import sampled_rows

_MOST_ROWS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 50_000, 5000, 50
_MOST_TERMS, _BINS = 8, 8
# Errors under this share of the mean one count as about that, or a lucky hit would have a vast logarithm.
_FLOOR = 0.2
_STRETCHES = np.linspace(1.0, 1.5, 11)
_EVEN_LEVELS, _HIGHEST_LEVELS = 500, 50


def fit_intervals(model: Model, examples: Examples, held: HeldOut, seed: int) -> Intervals:
    chosen = sampled_rows(len(held.rows), _MOST_ROWS, seed)
    tested, predictions = examples.take(held.rows[chosen]), held.outputs[chosen]
    matrix = np.hstack([model.terms.matrix(tested.matrix(model.inputs)), predictions])
    errors = np.abs(tested.target - predictions[:, 0])
    sizes = np.log(errors + (_FLOOR * errors.mean() or 1.0))
    schema, ties = with_prediction(model.terms.schema), replace(tested.ties, times=None)
    problem = Problem(schema, list(matrix.T), sizes, np.ones(len(sizes)), 0, seed, trial=True, ties=ties)

    # Each half is measured by the other's spread, which keeps the guarantee. New rows get the mean of the two.
    halves = ties.folds(sizes, 2, seed)
    spreads = [Sum([], np.array([sizes.mean()]))]
    ratios = errors / np.exp(sizes.mean())
    if len(halves) == 2 and min(map(len, halves)) >= _FEWEST_FITTED_ROWS:
        spreads = [_spread(problem, errors, rows) for rows in halves]
        for spread, others in zip(spreads, halves[::-1], strict=True):
            ratios[others] = errors[others] / np.exp(spread.outputs(matrix[others], IDENTITY)[:, 0])
    tables = [Table(table.axes, table.values / len(spreads)) for spread in spreads for table in spread.tables]
    mean_spread = Sum(tables, np.mean([spread.base for spread in spreads], axis=0))
    return Intervals(mean_spread, *_levels_and_factors(ratios, tested.weights))


def _spread(problem: Problem, errors: Floats, rows: Ints) -> Sum:
    """An additive model of the errors' logarithms, on the few terms that they vary with most."""
    drawn = np.random.default_rng(problem.seed).permutation(rows)[:_MOST_FITTED_ROWS]
    sample = problem.take(drawn)
    features = sample.schema.features
    telling = [
        _variation(sample.target, values, bool(one.levels))
        for one, values in zip(features, sample.columns, strict=True)
    ]
    terms = np.argsort(telling)[::-1][:_MOST_TERMS].tolist()
    narrowed = replace(
        sample, schema=Schema([features[term] for term in terms]), columns=[sample.columns[term] for term in terms]
    )
    fitted = cast(AdditiveModel, learner.fit(narrowed, AdditiveParams(interactions="none")).predictor).sum
    stretch = _best_stretch(fitted.outputs(np.column_stack(narrowed.columns), IDENTITY)[:, 0], errors[drawn])
    tables = [
        Table(tuple(replace(axis, term=terms[axis.term]) for axis in table.axes), stretch * table.values)
        for table in fitted.tables
    ]
    return Sum(tables, fitted.base)


def _best_stretch(sizes: Floats, errors: Floats) -> float:
    """The floor flattens the logarithms. This is the factor on them under which the errors are likeliest."""
    mean_ratios = np.exp(-_STRETCHES[:, None] * (sizes - sizes.mean())) @ errors
    return float(_STRETCHES[mean_ratios.argmin()])


def _variation(sizes: Floats, values: Floats, are_levels: bool) -> float:
    """The sum of squares between the term's levels or bins, less what chance would give."""
    bins = values if are_levels else np.searchsorted(np.sort(values), values) * _BINS // len(values)
    _, bin_of, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return float((np.bincount(bin_of, sizes - sizes.mean()) ** 2 / counts).sum() - len(counts) * sizes.var())


def _levels_and_factors(ratios: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A new row is one more, and may be the worst. Of many ratios, evenly spaced ones and the highest are kept."""
    order = np.argsort(ratios, kind="stable")
    levels = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
    evenly = np.linspace(0, len(order) - 1, _EVEN_LEVELS).round().astype(np.int64)
    kept = np.union1d(evenly, np.arange(len(order))[-_HIGHEST_LEVELS:])
    return levels[kept], ratios[order][kept]
