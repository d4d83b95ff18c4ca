"""How far a value could move before its table would push the other way, or another bin would hold it."""

import math
from bisect import bisect_right

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.model import AdditiveModel
from ml.models.kind import Stretch, Stretches
from ml.models.tables import Table


def stretches_of(model: AdditiveModel) -> Stretches:
    cuts = {
        (table.terms[0], line): _cuts(table, line)
        for table in model.sum.tables
        for line in range(len(model.sum.base))
        if len(table.axes) == 1 and table.axes[0].kind != "groups"
    }

    def stretch(row: Floats, term: int, label: int) -> Stretch | None:
        own = cuts.get((term, label if len(model.sum.base) > 1 else 0), [])
        passed = bisect_right(own, row[term])
        return (own[passed - 1], own[passed]) if len(own) > 2 else None

    return stretch


def _cuts(table: Table, line: int) -> list[float]:
    [axis], values = table.axes, table.values[:-1, line]
    inner = axis.points
    if axis.kind == "curve":
        before = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
        shares = values[before] / (values[before] - values[before + 1])
        inner = axis.points[before] + shares * np.diff(axis.points)[before]
    return [-math.inf, *inner.tolist(), math.inf]
