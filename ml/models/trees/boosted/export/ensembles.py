"""Boosted trees in the form that the exports of all trees take."""

import numpy as np

from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.branching import Branching, starts_of
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.layout import ENTRY, LEAF, NODE


def ensembles_by_score(fitted: BoostedModel) -> list[Ensemble[Branching]]:
    """Each begins with a leaf that holds the base."""
    grove, inner = fitted.grove, fitted.grove.inner
    roots, tree_of, first_levels = grove.roots, grove.tree_of, starts_of(grove.level_counts)
    nodes = np.zeros(len(inner), NODE)
    nodes["feature"], nodes["threshold"], nodes["weight"] = grove.feature, inner * grove.number, grove.weights
    nodes["children"], nodes["first_child"] = 2 * inner, grove.first_children - roots[tree_of]
    nodes["missing_branch"] = nodes["other_branch"] = inner * grove.missing_branch
    nodes["entries"], nodes["first_entry"] = grove.level_counts, first_levels - first_levels[roots][tree_of]
    entries = np.zeros(len(grove.levels), ENTRY)
    entries["key"], entries["value"] = grove.levels, 1 - grove.missing_branch[grove.level_owners]
    trees = list(map(Branching, np.split(nodes, roots[1:]), np.split(entries, first_levels[roots[1:]])))
    lone_leaf = Branching(np.zeros(1, NODE), entries[:0])
    lone_leaf.nodes["feature"] = LEAF

    leaf_values, score_of_node = ~inner * grove.number, grove.scores[tree_of]
    found = []
    for score, base in enumerate(fitted.base):
        own = [lone_leaf, *(trees[index] for index in np.flatnonzero(grove.scores == score))]
        values = np.append(base, leaf_values[score_of_node == score])
        found.append(Ensemble(fitted.schema, fitted.means, own, values[:, None], combine="sum"))
    return found
