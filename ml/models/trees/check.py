"""Checks of a file's trees. The kernels have no bounds checks, so all that a walk assumes is made sure of here."""

from typing import Any

import numpy as np

from ml.base.arrays import Flags, Ints
from ml.export.file.faults import parsed, require
from ml.features.schema import Schema
from ml.models.kind import Guess
from ml.models.model import Model
from ml.models.trees.branching import entry_owners, splits_by_level
from ml.models.trees.layout import LEAF, OBLIQUE, SPREAD
from ml.models.trees.model import TreeModel
from ml.models.trees.params import TreeParams
from ml.models.trees.shapes import StoredTree, StoredTrees
from ml.models.trees.tree import VARIANCE, Tree

_BY_NODE = ("threshold", "children", "missing_branch", "other_branch", "entries")
_BY_CANDIDATE = tuple(name for name in StoredTree.model_fields if name.startswith("candidate_"))
_LEAST_SHARE, _HEAVIEST = 1e-305, 1e100


def check_fitted(document: dict[str, Any], schema: Schema, classes: int) -> None:
    fitted = parsed(StoredTrees, document, "fitted")
    require(len(fitted.means) == len(schema.features), "fitted.means", "needs a number for each feature")
    levels = np.array([len(feature.levels) for feature in schema.features])
    for index, (stored, fields) in enumerate(zip(fitted.trees, document["trees"], strict=True)):
        place = f"fitted.trees.{index}"
        _check_lengths(stored, classes or VARIANCE + 1, place)
        # With the lengths right, this only copies the lists into arrays.
        tree = Tree.from_json(fields, not classes)
        _check_nodes(tree, levels, place)
        _check_entries(tree, levels, place)
        _check_weights(tree, bool(classes), place)


def _check_lengths(tree: StoredTree, width: int, place: str) -> None:
    nodes = len(tree.feature)
    lengths = dict.fromkeys((*_BY_NODE, *tree.model_fields_set & {"candidates"}), nodes)
    lengths |= dict.fromkeys(("entry_key", "entry_value"), sum(tree.entries))
    lengths |= dict.fromkeys(_BY_CANDIDATE, sum(tree.candidates)) | {"totals": nodes * width}
    for name, length in lengths.items():
        require(len(getattr(tree, name)) == length, f"{place}.{name}", f"must have {length:,} items")
    require(sum(tree.children) == nodes - 1, f"{place}.children", "must add up to the number of nodes but the root")


def _check_nodes(tree: Tree, levels: Ints, place: str) -> None:
    nodes, inner, candidates = tree.nodes, tree.inner, tree.candidates["feature"]

    def each(holds: Flags, field: str, wish: str) -> None:
        require(holds.all(), f"{place}.{field}.{np.argmin(holds)}", wish)

    each(nodes["feature"] < len(levels), "feature", "must be a feature's position")
    by_level = splits_by_level(tree.nodes, levels > 0)
    children = np.where(by_level, nodes["children"] >= 2, nodes["children"] == 2 * inner)
    each(children, "children", "must be 0 for a leaf, 2 for a threshold, and at least 2 for a category")
    each(~inner | (nodes["first_child"] > np.arange(len(nodes))), "children", "must come after it, or there is a cycle")
    branches = np.maximum(nodes["children"], 1)
    each((nodes["missing_branch"] >= SPREAD) & (nodes["missing_branch"] < branches), "missing_branch", "is no branch")
    each(nodes["other_branch"] < branches, "other_branch", "is no branch")
    listing = by_level | (nodes["feature"] == OBLIQUE)
    each((nodes["entries"] > 0) == listing, "entries", "must be over 0 just for a category or a combination")
    require(np.all((candidates != LEAF) & (candidates < len(levels))), f"{place}.candidate_feature", "must be features")


def _check_entries(tree: Tree, levels: Ints, place: str) -> None:
    owners, keys, values = entry_owners(tree.nodes), tree.entries["key"], tree.entries["value"]
    coded = splits_by_level(tree.nodes, levels > 0)[owners]
    key_place, nodes = f"{place}.entry_key", tree.nodes[owners[coded]]
    require(np.all((np.diff(keys) > 0) | (np.diff(owners) > 0)), key_place, "must rise within each node")
    require(np.all(keys[coded] < levels[nodes["feature"]]), key_place, "must be levels of the node's feature")
    require(np.isin(keys[~coded], np.flatnonzero(levels == 0)).all(), key_place, "must be numeric in a combination")
    branches = values[coded]
    whole = (branches >= 0) & (branches < nodes["children"]) & (branches == np.trunc(branches))
    require(whole.all(), f"{place}.entry_value", "must be branches of the node")


def _check_weights(tree: Tree, classification: bool, place: str) -> None:
    place, weights, inner = f"{place}.totals", tree.nodes["weight"], tree.inner
    parts = tree.totals if classification else weights
    lightest = _LEAST_SHARE * max(weights.max(), 1.0)
    require(np.all((parts == 0) | ((parts >= lightest) & (parts <= _HEAVIEST))), place, "must be sensible weights")
    require(classification or np.all(tree.totals[:, VARIANCE] >= 0), place, "must have no negative variance")
    require(weights[0] > 0 and np.all(weights[inner] > 0), place, "must give the root and every split some weight")
    below = tree.sums_of_children(weights)
    require(np.allclose(below[inner], weights[inner], 1e-6, 0), place, "must give a split the weight of its branches")


def check_params(model: Model, params: TreeParams) -> None:
    require(len(model.predictor.trees) == 1 or not params.is_one_tree, "origin", "must be that of a forest")


def guess_origin(fitted: TreeModel) -> Guess:
    return Guess(_tree_algorithm(fitted), {})


def _tree_algorithm(fitted: TreeModel) -> str:
    tree, *others = fitted.trees
    if others:
        return "forest"
    if OBLIQUE in tree.nodes["feature"] or OBLIQUE in tree.candidates["feature"]:
        return "oblique"
    if max(tree.nodes["children"].max(), tree.candidates["branches"].max(initial=0)) <= 2:
        return "cart"
    # A node's first candidate is its choice. ID3 takes the best score, and C4.5 need not.
    chosen = np.repeat(tree.nodes["first_candidate"], tree.nodes["candidates"])
    return "c45" if np.any(tree.candidates["score"] > tree.candidates["score"][chosen] + 1e-9) else "id3"
