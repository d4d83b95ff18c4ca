"""What the solvers minimise: the loss and the penalties, over the coefficients that are free."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.memory import Quadratic
from ml.models.linear.report import Status

_SUFFICIENT_DECREASE = 1e-4
_HALVINGS = 50
_ROUNDING = 1e-13


@dataclass
class Solution:
    """`losses` holds the objective at the start and after each iteration."""

    point: Floats
    status: Status
    losses: list[float]


class Objective:
    """A point is the vector of free coefficients. The others, such as a reference level's, stay 0.

    `l2` is one number, or one for each term.
    `past` stands in for the loss of rows that an earlier version learned from.
    """

    def __init__(
        self, likelihood: Likelihood, free: Flags, l2: float | Floats, l1: float = 0.0, past: Quadratic | None = None
    ) -> None:
        self.likelihood, self.free, self.past = likelihood, free, past
        penalised = np.nonzero(free)[1] != 0
        self.l2, self.l1 = np.broadcast_to(l2, free.shape)[free] * penalised, l1 * penalised
        self.sparse = l1 > 0
        # The least gain worth another step: a trillionth of a typical row's weight.
        self.tolerance = 1e-12 * float(likelihood.weights.mean())

    def least_gain(self, loss: float) -> float:
        """With a ridge, a gain that is lost in the rounding of the loss is not worth a pass over the rows either."""
        return max(self.tolerance, _ROUNDING * loss) if self.l2.any() else self.tolerance

    def coefficients(self, point: Floats) -> Floats:
        coefficients = np.zeros(self.free.shape)
        coefficients[self.free] = point
        return coefficients

    def evaluate(self, point: Floats, rows: Likelihood | None = None) -> tuple[float, Floats]:
        """The whole objective, and the gradient of all but its L1 penalty."""
        loss, gradient = self.unpenalised(point, rows)
        penalty = (0.5 * self.l2 * point * point + self.l1 * np.abs(point)).sum()
        return loss + float(penalty), gradient[self.free] + self.l2 * point

    def unpenalised(self, point: Floats, rows: Likelihood | None = None) -> tuple[float, Floats]:
        coefficients = self.coefficients(point)
        loss, gradient = (rows or self.likelihood).loss_and_gradient(coefficients)
        if self.past:
            past_loss, past_gradient = self.past.at(coefficients.ravel())
            return loss + past_loss, gradient + past_gradient.reshape(gradient.shape)
        return loss, gradient

    def hessian(self, point: Floats, sample: Likelihood | None = None) -> Floats:
        hessian = (sample or self.likelihood).hessian(self.coefficients(point))
        if self.past:
            hessian += self.past.matrix
        free = np.flatnonzero(self.free)
        hessian = hessian.take(free, axis=0).take(free, axis=1)
        hessian[np.diag_indices_from(hessian)] += self.l2
        return hessian

    def hessian_diagonal(self, point: Floats) -> Floats:
        diagonal = self.likelihood.hessian_diagonal(self.coefficients(point))
        if self.past:
            diagonal += self.past.diagonal.reshape(diagonal.shape)
        return np.asarray(np.maximum(diagonal[self.free] + self.l2, 1e-3 * self.tolerance))

    def steepest(self, point: Floats, gradient: Floats) -> Floats:
        """The gradient with the L1 penalty's part, which holds a coefficient at 0 until the rest outweighs it."""
        return np.where(point == 0, shrink(gradient, self.l1), gradient + self.l1 * np.sign(point))

    def search_line(
        self, point: Floats, loss: float, step: Floats, expected: float, signs: Floats | None = None
    ) -> tuple[Floats, float, Floats, bool] | None:
        """Halve the step until the loss falls enough; with `signs`, coefficients stop at 0 on the way.

        Gives the new point, its loss and gradient, and whether the step was whole.
        """
        length = 1.0
        for _ in range(_HALVINGS):
            moved = point + length * step
            if signs is not None:
                moved[moved * signs < 0] = 0.0
            new_loss, gradient = self.evaluate(moved)
            if new_loss <= loss - _SUFFICIENT_DECREASE * length * expected + _ROUNDING * abs(loss):
                return moved, new_loss, gradient, length == 1.0
            length /= 2.0
        return None


def shrink(values: Floats, amounts: Floats) -> Floats:
    """Move each value towards 0 by its amount, and no further."""
    return np.asarray(values - np.clip(values, -amounts, amounts))
