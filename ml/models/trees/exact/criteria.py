"""Impurity. A tally holds class weights, or for regression the weight and the weighted sum of the target.

A mass is an impurity times its weight, so the gain of a split is the mass that it removes.
"""

import math

from ml.base.arrays import Floats
from ml.base.kernels import routine

GINI, ENTROPY, SQUARED_ERROR = range(3)
# Scores closer than this share of their scale are tied.
TOLERANCE = 1e-12


@routine
def xlog2x(value: float) -> float:
    return value * math.log2(value) if value > 0.0 and value != 1.0 else 0.0


@routine
def weight_of(tally: Floats, criterion: int) -> float:
    if criterion == SQUARED_ERROR:
        return float(tally[0])
    weight = 0.0
    for part in tally:
        weight += part
    return weight


@routine
def _term(part: float, criterion: int) -> float:
    return xlog2x(part) if criterion == ENTROPY else part * part


@routine
def _mass(weight: float, terms: float, criterion: int) -> float:
    if weight <= 0.0:
        return 0.0
    if criterion == ENTROPY:
        return xlog2x(weight) - terms
    # Squared error leaves out the sum of squares, which no split changes.
    return (weight if criterion == GINI else 0.0) - terms / weight


@routine
def mass_of(tally: Floats, criterion: int) -> float:
    terms = 0.0
    for index in range(1 if criterion == SQUARED_ERROR else 0, len(tally)):
        terms += _term(tally[index], criterion)
    return _mass(weight_of(tally, criterion), terms, criterion)


@routine
def mass_after_split(left: Floats, whole: Floats, left_weight: float, weight: float, criterion: int) -> float:
    left_terms = right_terms = 0.0
    for index in range(1 if criterion == SQUARED_ERROR else 0, len(left)):
        left_terms += _term(left[index], criterion)
        right_terms += _term(whole[index] - left[index], criterion)
    return _mass(left_weight, left_terms, criterion) + _mass(weight - left_weight, right_terms, criterion)


@routine
def clear(tally: Floats) -> None:
    for index in range(len(tally)):
        tally[index] = 0.0


@routine
def copy(source: Floats, target: Floats) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@routine
def add(source: Floats, factor: float, target: Floats) -> None:
    for index in range(len(source)):
        target[index] += factor * source[index]
