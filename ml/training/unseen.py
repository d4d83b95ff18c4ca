"""The final model's scores on rows that it did not learn from: held out, of a validation set, or out of the bag."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.evaluation.metrics import DECISION_METRICS, RANKING_METRICS, Metrics
from ml.evaluation.yardstick import Yardstick
from ml.training.examples import Examples
from ml.training.held_out import HeldOut, replace_metrics
from ml.training.pipeline import Fitted
from ml.training.select import Selection

_ROUNDING = 1e-9


class Evidence(NamedTuple):
    """Scores, with the predictions behind them for a paired test."""

    metrics: Metrics
    yardstick: Yardstick
    outputs: Floats
    is_calibrated: bool


class Unseen(NamedTuple):
    """`best` is the first of the three that there is."""

    evaluation: Metrics | None
    validation: Metrics | None
    out_of_bag: Metrics | None
    best: Evidence | None


def judge_unseen(
    selection: Selection, fitted: Fitted, examples: Examples, validation: Examples | None, training: Metrics
) -> Unseen:
    found = (
        _evaluation(selection, fitted, examples, training),
        _validation(fitted, examples, validation) if validation else None,
        _out_of_bag(fitted, examples),
    )
    evaluated, validated, out_of_bag = (evidence and evidence.metrics for evidence in found)
    return Unseen(evaluated, validated, out_of_bag, next(filter(None, found), None))


def _evaluation(selection: Selection, fitted: Fitted, examples: Examples, training: Metrics) -> Evidence | None:
    metrics, held = selection.evaluation, selection.held
    if metrics is None or held is None:
        return None
    if _ranks_nothing(training):
        # Whatever the folds' models found cancels out over all the rows. A constant's ranks need no estimate.
        replace_metrics(metrics, training, RANKING_METRICS)
        if "auc" in metrics["standard_error"]:
            metrics["standard_error"]["auc"] = 0.0
        if held.stratified and len(held.rows) == len(examples.target):
            replace_metrics(metrics, training, DECISION_METRICS)
    return Evidence(metrics, held.yardstick(examples), held.outputs, fitted.model.calibrator is not None)


def _ranks_nothing(training: Metrics) -> bool:
    return math.isclose(training.get("auc") or 0.0, 0.5) and (training.get("ks") or 0.0) < _ROUNDING


def _validation(fitted: Fitted, examples: Examples, validation: Examples) -> Evidence:
    model = fitted.model
    held = HeldOut.of(model, examples, np.arange(len(validation.target)), validation.outputs(model))
    return Evidence(held.measured(validation), held.yardstick(validation), held.outputs, model.calibrator is not None)


def _out_of_bag(fitted: Fitted, examples: Examples) -> Evidence | None:
    """The votes come before any calibration, and their learner scores them by the weights that it was given."""
    fit = fitted.fit
    if fit.out_of_bag is None or fit.unseen_rows is None or fit.unseen_outputs is None:
        return None
    held, metrics = HeldOut.of(fitted.model, examples, fit.unseen_rows, fit.unseen_outputs), fit.out_of_bag.copy()
    factors = np.array(fitted.class_weights)[examples.labels] if fitted.class_weights else 1.0
    metrics["standard_error"] = held.standard_errors(metrics, replace(examples, weights=examples.weights * factors))
    return Evidence(metrics, held.yardstick(examples), held.outputs, is_calibrated=False)
