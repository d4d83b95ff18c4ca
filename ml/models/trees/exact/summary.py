"""How much each term counts in fitted trees."""

import numpy as np

from ml.base.arrays import Floats
from ml.models.trees.exact.grower import Grower
from ml.models.trees.exact.losses import impurity_masses
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.tree import Tree


def importances_of(trees: list[Tree], grower: Grower) -> Floats:
    return sum((_decrease_by_feature(tree, grower) for tree in trees), np.zeros(len(grower.data.means)))


def _decrease_by_feature(tree: Tree, grower: Grower) -> Floats:
    """The impurity that each feature's splits remove. A combination's is shared by the size of its terms."""
    masses, features = impurity_masses(tree, grower.rules.criterion), tree.nodes["feature"]
    decreases = np.maximum(masses - tree.sums_of_children(masses), 0.0)
    plain = features >= 0
    totals = np.bincount(features[plain], decreases[plain], len(grower.data.means)).astype(np.float64)
    for index in np.flatnonzero(features == OBLIQUE).tolist():
        terms = tree.entries_of(index)
        sizes = np.abs(terms["value"]) * grower.data.deviations[terms["key"]]
        totals[terms["key"]] += decreases[index] * sizes / sizes.sum()
    return totals
