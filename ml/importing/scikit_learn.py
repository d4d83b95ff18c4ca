"""A scikit-learn estimator, as the client describes it in JSON. Nothing here needs scikit-learn."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ml.base.arrays import Floats
from ml.export.file.shapes import Count, Large, Many, Place, Shape, Text
from ml.features.schema import Feature
from ml.importing.faults import not_reproducible, parsed, require, require_few_features, require_one_length
from ml.importing.foreign import Foreign, category, numbered_names
from ml.importing.linked import LinkedTree, at_most_single, boosted_part, finite, scores_in_turn
from ml.models.model import Model
from ml.models.problem import MAX_CLASSES, score_count
from ml.models.trees.layout import LEAF
from ml.table.formats.strict_json import parse_json

_Amount = Annotated[float, Field(ge=0, le=1e100)]
_Cell = Text | bool | float
# Of the answers' size. An estimator that was fitted to single-precision numbers also answers in them.
_AGREEMENT = 1e-6


class _Tree(Shape):
    """`value` runs on from node to node. `levels` are those that go left, by node."""

    left: Many[Place]
    right: Many[Place]
    feature: Many[Place]
    threshold: Many[float]
    missing_left: Many[bool]
    weight: Many[_Amount]
    value: Many[Large]
    impurity: Many[Large] = Field([])
    levels: dict[Annotated[int, Field(strict=False)], Many[Count]] = Field({})


class _Probe(Shape):
    """A row, with the estimator's own answer."""

    cells: Many[_Cell]
    outputs: Many[Large]


class _Estimator(Shape):
    scikit_learn: Text
    estimator: Text
    family: Literal["linear", "forest", "boosted", "binned"]
    feature_count: Annotated[int, Field(ge=1)]
    features: Many[Text] | None
    classes: Many[_Cell] = Field(max_length=MAX_CLASSES)
    probes: Many[_Probe] = Field(min_length=1, max_length=1000)
    importances: Many[Large] | None = None
    # A score's intercept, or where boosting starts.
    base: Many[Large] = Field([])
    coefficients: Many[Large] = Field([])
    one_vs_rest: bool = False
    trees: Many[_Tree] = Field([])
    categories: dict[Annotated[int, Field(strict=False)], Many[_Cell]] = Field({})


def read_scikit_learn(body: bytes, most_features: int) -> Foreign:
    estimator = parsed(_Estimator, parse_json(body))
    count, classes = estimator.feature_count, len(estimator.classes)
    require_few_features(count, most_features)
    names = estimator.features or numbered_names(count)
    require(len(names) == count == len(estimator.importances or names), "its lists of features differ in length")
    features = [Feature(name, "numeric", had_missing=estimator.family != "linear") for name in names]
    params: dict[str, Any] = {}
    if estimator.family == "linear":
        kind = algorithm = "logistic" if classes else "linear"
        fitted, params = _linear(estimator), {"l2": 0.0}
        if estimator.one_vs_rest:
            params["multiclass"] = "ovr"
    elif estimator.family == "forest":
        kind, algorithm = "trees", "forest" if len(estimator.trees) > 1 else "cart"
        trees = [_exact_tree(tree, count, classes) for tree in estimator.trees]
        fitted = {"smoothing": 0.0, "means": np.zeros(count), "trees": trees}
        params = {"trees": len(trees)} if len(trees) > 1 else {}
    else:
        kind = algorithm = "boosted"
        fitted = _boosted(estimator, features)
    gains = None if estimator.importances is None else np.array(estimator.importances)
    foreign = Foreign("scikit-learn", kind, algorithm, features, estimator.classes, fitted, gains, params)
    return foreign._replace(verify=lambda model: _verify(model, estimator))


def _linear(estimator: _Estimator) -> dict[str, Any]:
    count, scores = estimator.feature_count, score_count(len(estimator.classes))
    require(len(estimator.base) == scores and len(estimator.coefficients) == scores * count, "it lacks coefficients")
    by_term = np.vstack([estimator.base, np.reshape(estimator.coefficients, (scores, count)).T])
    return {
        "means": np.zeros(count),
        "scales": np.ones(count),
        "interactions": [],
        "coefficients": by_term.ravel(),
        "one_vs_rest": estimator.one_vs_rest,
        "references": {},
        "has_reference_class": False,
        "standard_errors": None,
        "memory": None,
        **({} if estimator.classes else {"target_unit": {"mean": 0.0, "scale": 1.0}}),
    }


def _linked(tree: _Tree, width: int, reads_singles: bool) -> LinkedTree:
    require_one_length(len(tree.value), width * len(tree.left))
    thresholds, values = np.array(tree.threshold, np.float64), np.array(tree.value, np.float64)
    return LinkedTree(
        np.array(tree.left, np.int64),
        np.array(tree.right, np.int64),
        np.array(tree.feature, np.int64),
        at_most_single(thresholds) if reads_singles else thresholds,
        np.array(tree.missing_left, np.bool_),
        np.array(tree.weight, np.float64),
        values.reshape(-1, width) if width > 1 else values,
        {node: np.array(codes, np.int64) for node, codes in tree.levels.items()},
    )


def _exact_tree(described: _Tree, features: int, classes: int) -> dict[str, Any]:
    tree = _linked(described, classes or 1, reads_singles=True)
    nodes = tree.by_level(features)
    inner, weights, nothing = tree.left[nodes] != -1, tree.weight[nodes], np.zeros(len(nodes), np.int64)
    require_one_length(len(described.impurity), len(tree.left))
    if classes:
        totals = np.clip(tree.value[nodes].reshape(len(nodes), -1), 0, 1) * weights[:, None]
    else:
        totals = np.column_stack([weights, tree.value[nodes], np.maximum(described.impurity, 0)[nodes]])
    return {
        "feature": np.where(inner, tree.feature[nodes], LEAF),
        "threshold": np.where(inner, finite(tree.threshold[nodes]), 0.0),
        "children": 2 * inner,
        "missing_branch": 1 * (inner & ~tree.missing_left[nodes]),
        "other_branch": nothing,
        "entries": nothing,
        "totals": totals.ravel(),
        "entry_key": [],
        "entry_value": [],
    }


def _boosted(estimator: _Estimator, features: list[Feature]) -> dict[str, Any]:
    """Makes categories of some of the `features`."""
    scores, codes = score_count(len(estimator.classes)), {}
    require(len(estimator.base) == scores, "it lacks a starting score for each class")
    for position, values in estimator.categories.items():
        require(0 <= position < len(features), "it has categories of a feature that it lacks")
        features[position], codes[position] = category(features[position].name, values)
    trees = [_linked(tree, 1, reads_singles=estimator.family == "boosted") for tree in estimator.trees]
    return boosted_part(trees, scores_in_turn(len(trees), scores), np.array(estimator.base), features, codes)


def _verify(model: Model, estimator: _Estimator) -> None:
    """The client reads some private fields, and an estimator may be a subclass. So its answers are the test."""
    features, width = model.inputs.features, len(model.classes) or 1
    for probe in estimator.probes:
        require(len(probe.cells) == len(features) and len(probe.outputs) == width, "a probe does not suit the model")
    matrix = np.array([list(map(_encoded, features, probe.cells)) for probe in estimator.probes])
    expected: Floats = np.array([probe.outputs for probe in estimator.probes])
    if not np.allclose(model.outputs(matrix), expected, 0, _AGREEMENT * np.abs(expected).max()):
        what = f"answers other than those of a plain {estimator.estimator} (scikit-learn {estimator.scikit_learn})"
        raise not_reproducible(what, "Import an estimator that is no subclass, or train one here.")


def _encoded(feature: Feature, cell: str | float) -> float:
    if feature.levels:
        return code if (code := feature.code(cell)) >= 0 else np.nan
    require(not isinstance(cell, str), "a probe does not suit the model")
    return float(cell)
