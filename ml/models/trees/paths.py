"""A row's way down a tree, in words."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from ml.base.arrays import Floats, Ints
from ml.base.messages import InputError
from ml.features.schema import Schema
from ml.models.trees.branching import Branching
from ml.models.trees.conditions import describe_branches
from ml.models.trees.layout import ANY_VALUE, OBLIQUE

_MOST_STEPS = 5_000_000
_REMEMBERED_STEPS = 200_000


class _Doubt(NamedTuple):
    """A step that a row may take without meeting its condition: for a gap, or for a level that is not `listed`.

    Or one whose condition `is_long`, and so may not name the row's own level.
    """

    step: int
    feature: int
    listed: frozenset[int] | None
    is_long: bool


_Conditions = list[tuple[str, _Doubt | None]]


class PathWriter:
    def __init__(self, tree: Branching, schema: Schema) -> None:
        self._schema, self._depths = schema, tree.depths
        # Neither cache refers to the writer: that cycle would keep the tree in memory after its last use.
        conditions = lru_cache(maxsize=4096)(partial(_conditions_below, tree, schema, self._depths))
        most_ways = max(_REMEMBERED_STEPS // (int(self._depths[-1]) + 1), 1)
        self._way_to = lru_cache(most_ways)(partial(_trace, tree, schema, tree.parents, conditions))

    def paths(self, ends: Ints, matrix: Floats) -> list[list[str]]:
        if len(ends) > 1 and self._depths[ends].sum() > _MOST_STEPS:
            raise InputError(
                "too_many_rows", f"The paths would have over {_MOST_STEPS:,} steps. Explain fewer rows at once."
            )
        return [self._path(end, matrix, row) for row, end in enumerate(ends.tolist())]

    def _path(self, end: int, matrix: Floats, row: int) -> list[str]:
        path, doubts = self._way_to(end)
        for step, index, listed, is_long in doubts:
            value = matrix.item(row, index)
            is_gap = value != value
            is_stray = is_gap or (listed is not None and value not in listed)
            if is_stray or is_long:
                feature = self._schema.features[index]
                fact = f"{feature.name} " + (feature.absence if is_gap else f"= {feature.show(value)}")
                if fact != path[step]:
                    told = f"{fact} ({'taken as' if is_stray else 'so'} {path[step]})"
                    path = [*path[:step], told, *path[step + 1 :]]
        return path


def _trace(
    tree: Branching, schema: Schema, parents: Ints, conditions: Callable[[int], _Conditions], end: int
) -> tuple[list[str], list[_Doubt]]:
    nodes, path, doubts = tree.nodes, list[str](), list[_Doubt]()
    if nodes["children"][end]:
        feature = schema.features[nodes["feature"][end]]
        path.append(f"{feature.name} {feature.absence} (its branches are blended)")
    while end:
        parent = int(parents[end])
        branch = end - nodes["first_child"].item(parent)
        condition, doubt = conditions(parent)[branch]
        path.append(condition)
        if doubt:
            doubts.append(doubt)
        end = parent
    return path[::-1], doubts


def _conditions_below(tree: Branching, schema: Schema, depths: Ints, index: int) -> _Conditions:
    node, step = tree.nodes[index], int(depths[index])
    feature, listed = int(node["feature"]), None
    doubtful = set() if feature == OBLIQUE or node["threshold"] == ANY_VALUE else {node["missing_branch"]}
    if feature != OBLIQUE and schema.categorical[feature]:
        listed = frozenset(tree.entries_of(index)["key"].tolist())
        doubtful.add(node["other_branch"])
    branches = describe_branches(tree, index, schema)
    doubtful.update(place for place, branch in enumerate(branches) if branch.may_omit_levels)
    return [
        (branch.condition, _Doubt(step, feature, listed, branch.may_omit_levels) if place in doubtful else None)
        for place, branch in enumerate(branches)
    ]
