"""What the boundary of trees is drawn from."""

from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.models.kind import Terrain
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.layout import ANY_VALUE, OBLIQUE


def terrain(fitted: Ensemble[Any]) -> Terrain:
    nodes, classes = fitted.nodes, fitted.values.shape[1]
    splits = nodes[nodes["feature"] >= 0]
    rows_seen = np.bincount(splits["feature"], splits["weight"], len(fitted.means)).astype(np.float64)

    def cuts(term: int) -> Floats:
        thresholds = splits["threshold"][splits["feature"] == term]
        return np.asarray(thresholds[thresholds != ANY_VALUE])

    nanoseconds = sum(3 * float(tree.depth) + classes for tree in fitted.trees)
    return Terrain(nanoseconds, fitted.means, rows_seen, None, cuts, OBLIQUE not in nodes["feature"])
