"""The part of a tree that a picture shows. Only those nodes are put into words."""

from dataclasses import dataclass, field

import numpy as np

from ml.base.arrays import Ints
from ml.base.messages import InputError, advise
from ml.models.model import Model
from ml.models.trees.layout import LEAF
from ml.models.trees.model import TreeModel
from ml.models.trees.readable import Node, readable_nodes
from ml.models.trees.tree import Tree
from ml.plots.wording import figure

MOST_NODES = 2000
_DEFAULT_NODES = 40
_DEFAULT_DEPTH, _DEEPEST_WHOLE = 4, 8
_MOST_BRANCHES = 12


@dataclass
class Shown:
    """A node, or without one a parent's `branches` that are folded away. `hidden` counts the nodes it stands for."""

    node: Node | None
    depth: int
    hidden: int = 0
    branches: int = 0
    children: list["Shown"] = field(default_factory=list)


class TreeView:
    def __init__(self, model: Model, fitted: TreeModel, tree: Tree) -> None:
        self._model, self._fitted, self._tree = model, fitted, tree
        # Nodes are numbered by level, so the children of nodes a to b are the nodes firsts[a] to firsts[b].
        self._firsts = np.concatenate([[1], np.cumsum(tree.nodes["children"]) + 1])

    def nodes(self, root: int, depth: int | None) -> list[Shown]:
        """Level by level, from the root."""
        levels, folded = self._levels(root, depth)
        drawn = np.concatenate(levels)
        sizes = dict(zip(levels[-1].tolist(), self._below(levels[-1]).tolist(), strict=True))
        listed = [Shown(self._read(root), 0)]
        for shown in listed:
            if shown.node is None or not (children := self._children(shown.node["id"], folded)).size:
                continue
            index = shown.node["id"]
            if index in sizes:
                shown.hidden = sizes[index]
                continue
            family = self._family(index)[1:]
            shown.children = [Shown(family[child - self._firsts[index]], shown.depth + 1) for child in children]
            if len(children) < len(family):
                rest = np.setdiff1d(np.arange(self._firsts[index], self._firsts[index + 1]), drawn)
                shown.children.append(Shown(None, shown.depth + 1, len(rest) + int(self._below(rest).sum()), len(rest)))
            listed += shown.children
        return listed

    def path(self, index: int, most: int) -> list[str]:
        """The last conditions on the way to a node."""
        conditions: list[str] = []
        while index and len(conditions) < most:
            conditions.append(self._read(index)["condition"] or "")
            index = self._parent(index)
        return ["…"] * bool(index) + conditions[::-1]

    def _levels(self, root: int, depth: int | None) -> tuple[list[Ints], bool]:
        if depth is None:
            levels, whole = self._descend(root, _DEEPEST_WHOLE + 1, _DEFAULT_NODES, True)
            is_small = whole and len(levels) <= _DEEPEST_WHOLE + 1
            return (levels if is_small else levels[: _DEFAULT_DEPTH + 1]), True
        for folded in (False, True):
            levels, whole = self._descend(root, depth, MOST_NODES, folded)
            if whole:
                return levels, folded
        deepest = len(levels) - 1
        words = f"Use a depth of at most {deepest}, and root to see the subtrees below it."
        advice = advise(words, depth=deepest, root=None)
        raise InputError("plot_too_large", f"A picture holds at most {MOST_NODES:,} nodes.", advice=advice)

    def _descend(self, root: int, depth: int, room: int, folded: bool) -> tuple[list[Ints], bool]:
        """The levels that fit, and whether those are all that were asked for."""
        levels = [np.array([root])]
        room -= 1
        while len(levels) <= depth:
            level = np.concatenate([self._children(index, folded) for index in levels[-1].tolist()])
            room -= len(level)
            if room < 0 or not len(level):
                return levels, room >= 0
            levels.append(level)
        return levels, True

    def _children(self, index: int, folded: bool) -> Ints:
        children = np.arange(self._firsts[index], self._firsts[index + 1])
        if folded and len(children) > _MOST_BRANCHES:
            heaviest = np.argsort(-self._tree.nodes["weight"][children], kind="stable")
            return children[np.sort(heaviest[: _MOST_BRANCHES - 1])]
        return children

    def _below(self, indices: Ints) -> Ints:
        counts, starts, ends = np.zeros(len(indices), np.int64), indices, indices + 1
        while np.any(ends > starts):
            starts, ends = self._firsts[starts], self._firsts[ends]
            counts += ends - starts
        return counts

    def _parent(self, index: int) -> int:
        return int(np.searchsorted(self._firsts, index, "right")) - 1

    def _read(self, index: int) -> Node:
        if not index:
            return self._family(0)[0]
        parent = self._parent(index)
        siblings = self._family(parent)[1:]
        return siblings[index - int(self._firsts[parent])]

    def _family(self, index: int) -> list[Node]:
        """A node and its children, read as a tree of one split. Each keeps its own id."""
        tree, model = self._tree, self._model
        members = np.array([index, *tree.children_of(index)])
        nodes = tree.nodes[members]
        nodes["feature"][1:], nodes["children"][1:] = LEAF, 0
        nodes["first_child"], nodes["candidates"] = 1, 0
        stump = Tree(nodes, tree.entries, tree.totals[members], tree.candidates[:0])
        family = readable_nodes(self._fitted, stump, model.terms.schema, model.classes, model.tie_order)
        if family[0].get("split") == "linear":
            _round_threshold(family[0], family[1:])
        feature, missing = nodes["feature"][0], family[0].get("missing_child")
        if missing and feature >= 0 and model.terms.schema.had_missing[feature]:
            condition = family[missing]["condition"] or ""
            family[missing]["condition"] = condition + ("" if condition.endswith(" is missing") else " or missing")
        if model.classes and len(self._fitted.trees) == 1:
            # What prediction would answer, which calibration or a threshold can turn against the vote.
            outputs = self._fitted.outputs(stump)
            served = model.labels(model.decide(model.calibrated(outputs)))
            for node, label in zip(family, served, strict=True):
                node["prediction"] = label
        for node, member in zip(family, members.tolist(), strict=True):
            node["id"] = member
        return family


def _round_threshold(parent: Node, children: list[Node]) -> None:
    """A combination's terms are rounded, so more digits of its threshold would only be clutter."""
    for child in children:
        comparison, _, _ = (child["condition"] or "").rpartition(" ")
        child["condition"] = f"{comparison} {figure(parent['threshold'])}"
