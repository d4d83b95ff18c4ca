"""A tree as the conditions on its branches, for the exports that write them out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Schema
from ml.models.trees.branching import Branching
from ml.models.trees.layout import ANY_VALUE, OBLIQUE, SPREAD

# A feature, or a linear combination as pairs of a feature and its coefficient.
Subject = int | tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class Interval:
    """The numbers above `low`, up to and with `high`."""

    low: float = -math.inf
    high: float = math.inf

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def __bool__(self) -> bool:
        return self.low < self.high


@dataclass(frozen=True)
class Levels:
    """These codes, or if `others` all but these, of a feature that has `count` levels."""

    codes: frozenset[int]
    count: int
    others: bool = False

    def __and__(self, other: "Levels") -> "Levels":
        if self.others and other.others:
            return replace(self, codes=self.codes | other.codes)
        listed, rest = (other, self) if self.others else (self, other)
        return replace(listed, codes=listed.codes - rest.codes if rest.others else listed.codes & rest.codes)

    def __bool__(self) -> bool:
        return len(self.codes) != (self.count if self.others else 0)

    def shortest(self) -> "Levels":
        """The levels themselves, unless those left out are much quicker to list."""
        if self.others and self.count <= 2 * len(self.codes) + 8:
            return Levels(frozenset(range(self.count)) - self.codes, self.count)
        return self


@dataclass(frozen=True)
class Condition:
    """The known values that pass, and the share of a row that passes if its value is missing."""

    subject: Subject
    known: Interval | Levels
    missing: float

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.subject, self.known & other.known, self.missing * other.missing)  # type: ignore[operator]


def branches(tree: Branching, index: int, schema: Schema) -> dict[int, Condition]:
    """Each child of a node, with what leads to it."""
    node = tree.nodes[index]
    feature, first, count = int(node["feature"]), int(node["first_child"]), int(node["children"])
    if not count:
        return {}
    entries = tree.entries_of(index).tolist()
    subject: Subject = tuple(entries) if feature == OBLIQUE else feature
    known: list[Interval] | list[Levels]
    if feature != OBLIQUE and schema.categorical[feature]:
        known = _levels(entries, count, int(node["other_branch"]), len(schema.features[feature].levels))
    else:
        threshold = math.inf if node["threshold"] == ANY_VALUE and feature != OBLIQUE else float(node["threshold"])
        known = [Interval(high=threshold), Interval(low=threshold)]
    shares: Floats = np.arange(count) == node["missing_branch"]
    if node["missing_branch"] == SPREAD:
        shares = tree.nodes["weight"][first : first + count] / node["weight"]
    return {first + branch: Condition(subject, known[branch], float(shares[branch])) for branch in range(count)}


def _levels(entries: list[tuple[int, float]], children: int, other: int, count: int) -> list[Levels]:
    codes: list[set[int]] = [set() for _ in range(children)]
    for code, branch in entries:
        codes[int(branch)].add(code)
    # That branch is told by the levels that do not take it.
    codes[other] = {code for code, branch in entries if branch != other}
    return [Levels(frozenset(own), count, branch == other) for branch, own in enumerate(codes)]
