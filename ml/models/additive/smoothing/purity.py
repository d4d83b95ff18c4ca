"""Leaving in a pair only what neither of its terms does alone.

Where two terms go together, a curve and a pair can be large and cancel out, and then neither can be read by itself.
"""

import numpy as np

from ml.base.arrays import Floats
from ml.models.additive.smoothing.cells import between_slots
from ml.models.additive.smoothing.effect import Effect
from ml.models.tables import Axis

_SWEEPS = 30


def purify(pair: Effect, weights: Floats, tables: dict[Effect, Floats]) -> None:
    """Move its means along each axis into that term's own table, if there is one. No score changes."""
    values = tables[pair].reshape(*pair.grid.shape, -1).copy()
    mass = pair.grid.sums(weights).reshape(*pair.grid.shape, 1)
    curves = {effect.terms[0]: effect for effect in tables if len(effect.terms) == 1}
    moved = {side: np.zeros(1) for side, term in enumerate(pair.terms) if term in curves}
    for _ in range(_SWEEPS):
        for side in moved:
            sums, rows = (cells.sum(axis=1 - side, keepdims=True) for cells in (mass * values, mass))
            means = sums / np.where(rows > 0, rows, 1.0)
            values -= means
            moved[side] = moved[side] + means.squeeze(1 - side)
    tables[pair] = values.reshape(tables[pair].shape)
    for side, means in moved.items():
        curve = curves[pair.terms[side]]
        tables[curve] = tables[curve] + _refined(means, pair.grid.axes[side], curve.grid.axes[0])


def _refined(values: Floats, coarse: Axis, fine: Axis) -> Floats:
    """The same function on the finer axis, which has all the other's knots."""
    return between_slots(values, *coarse.place(np.append(fine.points, np.nan)))
