"""How well each candidate penalty suits a group of terms, with the loss taken as quadratic around a fit.

A ridge is a normal prior on the coefficients, so the rows have a marginal likelihood under it: the evidence. Its slope
by the penalty's logarithm is half of the group's degrees of freedom less the penalty times its squared coefficients.

A term's `pull` is the loss's downward slope were its coefficient 0, and its `bend` the loss's curvature. Both are for
rows of weight 1 that are independent.
"""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.kernels import vector_kernel

# Two to each doubling. Under the weakest a usual coefficient is 4, and under the strongest 0.001.
CANDIDATES = 2.0 ** (np.arange(-8, 41) / 2)
_STEP = np.log(2.0) / 2
_TINY = 1e-300


class Numbers(NamedTuple):
    """A group of dense terms, as they were fitted under `penalty`."""

    penalty: float
    # The eigenvalues of the curvature among them, each of which stands for `repeats`.
    spectrum: Floats
    repeats: float
    # The sum of the coefficients' squares, and the curvature in their direction.
    size: float
    bend: float
    # The curvature by the intercepts.
    whole_bend: float


def of_numbers(numbers: Numbers, worth: float) -> Floats:
    """The evidence for each candidate, up to a constant.

    Rows that are each `worth` less than an independent one need a penalty that much stronger for the same prior.
    """
    freedom = numbers.repeats * (numbers.spectrum / (numbers.spectrum + CANDIDATES[:, None])).sum(axis=1)
    sizes = numbers.size * ((numbers.bend + numbers.penalty) / (numbers.bend + CANDIDATES)) ** 2
    # With nearly as many terms as rows, the quadratic asks for too much: the posterior's mean lies beyond its mode,
    # by about MacKay's factor for a score of this variance. The mode is what predicts, so it counts once of twice.
    score_variances = freedom / (numbers.whole_bend + _TINY)
    sizes *= np.sqrt(1.0 + np.pi / 8 * score_variances)
    return _integrated(freedom - worth * CANDIDATES * sizes)


def of_levels(pulls: Floats, bends: Floats, edges: Ints) -> Floats:
    """The evidence of each block of levels for each candidate, up to a constant."""
    balances = np.zeros((len(edges) - 1, len(CANDIDATES)))
    _balance_levels(pulls, bends, edges, CANDIDATES, balances)
    return _integrated(balances)


def _integrated(balances: Floats) -> Floats:
    """By the trapezoid rule, from twice the evidence's slopes."""
    return np.asarray((np.cumsum(balances, axis=-1) - balances / 2) * (_STEP / 2))


@vector_kernel
def _balance_levels(pulls: Floats, bends: Floats, edges: Ints, candidates: Floats, balances: Floats) -> None:
    for block in range(len(balances)):
        for line in range(len(pulls)):
            pull, bend = pulls[line, edges[block] : edges[block + 1]], bends[line, edges[block] : edges[block + 1]]
            for place, penalty in enumerate(candidates):
                kept, kept_squares, total, crossed, size = _TINY, 0.0, 0.0, 0.0, 0.0
                for level in range(len(pull)):
                    inverse = 1.0 / (bend[level] + penalty)
                    share, coefficient = bend[level] * inverse, pull[level] * inverse
                    kept += share
                    kept_squares += share * share
                    total += coefficient
                    crossed += share * coefficient
                    size += coefficient * coefficient
                # What the levels have in common goes to the intercept, which is free.
                common = total / kept
                size += common * (common * kept_squares - 2.0 * crossed)
                balances[block, place] += kept - kept_squares / kept - penalty * size


def held_out_gains(learned: tuple[Floats, Floats], tested: tuple[Floats, Floats], edges: Ints) -> Floats:
    """For each block of levels and each candidate, how far what some rows teach lowers the loss of others.

    Each side is its pulls and its bends.
    """
    gains = np.zeros((len(edges) - 1, len(CANDIDATES)))
    _gain_by_levels(*learned, *tested, edges, CANDIDATES, gains)
    return gains


@vector_kernel
def _gain_by_levels(
    pulls: Floats, bends: Floats, test_pulls: Floats, test_bends: Floats, edges: Ints, candidates: Floats, gains: Floats
) -> None:
    """Each side has an intercept of its own, so that a drift of all the rows is held against no level."""
    for block in range(len(gains)):
        levels = slice(edges[block], edges[block + 1])
        for line in range(len(pulls)):
            pull, bend = pulls[line, levels], bends[line, levels]
            test_pull, test_bend = test_pulls[line, levels], test_bends[line, levels]
            for place, penalty in enumerate(candidates):
                kept, total = _TINY, 0.0
                for level in range(len(pull)):
                    inverse = 1.0 / (bend[level] + penalty)
                    kept += bend[level] * inverse
                    total += pull[level] * inverse
                common, gain, pull_left, whole_bend = total / kept, 0.0, 0.0, _TINY
                for level in range(len(pull)):
                    coefficient = (pull[level] - common * bend[level]) / (bend[level] + penalty)
                    gain += coefficient * (test_pull[level] - 0.5 * test_bend[level] * coefficient)
                    pull_left += test_pull[level] - test_bend[level] * coefficient
                    whole_bend += test_bend[level]
                gains[block, place] += gain + 0.5 * pull_left * (pull_left / whole_bend)
