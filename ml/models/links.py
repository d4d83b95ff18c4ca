"""Links turn a predictor's scores into its outputs: a value, or a probability for each class."""

import math

import numpy as np

from ml.base.arrays import Floats
from ml.base.kernels import inlined, kernel

# A plain integer, since numba takes several times as long to call a kernel with an enum.
Link = int

# The scores are the outputs.
IDENTITY: Link = 0
# One score: the log-odds of the second of two classes.
LOGIT: Link = 1
# A score for each class, of which only the differences matter.
SOFTMAX: Link = 2
# A score for each class: its log-odds against all the others.
ONE_VS_REST: Link = 3


def link_for(classes: int, one_vs_rest: bool = False) -> Link:
    if classes > 2:
        return ONE_VS_REST if one_vs_rest else SOFTMAX
    return LOGIT if classes else IDENTITY


def output_count(link: Link, scores: int) -> int:
    return 2 if link == LOGIT else scores


def outputs_of(link: Link, scores: Floats) -> Floats:
    """A row of outputs for each row of scores."""
    rows, count = scores.shape
    outputs = np.zeros((rows, output_count(link, count)))
    outputs[:, -count:] = scores
    link_rows(link, outputs)
    return outputs


@kernel
def link_rows(link: Link, outputs: Floats) -> None:
    """`link_row` for every row."""
    for row in range(len(outputs)):
        link_row(link, outputs[row])


@inlined
def link_row(link: Link, outputs: Floats) -> None:
    """Turn one row's scores into its outputs, in place. Under LOGIT the row holds 0 and then the score."""
    if link == IDENTITY:
        return
    if link == ONE_VS_REST:
        # The softmax of their logarithms makes the sigmoids add up to 1.
        for label in range(len(outputs)):
            outputs[label] = _log_sigmoid(outputs[label])
    if len(outputs) == 2:
        _softmax_of_two(outputs)
    else:
        _softmax(outputs)


@inlined
def _log_sigmoid(score: float) -> float:
    return min(score, 0.0) - math.log1p(math.exp(-abs(score)))


@inlined
def _softmax_of_two(scores: Floats) -> None:
    """The same numbers as `_softmax`, with one exponential and no branch on which is higher."""
    gap = scores[1] - scores[0]
    lesser_odds = math.exp(-abs(gap))
    total = 1.0 + lesser_odds
    scores[0] = (lesser_odds if gap > 0 else 1.0) / total
    scores[1] = (1.0 if gap > 0 else lesser_odds) / total


@inlined
def _softmax(scores: Floats) -> None:
    highest, total = scores[0], 0.0
    for label in range(len(scores)):
        highest = max(highest, scores[label])
    for label in range(len(scores)):
        scores[label] = math.exp(scores[label] - highest)
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total
