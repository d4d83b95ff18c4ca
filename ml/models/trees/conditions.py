"""What leads to each child of a node, in a few words."""

from typing import NamedTuple

from ml.features.schema import Feature, Schema
from ml.models.trees.branching import Branching
from ml.models.trees.layout import ANY_VALUE, OBLIQUE

_LEVELS_IN_WORDS = 8


class Branch(NamedTuple):
    condition: str
    # Only below a split on a category.
    levels: list[str] | None = None

    @property
    def may_omit_levels(self) -> bool:
        return len(self.levels or ()) > _LEVELS_IN_WORDS


def feature_name(feature: int, schema: Schema) -> str:
    return "(linear combination)" if feature == OBLIQUE else schema.names[feature]


def describe_branches(tree: Branching, index: int, schema: Schema) -> list[Branch]:
    position, threshold = tree.nodes["feature"].item(index), tree.nodes["threshold"].item(index)
    if position == OBLIQUE:
        terms = (f"{factor:.4g}·{schema.names[term]}" for term, factor in tree.entries_of(index).tolist())
        return _either_side(" + ".join(terms).replace("+ -", "− "), threshold)
    feature = schema.features[position]
    if feature.type == "categorical":
        weights = [tree.nodes["weight"].item(child) for child in tree.children_of(index)]
        return _by_level(feature, tree.entries_of(index).tolist(), weights)
    if threshold == ANY_VALUE:
        return [Branch(f"{feature.name} is known"), Branch(f"{feature.name} is missing")]
    return _either_side(feature.name, feature.show(threshold))


def _either_side(subject: str, threshold: object) -> list[Branch]:
    shown = threshold if isinstance(threshold, str) else format(threshold, ".15g")
    return [Branch(f"{subject} ≤ {shown}"), Branch(f"{subject} > {shown}")]


def _by_level(feature: Feature, entries: list[tuple[int, float]], weights: list[float]) -> list[Branch]:
    by_branch: list[list[str]] = [[] for _ in weights]
    for code, branch in entries:
        by_branch[int(branch)].append(feature.levels[code])
    few_are_unlisted = len(feature.levels) - len(entries) <= _LEVELS_IN_WORDS
    branches = []
    for levels, weight in zip(by_branch, weights, strict=True):
        # A branch that no row reached is there for the levels that have no entry.
        if not weight and few_are_unlisted:
            listed = {code for code, _ in entries}
            levels.extend(level for code, level in enumerate(feature.levels) if code not in listed)
        branches.append(Branch(f"{feature.name} {_among(feature, levels, weight)}", levels))
    return branches


def _among(feature: Feature, levels: list[str], weight: float) -> str:
    if not levels:
        return feature.absence if weight else "is any other level"
    listed = feature.listed(levels)
    if len(levels) == 1:
        return f"= {listed[0]}"
    named, others = ", ".join(listed[:_LEVELS_IN_WORDS]), len(listed) - _LEVELS_IN_WORDS
    return f"∈ {{{named}, … {others} more}}" if others > 0 else f"∈ {{{named}}}"
