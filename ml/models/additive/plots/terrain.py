"""What the boundary of an additive model or a scorecard is drawn from."""

import numpy as np

from ml.models.additive.model import AdditiveModel
from ml.models.kind import Terrain

# For normal values, the standard deviation is about this many times the mean distance from the mean.
_DEVIATION_OF_A_DISTANCE = 1.25


def terrain(fitted: AdditiveModel) -> Terrain:
    """A term that is in no table has no mean, and needs none."""
    means, influence = np.zeros((2, len(fitted.schema.names)))
    scales, cuts = np.ones(len(means)), dict[int, np.ndarray]()
    for (table, support), variance in zip(fitted.parts(), fitted.variances(), strict=True):
        influence[list(table.terms)] += np.sqrt(variance)
        for place, axis in enumerate(table.axes):
            by_slot = np.moveaxis(support.rows, place, 0).reshape(axis.size, -1).sum(axis=1)
            mass = by_slot[: len(axis.points)]
            if axis.kind != "groups" and mass.any() and axis.term not in cuts:
                shares, cuts[axis.term] = mass / mass.sum(), axis.points
                means[axis.term] = shares @ axis.points
                # Halves, since a whole distance may overflow.
                half_distance = shares @ np.abs(axis.points / 2 - means[axis.term] / 2)
                scales[axis.term] = half_distance * (2 * _DEVIATION_OF_A_DISTANCE) or 1.0
    lines = len(fitted.sum.base)
    nanoseconds = 12 * lines + len(fitted.sum.tables) * (25 + 2 * lines)
    if fitted.scale is None:
        return Terrain(nanoseconds, means, influence, scales)
    return Terrain(nanoseconds, means, influence, scales, lambda term: cuts.get(term, np.empty(0)), True)
