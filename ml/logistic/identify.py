"""Which coefficients the data can determine. The others are held at 0."""

from dataclasses import dataclass

import numpy as np

from ml.arrays import Flags, Floats
from ml.logistic.likelihood import Likelihood
from ml.logistic.terms import CATEGORY, Terms
from ml.threads import spans

_DEPENDENT_BELOW = 1e-11
_MOST_TERMS_COMPARED = 2000


@dataclass(frozen=True)
class Identified:
    """`support` is each term's weighted sum of squares: for a level, its weight."""

    free: Flags
    support: Floats
    references: dict[str, int]
    collinear: list[int]


def identify(terms: Terms, likelihood: Likelihood, penalised: bool) -> Identified:
    support = np.zeros((1, terms.count))
    for rows in spans(likelihood.rows, 4096):
        likelihood.design.add_sums(likelihood.weights[None, rows], rows, support, power=2)
    free = support[0] > 0.0
    if penalised:
        return Identified(free, support[0], {}, [])

    categories = np.flatnonzero(terms.factors["kind"] == CATEGORY).tolist()
    # Levels are in order of name, so the first of the commonest is taken.
    reference_of = {factor: int(np.argmax(terms.grid(support[0], factor)[:-1])) for factor in categories}
    for first, second in terms.blocks[["first", "second"]].tolist():
        grid = terms.grid(free, first, second)
        if first in reference_of:
            grid[reference_of[first], :] = False
        if second in reference_of:
            grid[:, reference_of[second]] = False
    collinear = _dependent_terms(likelihood, free) if terms.count <= _MOST_TERMS_COMPARED else []
    free[collinear] = False
    references = {terms.schema.names[factor - 1]: level for factor, level in reference_of.items()}
    return Identified(free, support[0], references, collinear)


def _dependent_terms(likelihood: Likelihood, free: Flags) -> list[int]:
    """The terms that earlier ones add up to, by a Cholesky factorisation that skips them."""
    candidates = np.flatnonzero(free)
    gram = likelihood.hessian(np.zeros((1, len(free))))[np.ix_(candidates, candidates)]
    factor, dependent = np.zeros_like(gram), []
    for place, term in enumerate(candidates):
        rest = gram[place:, place] - factor[place:, :place] @ factor[place, :place]
        if rest[0] > _DEPENDENT_BELOW * gram[place, place]:
            factor[place:, place] = rest / np.sqrt(rest[0])
        else:
            dependent.append(int(term))
    return dependent


def fill_unseen_slots(terms: Terms, coefficients: Floats, support: Floats) -> None:
    """Give the missing slot of a category that had no gaps the average of its levels, in place."""
    for first, second in terms.blocks[["first", "second"]][terms.dense_count :].tolist():
        grid = terms.grid(coefficients, first, second)
        for factor, slots in ((first, grid), (second, grid.swapaxes(0, 1))):
            weights = terms.grid(support, factor)[:, 0]
            if terms.factors["kind"][factor] == CATEGORY and weights[-1] == 0.0:
                slots[-1] = np.tensordot(weights / weights.sum(), slots, axes=1)
