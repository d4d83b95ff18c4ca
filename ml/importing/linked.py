"""Trees as other libraries keep them, with links from node to node, and how they become a grove."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ml.base.arrays import Flags, Floats, Ints
from ml.base.messages import quote
from ml.features.schema import Feature
from ml.importing.faults import not_reproducible, require, require_one_length
from ml.models.trees.boosted.grove import Grove
from ml.models.trees.layout import ANY_VALUE, LEAF

_MOST_CODES, _MOST_LEVELS_LOOKED_AT = 1_000_000, 200_000_000


@dataclass(frozen=True)
class LinkedTree:
    """Node 0 is the root, and a leaf has -1 as its `left`. A number goes left if it is at most the threshold."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    weight: Floats
    # A leaf's value, or a line of them.
    value: Floats
    # By node: the library's codes of some levels, which go left if `listed_go_left` and otherwise right.
    listed: Mapping[int, Ints] = field(default_factory=dict)
    listed_go_left: bool = True

    def by_level(self, features: int) -> Ints:
        """The nodes that the root leads to, level by level. Checks that they are a tree."""
        size = len(self.left)
        others = (self.right, self.feature, self.threshold, self.missing_left, self.weight, self.value)
        # A tree has at least its root.
        require_one_length(max(size, 1), size, *map(len, others))
        left, right, order = self.left.tolist(), self.right.tolist(), [0]
        for node in order:
            if left[node] != -1:
                are_nodes = 0 < left[node] < size and 0 < right[node] < size
                require(are_nodes and len(order) + 2 <= size, "a tree's links lead outside it, or in a circle")
                order += (left[node], right[node])
        require(len(set(order)) == len(order), "two of a tree's links lead to one node")
        nodes = np.array(order)
        asked = self.feature[nodes][self.left[nodes] != -1]
        require(np.all((asked >= 0) & (asked < features)), "a split asks for a feature that the model lacks")
        return nodes


def below_single(thresholds: Floats) -> Floats:
    """The greatest doubles that are below these once both are rounded to single precision."""
    with np.errstate(over="ignore"):
        upper = thresholds.astype(np.float32)
        lower = np.nextafter(upper, np.float32(-np.inf))
        # A double rounds to infinity from half way to 2^128 on.
        middle = (np.clip(lower, -(2.0**128), None, dtype=float) + np.clip(upper, None, 2.0**128, dtype=float)) / 2
        # The middle itself goes to whichever is even.
        is_below = middle.astype(np.float32) < upper
    return np.asarray(np.where(is_below, middle, np.nextafter(middle, -np.inf)))


def at_most_single(thresholds: Floats) -> Floats:
    """The greatest doubles that are at most these once they, but not these, are rounded to single precision."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        above = np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))
    return np.where(thresholds == np.inf, np.inf, below_single(above.astype(np.float64)))


def finite(thresholds: Floats) -> Floats:
    """A row's own numbers always are."""
    return np.asarray(np.clip(thresholds, -ANY_VALUE, ANY_VALUE))


def scores_in_turn(trees: int, scores: int) -> list[int]:
    """The score that each tree adds to, if each round has one tree for every score."""
    return [tree % scores for tree in range(trees)]


def boosted_part(
    trees: Sequence[LinkedTree],
    scores: Sequence[int],
    base: Floats,
    features: Sequence[Feature],
    codes: Mapping[int, Sequence[int | None]],
) -> dict[str, Any]:
    """What a boosted model stores. `codes` has, for each category, our code for each of the library's."""
    require(trees and len(scores) == len(trees), "it has no trees, or not a class for each")
    require(all(0 <= score < len(base) for score in scores), "a tree is for a class that the model lacks")
    own_codes = {feature: np.array([-1 if one is None else one for one in own]) for feature, own in codes.items()}
    splits_by_level = sum(len(tree.listed) for tree in trees)
    if splits_by_level * max(map(len, own_codes.values()), default=0) > _MOST_LEVELS_LOOKED_AT:
        raise not_reproducible("too many splits on too many categories", "Train a smaller model.")
    grove = Grove.joined(
        [_grove_of(tree, score, features, own_codes) for tree, score in zip(trees, scores, strict=True)]
    )
    are_finite = all(np.isfinite(numbers).all() for numbers in (grove.number, grove.leaf_weights, base))
    require(are_finite, "some of its numbers are not finite")
    if len(base) == 2:
        grove, base = _as_difference(grove), np.diff(base)
    return {"base": base, "means": np.zeros(len(features)), "trees": grove.to_json()}


def _as_difference(grove: Grove) -> Grove:
    """Two scores for two classes are one: the second less the first."""
    is_subtracted = ~grove.inner & (grove.scores[grove.tree_of] == 0)
    return replace(grove, number=np.where(is_subtracted, -grove.number, grove.number), scores=0 * grove.scores)


def _grove_of(tree: LinkedTree, score: int, features: Sequence[Feature], codes: Mapping[int, Ints]) -> Grove:
    nodes = tree.by_level(len(features))
    inner = tree.left[nodes] != -1
    feature = np.where(inner, tree.feature[nodes], LEAF)
    number = np.where(inner, finite(tree.threshold[nodes]), tree.value[nodes])
    level_counts, levels = np.zeros(len(nodes), np.int64), [np.zeros(0, np.int64)]
    has_categories = bool(codes or tree.listed)
    splits_to_check = np.flatnonzero(inner).tolist() if has_categories else []
    for place in splits_to_check:
        node, position = nodes.item(place), feature.item(place)
        require((node in tree.listed) == (position in codes), "a split does not suit the type of its feature")
        if position in codes:
            levels.append(_against_the_gaps(tree, node, features[position].name, codes[position]))
            number[place], level_counts[place] = 0.0, len(levels[-1])
    missing_branch = (inner & ~tree.missing_left[nodes]).astype(np.int64)
    size, weights = np.array([len(nodes)]), tree.weight[nodes][~inner]
    return Grove(
        size, np.array([score]), feature, number, missing_branch, level_counts, np.concatenate(levels), weights
    )


def _against_the_gaps(tree: LinkedTree, node: int, name: str, codes: Ints) -> Ints:
    """The levels that take the other branch than a missing value does."""
    listed = tree.listed[node]
    require(np.all((listed >= 0) & (listed < len(codes))), "a split lists a category that its feature lacks")
    goes_left = np.full(len(codes), not tree.listed_go_left)
    goes_left[listed] = tree.listed_go_left
    against = np.sort(codes[goes_left != tree.missing_left[node]])
    if len(against) and against[0] < 0:
        what = f"'?' or an empty text as a category of {quote(name)}, where here those are missing values"
        raise not_reproducible(what, "Make them missing or give them a name, and train again.")
    return against


def require_few_codes(highest_codes: Iterable[int]) -> None:
    """A table is made of all the codes up to each category's highest, however short the file."""
    if sum(highest_codes) > _MOST_CODES:
        raise not_reproducible(f"categories whose highest codes add up to over {_MOST_CODES:,}", "Number them from 0.")


def gains_by_feature(trees: Sequence[LinkedTree], gains: Sequence[Floats], features: int) -> Floats:
    """From a gain for each node of each tree."""
    total = np.zeros(features)
    for tree, own in zip(trees, gains, strict=True):
        require_one_length(len(own), len(tree.left))
        counted = (tree.left != -1) & (tree.feature >= 0) & (tree.feature < features) & (np.abs(own) < 1e200)
        total += np.bincount(tree.feature[counted], own[counted], features)
    return total
