"""Choosing among algorithms by their held-out predictions, without flattering the one that is chosen."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.evaluation.metrics import row_losses
from ml.evaluation.resampling import deal
from ml.training.balance import rebalance
from ml.training.examples import Examples
from ml.training.pipeline import HeldOut, Recipe

_GROUPS = 5
# Fewer rows give no standard error to trust.
_FEWEST_ROWS = 50


class Contest:
    """Ranks by Brier score or squared error, which are steadier than accuracy."""

    def __init__(self, recipes: Sequence[Recipe], held: Sequence[HeldOut], examples: Examples) -> None:
        self._held = held
        self._is_readable = [recipe.algorithm.readable for recipe in recipes]
        rows = held[0].rows
        self._target = examples.target[rows]
        request = recipes[0].request
        # Calibration undoes a rebalancing; otherwise the probabilities are meant for the rebalanced classes.
        self._weights = (examples.weights if request.calibration else rebalance(examples, request)[0])[rows]
        metric = "brier" if examples.classes else "rmse"
        self._losses = np.array([row_losses(metric, self._target, one.outputs, one.decisions) for one in held])
        self._losses /= self._losses.max() or 1.0

    def ranking(self, rows: Flags | slice = slice(None)) -> list[int]:
        """Best first. A model that people cannot read must win by more than two standard errors."""
        losses, shares = self._losses[:, rows], self._weights[rows] / self._weights[rows].sum()
        order: list[int] = np.argsort(losses @ shares, kind="stable").tolist()
        best = order[0]
        best_readable = next((index for index in order if self._is_readable[index]), best)
        if not _is_clear_lead(losses[best_readable] - losses[best], shares):
            order.remove(best_readable)
            order.insert(0, best_readable)
        return order

    def fair_predictions(self, folds: list[Ints], seed: int) -> HeldOut:
        """Each group of rows is predicted by the algorithm that wins on the other groups."""
        if len(self._held) == 1 or len(self._target) < 2:
            return self._held[self.ranking()[0]]
        groups, first = self._groups(folds, seed), self._held[0]
        outputs = first.outputs.copy()
        decisions = None if first.decisions is None else first.decisions.copy()
        for group in np.unique(groups):
            own = groups == group
            chosen = self._held[self.ranking(~own)[0]]
            outputs[own] = chosen.outputs[own]
            if decisions is not None and chosen.decisions is not None:
                decisions[own] = chosen.decisions[own]
        return first._replace(outputs=outputs, decisions=decisions)

    def _groups(self, folds: list[Ints], seed: int) -> Ints:
        """For each held-out row, its fold, or its part of the only one."""
        if len(folds) == 1:
            return deal(self._target, _GROUPS, seed)
        return np.repeat(np.arange(len(folds)), [len(fold) for fold in folds])


def _is_clear_lead(leads: Floats, shares: Floats) -> bool:
    """Whether the weighted mean of the rows' leads is more than two standard errors."""
    mean = leads @ shares
    standard_error = np.linalg.norm((leads - mean) * shares)
    return len(leads) >= _FEWEST_ROWS and bool(mean > 2.0 * standard_error)
