"""What a wrong score costs. A loss is all that fitting knows of the target."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ml.base.arrays import Floats, Ints, Records
from ml.models.linear.softplus import log_losses_and_slopes


class Curvature(NamedTuple):
    """Each row's second derivatives: `own` by one score twice, and by two scores minus their `coupling`s' product."""

    own: Floats
    coupling: Floats | None = None


class Loss(Protocol):
    """Scores have a line for each line of coefficients, and a column for each row.

    The solvers' tolerances suit scores of the size of log-odds, so a target in other units is standardised first.
    """

    @property
    def lines(self) -> int:
        """How many scores a row has. Of several, only the differences matter."""

    @property
    def greatest_curvature(self) -> float:
        """For a row of weight 1, at any scores and in any direction."""

    @property
    def can_separate(self) -> bool:
        """Whether the loss may keep falling while coefficients grow without bound."""

    def losses_and_slopes(self, scores: Floats, target: Records) -> tuple[Floats, Floats]:
        """Each row's loss, and its derivatives by the scores. It may overwrite the scores."""

    def curvature(self, scores: Floats) -> Curvature: ...

    def best_intercepts(self, target: Records, weights: Floats) -> Floats:
        """The scores that would be best if every row got the same."""


class BinaryLogLoss:
    """The score is the log-odds of class 1."""

    lines, greatest_curvature, can_separate = 1, 0.25, True

    def losses_and_slopes(self, scores: Floats, target: Ints) -> tuple[Floats, Floats]:
        losses, slopes = np.empty(len(target)), np.empty((1, len(target)))
        log_losses_and_slopes(np.ascontiguousarray(scores[0]), target == 1, losses, slopes[0])
        return losses, slopes

    def curvature(self, scores: Floats) -> Curvature:
        lesser_odds = np.exp(-np.abs(scores))
        lesser_chances = lesser_odds / (1.0 + lesser_odds)
        return Curvature(lesser_chances * (1.0 - lesser_chances))

    def best_intercepts(self, target: Ints, weights: Floats) -> Floats:
        return _log_odds_against_first(target, weights)[-1:]


@dataclass(frozen=True)
class SoftmaxLogLoss:
    """There is a score for each class."""

    lines: int
    greatest_curvature, can_separate = 0.5, True

    def losses_and_slopes(self, scores: Floats, target: Ints) -> tuple[Floats, Floats]:
        own_cells = target * len(target) + np.arange(len(target))
        scores -= scores.max(axis=0)
        own_scores = scores.take(own_cells)
        odds = np.exp(scores, out=scores)
        totals = odds.sum(axis=0)
        slopes = np.divide(odds, totals, out=odds)
        slopes.ravel()[own_cells] -= 1.0
        return np.log(totals) - own_scores, slopes

    def curvature(self, scores: Floats) -> Curvature:
        chances = np.exp(scores - scores.max(axis=0))
        chances /= chances.sum(axis=0)
        return Curvature(chances * (1.0 - chances), chances)

    def best_intercepts(self, target: Ints, weights: Floats) -> Floats:
        return _log_odds_against_first(target, weights)


class SquaredLoss:
    """Half the squared error. The score is the value."""

    lines, greatest_curvature, can_separate = 1, 1.0, False

    def losses_and_slopes(self, scores: Floats, target: Floats) -> tuple[Floats, Floats]:
        errors = scores - target
        return 0.5 * errors[0] * errors[0], errors

    def curvature(self, scores: Floats) -> Curvature:
        return Curvature(np.ones(scores.shape))

    def best_intercepts(self, target: Floats, weights: Floats) -> Floats:
        return np.array([target @ weights / weights.sum()])


def loss_for(classes: int) -> Loss:
    if classes > 2:
        return SoftmaxLogLoss(classes)
    return BinaryLogLoss() if classes else SquaredLoss()


def _log_odds_against_first(labels: Ints, weights: Floats) -> Floats:
    logs = np.log(np.bincount(labels, weights))
    return np.asarray(logs - logs[0])
