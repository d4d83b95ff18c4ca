"""A model's metrics on new labelled rows, how sure those are, and whether they fall short of its evaluation."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats, Ints, Records
from ml.evaluation.metrics import Metrics, last_of_each_bin, measure, row_losses
from ml.evaluation.ranking import Counts, counts_above
from ml.evaluation.ties import Ties

_Z = NormalDist().inv_cdf(0.975)
# How often an answer marks anything as worse by chance.
_FALSE_ALARMS = 0.01
# With very many rows, even a difference that nobody cares about is certain.
_LOSS_THAT_MATTERS, _AREA_THAT_MATTERS = 0.05, 0.01
# Below these, a standard error is itself too unsure.
FEWEST_ROWS, _FEWEST_OF_A_CLASS = 30, 10
_DECILES = 10


class Scored(NamedTuple):
    """`outputs` are class probabilities with `decisions`, and otherwise predicted values."""

    target: Floats
    weights: Floats
    outputs: Floats
    decisions: Ints | None

    def take(self, rows: Records) -> "Scored":
        decisions = None if self.decisions is None else self.decisions[rows]
        return Scored(self.target[rows], self.weights[rows], self.outputs.take(rows, axis=0), decisions)

    def losses(self, metric: str) -> Floats:
        return row_losses(metric, self.target, self.outputs, self.decisions)

    def error_of_mean(self, values: Floats) -> float:
        return Ties().standard_error(values, self.weights)

    @property
    def amounts(self) -> Floats:
        """What the last output foretells: the value, or 1 for the positive class."""
        return self.target if self.decisions is None else (self.target == 1).astype(np.float64)


class Gain(TypedDict):
    """A tenth of the rows, from the highest prediction down. Rows with one prediction stay together."""

    decile: int
    rows: int
    least_prediction: float
    mean_prediction: float
    mean_outcome: float
    """With two classes, the share of these rows that are positive."""
    lift: float | None
    """Their mean outcome over that of all rows."""
    captured: float | None
    """The share of all positives, or of the total, that is in this tenth and those before it."""


def scores(scored: Scored) -> Metrics:
    is_binary = scored.outputs.shape[1] == 2
    ranked = counts_above(scored.outputs[:, 1], scored.target == 1, scored.weights) if is_binary else None
    metrics = measure(*scored, ranked=ranked)
    metrics["standard_error"] = _standard_errors(scored, metrics, ranked)
    if scored.outputs.shape[1] <= 2:
        metrics["mean_prediction"] = float(np.average(scored.outputs[:, -1], weights=scored.weights))
        metrics["mean_outcome"] = float(np.average(scored.amounts, weights=scored.weights))
    if scored.decisions is not None:
        metrics["error_rate"] = 1.0 - metrics["accuracy"]
    if is_binary and (confusion := metrics["confusion_matrix"]):
        metrics["selection_rate"] = float(np.average(scored.decisions == 1, weights=scored.weights))
        (rejected, false_alarms), (missed, found) = confusion
        metrics["false_positive_rate"] = false_alarms / (rejected + false_alarms) if rejected + false_alarms else None
        metrics["false_negative_rate"] = missed / (missed + found) if missed + found else None
    return metrics


def _standard_errors(scored: Scored, metrics: Metrics, ranked: Counts | None) -> dict[str, float]:
    if len(scored.target) < 2:
        return {}
    if scored.decisions is None:
        # A root changes by half as much as its square, in proportion.
        rmse = scored.error_of_mean(scored.losses("rmse")) / (2.0 * metrics["rmse"] or 1.0)
        return {"rmse": rmse, "mae": scored.error_of_mean(scored.losses("mae"))}
    errors = {metric: scored.error_of_mean(scored.losses(metric)) for metric in ("log_loss", "brier")}
    # Unequal weights tell as much as so many equal ones.
    rows = scored.weights.sum() ** 2 / (scored.weights @ scored.weights)
    positives = np.count_nonzero(scored.target == 1)
    if ranked and min(positives, len(scored.target) - positives) >= _FEWEST_OF_A_CLASS:
        errors["auc"] = ranked.area_error() * math.sqrt(scored.weights.sum() / rows)
    # Agresti and Coull's two more rows of each sort keep a perfect score from looking certain.
    share = (metrics["accuracy"] * rows + 2) / (rows + 4)
    return errors | {"accuracy": math.sqrt(share * (1 - share) / (rows + 4))}


def intervals_of(metrics: Mapping[str, Any]) -> dict[str, list[float]]:
    """The 95% interval of each figure that has a standard error."""
    intervals = {}
    for name, error in metrics.get("standard_error", {}).items():
        most = 1.0 if name in ("auc", "accuracy") else math.inf
        intervals[name] = [max(metrics[name] - _Z * error, 0.0), min(metrics[name] + _Z * error, most)]
    return intervals


def shortfalls(live: Mapping[str, Any], evaluation: Mapping[str, Any], judged: int) -> list[str]:
    """The metrics that are worse than the evaluation's, by more than chance and by enough to matter.

    `judged` is how many sets of rows are judged at once.
    """
    found = []
    for name in ("log_loss", "auc", "rmse"):
        error, expected = live["standard_error"].get(name), evaluation.get(name)
        if error is None or expected is None or live["rows"] < FEWEST_ROWS:
            continue
        # An evaluation that stored no standard error is taken to vary as these rows do.
        scaled_error = error * math.sqrt(live["rows"] / evaluation["rows"])
        own_error = evaluation.get("standard_error", {}).get(name, scaled_error)
        gap = expected - live[name] if name == "auc" else live[name] - expected
        matters = _AREA_THAT_MATTERS if name == "auc" else _LOSS_THAT_MATTERS * expected
        if gap > max(matters, _limit(judged) * math.hypot(error, own_error)):
            found.append(name)
    return found


def is_as_foretold(scored: Scored, judged: int) -> bool:
    """Whether the log-loss is no more than the probabilities themselves expect, so that the rows are only harder."""
    entropies = -np.einsum("ij,ij->i", scored.outputs, np.log(np.maximum(scored.outputs, np.finfo(float).tiny)))
    excess = scored.losses("log_loss") - entropies
    return bool(np.average(excess, weights=scored.weights) <= _limit(judged) * scored.error_of_mean(excess))


def _limit(judged: int) -> float:
    """In standard errors. Each set of rows is judged by up to two metrics."""
    return NormalDist().inv_cdf(1.0 - _FALSE_ALARMS / (2 * judged))


def gains(scored: Scored) -> list[Gain]:
    """For two classes or a number."""
    lowered, place = np.unique(-scored.outputs[:, -1], return_inverse=True)
    ends = np.append(last_of_each_bin(np.bincount(place, scored.weights), _DECILES), len(lowered) - 1)
    tenth = np.searchsorted(ends, place)
    weights, predicted, happened = (
        np.bincount(tenth, scored.weights * values) for values in (1.0, scored.outputs[:, -1], scored.amounts)
    )
    # Shares of a total mean nothing if some of its parts are negative.
    total = happened.sum() if scored.amounts.min() >= 0 else 0.0
    return [
        Gain(
            decile=index + 1,
            rows=rows,
            least_prediction=float(-lowered[ends[index]]),
            mean_prediction=float(predicted[index] / weights[index]),
            mean_outcome=float(happened[index] / weights[index]),
            lift=float(happened[index] / weights[index] * weights.sum() / total) if total else None,
            captured=float(happened[: index + 1].sum() / total) if total else None,
        )
        for index, rows in enumerate(np.bincount(tenth).tolist())
    ]
