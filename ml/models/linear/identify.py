"""Which coefficients the data can determine. The others are held at 0."""

from dataclasses import dataclass, field

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.threads import spans
from ml.models.linear.basis import CATEGORY, Terms
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.memory import Memory

_DEPENDENT_BELOW = 1e-11
_MOST_TERMS_COMPARED = 3000


@dataclass(frozen=True)
class Identified:
    """`support` is each term's weighted sum of squares: for a level, its weight.

    `collinear` are the terms that earlier ones add up to, and `entangled` holds those earlier ones as well.
    """

    free: Flags
    support: Floats
    references: dict[str, int] = field(default_factory=dict)
    collinear: list[int] = field(default_factory=list)
    entangled: list[int] = field(default_factory=list)


def identify(
    terms: Terms, likelihood: Likelihood, penalised: bool, past: Memory | None, references: dict[str, int]
) -> Identified:
    support = past.support.copy() if past else np.zeros(terms.count)
    for rows in spans(likelihood.rows, 4096):
        likelihood.design.add_sums(likelihood.weights[None, rows], rows, support[None], power=2)
    free = support > 0.0
    if penalised:
        return Identified(free, support)

    reference_of = {}
    for factor in np.flatnonzero(terms.factors["kind"] == CATEGORY).tolist():
        # Levels are in order of name, so the first of the commonest is taken.
        commonest = int(np.argmax(terms.grid(support, factor)[:-1]))
        reference_of[factor] = references.get(terms.schema.names[factor - 1], commonest)
    for first, second in terms.blocks[["first", "second"]].tolist():
        grid = terms.grid(free, first, second)
        if first in reference_of:
            grid[reference_of[first], :] = False
        if second in reference_of:
            grid[:, reference_of[second]] = False
    references = {terms.schema.names[factor - 1]: level for factor, level in reference_of.items()}
    if terms.count > _MOST_TERMS_COMPARED:
        return Identified(free, support, references)
    gram = likelihood.hessian(np.zeros((1, terms.count)))
    if past:
        last = past.quadratics[-1]
        own = slice(-terms.count, None)
        gram += last.curvature[own, own] if last.curvature.ndim == 2 else np.diag(last.curvature[own])
    collinear, entangled = _dependent_terms(gram, free)
    free[collinear] = False
    return Identified(free, support, references, collinear, entangled)


def _dependent_terms(gram: Floats, free: Flags) -> tuple[list[int], list[int]]:
    """By a Cholesky factorisation that skips them."""
    candidates = np.flatnonzero(free)
    gram = gram[np.ix_(candidates, candidates)]
    factor = np.zeros_like(gram)
    for place in range(len(gram)):
        rest = gram[place:, place] - factor[place:, :place] @ factor[place, :place]
        if rest[0] > _DEPENDENT_BELOW * gram[place, place]:
            factor[place:, place] = rest / np.sqrt(rest[0])
    kept = np.diag(factor) > 0
    if kept.all():
        return [], []
    entangled = ~kept
    entangled[kept] = np.abs(np.linalg.solve(gram[np.ix_(kept, kept)], gram[np.ix_(kept, ~kept)])).max(axis=1) > 1e-5
    return candidates[~kept].tolist(), candidates[entangled].tolist()


def fill_unseen_slots(terms: Terms, coefficients: Floats, support: Floats) -> None:
    """Give the missing slot of a category that had no gaps the average of its levels, in place."""
    for first, second in terms.blocks[["first", "second"]][terms.dense_count :].tolist():
        grid = terms.grid(coefficients, first, second)
        for factor, slots in ((first, grid), (second, grid.swapaxes(0, 1))):
            weights = terms.grid(support, factor)[:, 0]
            if terms.factors["kind"][factor] == CATEGORY and weights[-1] == 0.0:
                slots[-1] = np.tensordot(weights / weights.sum(), slots, axes=1)
