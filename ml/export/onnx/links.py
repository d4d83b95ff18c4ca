"""The links in ONNX."""

from ml.export.onnx.graph import Graph
from ml.models.links import IDENTITY, LOGIT, ONE_VS_REST, Link


def linked(op: Graph, link: Link, scores: str) -> str:
    """The outputs for a matrix with a column for each score."""
    if link == IDENTITY:
        return scores
    if link == LOGIT:
        zeros_in_front = [0, 1, 0, 0]
        scores = op("Pad", scores, zeros_in_front)
    if link == ONE_VS_REST:
        scores = _log_sigmoid(op, scores)
    # Not Softmax, whose rounding near 1 a calibration would magnify.
    odds = op("Exp", op("Sub", scores, op("ReduceMax", scores, [1])))
    return op("Div", odds, op.sum_in_order(odds, 1))


def _log_sigmoid(op: Graph, scores: str) -> str:
    lesser_odds = op("Exp", op("Neg", op("Abs", scores)))
    softplus = op("Log", op("Add", lesser_odds, 1.0))
    return op("Sub", op("Min", scores, 0.0), softplus)
