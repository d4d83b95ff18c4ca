"""The textbook's tree rules by brute force, to hold the compiled builder against."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import pytest

TIED = 1e-9
LIGHTEST_FRAGMENT = 0.15


@dataclass
class Rules:
    criterion: str
    multiway: bool = False
    fractional: bool = False
    max_depth: float = math.inf
    min_leaf_weight: float = 0.0


@dataclass(eq=False)
class Piece:
    """A row, or a share of one."""

    cells: dict
    target: object
    row_weight: float
    share: float = 1.0

    @property
    def weight(self):
        return self.row_weight * self.share


def weight(pieces):
    return sum(piece.weight for piece in pieces)


def entropy(weights):
    return sum(part / sum(weights) * math.log2(sum(weights) / part) for part in weights if part > 0)


def impurity(pieces, criterion):
    total = weight(pieces)
    if criterion == "squared_error":
        mean = sum(piece.weight * piece.target for piece in pieces) / total
        return sum(piece.weight * (piece.target - mean) ** 2 for piece in pieces) / total
    classes = Counter()
    for piece in pieces:
        classes[piece.target] += piece.weight
    return (
        1 - sum((part / total) ** 2 for part in classes.values()) if criterion == "gini" else entropy(classes.values())
    )


def ways_to_split(values, rules):
    """Each way is a list of the sets of values on its branches, in the order that settles ties. None is missing."""
    known = sorted(value for value in values if value is not None)
    missing = {None} if None in values and not rules.fractional else set()
    if known and isinstance(known[0], str):
        levels = [*known, *missing]
        if rules.multiway:
            return [[{level} for level in levels]] if len(levels) > 1 else []
        subsets = (set(rest) for size in range(1, len(levels)) for rest in combinations(levels[1:], size))
        return [[set(levels) - subset, subset] for subset in subsets]
    ways = [[set(known[:cut]), set(known[cut:]) | missing] for cut in range(1, len(known) + len(missing))]
    return ways + [[set(known[:cut]) | missing, set(known[cut:])] for cut in range(1, len(known)) if missing]


def score(pieces, feature, way, rules):
    """The gain and the intrinsic value, or None if too few branches have the least weight."""
    branches = [[piece for piece in pieces if piece.cells[feature] in values] for values in way]
    if sum(weight(branch) >= rules.min_leaf_weight - TIED for branch in branches) < 2:
        return None
    known = [piece for branch in branches for piece in branch]
    after = sum(weight(branch) / weight(known) * impurity(branch, rules.criterion) for branch in branches)
    gain = weight(known) / weight(pieces) * (impurity(known, rules.criterion) - after)
    return gain, entropy([*map(weight, branches), weight([piece for piece in pieces if piece not in known])])


def first_best(items, merit):
    return next(item for item in items if merit(item) >= max(map(merit, items)) - TIED)


def best_split(pieces, features, rules):
    offers = []
    for feature in features:
        ways = ways_to_split({piece.cells[feature] for piece in pieces}, rules)
        scored = [(feature, way, *found) for way in ways if (found := score(pieces, feature, way, rules))]
        if scored:
            offers.append(first_best(scored, lambda offer: offer[2]))
    if offers and rules.criterion == "gain_ratio":
        average = sum(offer[2] for offer in offers) / len(offers)
        return first_best([offer for offer in offers if offer[2] >= average - TIED], lambda offer: offer[2] / offer[3])
    return first_best(offers, lambda offer: offer[2]) if offers else None


def divide(pieces, feature, way):
    branches = [[piece for piece in pieces if piece.cells[feature] in values] for values in way]
    shares = [weight(branch) / sum(map(weight, branches)) for branch in branches]
    heaviest = first_best(range(len(way)), shares.__getitem__)
    for piece in pieces:
        if not any(piece.cells[feature] in values for values in way):
            parts = {branch: piece.share * share for branch, share in enumerate(shares) if branch != heaviest}
            parts = {branch: part for branch, part in parts.items() if part >= LIGHTEST_FRAGMENT - TIED}
            for branch, part in {**parts, heaviest: piece.share - sum(parts.values())}.items():
                branches[branch].append(Piece(piece.cells, piece.target, piece.row_weight, part))
    return branches


def check(nodes, pieces, features, classes, rules, index=0):
    """Assert that the subtree at `index` is what the rules give, node for node."""
    node = nodes[index]
    assert node["weight"] == pytest.approx(weight(pieces))
    if classes:
        expected = [weight([piece for piece in pieces if piece.target == label]) for label in classes]
        assert node["class_weights"] == pytest.approx(expected)
    else:
        assert node["prediction"] == pytest.approx(sum(p.weight * p.target for p in pieces) / weight(pieces), abs=TIED)
    mixed = len({piece.target for piece in pieces}) > 1
    split = best_split(pieces, features, rules) if mixed and node["depth"] < rules.max_depth else None
    if split is None:
        assert node["children"] == []
        return
    feature, way, gain, _ = split
    assert node["feature"] == feature
    children = [nodes[child] for child in node["children"]]
    for child in children[len(way) :]:
        assert (child["weight"], child["children"], child["prediction"]) == (0, [], node["prediction"])
    children = children[: len(way)]
    if node["split"] == "levels":
        # Equally good subsets are equally right.
        missing = {None} & set().union(*way)
        way = [
            set(child["levels"]) | (missing if child["id"] == node["missing_child"] else set()) for child in children
        ]
        assert score(pieces, feature, way, rules)[0] == pytest.approx(gain, abs=TIED)
    elif way[1] == {None}:
        assert node["split"] == "known"
    else:
        assert node["threshold"] == pytest.approx((max(way[0] - {None}) + min(way[1] - {None})) / 2)
    for values, child in zip(way, children, strict=True):
        assert None not in values or node["missing_child"] == child["id"]
    for branch, child in zip(divide(pieces, feature, way), children, strict=True):
        check(nodes, branch, features, classes, rules, child["id"])
