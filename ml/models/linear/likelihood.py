"""A loss summed over the rows of a design, and its derivatives by the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.threads import run_each, spans
from ml.models.linear.design import Design
from ml.models.linear.losses import BinaryLogLoss, Loss

# Rows are summed in a fixed number of lanes, so that the result does not depend on the number of threads.
_LANES = 8
_CELLS_AT_ONCE = 400_000


@dataclass(frozen=True)
class Likelihood:
    loss: Loss
    design: Design
    target: Records
    weights: Floats

    @property
    def rows(self) -> int:
        return len(self.target)

    def take(self, rows: Ints, weight_factor: float = 1.0) -> "Likelihood":
        weights = self.weights[rows] * weight_factor
        return Likelihood(self.loss, self.design.take(rows), self.target[rows], weights)

    def sample(self, coefficients: int, least: int = 8000) -> "Likelihood | None":
        """Enough rows for a Hessian of this size, if that is far fewer than all."""
        wanted = max(least, 30 * coefficients)
        if self.rows < 3 * wanted:
            return None
        chosen = np.random.default_rng(0).choice(self.rows, wanted, replace=False)
        return self.take(np.sort(chosen), self.rows / wanted)

    def loss_and_gradient(self, coefficients: Floats) -> tuple[float, Floats]:
        def add(rows: slice, total: Floats) -> None:
            scores = self.design.scores(coefficients, rows)
            losses, slopes = self.loss.losses_and_slopes(scores, self.target[rows])
            slopes *= self.weights[rows]
            total[-1] += losses @ self.weights[rows]
            self.design.add_sums(slopes, rows, total[:-1].reshape(coefficients.shape))

        total = self._sum(add, coefficients.size + 1, self._row_cost(len(coefficients)))
        return float(total[-1]), total[:-1].reshape(coefficients.shape)

    def gradients_by_row(self, coefficients: Floats) -> Floats:
        """Of a few rows: a column for each, in the order of `coefficients.ravel()`."""
        rows = slice(0, self.rows)
        slopes = self.loss.losses_and_slopes(self.design.scores(coefficients, rows), self.target)[1] * self.weights
        return (slopes[:, None] * self.design.written_out(rows)).reshape(coefficients.size, self.rows)

    def hessian(self, coefficients: Floats) -> Floats:
        """Rows and columns are in the order of `coefficients.ravel()`."""
        lines, terms = coefficients.shape

        def add(rows: slice, total: Floats) -> None:
            hessian = total.reshape(lines * terms, lines * terms)
            amounts = self.design.written_out(rows)
            curvature = self.loss.curvature(self.design.scores(coefficients, rows))
            if curvature.coupling is not None:
                coupling = curvature.coupling * np.sqrt(self.weights[rows])
                mixed = (coupling[:, None] * amounts).reshape(lines * terms, -1)
                between = mixed @ mixed.T
                for own in spans(lines * terms, terms):
                    between[own, own] = 0.0
                hessian -= between
            for own, bends in zip(spans(lines * terms, terms), curvature.own, strict=True):
                scaled = amounts * np.sqrt(bends * self.weights[rows])
                hessian[own, own] += scaled @ scaled.T

        size = coefficients.size
        # Large Hessians get fewer copies, and enough rows at once to make each update worth its memory traffic.
        lanes, row_cost = _LANES if size < 500 else 2, min(size, 400)
        return self._sum(add, size * size, row_cost, lanes).reshape(size, size)

    def hessian_diagonal(self, coefficients: Floats) -> Floats:
        def add(rows: slice, total: Floats) -> None:
            bends = self.loss.curvature(self.design.scores(coefficients, rows)).own
            self.design.add_sums(bends * self.weights[rows], rows, total.reshape(coefficients.shape), power=2)

        return self._sum(add, coefficients.size, self._row_cost(len(coefficients))).reshape(coefficients.shape)

    def _row_cost(self, lines: int) -> int:
        return len(self.design.dense) + len(self.design.codes) + 3 * lines

    def _sum(self, add: Callable[[slice, Floats], None], size: int, row_cost: int, lanes: int = _LANES) -> Floats:
        # Each dense term is read in runs of so many rows, which are slow to fetch if they are many and short.
        fewest_rows = min(max(len(self.design.dense), 256), 1024)
        pieces = spans(self.rows, max(_CELLS_AT_ONCE // row_cost, fewest_rows))
        lanes = min(lanes, len(pieces))

        def sum_lane(lane: int) -> Floats:
            total = np.zeros(size)
            for rows in pieces[lane::lanes]:
                add(rows, total)
            return total

        total, *others = run_each(sum_lane, range(lanes), lanes > 1)
        for other in others:
            total += other
        return total


def plain_likelihood(features: Floats, side: Flags, weights: Floats) -> Likelihood:
    """Of a binary model with an intercept, on features that are used as they are, one in each line."""
    dense = np.ascontiguousarray(np.vstack([np.ones(len(side)), features]))
    design = Design(len(dense), dense, np.empty((0, len(side)), np.int32), np.empty(0, np.int64))
    return Likelihood(BinaryLogLoss(), design, side.astype(np.int64), weights)
