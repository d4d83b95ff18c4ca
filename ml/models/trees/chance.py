"""Telling the terms that help on unseen rows from those that chance favoured."""

import math

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.models.problem import Problem

# In standard errors: the gain that chance may well give a term, and the gain that shows that anything was learned.
_CHANCE, _PROOF = 2.0, 3.0


def beyond_chance(by_row: Floats, rows: Ints, problem: Problem, impurity: float) -> Floats:
    """Each term's mean gain, less the nearer it is to chance. All are 0 unless something was surely learned.

    `impurity` is a constant's loss, as a mean by the rows' weights.
    """
    ties, weights = problem.ties.take(rows), problem.weights[rows]
    gains = np.maximum(np.average(by_row, axis=0, weights=weights), 0.0)
    helpful = np.flatnonzero(gains)
    errors = np.array([ties.standard_error(by_row[:, term], weights) for term in helpful])
    doubts = errors / gains[helpful]

    in_all = by_row.sum(axis=1)
    total = np.average(in_all, weights=weights)
    # The luckiest of many terms is luckier than one alone.
    proof_for_one = math.sqrt(_PROOF**2 + math.log(len(gains)))
    all_may_be_luck = total <= _PROOF * ties.standard_error(in_all, weights)
    each_may_be_luck = np.all(proof_for_one * doubts >= 1.0)
    if all_may_be_luck and each_may_be_luck:
        # A handful of rows of a rare class prove little, but chance does not explain a large part of the target.
        return gains if total > impurity / 4 else np.zeros(len(gains))
    gains[helpful] *= np.maximum(1.0 - (_CHANCE * doubts) ** 2, 0.0)
    return gains
