"""What the boundary of boosted trees is drawn from."""

import numpy as np

from ml.base.arrays import Floats
from ml.models.kind import Terrain
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.layout import ANY_VALUE

_NANOSECONDS_A_NODE = 0.05


def terrain(fitted: BoostedModel) -> Terrain:
    grove, inner = fitted.grove, fitted.grove.inner
    rows_seen = np.bincount(grove.feature[inner], grove.weights[inner], len(fitted.means)).astype(np.float64)

    def cuts(term: int) -> Floats:
        return np.asarray(grove.number[(grove.feature == term) & (grove.number != ANY_VALUE)])

    # Another library's model has only zeros for its means.
    means = fitted.means if fitted.means.any() else np.full(len(fitted.means), np.nan)
    return Terrain(_NANOSECONDS_A_NODE * len(inner), means, rows_seen, None, cuts, True)
