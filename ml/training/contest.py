"""Choosing among algorithms by their held-out predictions, without flattering the one that is chosen."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.training.balance import rebalance
from ml.training.examples import Examples
from ml.training.held_out import HeldOut
from ml.training.pipeline import Recipe

_PARTS = 5
# Fewer rows give no standard error to trust.
_FEWEST_ROWS = 50
# In standard errors.
_HOPELESS_LEAD, _CLEAR_LEAD, _LIKELY_LEAD = 2.5, 2.0, 1.0
# Shares of the best model's gain over a constant. Below the first, a readable model is never preferred to it.
_LEAST_SHARE_OF_GAIN, _AS_GOOD_AS_ALL = 0.5, 0.99


class Contest:
    """Ranks by log-loss or squared error."""

    def __init__(self, recipes: Sequence[Recipe], held: Sequence[HeldOut], examples: Examples) -> None:
        self._held, self.metric = held, "log_loss" if examples.classes else "rmse"
        self._is_readable = [recipe.algorithm.readable for recipe in recipes]
        self._yardstick = held[0].yardstick(examples)
        request = recipes[0].request
        # Calibration undoes a rebalancing; otherwise the probabilities are meant for the rebalanced classes.
        if not request.calibration and (factors := rebalance(examples, request)[1]):
            self._yardstick = self._yardstick.rebalanced(np.array(factors))
        self._losses = np.array([self._yardstick.losses(one.outputs) for one in held])
        self._constant_losses = self._yardstick.losses(self._yardstick.baseline)

    def ranking(self, rows: Ints | None = None) -> list[int]:
        """Best first, on these of the held-out rows. A readable model goes ahead of one that is not clearly better."""
        rows = np.arange(len(self._constant_losses)) if rows is None else rows
        weights = self._yardstick.weights[rows]
        gains = (self._constant_losses[rows] - self._losses[:, rows]) @ (weights / weights.sum())
        order: list[int] = np.argsort(-gains, kind="stable").tolist()
        best = order[0]
        readable = next((index for index in order if self._is_readable[index]), best)
        if readable != best and self._is_nearly_as_good(readable, best, gains, rows):
            order.remove(readable)
            order.insert(0, readable)
        return order

    def _is_nearly_as_good(self, index: int, best: int, gains: Floats, rows: Ints) -> bool:
        if gains[index] < _LEAST_SHARE_OF_GAIN * gains[best]:
            return False
        # Two models that get every row right still differ steadily in how near to 1 they dare to go.
        if self._yardstick.has_classes and gains[index] > _AS_GOOD_AS_ALL * gains[best]:
            return True
        lead = self._yardstick.lead(self._losses[best], self._losses[index], rows)
        return len(rows) < _FEWEST_ROWS or lead <= _CLEAR_LEAD

    def hopeless(self) -> list[int]:
        """Those far behind the best of their own sort, readable or not. With more rows, the sorts may change places."""
        means = self._losses @ self._yardstick.weights
        found = []
        for index, is_readable in enumerate(self._is_readable):
            peers = [other for other, sort in enumerate(self._is_readable) if sort == is_readable]
            best = min(peers, key=means.item)
            if self._yardstick.lead(self._losses[best], self._losses[index]) > _HOPELESS_LEAD:
                found.append(index)
        return found

    def saving(self, index: int, rival: int) -> tuple[float, float]:
        """The share of the rival's log-loss or RMSE that this one saves, and its standard error."""
        yardstick, own, theirs = self._yardstick, self._losses[index], self._losses[rival]
        mine, whole = (float(np.average(losses, weights=yardstick.weights)) for losses in (own, theirs))
        if not whole:
            return 0.0, 0.0
        error = yardstick.ties.standard_error(theirs - own, yardstick.weights) / whole
        if yardstick.has_classes:
            return 1.0 - mine / whole, error
        return 1.0 - math.sqrt(mine / whole), error / 2

    def beats_constant(self, index: int) -> bool:
        return self._lead_over_constant(index) > _LIKELY_LEAD

    def all_lose_to_constant(self) -> bool:
        leads = map(self._lead_over_constant, range(len(self._held)))
        return len(self._constant_losses) >= _FEWEST_ROWS and max(leads) < -_LIKELY_LEAD

    def _lead_over_constant(self, index: int) -> float:
        return self._yardstick.lead_over_baseline(self._held[index].outputs)

    def fair_predictions(self, seed: int) -> HeldOut:
        """Each part of the rows is predicted by the algorithm that wins on the other parts."""
        first = self._held[0]
        if len(self._held) == 1:
            return first
        if 1 < len(first.sizes) < len(first.rows):
            return self._by_winners(self._held)
        # One fold, or folds of one row, are divided anew. Every row needs a part, the earliest too.
        parts = replace(self._yardstick.ties, times=None).folds(self._yardstick.target, _PARTS, seed)
        return self._by_winners(self._held, parts) if len(parts) > 1 else self._held[self.ranking()[0]]

    def _by_winners(self, held: Sequence[HeldOut], parts: Sequence[Ints | slice] = ()) -> HeldOut:
        """The parts are the folds, unless others are given."""
        first = held[0]
        outputs = first.outputs.copy()
        decisions = None if first.decisions is None else first.decisions.copy()
        for part in parts or first.folds:
            others = np.flatnonzero(~np.isin(self._held[0].rows, first.rows[part]))
            chosen = held[self.ranking(others)[0]]
            outputs[part] = chosen.outputs[part]
            if decisions is not None and chosen.decisions is not None:
                decisions[part] = chosen.decisions[part]
        stratified = first.stratified and self._by_winners([one.stratified for one in held if one.stratified])
        return first._replace(outputs=outputs, decisions=decisions, stratified=stratified)
