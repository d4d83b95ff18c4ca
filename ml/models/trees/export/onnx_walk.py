"""Any trees in ONNX, as a Loop that moves every row one level down each of them.

The frontier lists (row, node, share). A row that is spread is replaced there by its pieces, in the order in which the
service visits them, so the sums round alike.
"""

from typing import Any

import numpy as np
from onnx import ValueInfoProto, helper

from ml.export.onnx.graph import BOOL, DOUBLE, INT64, ML, Graph, tensor
from ml.models.trees.branching import entry_owners, is_inner, ranges, splits_by_level, spreads, starts_of
from ml.models.trees.ensemble import Ensemble
from ml.models.trees.layout import OBLIQUE


class Walk:
    def __init__(self, op: Graph, ensemble: Ensemble[Any]) -> None:
        nodes = ensemble.nodes
        self._op, self._ensemble, self._nodes = op, ensemble, nodes
        self._inner, self._spreads, self._owners = is_inner(nodes), spreads(nodes), entry_owners(nodes)
        self._categorical = splits_by_level(nodes, ensemble.schema.categorical)
        # A leaf leads to itself.
        self._first = np.where(self._inner, ensemble.first_children, np.arange(len(nodes)))
        self._if_missing = self._first + self._inner * nodes["missing_branch"]

    def sums(self, matrix: str, values: str) -> str:
        """For each row, the sum over the trees of the values of the leaves that it reaches."""
        op = self._op
        count = op("Shape", matrix, end=1)
        rows, leaves, shares = self._descend(matrix, self._at_the_roots(count))
        parts = op("Mul", op("Gather", values, leaves), op("Unsqueeze", shares, [1]))
        places = op("Expand", op("Unsqueeze", rows, [1]), op("Shape", parts))
        zeros = op.filled(op("Concat", count, [self._ensemble.values.shape[1]], axis=0), 0.0)
        return op("ScatterElements", zeros, places, parts, axis=0, reduction="add")

    def _at_the_roots(self, count: str) -> list[str]:
        """The frontier with each of so many rows, whole, at each root."""
        op, roots = self._op, self._ensemble.roots
        grid = op("Concat", count, [len(roots)], axis=0)
        numbers = op("Unsqueeze", op("Range", 0, op("Squeeze", count), 1), [1])
        rows, nodes = (op("Reshape", op("Expand", part, grid), [-1]) for part in (numbers, roots))
        return [rows, nodes, op.filled(op("Shape", rows), 1.0)]

    def _descend(self, matrix: str, start: list[str]) -> list[str]:
        """The frontier once it holds only leaves."""
        op = self._op
        inner = op.constant(self._inner.astype(np.int64))
        going, cells = self._any(inner, start[1]), op("Reshape", matrix, [-1])

        # What is added from here on is the loop's body.
        outer, op.nodes = op.nodes, []
        before = [op.name() for _ in start]
        after = self._step(cells, *before)
        again = tensor(self._any(inner, after[1]), BOOL)
        turn, condition = tensor(op.name(), INT64), tensor(op.name(), BOOL)
        body = helper.make_graph(op.nodes, "level", [turn, condition, *_typed(before)], [again, *_typed(after)])
        op.nodes = outer

        end = [op.name() for _ in start]
        op.add("Loop", ["", going, *start], end, body=body)
        return end

    def _any(self, flags: str, nodes: str) -> str:
        return self._op("Greater", self._op("ReduceSum", self._op("Gather", flags, nodes), keepdims=0), 0)

    def _step(self, cells: str, rows: str, nodes: str, shares: str) -> list[str]:
        op, records = self._op, self._nodes
        offsets = op("Mul", rows, len(self._ensemble.schema.names))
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
        if self._spreads.any():
            return self._spread(rows, nodes, shares, missing, moves)
        return [
            op("Identity", rows),
            op("Where", missing, op("Gather", self._if_missing, nodes), moves),
            op("Identity", shares),
        ]

    def _combined(self, cells: str, offsets: str, nodes: str) -> str:
        """Each oblique node has a line of terms, padded with zeros. The others share line 0."""
        op, oblique = self._op, self._nodes["feature"] == OBLIQUE
        lines, counts = np.cumsum(oblique) * oblique, self._nodes["entries"][oblique]
        op.reserve(16 * (len(counts) + 1) * int(counts.max()))
        terms = np.zeros((len(counts) + 1, counts.max()), self._ensemble.entries.dtype)
        own_lines, places = np.repeat(lines[oblique], counts), ranges(np.zeros_like(counts), counts)
        terms[own_lines, places] = self._ensemble.entries[oblique[self._owners]]
        line = op("Gather", lines, nodes)
        features = op("Gather", terms["key"], line)
        values = op("Gather", cells, op("Add", op("Unsqueeze", offsets, [1]), features))
        filled = op("Where", op("IsNaN", values), op("Gather", self._ensemble.means, features), values)
        products = op("Mul", op("Gather", terms["value"], line), filled)
        return op("Squeeze", op.sum_in_order(products, 1), [1])

    def _by_level(self, nodes: str, values: str, missing: str, otherwise: str) -> str:
        op, own = self._op, self._categorical[self._owners]
        owners, entries = self._owners[own], self._ensemble.entries[own]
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
        # Reversed twice: the nodes stay in order, and each one's children come last to first.
        spreading = np.flatnonzero(self._spreads)[::-1]
        counts = records["children"][spreading]
        parents = np.repeat(spreading, counts)[::-1]
        children = ranges(self._first[spreading], counts)[::-1]
        parents, children = (part[records["weight"][children] > 0] for part in (parents, children))
        runs = np.bincount(parents, minlength=size)
        fallbacks = np.where(runs, size + starts_of(runs), self._if_missing)
        targets = np.append(np.arange(size), children)
        ratios = np.append(np.ones(size), records["weight"][children] / records["weight"][parents])

        firsts = op("Where", missing, op("Gather", fallbacks, nodes), moves)
        lengths = op("Where", missing, op("Gather", np.maximum(runs, 1), nodes), 1)
        starts, total = op("CumSum", lengths, 0, exclusive=1), op("ReduceSum", lengths)
        # For each piece of the new frontier, the place in the old one that it comes from.
        marks = op("ScatterElements", op.filled(total, 0), starts, op.filled(op("Shape", starts), 1))
        sources = op("Sub", op("CumSum", marks, 0), 1)
        moves = op("Add", op("Range", 0, op("Squeeze", total), 1), op("Gather", op("Sub", firsts, starts), sources))
        shares = op("Mul", op("Gather", shares, sources), op("Gather", ratios, moves))
        return [op("Gather", rows, sources), op("Gather", targets, moves), shares]


def _typed(frontier: list[str]) -> list[ValueInfoProto]:
    rows, nodes, shares = frontier
    return [tensor(rows, INT64, None), tensor(nodes, INT64, None), tensor(shares, DOUBLE, None)]
