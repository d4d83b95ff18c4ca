"""Calibration, and the choice of a class, in ONNX."""

import numpy as np

from ml.evaluation.calibration import LEAST_CHANCE, Calibrator
from ml.export.curves import pieces
from ml.export.onnx.graph import INT32, INT64, Graph
from ml.models.decision import TIED_WITHIN
from ml.models.model import Model


def calibrated(op: Graph, calibrator: Calibrator, probabilities: str) -> str:
    binary = len(calibrator.curves) == 1
    chances = op("Gather", probabilities, [1], axis=1) if binary else probabilities
    mapped = (_platt if calibrator.method == "platt" else _piecewise)(op, calibrator, chances)
    if binary:
        return op("Concat", op("Sub", 1.0, mapped), mapped, axis=1)
    totals = op.sum_in_order(mapped, 1)
    return op("Where", op("Greater", totals, 0.0), op("Div", mapped, totals), probabilities)


def decisions(op: Graph, model: Model, probabilities: str) -> str:
    if model.threshold is not None:
        positive = op("Gather", probabilities, 1, axis=1)
        return op("Cast", op("GreaterOrEqual", positive, float(model.threshold)), to=INT64)
    ordered = op("Gather", probabilities, model.tie_order, axis=1)
    tied = op("LessOrEqual", op("ReduceMax", ordered, [1]), op("Add", ordered, TIED_WITHIN))
    return op("Gather", model.tie_order, op("ArgMax", op("Cast", tied, to=INT32), axis=1, keepdims=0))


def _platt(op: Graph, calibrator: Calibrator, chances: str) -> str:
    slopes, intercepts = np.array([(curve.x[0], curve.y[0]) for curve in calibrator.curves]).T
    held = op("Clip", chances, LEAST_CHANCE, 1.0 - LEAST_CHANCE)
    log_odds = op("Log", op("Div", held, op("Sub", 1.0, held)))
    scores = op("Add", op("Mul", log_odds, slopes), intercepts)
    # The sigmoid, written so that no power is above 0.
    numerator = op("Exp", op("Min", scores, 0.0))
    lesser_odds = op("Exp", op("Neg", op("Abs", scores)))
    return op("Div", numerator, op("Add", lesser_odds, 1.0))


def _piecewise(op: Graph, calibrator: Calibrator, chances: str) -> str:
    """A binary search, of all the curves at once."""
    curves = [pieces(calibrator.method, curve) for curve in calibrator.curves]
    ends, starts, slopes, values = (op.constant(np.concatenate(parts)) for parts in zip(*curves, strict=True))
    sizes = np.array([len(curve.ends) for curve in curves])
    place = op("Expand", np.cumsum(sizes) - sizes, op("Shape", chances))
    last = op.constant(np.cumsum(sizes) - 1)
    for bit in reversed(range(int(sizes.max() - 1).bit_length())):
        further = op("Add", place, 2**bit)
        probe = op("Sub", further, 1)
        end = op("Gather", ends, op("Where", op("Less", probe, last), probe, last))
        place = op("Where", op("Less", chances, end), place, further)
    rise = op("Mul", op("Gather", slopes, place), op("Sub", chances, op("Gather", starts, place)))
    return op("Add", rise, op("Gather", values, place))
