"""Predictions for rows that a model had not seen, and their scores."""

import math
import statistics
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.evaluation.metrics import DECISION_METRICS, RANKING_METRICS, Metrics, measure, row_losses
from ml.evaluation.ranking import area_influences, counts_above
from ml.evaluation.yardstick import Yardstick
from ml.models.model import Model
from ml.training.examples import Examples


class HeldOut(NamedTuple):
    """The rows of one fold after another. `unlearned` counts those whose class the fold's model had not seen."""

    rows: Ints
    outputs: Floats
    decisions: Ints | None
    sizes: list[int]
    # For each fold, what its training rows tell without a feature.
    constants: Floats
    unlearned: int = 0
    # If the folds are too small to hold several classes: the same recipe, on larger folds that do.
    stratified: "HeldOut | None" = None

    @classmethod
    def of(cls, model: Model, learned: Examples, rows: Ints, outputs: Floats) -> "HeldOut":
        """As one fold, for a model of the `learned` rows."""
        decisions = model.decide(outputs) if model.classes else None
        return cls(rows, outputs, decisions, [len(rows)], learned.constant()[None])

    @property
    def folds(self) -> list[slice]:
        ends = np.cumsum(self.sizes).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self.sizes, strict=True)]

    @property
    def baseline(self) -> Floats:
        """The outputs of a model that uses no feature."""
        return np.repeat(self.constants, self.sizes, axis=0)

    def yardstick(self, examples: Examples) -> Yardstick:
        rows = self.rows
        hindsight = examples.constant() if self._takes_turns(examples) else None
        return Yardstick(
            examples.target[rows], examples.weights[rows], examples.ties.take(rows), self.baseline, hindsight
        )

    def measured(self, examples: Examples) -> Metrics:
        metrics = self._measured_by_fold(examples)
        if self.stratified:
            _undo_tipping(metrics, self.stratified._measured_by_fold(examples))
        if examples.classes:
            self._add_class_baselines(metrics, examples)
        else:
            self._add_value_baselines(metrics, examples)
        metrics["standard_error"] = self.standard_errors(metrics, examples)
        return metrics

    def _measured_by_fold(self, examples: Examples) -> Metrics:
        return measure(examples.target[self.rows], self._weights(examples), self.outputs, self.decisions, self.folds)

    def _weights(self, examples: Examples) -> Floats:
        """A row that is in several folds shares its weight among them."""
        return np.asarray(examples.weights[self.rows] / np.bincount(self.rows)[self.rows])

    def _takes_turns(self, examples: Examples) -> bool:
        """Whether each fold was learned from all the others, so that what it lacks, they have too much of."""
        return len(self.sizes) > 1 and examples.ties.times is None

    def _add_class_baselines(self, metrics: Metrics, examples: Examples) -> None:
        target, weights = examples.target[self.rows], self._weights(examples)
        losses = row_losses("log_loss", target, self.baseline, None)
        metrics["baseline_log_loss"] = float(np.average(losses, weights=weights))
        # Between level classes, folds that take turns would each vote against their own rows.
        if not self._takes_turns(examples):
            commonest = np.repeat(self.constants.argmax(axis=1), self.sizes)
            metrics["baseline_accuracy"] = float(np.average(commonest == target, weights=weights))

    def _add_value_baselines(self, metrics: Metrics, examples: Examples) -> None:
        target, weights = examples.target[self.rows], self._weights(examples)

        def error_of(predicted: Floats) -> float:
            return math.sqrt(np.average((target - predicted) ** 2, weights=weights))

        metrics["baseline_rmse"] = spread = error_of(self.baseline[:, 0])
        if not self._takes_turns(examples):
            # Later rows are measured against their own mean, and get no credit for the differences between periods.
            varied = [fold for fold in self.folds if np.ptp(target[fold]) > 0]
            means = [np.average(target[fold], weights=weights[fold]) for fold in self.folds]
            spread = error_of(np.repeat(means, self.sizes)) if varied else 0.0
        if metrics["r2"] is not None and spread > 0:
            metrics["r2"] = 1.0 - (metrics["rmse"] / spread) * (metrics["rmse"] / spread)

    def standard_errors(self, metrics: Metrics, examples: Examples) -> dict[str, float]:
        target, ties = examples.target[self.rows], examples.ties.take(self.rows)

        def error_of(metric: str) -> float:
            losses, weights = row_losses(metric, target, self.outputs, None), self._weights(examples)
            error = ties.standard_error(losses, weights)
            if ties.times is None:
                return error
            return max(error, _error_for_next([np.average(losses[fold], weights=weights[fold]) for fold in self.folds]))

        if not examples.classes:
            # A root changes by half as much as its square, in proportion.
            return {"rmse": error_of("rmse") / (2.0 * metrics["rmse"] or 1.0)}
        errors = {metric: error_of(metric) for metric in ("log_loss", "brier")}
        if len(examples.classes) == 2 and metrics["auc"] is not None:
            errors["auc"] = (self.stratified or self)._error_of_auc(metrics["auc"], examples)
        return errors

    def _error_of_auc(self, area: float, examples: Examples) -> float:
        scores, positive, weights = self.outputs[:, 1], examples.target[self.rows] == 1, self._weights(examples)
        influences, total_say = np.zeros(len(scores)), 0.0
        for fold in self.folds:
            if say := counts_above(scores[fold], positive[fold], weights[fold]).say:
                influences[fold] = say * area_influences(scores[fold], positive[fold], weights[fold], area)[1]
                total_say += say
        rows, row_of = np.unique(self.rows, return_inverse=True)
        by_row = np.bincount(row_of, influences / total_say).astype(np.float64)
        return examples.ties.take(rows).standard_error(by_row * len(rows), np.ones(len(rows)))


def _error_for_next(losses: list[float]) -> float:
    """New rows are one more period, which differs from the mean of these as they differ from each other."""
    return statistics.stdev(losses) * math.sqrt(1 + 1 / len(losses)) if len(losses) > 1 else 0.0


def _undo_tipping(one_out: Metrics, stratified: Metrics) -> None:
    """A row that is left out alone lowers its own class's probability. Its loss stays fair, but not its rank.

    A close vote is tipped too. That shows where stratified folds, with less to learn from, do clearly better.
    """
    replace_metrics(one_out, stratified, (*RANKING_METRICS, "calibration"))
    accuracy = stratified["accuracy"]
    if accuracy - one_out["accuracy"] > math.sqrt(accuracy * (1.0 - accuracy) / one_out["rows"]):
        replace_metrics(one_out, stratified, DECISION_METRICS)


def replace_metrics(metrics: Any, source: Any, names: tuple[str, ...]) -> None:
    """Takes these from another set of metrics, each with the reason why it is undefined, if it is."""
    for name in names:
        if name in source:
            metrics[name] = source[name]
            metrics["undefined"].pop(name, None)
        if name in source["undefined"]:
            metrics["undefined"][name] = source["undefined"][name]


def withhold_metrics(metrics: Any, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if name in metrics:
            metrics[name], metrics["undefined"][name] = None, reason
            metrics["standard_error"].pop(name, None)
