"""Which of several stretches a value lies in: in a kernel, in SQL and in ONNX. An edge starts a stretch."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ml.base.arrays import Floats
from ml.base.kernels import inlined

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph

# Of a CASE. Fewer would nest them deeper than SQLite's parser goes.
_BRANCHES = 8


@inlined
def stretch_of(edges: Floats, value: float) -> int:
    low, high = 0, len(edges)
    while low < high:
        middle = (low + high) // 2
        if value < edges[middle]:
            high = middle
        else:
            low = middle + 1
    return low


def by_stretch_in_sql(edges: Sequence[str], results: Sequence[str], value: str) -> str:
    """The result for the value's stretch. NULL gets the last one."""
    if not edges:
        return results[0]
    step = math.ceil(len(results) / _BRANCHES)
    starts = range(0, len(results), step)
    *earlier, last = (by_stretch_in_sql(edges[at : at + step - 1], results[at : at + step], value) for at in starts)
    whens = (f"WHEN {value} < {edge} THEN {part}" for edge, part in zip(edges[step - 1 :: step], earlier, strict=True))
    return f"CASE {' '.join(whens)} ELSE {last} END"


def stretch_in_onnx(op: "Graph", edges: Sequence[float], values: str) -> str:
    """As whole numbers. NaN gets the first one."""
    halvings = max(len(edges).bit_length(), 1)
    # No value reaches a start that is NaN.
    starts = op.constant(np.pad(np.array(edges, np.float64), (1, 2**halvings - len(edges)), constant_values=np.nan))
    stretch = op.constant(0)
    for power in reversed(range(halvings)):
        further = op("Add", stretch, 2**power)
        stretch = op("Where", op("GreaterOrEqual", values, op("Gather", starts, further)), further, stretch)
    return stretch
