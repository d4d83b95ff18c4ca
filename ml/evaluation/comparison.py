"""Whether one model is better than another on the same rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri, stdtr, stdtrit

from ml.base.arrays import Floats, Ints
from ml.evaluation.metrics import Metric, row_losses
from ml.evaluation.ranking import area_influences
from ml.evaluation.ties import Ties

_LEVEL = 0.05
# As a two-sided p-value.
_ONE_STANDARD_ERROR = 0.32


class Answers(NamedTuple):
    """A model's, for the rows of a comparison. `target` holds places in its own classes, or -1 for one it lacks."""

    target: Floats
    outputs: Floats
    decisions: Ints | None

    def losses(self, metric: Metric) -> Floats:
        return row_losses(metric, *self)


class _Interval(NamedTuple):
    """At 95%, with the p-value of there being no difference."""

    low: float
    high: float
    p_value: float


class Difference(NamedTuple):
    """The second score less the first, with a 95% interval. `better` is 0 or 1 if the difference is significant."""

    scores: tuple[float, float]
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    test: str
    better: int | None


def compare(metric: Metric, first: Floats, second: Floats, entities: Ints | None = None) -> Difference:
    """From each row's part in the metric: 1 if right, or its loss. There must be two rows, and two entities if any."""
    scores = float(first.mean()), float(second.mean())
    if metric == "accuracy" and entities is None:
        return _of_means(metric, scores, _mcnemar(first, second), "mcnemar")
    return _of_means(metric, scores, _paired_t(second - first, entities), "paired_t")


def compare_apart(metric: Metric, first: Floats, second: Floats) -> Difference:
    """The same for models that answered different rows of one source."""
    scores = float(first.mean()), float(second.mean())
    errors, freedoms = zip(_error_of_mean(first, None), _error_of_mean(second, None), strict=True)
    interval = _interval(scores[1] - scores[0], math.hypot(*errors), min(freedoms))
    return _of_means(metric, scores, interval, "welch_t")


def _of_means(metric: Metric, scores: tuple[float, float], interval: _Interval, test: str) -> Difference:
    if metric == "rmse":
        # A difference of squares is the difference of their roots times the sum of their roots.
        scores = math.sqrt(scores[0]), math.sqrt(scores[1])
        sum_of_roots = sum(scores) or 1.0
        interval = _Interval(interval.low / sum_of_roots, interval.high / sum_of_roots, interval.p_value)
    return _difference(scores, interval, test, higher_is_better=metric == "accuracy")


def compare_auc(first: Answers, second: Answers, entities: Ints | None = None) -> Difference | None:
    """By DeLong's test; for more than two classes, of the mean AUC of each against the rest.

    None unless two classes have two rows each.
    """
    # The models may number the classes differently.
    pairs = (first.target + 1) * (second.outputs.shape[1] + 1) + second.target + 1
    _, labels, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    if np.count_nonzero(sizes > 1) < 2:
        return None
    known = np.unique(labels[pairs > 0])
    first_area, first_pulls = _mean_area(first, labels, known)
    second_area, second_pulls = _mean_area(second, labels, known)
    pulls = second_pulls - first_pulls
    # The size of each class is taken as given, so the rows vary only about their own class's mean.
    deviations = pulls - (np.bincount(labels, pulls) / sizes)[labels]
    error = math.sqrt(np.bincount(labels, deviations**2) @ (sizes / np.maximum(sizes - 1, 1)))
    freedom = math.inf
    if entities is not None:
        clustered, freedom = _error_of_mean(pulls * len(pulls), entities)
        error = max(error, clustered)
    interval = _interval(second_area - first_area, error, freedom)
    return _difference((first_area, second_area), interval, "delong", higher_is_better=True)


def ranks_too_badly_to_win(ranking: Difference, winner: int, loser_is_shifted: bool) -> bool:
    """Whether a lower loss only shows that the other model's probabilities are too high or too bold.

    That is so if the winner has under half of the other's Gini coefficient, as a constant has. Against probabilities
    that class weights shifted on purpose, any significant shortfall is enough.
    """
    own_gini, other_gini = (2.0 * ranking.scores[index] - 1.0 for index in (winner, 1 - winner))
    if other_gini <= max(own_gini, 0.0):
        return False
    if loser_is_shifted and ranking.better is not None:
        return True
    return own_gini < other_gini / 2 and ranking.p_value < _ONE_STANDARD_ERROR


def _mean_area(answers: Answers, labels: Ints, known: Ints) -> tuple[float, Floats]:
    """Over the known classes, with each row's pull on it."""
    total, pulls, weights = 0.0, np.zeros(len(labels)), np.ones(len(labels))
    for label in known:
        positive = labels == label
        area, influences = area_influences(_scores_for(answers, int(answers.target[positive][0])), positive, weights)
        total += area
        pulls += influences
    return total / len(known), pulls / len(known)


def _scores_for(answers: Answers, place: int) -> Floats:
    if place < 0:
        return np.zeros(len(answers.target))
    if place == 0 and answers.outputs.shape[1] == 2:
        # Of two classes, the first one's probabilities near 1 would round to ties.
        return -answers.outputs[:, 1]
    return answers.outputs[:, place]


def _difference(scores: tuple[float, float], interval: _Interval, test: str, higher_is_better: bool) -> Difference:
    low, high, p_value = interval
    significant = p_value < _LEVEL and (low > 0 or high < 0)
    second_is_better = low > 0 if higher_is_better else high < 0
    better = int(second_is_better) if significant else None
    return Difference(scores, scores[1] - scores[0], low, high, p_value, test, better)


def _mcnemar(first: Floats, second: Floats) -> _Interval:
    """The exact test, and Agresti and Min's interval, which adds half a row to each cell."""
    gained, lost = int(np.sum(second > first)), int(np.sum(second < first))
    p_value = min(1.0, 2.0 * float(bdtr(min(gained, lost), gained + lost, 0.5)))
    rows = len(first) + 2
    centre = (gained - lost) / rows
    margin = float(ndtri(1 - _LEVEL / 2)) * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / rows) / rows
    return _Interval(max(centre - margin, -1.0), min(centre + margin, 1.0), p_value)


def _paired_t(differences: Floats, entities: Ints | None) -> _Interval:
    return _interval(float(differences.mean()), *_error_of_mean(differences, entities))


def _error_of_mean(values: Floats, entities: Ints | None) -> tuple[float, float]:
    """With its degrees of freedom."""
    independent = len(values) if entities is None else len(np.unique(entities))
    return Ties(groups=entities).standard_error(values, np.ones(len(values))), independent - 1


def _interval(estimate: float, error: float, freedom: float) -> _Interval:
    p_value = 2.0 * float(stdtr(freedom, -abs(estimate) / error)) if error else float(estimate == 0)
    margin = float(stdtrit(freedom, 1 - _LEVEL / 2)) * error
    return _Interval(estimate - margin, estimate + margin, p_value)
