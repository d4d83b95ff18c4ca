"""How good a set of predictions is. Every figure respects the row weights."""

import math
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Flags, Floats, Ints
from ml.base.threads import run_each
from ml.evaluation.ties import Ties

_CURVE_POINTS = 101
_CALIBRATION_BINS = 10
_MOST_CONFUSION_CLASSES = 100
_PARALLEL_ROWS = 5000
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class RocCurve(TypedDict):
    """At most 101 points. The first one's threshold is null: nothing is called positive."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None]


class CalibrationCurve(TypedDict):
    """The bins of width 0.1 that hold any row: of the positive class, or of the predicted one among several."""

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
    log_loss: NotRequired[float | None]
    brier: NotRequired[float]
    confusion_matrix: NotRequired[list[list[float]] | None]
    roc: NotRequired[RocCurve | None]
    calibration: NotRequired[CalibrationCurve]
    rmse: NotRequired[float]
    baseline_rmse: NotRequired[float]
    mae: NotRequired[float]
    r2: NotRequired[float | None]
    standard_error: NotRequired[dict[str, float]]
    """Of the scores of held-out rows. The rows of an entity, or of a stretch of time, count as one."""
    undefined: dict[str, str]


def measure(target: Floats, weights: Floats, outputs: Floats, decisions: Ints | None) -> Metrics:
    """`outputs` are class probabilities with `decisions`, and otherwise predicted values."""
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
        brier=float(weights @ row_losses("brier", target, outputs, decisions) / total),
        confusion_matrix=confusion[:-1, :-1].tolist() if classes <= _MOST_CONFUSION_CLASSES else None,
        undefined={},
    )
    if metrics["confusion_matrix"] is None:
        metrics["undefined"]["confusion_matrix"] = f"There are more than {_MOST_CONFUSION_CLASSES} classes."
    _add_precision_and_recall(metrics, confusion)
    _add_ranking(metrics, labels, weights, outputs, actual[:-1])
    if classes == 2:
        metrics["calibration"] = _calibration(outputs[:, 1], labels == 1, weights)
    else:
        metrics["calibration"] = _calibration(outputs[np.arange(len(labels)), decisions], labels == decisions, weights)
    return metrics


def standard_errors(metrics: Metrics, target: Floats, weights: Floats, outputs: Floats, ties: Ties) -> dict[str, float]:
    def error_of(metric: str) -> float:
        return ties.standard_error(row_losses(metric, target, outputs, None), weights)

    if "rmse" in metrics:
        # A root changes by half as much as its square, in proportion.
        return {"rmse": error_of("rmse") / (2.0 * metrics["rmse"] or 1.0)}
    return {metric: error_of(metric) for metric in ("log_loss", "brier")}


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


def _add_ranking(metrics: Metrics, labels: Ints, weights: Floats, outputs: Floats, actual: Floats) -> None:
    metrics["auc"] = metrics["roc"] = None
    if np.count_nonzero(actual) < 2:
        metrics["undefined"] |= dict.fromkeys(("auc", "roc"), "These rows are all of one class.")
    elif len(actual) > 2:
        metrics["auc"] = _mean_area_against_rest(labels, weights, outputs, np.flatnonzero(actual))
        metrics["undefined"]["roc"] = "There are more than two classes."
    else:
        scores, false, true = counts_above(outputs[:, 1], labels == 1, weights)
        metrics["auc"] = _area(false, true)
        metrics["roc"] = _roc_curve(scores, false / false[-1], true / true[-1])


def _mean_area_against_rest(labels: Ints, weights: Floats, outputs: Floats, present: Ints) -> float:
    def area_of(label: int) -> float:
        _, false, true = counts_above(outputs[:, label], labels == label, weights)
        return _area(false, true)

    return float(np.mean(run_each(area_of, present, len(labels) > _PARALLEL_ROWS)))


def _roc_curve(scores: Floats, false_rates: Floats, true_rates: Floats) -> RocCurve:
    points = np.arange(len(scores))
    if len(scores) > _CURVE_POINTS:
        # Evenly spaced along the curve, on which the two rates add up to between 0 and 2.
        points = np.unique(np.searchsorted(false_rates + true_rates, np.linspace(0.0, 2.0, _CURVE_POINTS)))
    return RocCurve(
        false_positive_rate=false_rates[points].tolist(),
        true_positive_rate=true_rates[points].tolist(),
        thresholds=[None, *scores[points[1:]].tolist()],
    )


def counts_above(scores: Floats, positive: Flags, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, from infinity down, with the weight of negative and of positive rows at or above it."""
    order = np.argsort(scores)[::-1]
    ordered = scores[order]
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)
    false, true = (np.cumsum((weights * side)[order])[ends] for side in (~positive, positive))
    return np.append(np.inf, ordered[ends]), np.append(0.0, false), np.append(0.0, true)


def _area(false: Floats, true: Floats) -> float:
    return float(np.trapezoid(true / true[-1], false / false[-1]))


def _calibration(chances: Floats, happened: Flags, weights: Floats) -> CalibrationCurve:
    bins = np.searchsorted(np.linspace(0.0, 1.0, _CALIBRATION_BINS + 1)[1:-1], chances)
    weight, predicted, observed = (np.bincount(bins, weights * factor) for factor in (1.0, chances, happened))
    held = weight > 0
    return CalibrationCurve(
        predicted=(predicted[held] / weight[held]).tolist(),
        observed=(observed[held] / weight[held]).tolist(),
        weight=weight[held].tolist(),
    )
