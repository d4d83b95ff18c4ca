"""How good a set of predictions is. Every figure respects the row weights."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.threads import run_each
from ml.evaluation.ranking import Counts, RocCurve, counts_above, mean_curve

# Those by which versions can be compared.
Metric = Literal["log_loss", "auc", "brier", "accuracy", "rmse", "mae"]

DECISION_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "confusion_matrix")
RANKING_METRICS = ("auc", "gini", "ks", "average_precision", "roc")

_CALIBRATION_BINS = 10
_MOST_CONFUSION_CLASSES = 100
_PARALLEL_ROWS = 5000
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class CalibrationCurve(TypedDict):
    """Up to ten bins of equal weight, as ties allow: of the positive class, or of the predicted one among several."""

    predicted: list[float]
    observed: list[float]
    weight: list[float]


class Metrics(TypedDict):
    """Precision, recall, F1 and AUC speak of the positive class, or are means over more than two classes.

    A figure that cannot be computed is null, and `undefined` gives the reason.
    """

    rows: int
    method: NotRequired[str]
    folds: NotRequired[int]
    group_by: NotRequired[str | None]
    order_by: NotRequired[str | None]
    accuracy: NotRequired[float]
    baseline_accuracy: NotRequired[float]
    balanced_accuracy: NotRequired[float]
    precision: NotRequired[float | None]
    recall: NotRequired[float | None]
    f1: NotRequired[float | None]
    auc: NotRequired[float | None]
    gini: NotRequired[float | None]
    """Twice the AUC, less 1. Like `ks` and `average_precision`, it is given for two classes."""
    ks: NotRequired[float | None]
    average_precision: NotRequired[float | None]
    log_loss: NotRequired[float | None]
    baseline_log_loss: NotRequired[float | None]
    brier: NotRequired[float]
    confusion_matrix: NotRequired[list[list[float]] | None]
    roc: NotRequired[RocCurve | None]
    calibration: NotRequired[CalibrationCurve]
    rmse: NotRequired[float]
    baseline_rmse: NotRequired[float]
    mae: NotRequired[float]
    r2: NotRequired[float | None]
    mean_prediction: NotRequired[float]
    """It and the five figures after it are given by `evaluate` and by live performance."""
    mean_outcome: NotRequired[float]
    error_rate: NotRequired[float]
    selection_rate: NotRequired[float]
    """The share of rows that are predicted to be positive."""
    false_positive_rate: NotRequired[float | None]
    false_negative_rate: NotRequired[float | None]
    standard_error: NotRequired[dict[str, float]]
    """Of the scores of held-out rows. An entity's rows count as one. Forward in time, a loss's also covers how much
    one period differs from another."""
    undefined: dict[str, str]


def measure(
    target: Floats,
    weights: Floats,
    outputs: Floats,
    decisions: Ints | None,
    folds: Sequence[slice] = (slice(None),),
    ranked: Counts | None = None,
) -> Metrics:
    """`outputs` are class probabilities with `decisions`, and otherwise predicted values.

    Each of the `folds` was predicted by another model, so a row is ranked only against those of its own.
    `ranked` is for a caller who has already sorted the rows of two classes.
    """
    if decisions is None:
        return _regression(target, weights, outputs[:, 0])
    classes, total = outputs.shape[1], weights.sum()
    # One more class, which is never predicted, takes the rows whose label the model does not know.
    labels = np.where(target < 0, classes, target).astype(np.int64)
    confusion = _confusion(labels, decisions, weights, classes + 1)
    hits, actual = np.diag(confusion), confusion.sum(axis=1)
    metrics = Metrics(
        rows=len(labels),
        accuracy=min(float(hits.sum() / actual.sum()), 1.0),
        baseline_accuracy=float(actual[:-1].max() / actual.sum()),
        balanced_accuracy=float(np.mean(hits[actual > 0] / actual[actual > 0])),
        log_loss=float(weights @ row_losses("log_loss", target, outputs, decisions) / total),
        baseline_log_loss=_entropy(actual),
        brier=float(weights @ row_losses("brier", target, outputs, decisions) / total),
        confusion_matrix=confusion[:-1, :-1].tolist() if classes <= _MOST_CONFUSION_CLASSES else None,
        undefined={},
    )
    if metrics["confusion_matrix"] is None:
        metrics["undefined"]["confusion_matrix"] = f"There are more than {_MOST_CONFUSION_CLASSES} classes."
    _add_precision_and_recall(metrics, confusion)
    if classes == 2:
        whole = ranked or counts_above(outputs[:, 1], labels == 1, weights)
        _add_ranking(metrics, [whole] if len(folds) == 1 else _by_fold(outputs[:, 1], labels == 1, weights, folds))
    else:
        whole = counts_above(outputs[np.arange(len(labels)), decisions], labels == decisions, weights)
        _add_mean_area_against_rest(metrics, labels, weights, outputs, folds)
    metrics["calibration"] = _calibration(whole)
    return metrics


def row_losses(metric: str, target: Floats, outputs: Floats, decisions: Ints | None) -> Floats:
    """Each row's part in a metric: whether it is right, or its loss, which for `rmse` is its squared error."""
    if metric in ("rmse", "mae"):
        return np.asarray(np.abs(target - outputs[:, 0]) ** (2 if metric == "rmse" else 1))
    if metric == "accuracy":
        return np.asarray(decisions == target, np.float64)
    # The probability of the true class, which is 0 if the model does not know it.
    own = outputs[np.arange(len(target)), target.astype(np.int64)] * (target >= 0)
    if metric == "log_loss":
        return np.asarray(np.abs(np.log(np.maximum(own, _LEAST_PROBABILITY))))
    # The squared distance to the truth. With two classes, the usual Brier score counts only one of them.
    squares = np.maximum(np.einsum("ij,ij->i", outputs, outputs) - 2.0 * own + 1.0, 0.0)
    return np.asarray(squares / (2.0 if outputs.shape[1] == 2 else 1.0))


def _confusion(labels: Ints, decisions: Ints, weights: Floats, size: int) -> Floats:
    """A row for each true class, and a column for each predicted one."""
    cells = np.bincount(labels * size + decisions, weights, size * size)
    return cells.astype(np.float64).reshape(size, size)


def _entropy(class_weights: Floats) -> float:
    shares = class_weights[class_weights > 0] / class_weights.sum()
    return abs(float(shares @ np.log(shares)))


def _regression(target: Floats, weights: Floats, predicted: Floats) -> Metrics:
    errors = target - predicted
    squared = float(np.average(errors * errors, weights=weights))
    variance = float(np.average((target - np.average(target, weights=weights)) ** 2, weights=weights))
    varied = variance > 0 and target.min() < target.max()
    return Metrics(
        rows=len(target),
        rmse=math.sqrt(squared),
        baseline_rmse=math.sqrt(variance),
        mae=float(np.average(np.abs(errors), weights=weights)),
        r2=1.0 - squared / variance if varied else None,
        undefined={} if varied else {"r2": "The target is the same in all of these rows."},
    )


def _add_precision_and_recall(metrics: Metrics, confusion: Floats) -> None:
    hits, actual, predicted = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    # A mean runs over the classes that occur or are predicted; one that lacks a figure counts as 0.
    is_binary = len(hits) - 1 == 2
    counted = np.arange(len(hits)) == 1 if is_binary else actual + predicted > 0

    def mean_share(name: str, whole: Floats, reason: str) -> float | None:
        if not whole[counted].any():
            metrics["undefined"][name] = reason
            return None
        return float(np.divide(hits, whole, out=np.zeros(len(hits)), where=whole > 0)[counted].mean())

    metrics["precision"] = mean_share("precision", predicted, "No row was predicted to be positive.")
    metrics["recall"] = mean_share("recall", actual, "None of these rows is positive.")
    metrics["f1"] = mean_share("f1", (actual + predicted) / 2, "No row is positive or was predicted to be.")


def _by_fold(scores: Floats, positive: Flags, weights: Floats, folds: Sequence[slice]) -> list[Counts]:
    return [counts_above(scores[fold], positive[fold], weights[fold]) for fold in folds]


def _mean_over_folds(figure: Callable[[Counts], float], folds: list[Counts]) -> float | None:
    if not (ranked := [fold for fold in folds if fold.say]):
        return None
    return float(np.average([figure(fold) for fold in ranked], weights=[fold.say for fold in ranked]))


def _add_ranking(metrics: Metrics, folds: list[Counts]) -> None:
    metrics["auc"] = area = _mean_over_folds(Counts.area, folds)
    metrics["average_precision"] = _mean_over_folds(Counts.average_precision, folds)
    if area is None:
        metrics["gini"] = metrics["ks"] = metrics["roc"] = None
        metrics["undefined"] |= dict.fromkeys(RANKING_METRICS, _one_class(len(folds)))
    else:
        curve = mean_curve([fold for fold in folds if fold.say])
        metrics["gini"], metrics["ks"], metrics["roc"] = 2.0 * area - 1.0, curve.widest_gap(), curve.roc_curve()


def _add_mean_area_against_rest(
    metrics: Metrics, labels: Ints, weights: Floats, outputs: Floats, folds: Sequence[slice]
) -> None:
    def area_of(label: int) -> float | None:
        return _mean_over_folds(Counts.area, _by_fold(outputs[:, label], labels == label, weights, folds))

    # Folds of one row, of which there can be thousands, rank nothing.
    folds = [fold for fold in folds if np.ptp(labels[fold]) > 0] or folds[:2]
    present = np.flatnonzero(np.bincount(labels)[: outputs.shape[1]]).tolist()
    areas = [area for area in run_each(area_of, present, len(labels) > _PARALLEL_ROWS) if area is not None]
    metrics["auc"], metrics["roc"] = float(np.mean(areas)) if areas else None, None
    metrics["undefined"]["roc"] = "There are more than two classes."
    if not areas:
        metrics["undefined"]["auc"] = _one_class(len(folds))


def _one_class(folds: int) -> str:
    return "These rows are all of one class." if folds == 1 else "The rows of each fold are all of one class."


def _calibration(counts: Counts) -> CalibrationCurve:
    """From the lowest probability up."""
    chances = counts.scores[:0:-1]
    happened, missed = np.diff(counts.true)[::-1], np.diff(counts.false)[::-1]
    weights = happened + missed
    bins = np.searchsorted(last_of_each_bin(weights, _CALIBRATION_BINS), np.arange(len(chances)))
    weight, predicted, observed = (np.bincount(bins, part) for part in (weights, weights * chances, happened))
    held = weight > 0
    return CalibrationCurve(
        predicted=(predicted[held] / weight[held]).tolist(),
        observed=(observed[held] / weight[held]).tolist(),
        weight=weight[held].tolist(),
    )


def last_of_each_bin(value_weights: Records, count: int) -> Ints:
    """The positions of the values that end a bin. The top bin needs no end, and holds at least the highest value."""
    if len(value_weights) == 1:
        return np.empty(0, np.int64)
    reached = np.cumsum(value_weights)
    shares = np.arange(1, count) / count - 1e-12
    lasts = np.searchsorted(reached, reached[-1] * shares)
    return np.unique(np.minimum(lasts, len(value_weights) - 2))
