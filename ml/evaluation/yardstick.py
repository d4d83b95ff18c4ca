"""Judging predictions by a proper score, against each other and against a constant."""

import math
from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.evaluation.metrics import row_losses
from ml.evaluation.ties import Ties

# A difference below this share of the losses is rounding, however steady it is.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Yardstick:
    """Rows that models are tested on. `baseline` holds what a model without features gives each."""

    target: Floats
    weights: Floats
    ties: Ties
    baseline: Floats
    # The best constant for these very rows, if each part of the baseline was learned from the other parts.
    hindsight: Floats | None = None

    @property
    def has_classes(self) -> bool:
        return len(self.baseline[0]) > 1

    def rebalanced(self, factors: Floats) -> "Yardstick":
        """For probabilities that are meant for classes whose weights were raised by these factors."""
        labels = self.target.astype(np.int64)
        weights = self.weights * factors[labels]
        shares = np.bincount(labels % len(factors), weights, len(factors)) / weights.sum()
        return Yardstick(self.target, weights, self.ties, np.broadcast_to(shares, self.baseline.shape))

    def mean(self, metric: str, outputs: Floats) -> float:
        return float(np.average(row_losses(metric, self.target, outputs, None), weights=self.weights))

    def losses(self, outputs: Floats) -> Floats:
        """Each row's squared error, or its log-loss, which unlike accuracy sees what a rare class's risk depends on.

        One row's worth of the baseline is mixed in, so that a single miss at a probability of 0 does not decide.
        """
        if not self.has_classes:
            return row_losses("rmse", self.target, outputs, None)
        softened = outputs + (self.baseline - outputs) / (len(self.target) + 1)
        return row_losses("log_loss", self.target, softened, None)

    def lead(self, losses: Floats, rival_losses: Floats, rows: Ints | None = None) -> float:
        """By how many standard errors the first losses are lower, on these rows or on all."""
        rows = np.arange(len(losses)) if rows is None else rows
        gains, weights = (rival_losses - losses)[rows], self.weights[rows]
        shares = weights / weights.sum()
        gain = float(gains @ shares)
        if abs(gain) <= _ROUNDING * float(rival_losses[rows] @ shares):
            return 0.0
        error = self.ties.take(rows).standard_error(gains, weights)
        return gain / error if error else math.copysign(math.inf, gain)

    def lead_over_baseline(self, outputs: Floats, metric: str | None = None) -> float:
        """By this metric's losses, or by its own."""

        def losses_of(predicted: Floats) -> Floats:
            return row_losses(metric, self.target, predicted, None) if metric else self.losses(predicted)

        losses = losses_of(outputs)
        lead = self.lead(losses, losses_of(self.baseline))
        if lead <= 0 or self.hindsight is None:
            return lead
        # Such a baseline leans away from the rows that it is tested on, so a mere constant can beat it steadily.
        return lead if self.lead(losses, losses_of(np.broadcast_to(self.hindsight, outputs.shape))) > 0 else 0.0

    def best_lead_over_baseline(self, outputs: Floats) -> float:
        """By its own losses, or by a second kind that a few bad misses sway less."""
        lead = self.lead_over_baseline(outputs)
        if self.has_classes:
            return max(lead, self.lead_over_baseline(outputs, "brier"))
        # The mean does not aim at the absolute error, so that alone proves nothing.
        return max(lead, self.lead_over_baseline(outputs, "mae")) if lead > 0 else lead
