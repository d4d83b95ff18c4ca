"""What the solvers minimise: the log-loss and the penalties, over the coefficients that are free."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ml.arrays import Flags, Floats
from ml.logistic.likelihood import Likelihood

Status = Literal["converged", "max_iterations", "stalled", "separation"]


@dataclass
class Solution:
    """`losses` holds the objective at the start and after each iteration."""

    point: Floats
    status: Status
    losses: list[float]
    last_step: Floats = field(default_factory=lambda: np.zeros(0))


class Objective:
    """A point is the vector of free coefficients. The others, such as a reference level's, stay 0."""

    def __init__(self, likelihood: Likelihood, free: Flags, l2: float) -> None:
        self.likelihood, self.free = likelihood, free
        self.penalised = np.nonzero(free)[1] != 0
        self.l2 = l2 * self.penalised
        # The least gain worth another step: a trillionth of a typical row's weight.
        self.tolerance = 1e-12 * float(likelihood.weights.mean())

    def coefficients(self, point: Floats) -> Floats:
        coefficients = np.zeros(self.free.shape)
        coefficients[self.free] = point
        return coefficients

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        loss, gradient = self.likelihood.loss_and_gradient(self.coefficients(point))
        return loss + 0.5 * float(self.l2 @ (point * point)), gradient[self.free] + self.l2 * point

    def hessian(self, point: Floats, sample: Likelihood | None = None) -> Floats:
        hessian = (sample or self.likelihood).hessian(self.coefficients(point))
        free = np.flatnonzero(self.free)
        hessian = hessian.take(free, axis=0).take(free, axis=1)
        hessian[np.diag_indices_from(hessian)] += self.l2
        return hessian

    def hessian_diagonal(self, point: Floats) -> Floats:
        return np.asarray(self.likelihood.hessian_diagonal(self.coefficients(point))[self.free] + self.l2)
