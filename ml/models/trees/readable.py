"""A tree as a flat list of nodes that people can read."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Ints, Records
from ml.features.labels import Label
from ml.features.schema import Schema
from ml.models.decision import most_probable
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.conditions import describe_branches, feature_name
from ml.models.trees.layout import ANY_VALUE, OBLIQUE, SPREAD
from ml.models.trees.model import TreeModel, WhichTree
from ml.models.trees.tree import VARIANCE, Tree


class Split(TypedDict):
    """One feature's best split. `score` is what the criterion made of it; `gain` is in bits, or in variance."""

    feature: str
    threshold: float | None
    branches: int
    score: float
    gain: float
    intrinsic_value: float
    gain_ratio: float
    gini_index: float | None


class Node(TypedDict):
    """`condition` and `levels` describe the branch that leads here. Values at most `threshold` go to the first child.

    A missing value goes to `missing_child`, or to every child by weight if that is null. A level that no child lists
    goes to `other_child`. For times, `threshold` counts days since 1970, and `condition` shows the date.
    """

    id: int
    parent: int | None
    depth: int
    condition: str | None
    levels: NotRequired[list[str]]
    weight: float
    prediction: Label
    class_weights: NotRequired[list[float]]
    probabilities: NotRequired[list[float]]
    entropy: NotRequired[float]
    gini: NotRequired[float]
    variance: NotRequired[float]
    feature: str | None
    children: list[int]
    split: NotRequired[Literal["threshold", "known", "levels", "linear"]]
    threshold: NotRequired[float]
    coefficients: NotRequired[dict[str, float]]
    missing_child: NotRequired[int | None]
    other_child: NotRequired[int]
    score: NotRequired[float]
    candidates: NotRequired[list[Split]]


class TreeNodes(TypedDict):
    """Node 0 is the root, and every node comes after its parent."""

    classes: list[Label] | None
    nodes: list[Node]


def tree_view(model: Model, _: Outline, options: WhichTree) -> TreeNodes:
    fitted: TreeModel = model.predictor
    nodes = readable_nodes(fitted, fitted.tree_at(options.index or 0), fitted.schema, model.classes, model.tie_order)
    return TreeNodes(classes=model.classes or None, nodes=nodes)


def readable_nodes(
    model: TreeModel, tree: Tree, schema: Schema, classes: Sequence[Label], tie_order: Ints
) -> list[Node]:
    outputs = model.outputs(tree)
    if classes:
        predictions: list[Label] = [classes[winner] for winner in most_probable(outputs, tie_order).tolist()]
    else:
        predictions = outputs[:, 0].tolist()
    columns = zip(tree.parents.tolist(), tree.depths.tolist(), tree.nodes["weight"].tolist(), predictions, strict=True)
    nodes = [
        Node(
            id=index,
            parent=parent if index else None,
            depth=depth,
            condition=None,
            weight=weight,
            prediction=prediction,
            feature=None,
            children=[],
        )
        for index, (parent, depth, weight, prediction) in enumerate(columns)
    ]
    for node, totals, probabilities in zip(nodes, tree.totals.tolist(), outputs.tolist(), strict=True):
        if classes:
            _add_classes(node, totals, probabilities)
        else:
            node["variance"] = totals[VARIANCE]
    _add_branches(nodes, tree, schema, bool(classes))
    return nodes


def _add_branches(nodes: list[Node], tree: Tree, schema: Schema, classification: bool) -> None:
    """To each inner node its split and the splits that lost, and to its children what leads to them."""
    candidates = [_candidate(stored, schema, classification) for stored in _as_dicts(tree.candidates)]
    inner = np.flatnonzero(tree.inner)
    for index, stored in zip(inner.tolist(), _as_dicts(tree.nodes[inner]), strict=True):
        node, first = nodes[index], stored["first_child"]
        node["children"] = list(range(first, first + stored["children"]))
        node["missing_child"] = None if stored["missing_branch"] == SPREAD else first + stored["missing_branch"]
        if stored["candidates"]:
            start = stored["first_candidate"]
            node["candidates"] = candidates[start : start + stored["candidates"]]
            node["score"] = node["candidates"][0]["score"]
        _add_split(node, stored, tree, schema)
        for child, branch in zip(node["children"], describe_branches(tree, index, schema), strict=True):
            nodes[child]["condition"] = branch.condition
            if branch.levels is not None:
                nodes[child]["levels"] = branch.levels


def _as_dicts(records: Records) -> list[dict[str, Any]]:
    return [dict(zip(records.dtype.names or (), record, strict=True)) for record in records.tolist()]


def _add_classes(node: Node, class_weights: list[float], probabilities: list[float]) -> None:
    shares = [weight / node["weight"] for weight in class_weights if weight > 0]
    node["class_weights"], node["probabilities"] = class_weights, probabilities
    node["entropy"] = sum(share * math.log2(1 / share) for share in shares)
    node["gini"] = sum(share * (1 - share) for share in shares)


def _add_split(node: Node, stored: dict[str, Any], tree: Tree, schema: Schema) -> None:
    feature, threshold = stored["feature"], stored["threshold"]
    node["feature"] = feature_name(feature, schema)
    if feature == OBLIQUE:
        node["split"] = "linear"
        node["coefficients"] = {schema.names[term]: factor for term, factor in tree.entries_of(node["id"]).tolist()}
        node["threshold"] = threshold
    elif schema.categorical[feature]:
        node["split"], node["other_child"] = "levels", node["children"][stored["other_branch"]]
    elif threshold == ANY_VALUE:
        node["split"] = "known"
    else:
        node["split"], node["threshold"] = "threshold", threshold


def _candidate(stored: dict[str, Any], schema: Schema, classification: bool) -> Split:
    numeric = stored["feature"] == OBLIQUE or not schema.categorical[stored["feature"]]
    return Split(
        feature=feature_name(stored["feature"], schema),
        threshold=stored["threshold"] if numeric and stored["threshold"] != ANY_VALUE else None,
        branches=stored["branches"],
        score=stored["score"],
        gain=stored["gain"],
        intrinsic_value=stored["intrinsic_value"],
        gain_ratio=stored["gain"] / max(stored["intrinsic_value"], 1e-30),
        gini_index=stored["gini_index"] if classification else None,
    )
