"""Binned and isotonic calibration as straight pieces, which SQL and ONNX can both look up."""

from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.evaluation.calibration import Curve, Method


class Pieces(NamedTuple):
    """A chance belongs to the first piece whose end is above it, and maps to slope · (chance − start) + value."""

    ends: Floats
    starts: Floats
    slopes: Floats
    values: Floats


def pieces(method: Method, curve: Curve) -> Pieces:
    if method == "binning":
        # A bin holds its upper edge.
        flat = np.zeros(len(curve.y))
        return Pieces(np.append(np.nextafter(curve.x, np.inf), np.inf), flat, flat, curve.y)
    slopes = np.concatenate([[0.0], np.diff(curve.y) / np.diff(curve.x), [0.0]])
    return Pieces(np.append(curve.x, np.inf), np.append(0.0, curve.x), slopes, np.append(curve.y[0], curve.y))
