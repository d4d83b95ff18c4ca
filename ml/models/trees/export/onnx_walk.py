"""Any trees in ONNX, as a Loop that moves every row one level down each of them.

The frontier lists (row, node, share). A row that is spread is replaced there by its pieces, in the order in which the
service visits them, so the sums round alike.
"""

import numpy as np
from onnx import helper

from ml.base.arrays import Floats, Ints
from ml.export.onnx.graph import BOOL, DOUBLE, INT64, ML, Graph, tensor
from ml.features.schema import Schema
from ml.models.trees.export.branches import spreads
from ml.models.trees.layout import OBLIQUE
from ml.models.trees.tree import Tree, ranges


class Walk:
    """`tree` holds all the trees, joined."""

    def __init__(self, op: Graph, tree: Tree, schema: Schema, means: Floats) -> None:
        self._op, self._tree, self._schema, self._means = op, tree, schema, means
        self._nodes, self._inner = tree.nodes, tree.inner
        self._categorical = (tree.nodes["feature"] >= 0) & schema.categorical[np.maximum(tree.nodes["feature"], 0)]
        self._owners = np.repeat(np.arange(len(tree.nodes)), tree.nodes["entries"])
        # A leaf leads to itself.
        self._first = np.where(tree.inner, tree.nodes["first_child"], np.arange(len(tree.nodes)))

    def sums(self, matrix: str, roots: Ints, outputs: str, width: int) -> str:
        """For each row, the sum over the trees of the outputs of the leaves that it reaches."""
        op = self._op
        count = op("Shape", matrix, end=1)
        grid = op("Concat", count, [len(roots)], axis=0)
        numbers = op("Unsqueeze", op("Range", 0, op("Squeeze", count), 1), [1])
        rows, nodes = (op("Reshape", op("Expand", part, grid), [-1]) for part in (numbers, roots))
        start = [rows, nodes, op.filled(op("Shape", rows), 1.0)]
        inner = op.constant(self._inner.astype(np.int64))
        going, cells = self._any(inner, nodes), op("Reshape", matrix, [-1])

        outer, op.nodes = op.nodes, []
        before = [op.name() for _ in start]
        after = self._step(cells, *before)
        ins, outs = (
            [tensor(name, kind, None) for name, kind in zip(names, (INT64, INT64, DOUBLE), strict=True)]
            for names in (before, after)
        )
        again = tensor(self._any(inner, after[1]), BOOL)
        body = helper.make_graph(
            op.nodes, "level", [tensor(op.name(), INT64), tensor(op.name(), BOOL), *ins], [again, *outs]
        )
        op.nodes = outer
        rows, nodes, shares = ends = [op.name() for _ in start]
        op.add("Loop", ["", going, *start], ends, body=body)

        parts = op("Mul", op("Gather", outputs, nodes), op("Unsqueeze", shares, [1]))
        places = op("Expand", op("Unsqueeze", rows, [1]), op("Shape", parts))
        zeros = op.filled(op("Concat", count, [width], axis=0), 0.0)
        return op("ScatterElements", zeros, places, parts, axis=0, reduction="add")

    def _any(self, flags: str, nodes: str) -> str:
        return self._op("Greater", self._op("ReduceSum", self._op("Gather", flags, nodes), keepdims=0), 0)

    def _step(self, cells: str, rows: str, nodes: str, shares: str) -> list[str]:
        op, records = self._op, self._nodes
        offsets = op("Mul", rows, len(self._schema.names))
        features = np.maximum(records["feature"], 0).astype(np.int64)
        values = op("Gather", cells, op("Add", offsets, op("Gather", features, nodes)))
        if (oblique := records["feature"] == OBLIQUE).any():
            values = op("Where", op("Gather", oblique, nodes), self._combined(cells, offsets, nodes), values)
        missing = op("IsNaN", values)
        thresholds = np.where(self._inner & ~self._categorical, records["threshold"], np.inf)
        above = op("Cast", op("Greater", values, op("Gather", thresholds, nodes)), to=INT64)
        usual = self._first + self._categorical * records["other_branch"]
        moves = op("Add", op("Gather", usual, nodes), above)
        if self._categorical.any():
            moves = self._by_level(nodes, values, missing, moves)
        if spreads(self._tree).any():
            return self._spread(rows, nodes, shares, missing, moves)
        fallbacks = self._first + self._inner * records["missing_branch"]
        return [
            op("Identity", rows),
            op("Where", missing, op("Gather", fallbacks, nodes), moves),
            op("Identity", shares),
        ]

    def _combined(self, cells: str, offsets: str, nodes: str) -> str:
        """Each oblique node has a line of terms, padded with zeros. The others share line 0."""
        op, oblique = self._op, self._nodes["feature"] == OBLIQUE
        lines, counts = np.cumsum(oblique) * oblique, self._nodes["entries"][oblique]
        op.reserve(16 * (len(counts) + 1) * int(counts.max()))
        terms = np.zeros((len(counts) + 1, counts.max()), self._tree.entries.dtype)
        terms[np.repeat(lines[oblique], counts), ranges(0 * counts, counts)] = self._tree.entries[oblique[self._owners]]
        line = op("Gather", lines, nodes)
        features = op("Gather", terms["key"], line)
        values = op("Gather", cells, op("Add", op("Unsqueeze", offsets, [1]), features))
        filled = op("Where", op("IsNaN", values), op("Gather", self._means, features), values)
        return op("Squeeze", op.sum_in_order(op("Mul", op("Gather", terms["value"], line), filled), 1), [1])

    def _by_level(self, nodes: str, values: str, missing: str, otherwise: str) -> str:
        op, own = self._op, self._categorical[self._owners]
        owners, entries = self._owners[own], self._tree.entries[own]
        asked = op("And", op("Gather", self._categorical, nodes), op("Not", missing))
        codes = op("Cast", op("Where", asked, values, 0.0), to=INT64)
        found = op(
            "LabelEncoder",
            op("Add", op("Mul", codes, len(self._nodes)), nodes),
            domain=ML,
            keys_int64s=(entries["key"] * len(self._nodes) + owners).tolist(),
            values_int64s=(self._first[owners] + entries["value"].astype(np.int64)).tolist(),
            default_int64=-1,
        )
        return op("Where", op("Less", found, 0), otherwise, found)

    def _spread(self, rows: str, nodes: str, shares: str, missing: str, moves: str) -> list[str]:
        """Move n goes to node n with the whole share. After those, each node that spreads has a run of moves."""
        op, records, size = self._op, self._nodes, len(self._nodes)
        spreading = np.flatnonzero(spreads(self._tree))[::-1]
        counts = records["children"][spreading]
        parents = np.repeat(spreading, counts)[::-1]
        children = ranges(records["first_child"][spreading], counts)[::-1]
        parents, children = (part[records["weight"][children] > 0] for part in (parents, children))
        runs = np.bincount(parents, minlength=size)
        fallbacks = np.where(runs, size + np.cumsum(runs) - runs, self._first + self._inner * records["missing_branch"])
        targets = np.append(np.arange(size), children)
        ratios = np.append(np.ones(size), records["weight"][children] / records["weight"][parents])

        firsts = op("Where", missing, op("Gather", fallbacks, nodes), moves)
        lengths = op("Where", missing, op("Gather", np.maximum(runs, 1), nodes), 1)
        starts, total = op("CumSum", lengths, 0, exclusive=1), op("ReduceSum", lengths)
        marks = op("ScatterElements", op.filled(total, 0), starts, op.filled(op("Shape", starts), 1))
        sources = op("Sub", op("CumSum", marks, 0), 1)
        moves = op("Add", op("Range", 0, op("Squeeze", total), 1), op("Gather", op("Sub", firsts, starts), sources))
        shares = op("Mul", op("Gather", shares, sources), op("Gather", ratios, moves))
        return [op("Gather", rows, sources), op("Gather", targets, moves), shares]
