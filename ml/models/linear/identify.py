"""Which coefficients the data can determine. The others are held at 0."""

from dataclasses import dataclass, field

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.threads import spans
from ml.models.linear.basis import CATEGORY, Basis
from ml.models.linear.design import Design
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.losses import BinaryLogLoss
from ml.models.linear.memory import Memory
from ml.models.linear.references import by_factor, settled_references

_DEPENDENT_BELOW = 1e-11
_MOST_TERMS_COMPARED = 3000


@dataclass(frozen=True)
class Identified:
    """`support` is each term's weighted sum of squares: for a level, its weight.

    `collinear` are the terms that earlier ones add up to, and `entangled` holds those earlier ones as well.
    """

    free: Flags
    support: Floats
    references: dict[str, int]
    collinear: list[int] = field(default_factory=list)
    entangled: list[int] = field(default_factory=list)


def identify(
    basis: Basis, design: Design, weights: Floats, penalised: bool, past: Memory | None, references: dict[str, int]
) -> Identified:
    """`references` are the levels that the request or an earlier version chose."""
    support = past.support.copy() if past else np.zeros(basis.count)
    for rows in spans(len(weights), 4096):
        design.add_sums(weights[None, rows], rows, support[None], power=2)
    free = support > 0.0
    references = settled_references(basis, support, references)
    if penalised:
        return Identified(free, support, references)

    _hold_levels(basis, free, by_factor(basis, references))
    if basis.count > _MOST_TERMS_COMPARED:
        return Identified(free, support, references)
    collinear, entangled = _dependent_terms(_gram(design, weights, past), free)
    free[collinear] = False
    return Identified(free, support, references, collinear, entangled)


def _hold_levels(basis: Basis, free: Flags, level_of_factor: dict[int, int]) -> None:
    for first, second in basis.blocks[["first", "second"]].tolist():
        grid = basis.grid(free, first, second)
        if first in level_of_factor:
            grid[level_of_factor[first], :] = False
        if second in level_of_factor:
            grid[:, level_of_factor[second]] = False


def _gram(design: Design, weights: Floats, past: Memory | None) -> Floats:
    """The terms' sums of products. Which terms depend on others is the same under any loss."""
    # At even odds this loss curves alike in every row, whatever the target.
    any_target = np.zeros(len(weights), np.int8)
    gram = Likelihood(BinaryLogLoss(), design, any_target, weights).hessian(np.zeros((1, design.count)))
    if past:
        earlier, last_line = past.quadratics[-1], slice(-design.count, None)
        gram += earlier.curvature[last_line, last_line] if earlier.is_full else np.diag(earlier.curvature[last_line])
    return gram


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
    # Each skipped term as a sum of the kept ones.
    multiples = np.linalg.solve(gram[np.ix_(kept, kept)], gram[np.ix_(kept, ~kept)])
    entangled = ~kept
    entangled[kept] = np.abs(multiples).max(axis=1) > 1e-5
    return candidates[~kept].tolist(), candidates[entangled].tolist()


def fill_unseen_slots(basis: Basis, coefficients: Floats, support: Floats) -> None:
    """Give the missing slot of a category that had no gaps the average of its levels, in place."""
    for first, second in basis.blocks[["first", "second"]][basis.dense_count :].tolist():
        grid = basis.grid(coefficients, first, second)
        for factor, slots in ((first, grid), (second, grid.swapaxes(0, 1))):
            weights = basis.grid(support, factor)[:, 0]
            if basis.factors["kind"][factor] == CATEGORY and weights[-1] == 0.0:
                slots[-1] = np.tensordot(weights / weights.sum(), slots, axes=1)
