"""From the rows' scores to the slope and the curvature of their loss, a shard at a time."""

import math

import numpy as np

from ml.base.kernels import inlined, vector_routine
from ml.models.trees.boosted.growing.state import Rows, Rules, Singles, random_place

_ONE, _ZERO = np.float32(1), np.float32(0)
_LOG2_E, _LN_2 = np.float32(math.log2(math.e)), np.float32(math.log(2))
_LOWEST_POWER = np.float32(-60)
_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6))


@vector_routine
def measure_shard(rows: Rows, rules: Rules, score: int, shard: int) -> None:
    """The sums that set the scale of a tree's cells. A round's first tree also renews the outputs."""
    start, end = rows.starts[shard], rows.starts[shard + 1]
    if score == 0:
        _renew_outputs(rows, rules.classes, start, end)
    outputs, target, weights = rows.outputs[score, start:end], rows.target[start:end], rows.weights[start:end]
    slopes, curvatures, squares = _ZERO, _ZERO, _ZERO
    for row in range(len(target)):
        slope, curvature = _derivatives(rules.classes, score, outputs[row], target[row])
        slopes += weights[row] * abs(slope)
        curvatures += weights[row] * curvature
        squares += weights[row] * slope * slope
    sums = rows.sums[shard]
    sums["slopes"], sums["curvatures"], sums["squares"] = slopes, curvatures, squares


@vector_routine
def fill_cells(rows: Rows, rules: Rules, task: np.void, shard: int) -> None:
    start, end, score = rows.starts[shard], rows.starts[shard + 1], task["score"]
    outputs, target, weights = rows.outputs[score, start:end], rows.target[start:end], rows.weights[start:end]
    cells, noise = rows.cells[start:end], rows.noise[random_place(rules.seed, task["tree"], 2 * shard, rows.noise) :]
    per_slope, per_curvature = np.float32(1 / task["slope_unit"]), np.float32(1 / task["curvature_unit"])
    for row in range(len(cells)):
        slope, curvature = _derivatives(rules.classes, score, outputs[row], target[row])
        # Away from 0 with a chance of the fraction, so that rounding has no bias however coarse it is.
        whole_slope = np.int32(slope * weights[row] * per_slope + np.copysign(noise[row], slope))
        whole_curvature = np.int32(curvature * weights[row] * per_curvature + noise[row])
        cells[row] = (np.int64(whole_slope) << 32) + np.int64(whole_curvature)


@inlined
def _derivatives(classes: int, score: int, output: np.float32, target: np.float32) -> tuple[np.float32, np.float32]:
    if not classes:
        return output - target, _ONE
    label = _ONE if classes == 2 else np.float32(score)
    return output - (_ONE if target == label else _ZERO), output * (_ONE - output)


@inlined
def _renew_outputs(rows: Rows, classes: int, start: int, end: int) -> None:
    """In regression, the outputs are the scores themselves."""
    if classes == 2:
        scores, outputs = rows.scores[0, start:end], rows.outputs[0, start:end]
        for row in range(len(scores)):
            lesser_odds = _exp(-abs(scores[row]))
            outputs[row] = (_ONE if scores[row] > _ZERO else lesser_odds) / (_ONE + lesser_odds)
    elif classes:
        _softmax(rows.scores, rows.outputs, rows.softmax_parts[0, start:end], rows.softmax_parts[1, start:end], start)


@inlined
def _softmax(all_scores: Singles, all_outputs: Singles, highest: Singles, totals: Singles, start: int) -> None:
    for row in range(len(highest)):
        highest[row], totals[row] = -np.inf, _ZERO
    for label in range(len(all_scores)):
        scores = all_scores[label, start:]
        for row in range(len(highest)):
            highest[row] = scores[row] if scores[row] > highest[row] else highest[row]
    for label in range(len(all_scores)):
        scores, outputs = all_scores[label, start:], all_outputs[label, start:]
        for row in range(len(highest)):
            outputs[row] = _exp(scores[row] - highest[row])
            totals[row] += outputs[row]
    for label in range(len(all_scores)):
        outputs = all_outputs[label, start:]
        for row in range(len(highest)):
            outputs[row] /= totals[row]


@inlined
def _exp(power: np.float32) -> np.float32:
    """For a power up to 0, to five digits. Unlike the library's, it is computed for many rows at once."""
    power = power if power > _LOWEST_POWER else _LOWEST_POWER
    doublings = np.int32(power * _LOG2_E - np.float32(0.5))
    rest = power - np.float32(doublings) * _LN_2
    a, b, c, d, e, f = _SERIES
    series = a + rest * (b + rest * (c + rest * (d + rest * (e + rest * f))))
    return series * np.int32((doublings + 127) << 23).view(np.float32)
