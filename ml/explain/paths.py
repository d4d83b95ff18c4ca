"""A row's way down a tree, in words."""

from functools import lru_cache
from typing import NamedTuple

from ml.arrays import Floats, Ints
from ml.messages import InputError
from ml.table.schema import Schema
from ml.tree.layout import ANY_VALUE, OBLIQUE
from ml.tree.readable import describe_branches
from ml.tree.tree import Tree

_MOST_STEPS = 5_000_000


class _Doubt(NamedTuple):
    """A step that a row may take without meeting its condition: for a gap, or for a level that is not `listed`."""

    step: int
    feature: int
    listed: frozenset[int] | None


class PathWriter:
    def __init__(self, tree: Tree, schema: Schema) -> None:
        self._tree, self._schema, self._parents, self._depths = tree, schema, tree.parents, tree.depths
        self._conditions = lru_cache(maxsize=4096)(self._conditions_below)
        self._way_to = lru_cache(maxsize=max(200_000 // (int(self._depths[-1]) + 1), 1))(self._trace)

    def paths(self, ends: Ints, matrix: Floats) -> list[list[str]]:
        if len(ends) > 1 and self._depths[ends].sum() > _MOST_STEPS:
            raise InputError(
                "too_many_rows", f"The paths would have over {_MOST_STEPS:,} steps. Explain fewer rows at once."
            )
        return [self._path(end, matrix, row) for row, end in enumerate(ends.tolist())]

    def _path(self, end: int, matrix: Floats, row: int) -> list[str]:
        path, doubts = self._way_to(end)
        for step, index, listed in doubts:
            value = matrix.item(row, index)
            if value != value or (listed is not None and value not in listed):
                feature = self._schema.features[index]
                fact = f"{feature.name} " + ("is missing" if value != value else f"= {feature.show(value)}")
                if fact != path[step]:
                    path = [*path[:step], f"{fact} (taken as {path[step]})", *path[step + 1 :]]
        return path

    def _trace(self, end: int) -> tuple[list[str], list[_Doubt]]:
        nodes, path, doubts = self._tree.nodes, list[str](), list[_Doubt]()
        if nodes["children"][end]:
            path.append(f"{self._schema.names[nodes['feature'][end]]} is missing (its branches are blended)")
        while end:
            parent = int(self._parents[end])
            branch = end - nodes["first_child"].item(parent)
            condition, doubt = self._conditions(parent)[branch]
            path.append(condition)
            if doubt:
                doubts.append(doubt)
            end = parent
        return path[::-1], doubts

    def _conditions_below(self, index: int) -> list[tuple[str, _Doubt | None]]:
        node, step = self._tree.nodes[index], int(self._depths[index])
        feature, listed = int(node["feature"]), None
        doubtful = set() if feature == OBLIQUE or node["threshold"] == ANY_VALUE else {node["missing_branch"]}
        if feature != OBLIQUE and self._schema.categorical[feature]:
            listed = frozenset(self._tree.entries["key"][node["first_entry"] :][: node["entries"]].tolist())
            doubtful.add(node["other_branch"])
        conditions = describe_branches(self._tree, index, self._schema)
        return [
            (text, _Doubt(step, feature, listed) if branch in doubtful else None)
            for branch, text in enumerate(conditions)
        ]
