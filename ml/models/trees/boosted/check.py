"""Checks of a file's boosted trees. The kernels have no bounds checks, so all that they assume is made sure of here."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ml.base.arrays import Flags, Ints
from ml.export.file.faults import parsed, require
from ml.export.file.shapes import Count, Large, Many, Shape
from ml.features.schema import Schema
from ml.models.problem import score_count
from ml.models.trees.boosted.grove import Grove
from ml.models.trees.boosted.model import MOST_DEPTH, MOST_NODES
from ml.models.trees.boosted.routes import MOST_COLUMNS, MOST_POINTS, WORD_BITS
from ml.models.trees.branching import starts_of

MOST_NODES_OF_A_TREE = 2**17
_MOST_WORDS, _LARGEST_VALUE = 2**24, 1e250


class StoredGrove(Shape):
    sizes: Many[Annotated[int, Field(ge=1, lt=MOST_NODES_OF_A_TREE)]] = Field(min_length=1, max_length=MOST_NODES)
    scores: Many[Count]
    feature: Many[Annotated[int, Field(ge=-1, lt=2**31)]] = Field(max_length=MOST_NODES)
    number: Many[float]
    missing_branch: Many[Annotated[int, Field(ge=0, le=1)]]
    level_counts: Many[Count]
    levels: Many[Count]
    leaf_weights: Many[Annotated[float, Field(ge=0, le=1e100)]]


class StoredBoosted(Shape):
    base: Many[Large]
    means: Many[float]
    trees: StoredGrove


def check_fitted(document: dict[str, Any], schema: Schema, classes: int, place: str = "fitted") -> None:
    fitted, scores = parsed(StoredBoosted, document, place), score_count(classes)
    require(len(fitted.base) == scores, f"{place}.base", f"must have {scores:,} items")
    require(len(fitted.means) == len(schema.features), f"{place}.means", "needs a number for each feature")
    levels, place = np.array([len(feature.levels) for feature in schema.features]), f"{place}.trees"
    _check_lengths(fitted.trees, place)
    grove = Grove.from_json(document["trees"])
    require(grove.scores.max() < scores, f"{place}.scores", f"must be below {scores:,}")
    require(grove.feature.max() < len(levels), f"{place}.feature", "must be positions of features")
    _check_shapes(grove, place)
    _check_splits(grove, levels, place)


def _check_lengths(trees: StoredGrove, place: str) -> None:
    lengths = dict.fromkeys(("feature", "number", "missing_branch", "level_counts"), sum(trees.sizes))
    lengths |= {"scores": len(trees.sizes), "levels": sum(trees.level_counts), "leaf_weights": trees.feature.count(-1)}
    for name, length in lengths.items():
        require(len(getattr(trees, name)) == length, f"{place}.{name}", f"must have {length:,} items")


def _check_shapes(grove: Grove, place: str) -> None:
    inner = grove.inner
    splits = np.add.reduceat(inner.astype(np.int64), grove.roots)
    require(np.array_equal(grove.sizes, 2 * splits + 1), f"{place}.sizes", "must count two nodes a split, and the root")
    come_after = grove.first_children[inner] > np.flatnonzero(inner)
    require(come_after.all(), f"{place}.feature", "must list each split before its children")
    require(grove.depths.max() <= MOST_DEPTH, place, f"must be at most {MOST_DEPTH} deep")
    require(np.abs(grove.number[~inner]).max() <= _LARGEST_VALUE, f"{place}.number", "must hold moderate values")


def _check_splits(grove: Grove, levels: Ints, place: str) -> None:
    by_level: Flags = grove.inner & (levels[grove.feature] > 0)
    are_listed = np.array_equal(grove.level_counts > 0, by_level)
    require(are_listed, f"{place}.level_counts", "must be over 0 just for a split on a category")
    owners, rises = grove.level_owners, np.diff(grove.levels, prepend=-1) > 0
    rises[starts_of(grove.level_counts[by_level])] = True
    require(rises.all(), f"{place}.levels", "must rise within each split")
    require(np.all(grove.levels < levels[grove.feature[owners]]), f"{place}.levels", "must be those of the feature")

    by_number = grove.inner & ~by_level
    features = np.concatenate([grove.feature[by_number], grove.feature[owners]])
    values = np.concatenate([grove.number[by_number], grove.levels])
    # As complex numbers, the pairs of a feature and a value are told apart in one pass.
    distinct = np.unique(features + 1j * values)
    points = np.bincount(distinct.real.astype(np.int64), minlength=len(levels))
    require(np.count_nonzero(points) <= MOST_COLUMNS, place, f"must ask for at most {MOST_COLUMNS:,} features")
    require(points.max() <= MOST_POINTS, place, f"must ask a feature for at most {MOST_POINTS:,} different values")
    require((points[grove.feature[by_level]] // WORD_BITS).sum() <= _MOST_WORDS, place, "must split fewer levels")
