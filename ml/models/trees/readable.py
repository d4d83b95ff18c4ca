"""A tree as a flat list of nodes that people can read."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Ints, Records
from ml.features.labels import Label
from ml.features.schema import Feature, Schema
from ml.models.decision import most_probable
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.layout import ANY_VALUE, OBLIQUE, SPREAD
from ml.models.trees.model import TreeModel, WhichTree
from ml.models.trees.tree import VARIANCE, Tree

_LEVELS_IN_WORDS = 8
LINEAR_COMBINATION = "(linear combination)"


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
    for node, totals, chances in zip(nodes, tree.totals.tolist(), outputs.tolist(), strict=True):
        if classes:
            shares = [total / node["weight"] for total in totals if total > 0]
            node["class_weights"], node["probabilities"] = totals, chances
            node["entropy"] = sum(share * math.log2(1 / share) for share in shares)
            node["gini"] = sum(share * (1 - share) for share in shares)
        else:
            node["variance"] = totals[VARIANCE]
    splits = [_split(candidate, schema, bool(classes)) for candidate in _as_dicts(tree.candidates)]
    inner = np.flatnonzero(tree.inner)
    for index, stored in zip(inner.tolist(), _as_dicts(tree.nodes[inner]), strict=True):
        node, first = nodes[index], stored["first_child"]
        node["children"] = list(range(first, first + stored["children"]))
        node["missing_child"] = None if stored["missing_branch"] == SPREAD else first + stored["missing_branch"]
        if stored["candidates"]:
            node["candidates"] = splits[stored["first_candidate"] : stored["first_candidate"] + stored["candidates"]]
            node["score"] = node["candidates"][0]["score"]
        entries = tree.entries[stored["first_entry"] : stored["first_entry"] + stored["entries"]].tolist()
        _describe_split(node, [nodes[child] for child in node["children"]], stored, entries, schema)
    return nodes


def describe_branches(tree: Tree, index: int, schema: Schema) -> list[str]:
    """The conditions of one node's children, without the cost of all the nodes."""
    [stored] = _as_dicts(tree.nodes[index : index + 1])
    weights = tree.nodes["weight"][stored["first_child"] :][: stored["children"]].tolist()
    children: list[Any] = [{"id": 0, "weight": weight} for weight in weights]
    entries = tree.entries[stored["first_entry"] :][: stored["entries"]].tolist()
    _describe_split(cast(Node, {}), children, stored, entries, schema)
    return [child["condition"] for child in children]


def _as_dicts(records: Records) -> list[dict[str, Any]]:
    return [dict(zip(records.dtype.names or (), record, strict=True)) for record in records.tolist()]


def _split(stored: dict[str, Any], schema: Schema, classification: bool) -> Split:
    oblique = stored["feature"] == OBLIQUE
    numeric = oblique or not schema.categorical[stored["feature"]]
    return Split(
        feature=LINEAR_COMBINATION if oblique else schema.names[stored["feature"]],
        threshold=stored["threshold"] if numeric and stored["threshold"] != ANY_VALUE else None,
        branches=stored["branches"],
        score=stored["score"],
        gain=stored["gain"],
        intrinsic_value=stored["intrinsic_value"],
        gain_ratio=stored["gain"] / max(stored["intrinsic_value"], 1e-30),
        gini_index=stored["gini_index"] if classification else None,
    )


def _describe_split(
    node: Node, children: list[Node], stored: dict[str, Any], entries: list[tuple[int, float]], schema: Schema
) -> None:
    if stored["feature"] == OBLIQUE:
        node["feature"], node["split"] = LINEAR_COMBINATION, "linear"
        node["coefficients"] = {schema.names[feature]: coefficient for feature, coefficient in entries}
        subject = " + ".join(f"{value:.4g}·{name}" for name, value in node["coefficients"].items()).replace("+ -", "− ")
    else:
        feature = schema.features[stored["feature"]]
        node["feature"] = subject = feature.name
        if feature.type == "categorical":
            node["split"], node["other_child"] = "levels", children[stored["other_branch"]]["id"]
            _describe_levels(children, entries, feature)
            return
        node["split"] = "known" if stored["threshold"] == ANY_VALUE else "threshold"
    if node["split"] == "known":
        children[0]["condition"], children[1]["condition"] = f"{subject} is known", f"{subject} is missing"
        return
    node["threshold"] = stored["threshold"]
    shown = stored["threshold"] if stored["feature"] == OBLIQUE else feature.show(stored["threshold"])
    for child, sign in zip(children, "≤>", strict=True):
        child["condition"] = f"{subject} {sign} {shown if isinstance(shown, str) else format(shown, '.15g')}"


def _describe_levels(children: list[Node], entries: list[tuple[int, float]], feature: Feature) -> None:
    for child in children:
        child["levels"] = []
    for code, branch in entries:
        children[int(branch)]["levels"].append(feature.levels[code])
    for child in children:
        levels = child["levels"]
        if not child["weight"] and len(feature.levels) - len(entries) <= _LEVELS_IN_WORDS:
            listed = {code for code, _ in entries}
            levels += [level for code, level in enumerate(feature.levels) if code not in listed]
        if not levels:
            child["condition"] = f"{feature.name} is " + ("missing" if child["weight"] else "any other level")
        elif len(levels) == 1:
            child["condition"] = f"{feature.name} = {levels[0]}"
        else:
            more = f", … {len(levels) - _LEVELS_IN_WORDS} more" if len(levels) > _LEVELS_IN_WORDS else ""
            child["condition"] = f"{feature.name} ∈ {{{', '.join(levels[:_LEVELS_IN_WORDS])}{more}}}"
