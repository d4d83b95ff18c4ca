"""Trees in ONNX. TreeEnsemble is quick, but cannot spread a row; the rows and trees beyond it go to the walk."""

import numpy as np
from onnx import numpy_helper

from ml.arrays import Floats, Ints
from ml.export.branches import spreads
from ml.export.onnx.graph import DOUBLE, INT64, ML, Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.walk import Walk
from ml.table.schema import Schema
from ml.tree.layout import OBLIQUE
from ml.tree.model import TreeModel
from ml.tree.tree import Tree, join

# onnxruntime reads a TreeEnsemble by recursion.
_DEEPEST = 500
_MOST_LEVEL_SPLITS = 2000
_MOST_LEVEL_CELLS = 4_000_000
_OUTPUTS_AT_ONCE = 256


def tree_outputs(op: Graph, fitted: TreeModel, schema: Schema, inputs: Inputs) -> str:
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
    nodes, inner = tree.nodes, tree.inner
    numbers = np.arange(len(nodes))
    # A tree that is one leaf needs a split, both of whose branches lead to it.
    splitting = inner | np.isin(numbers, roots)
    split_number, leaf_number = np.cumsum(splitting) - 1, np.cumsum(~inner) - 1
    branches = {}
    for side, name in enumerate(("true", "false")):
        children = np.where(inner, nodes["first_child"] + side, numbers)[splitting]
        branches[f"nodes_{name}leafs"] = (~inner[children]).astype(np.int64).tolist()
        branches[f"nodes_{name}nodeids"] = np.where(inner, split_number, leaf_number)[children].tolist()
    thresholds = np.where(inner & (columns != nodes["feature"]), 0.5, nodes["threshold"])[splitting]
    op.reserve(30 * len(nodes))
    leaves = op(
        "TreeEnsemble",
        op("Concat", inputs.matrix, *sides, axis=1) if sides else inputs.matrix,
        domain=ML,
        n_targets=len(roots),
        tree_roots=split_number[roots].tolist(),
        nodes_featureids=np.maximum(columns, 0)[splitting].tolist(),
        nodes_modes=numpy_helper.from_array(np.zeros(len(thresholds), np.uint8)),
        nodes_splits=numpy_helper.from_array(thresholds),
        nodes_missing_value_tracks_true=(nodes["missing_branch"] == 0)[splitting].astype(np.int64).tolist(),
        leaf_targetids=(np.searchsorted(roots, numbers[~inner], side="right") - 1).tolist(),
        leaf_weights=numpy_helper.from_array(numbers[~inner].astype(np.float64)),
        **branches,
    )
    return op("Transpose", op("Cast", leaves, to=INT64))


def _summed(op: Graph, leaves: str, outputs: str, trees: int, width: int) -> str:
    """A few trees at a time, which bounds the memory, and in their order."""
    total, step = list[str](), max(_OUTPUTS_AT_ONCE // width, 1)
    for start in range(0, trees, step):
        parts = op("Gather", outputs, op("Slice", leaves, [start], [start + step], [0]))
        total = [op.sum_in_order(op("Concat", *total, parts, axis=0) if total else parts, 0) if trees > 1 else parts]
    return op("Squeeze", total[0], [0])
