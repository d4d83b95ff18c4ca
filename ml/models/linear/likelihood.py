"""The summed log-loss of a design and its derivatives. One line of coefficients is binary; several are a softmax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.threads import run_each, spans
from ml.models.linear.design import Design

# Rows are summed in a fixed number of lanes, so that the result does not depend on the number of threads.
_LANES = 8
_CELLS_AT_ONCE = 400_000


@dataclass(frozen=True)
class Likelihood:
    design: Design
    labels: Ints
    weights: Floats

    @property
    def rows(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints, weight_factor: float = 1.0) -> "Likelihood":
        return Likelihood(self.design.take(rows), self.labels[rows], self.weights[rows] * weight_factor)

    def sample(self, coefficients: int, least: int = 8000) -> "Likelihood | None":
        """Enough rows for a Hessian of this size, if that is far fewer than all."""
        wanted = max(least, 30 * coefficients)
        if self.rows < 3 * wanted:
            return None
        return self.take(np.sort(np.random.default_rng(0).choice(self.rows, wanted, replace=False)), self.rows / wanted)

    def loss_and_gradient(self, coefficients: Floats) -> tuple[float, Floats]:
        def add(rows: slice, total: Floats) -> None:
            residuals = _binary_residuals if len(coefficients) == 1 else _softmax_residuals
            losses, residual = residuals(self.design.scores(coefficients, rows), self.labels[rows])
            residual *= self.weights[rows]
            total[-1] += losses @ self.weights[rows]
            self.design.add_sums(residual, rows, total[:-1].reshape(coefficients.shape))

        total = self._sum(add, coefficients.size + 1, self._row_cost(len(coefficients)))
        return float(total[-1]), total[:-1].reshape(coefficients.shape)

    def hessian(self, coefficients: Floats) -> Floats:
        """Rows and columns are in the order of `coefficients.ravel()`."""
        lines, terms = coefficients.shape

        def add(rows: slice, total: Floats) -> None:
            hessian = total.reshape(lines * terms, lines * terms)
            amounts = self.design.written_out(rows)
            chances, variances = _chances_and_variances(self.design.scores(coefficients, rows))
            if lines > 1:
                mixed = ((chances * np.sqrt(self.weights[rows]))[:, None] * amounts).reshape(lines * terms, -1)
                between = mixed @ mixed.T
                for own in spans(lines * terms, terms):
                    between[own, own] = 0.0
                hessian -= between
            for own, variance in zip(spans(lines * terms, terms), variances, strict=True):
                scaled = amounts * np.sqrt(variance * self.weights[rows])
                hessian[own, own] += scaled @ scaled.T

        size = coefficients.size
        # Large Hessians get fewer copies, and enough rows at once to make each update worth its memory traffic.
        return self._sum(add, size * size, min(size, 400), _LANES if size < 500 else 2).reshape(size, size)

    def hessian_diagonal(self, coefficients: Floats) -> Floats:
        def add(rows: slice, total: Floats) -> None:
            _, variances = _chances_and_variances(self.design.scores(coefficients, rows))
            self.design.add_sums(variances * self.weights[rows], rows, total.reshape(coefficients.shape), power=2)

        return self._sum(add, coefficients.size, self._row_cost(len(coefficients))).reshape(coefficients.shape)

    def _row_cost(self, lines: int) -> int:
        return len(self.design.dense) + len(self.design.codes) + 3 * lines

    def _sum(self, add: Callable[[slice, Floats], None], size: int, row_cost: int, lanes: int = _LANES) -> Floats:
        pieces = spans(self.rows, max(_CELLS_AT_ONCE // row_cost, 256))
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


def _binary_residuals(scores: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each row's loss, and its derivative by the score. Both stay accurate for rows that are almost certain."""
    signs = 1.0 - 2.0 * labels
    against = scores[0] * signs
    softplus = np.log1p(np.exp(-np.abs(against)))
    residuals = signs * np.exp(np.minimum(against, 0.0) - softplus)
    return softplus + np.maximum(against, 0.0), residuals[None]


def _softmax_residuals(scores: Floats, labels: Ints) -> tuple[Floats, Floats]:
    own = labels * len(labels) + np.arange(len(labels))
    scores -= scores.max(axis=0)
    own_scores = scores.take(own)
    chances = np.exp(scores, out=scores)
    totals = chances.sum(axis=0)
    chances /= totals
    chances.ravel()[own] -= 1.0
    return np.log(totals) - own_scores, chances


def _chances_and_variances(scores: Floats) -> tuple[Floats, Floats]:
    if len(scores) == 1:
        small = np.exp(-np.abs(scores))
        chances = small / (1.0 + small)
    else:
        chances = np.exp(scores - scores.max(axis=0))
        chances /= chances.sum(axis=0)
    return chances, chances * (1.0 - chances)


def plain_likelihood(features: Floats, side: Flags, weights: Floats) -> Likelihood:
    """Of a binary model with an intercept, on features that are used as they are, one in each line."""
    dense = np.ascontiguousarray(np.vstack([np.ones(len(side)), features]))
    design = Design(len(dense), dense, np.empty((0, len(side)), np.int32), np.empty(0, np.int64))
    return Likelihood(design, side.astype(np.int64), weights)
