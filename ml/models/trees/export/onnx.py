"""Trees in ONNX. TreeEnsemble is quick, but cannot spread a row; the rows and trees beyond it go to the walk."""

from typing import NamedTuple

import numpy as np
from onnx import numpy_helper

from ml.base.arrays import Floats, Ints
from ml.export.onnx.graph import DOUBLE, INT64, ML, Graph
from ml.export.onnx.inputs import Inputs
from ml.features.schema import Schema
from ml.models.trees.export.branches import spreads
from ml.models.trees.export.onnx_walk import Walk
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.model import TreeModel
from ml.models.trees.tree import Tree, join

# onnxruntime reads a TreeEnsemble by recursion.
_DEEPEST = 500
_MOST_LEVEL_SPLITS = 2000
_MOST_LEVEL_CELLS = 4_000_000
_OUTPUTS_AT_ONCE = 256


def tree_outputs(op: Graph, fitted: TreeModel, inputs: Inputs) -> str:
    schema = fitted.schema
    (tree, roots), table = join(fitted.trees), fitted.node_outputs
    outputs, width, walk = op.constant(table), table.shape[1], Walk(op, tree, schema, fitted.means)
    plain = tree.nodes["children"].max() == 2 and not (tree.nodes["feature"] == OBLIQUE).any()
    shallow = max(own.depths[-1] for own in fitted.trees) <= _DEEPEST
    if not (plain and shallow and (splits := _level_splits(tree, schema))):
        sums = walk.sums(inputs.matrix, roots, outputs, width)
    else:
        sums = _summed(op, _leaves(op, tree, roots, inputs, *splits), outputs, len(roots), width)
        if len(spreading := np.unique(tree.nodes["feature"][spreads(tree)])):
            gaps = op("Cast", op("IsNaN", op("Gather", inputs.matrix, spreading, axis=1)), to=DOUBLE)
            rows = op("Squeeze", op("NonZero", op("Greater", op("ReduceSum", gaps, [1], keepdims=0), 0.0)), [0])
            walked = walk.sums(op("Gather", inputs.matrix, rows), roots, outputs, width)
            sums = op("ScatterND", sums, op("Unsqueeze", rows, [1]), walked)
    return op("Div", sums, float(len(roots))) if len(roots) > 1 else sums


def _level_splits(tree: Tree, schema: Schema) -> tuple[Ints, dict[int, Floats]] | None:
    """Each node's column, and for each category the table of its different splits: the branch, by slot.

    These become further columns, since onnxruntime copies a subtree for each member of a set. None if too many.
    """
    columns, tables = tree.nodes["feature"].astype(np.int64), {}
    count, cells = 0, 0
    for feature in np.intersect1d(columns, np.flatnonzero(schema.categorical)).tolist():
        slots, known = len(schema.features[feature].levels) + 1, dict[bytes, int]()
        for index in np.flatnonzero(tree.nodes["feature"] == feature).tolist():
            node = tree.nodes[index]
            entries = tree.entries[node["first_entry"] :][: node["entries"]]
            sides = np.full(slots, node["other_branch"], np.uint8)
            sides[entries["key"]], sides[-1] = entries["value"], node["missing_branch"] == 1
            columns[index] = len(schema.names) + count + known.setdefault(sides.tobytes(), len(known))
            if count + len(known) > _MOST_LEVEL_SPLITS or cells + len(known) * slots > _MOST_LEVEL_CELLS:
                return None
        tables[feature] = np.frombuffer(b"".join(known), np.uint8).reshape(-1, slots).T.astype(np.float64)
        count, cells = count + len(known), cells + len(known) * slots
    return columns, tables


def _leaves(op: Graph, tree: Tree, roots: Ints, inputs: Inputs, columns: Ints, tables: dict[int, Floats]) -> str:
    """For each tree and row, the leaf's number. A leaf of a TreeEnsemble holds just one number."""
    sides = [op("Gather", table, inputs.slots[feature]) for feature, table in tables.items()]
    numbering = _number_nodes(tree, roots)
    splits, features = tree.nodes[numbering.splits], columns[numbering.splits]
    by_level = features != splits["feature"]
    thresholds = np.where(by_level, 0.5, splits["threshold"])
    op.reserve(30 * len(tree.nodes))
    leaves = op(
        "TreeEnsemble",
        op("Concat", inputs.matrix, *sides, axis=1) if sides else inputs.matrix,
        domain=ML,
        n_targets=len(roots),
        tree_roots=list(range(len(roots))),
        nodes_featureids=np.maximum(features, 0).tolist(),
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),
        nodes_splits=numpy_helper.from_array(thresholds),
        nodes_missing_value_tracks_true=(splits["missing_branch"] == 0).astype(np.int64).tolist(),
        nodes_trueleafs=numbering.to_leaf[:, 0].tolist(),
        nodes_falseleafs=numbering.to_leaf[:, 1].tolist(),
        nodes_truenodeids=numbering.branches[:, 0].tolist(),
        nodes_falsenodeids=numbering.branches[:, 1].tolist(),
        leaf_targetids=(np.searchsorted(roots, numbering.leaves, side="right") - 1).tolist(),
        leaf_weights=numpy_helper.from_array(numbering.leaves.astype(np.float64)),
    )
    return op("Transpose", op("Cast", leaves, to=INT64))


class _Numbering(NamedTuple):
    """The nodes in a TreeEnsemble's two lists, and for each split's two branches which list and which place in it."""

    splits: Ints
    leaves: Ints
    to_leaf: Ints
    branches: Ints


def _number_nodes(tree: Tree, roots: Ints) -> _Numbering:
    """No root's branches have the same place, even in different lists: older onnxruntimes then read a wrong leaf.

    The roots lead the splits, and their leaves that lie beside a split lead the leaves. Such a leaf's place is
    therefore below the number of trees, and its neighbour's is not.
    """
    splits = np.concatenate([roots, np.setdiff1d(np.flatnonzero(tree.inner), roots)])
    children = tree.nodes["first_child"][splits, None] + np.arange(2)
    # A tree that is one leaf needs a split, and each branch gets its own copy of the leaf.
    children = np.where(tree.inner[splits, None], children, splits[:, None])
    to_leaf = ~tree.inner[children]
    beside_leaf = to_leaf & to_leaf[:, ::-1]
    beside_split = to_leaf & ~beside_leaf
    leaves = np.concatenate([children[beside_split], children[beside_leaf]])

    place_of_split = np.zeros(len(tree.nodes), np.int64)
    place_of_split[splits] = np.arange(len(splits))
    branches = place_of_split[children]
    branches[beside_split], branches[beside_leaf] = np.split(np.arange(len(leaves)), [beside_split.sum()])
    return _Numbering(splits, leaves, to_leaf.astype(np.int64), branches)


def _summed(op: Graph, leaves: str, outputs: str, trees: int, width: int) -> str:
    """A few trees at a time, which bounds the memory, and in their order."""
    total, step = list[str](), max(_OUTPUTS_AT_ONCE // width, 1)
    for start in range(0, trees, step):
        parts = op("Gather", outputs, op("Slice", leaves, [start], [start + step], [0]))
        total = [op.sum_in_order(op("Concat", *total, parts, axis=0) if total else parts, 0) if trees > 1 else parts]
    return op("Squeeze", total[0], [0])
