"""Trees in ONNX. TreeEnsemble is quick, but cannot spread a row; the rows and trees beyond it go to the walk."""

from typing import Any, NamedTuple

import numpy as np
from onnx import numpy_helper

from ml.base.arrays import Floats, Ints
from ml.export.onnx.graph import DOUBLE, INT64, ML, Graph
from ml.export.onnx.inputs import Inputs
from ml.models.trees.branching import is_inner, spreads, starts_of
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.export.onnx_walk import Walk
from ml.models.trees.layout import OBLIQUE

# onnxruntime reads a TreeEnsemble by recursion.
_DEEPEST = 500
_MOST_LEVEL_SPLITS = 2000
_MOST_LEVEL_CELLS = 4_000_000
_OUTPUTS_AT_ONCE = 256


class _Columns(NamedTuple):
    """The column that each node reads, and for each category the table of its different splits: the branch, by slot.

    Those splits become further columns, since onnxruntime copies a subtree for each member of a set.
    """

    by_node: Ints
    tables: dict[int, Floats]


def tree_outputs(op: Graph, ensemble: Ensemble[Any], inputs: Inputs) -> str:
    sums = _sums(op, ensemble, inputs)
    return op("Div", sums, float(ensemble.divisor)) if ensemble.divisor > 1 else sums


def _sums(op: Graph, ensemble: Ensemble[Any], inputs: Inputs) -> str:
    values, walk = op.constant(ensemble.values), Walk(op, ensemble)
    columns = _columns(ensemble) if _suits_the_operator(ensemble) else None
    if columns is None:
        return walk.sums(inputs.matrix, values)
    leaves = _leaves(op, ensemble, inputs, columns)
    sums = _summed(op, leaves, values, len(ensemble.trees), ensemble.values.shape[1])
    spreading = np.unique(ensemble.nodes["feature"][spreads(ensemble.nodes)])
    if not len(spreading):
        return sums
    rows = _rows_with_gaps(op, inputs.matrix, spreading)
    walked = walk.sums(op("Gather", inputs.matrix, rows), values)
    return op("ScatterND", sums, op("Unsqueeze", rows, [1]), walked)


def _suits_the_operator(ensemble: Ensemble[Any]) -> bool:
    nodes = ensemble.nodes
    is_binary, is_oblique = nodes["children"].max() == 2, OBLIQUE in nodes["feature"]
    return is_binary and not is_oblique and all(tree.depth <= _DEEPEST for tree in ensemble.trees)


def _rows_with_gaps(op: Graph, matrix: str, features: Ints) -> str:
    gaps = op("Cast", op("IsNaN", op("Gather", matrix, features, axis=1)), to=DOUBLE)
    has_gap = op("Greater", op("ReduceSum", gaps, [1], keepdims=0), 0.0)
    return op("Squeeze", op("NonZero", has_gap), [0])


def _columns(ensemble: Ensemble[Any]) -> _Columns | None:
    """None if the categories have too many different splits."""
    nodes, schema = ensemble.nodes, ensemble.schema
    first_entries = starts_of(nodes["entries"])
    by_node, tables = nodes["feature"].astype(np.int64), {}
    added, cells = 0, 0
    for feature in np.intersect1d(by_node, np.flatnonzero(schema.categorical)).tolist():
        slots, distinct = len(schema.features[feature].levels) + 1, dict[bytes, int]()
        for index in np.flatnonzero(nodes["feature"] == feature).tolist():
            node = nodes[index]
            entries = ensemble.entries[first_entries[index] :][: node["entries"]]
            sides = np.full(slots, node["other_branch"], np.uint8)
            sides[entries["key"]], sides[-1] = entries["value"], node["missing_branch"] == 1
            place = distinct.setdefault(sides.tobytes(), len(distinct))
            by_node[index] = len(schema.names) + added + place
            if added + len(distinct) > _MOST_LEVEL_SPLITS or cells + len(distinct) * slots > _MOST_LEVEL_CELLS:
                return None
        tables[feature] = np.frombuffer(b"".join(distinct), np.uint8).reshape(-1, slots).T.astype(np.float64)
        added, cells = added + len(distinct), cells + len(distinct) * slots
    return _Columns(by_node, tables)


def _leaves(op: Graph, ensemble: Ensemble[Any], inputs: Inputs, columns: _Columns) -> str:
    """For each tree and row, the leaf's number. A leaf of a TreeEnsemble holds just one number."""
    sides = [op("Gather", table, inputs.slots[feature]) for feature, table in columns.tables.items()]
    roots, numbering = ensemble.roots, _number_nodes(ensemble)
    splits, features = ensemble.nodes[numbering.splits], columns.by_node[numbering.splits]
    by_level = features != splits["feature"]
    thresholds = np.where(by_level, 0.5, splits["threshold"])
    op.reserve(30 * len(ensemble.nodes))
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


def _number_nodes(ensemble: Ensemble[Any]) -> _Numbering:
    """No root's branches have the same place, even in different lists: older onnxruntimes then read a wrong leaf.

    The roots lead the splits, and their leaves that lie beside a split lead the leaves. Such a leaf's place is
    therefore below the number of trees, and its neighbour's is not.
    """
    roots, inner = ensemble.roots, is_inner(ensemble.nodes)
    splits = np.concatenate([roots, np.setdiff1d(np.flatnonzero(inner), roots)])
    children = ensemble.first_children[splits, None] + np.arange(2)
    # A tree that is one leaf needs a split, and each branch gets its own copy of the leaf.
    children = np.where(inner[splits, None], children, splits[:, None])
    to_leaf = ~inner[children]
    beside_leaf = to_leaf & to_leaf[:, ::-1]
    beside_split = to_leaf & ~beside_leaf
    leaves = np.concatenate([children[beside_split], children[beside_leaf]])

    place_of_split = np.zeros(len(ensemble.nodes), np.int64)
    place_of_split[splits] = np.arange(len(splits))
    branches = place_of_split[children]
    branches[beside_split], branches[beside_leaf] = np.split(np.arange(len(leaves)), [beside_split.sum()])
    return _Numbering(splits, leaves, to_leaf.astype(np.int64), branches)


def _summed(op: Graph, leaves: str, values: str, trees: int, width: int) -> str:
    """A few trees at a time, which bounds the memory, and in their order."""
    total, step = "", max(_OUTPUTS_AT_ONCE // width, 1)
    for start in range(0, trees, step):
        parts = op("Gather", values, op("Slice", leaves, [start], [start + step], [0]))
        if start:
            parts = op("Concat", total, parts, axis=0)
        total = op.sum_in_order(parts, 0) if trees > 1 else parts
    return op("Squeeze", total, [0])
