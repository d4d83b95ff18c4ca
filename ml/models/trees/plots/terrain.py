"""What the boundary of trees is drawn from."""

import numpy as np

from ml.base.arrays import Floats
from ml.models.kind import Terrain
from ml.models.trees.layout import ANY_VALUE, OBLIQUE
from ml.models.trees.model import TreeModel


def terrain(fitted: TreeModel) -> Terrain:
    nodes, classes = fitted.paths.nodes, fitted.node_outputs.shape[1]
    splits = nodes[nodes["feature"] >= 0]
    rows_seen = np.bincount(splits["feature"], splits["weight"], len(fitted.means)).astype(np.float64)

    def cuts(term: int) -> Floats:
        thresholds = splits["threshold"][splits["feature"] == term]
        return np.asarray(thresholds[thresholds != ANY_VALUE])

    nanoseconds = sum(3 * float(tree.depths[-1]) + classes for tree in fitted.trees)
    return Terrain(nanoseconds, fitted.means, rows_seen, None, cuts, OBLIQUE not in nodes["feature"])
