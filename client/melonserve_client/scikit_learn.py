"""A scikit-learn estimator's numbers, with its answers to some rows. The server tests its model by those."""

import random
import sys
import warnings
from collections import defaultdict
from typing import Any

from melonserve_client.errors import InvalidInputError

_PROBES = 64
_FORESTS = ("BaseDecisionTree", "BaseForest")
_LINEAR = ("LinearModel", "LinearClassifierMixin", "BaseSGDRegressor")
_WITH_A_LOG_LINK = ("poisson", "gamma")

Description = dict[str, Any]


def describe(estimator: Any) -> Description:
    name, ancestors = type(estimator).__name__, {kind.__name__ for kind in type(estimator).__mro__}
    classes, names = getattr(estimator, "classes_", None), getattr(estimator, "feature_names_in_", None)
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise _refusal(f"This {name} has several targets. Train one model for each.")
    if classes is not None and not hasattr(estimator, "predict_proba"):
        raise _refusal(f"This {name} gives no probabilities. Use a model that does, such as LogisticRegression.")
    if ancestors.intersection(_LINEAR):
        own = _linear(estimator)
    elif ancestors.intersection(_FORESTS) and hasattr(estimator, "predict"):
        own = {
            "family": "forest",
            "trees": [_tree(one.tree_) for one in getattr(estimator, "estimators_", [estimator])],
        }
    elif "BaseGradientBoosting" in ancestors:
        own = _boosted(estimator)
    elif "BaseHistGradientBoosting" in ancestors:
        own = _binned(estimator)
    else:
        able = "linear and logistic regression, decision trees, random forests, extra trees and gradient boosting"
        raise _refusal(f"A {name} cannot be reproduced exactly. Of scikit-learn's models, Melonserve takes {able}.")
    importances = getattr(estimator, "feature_importances_", None)
    return {
        "scikit_learn": sys.modules["sklearn"].__version__,
        "estimator": name,
        "feature_count": estimator.n_features_in_,
        "features": None if names is None else names.tolist(),
        "classes": [] if classes is None else classes.tolist(),
        "importances": None if importances is None else importances.tolist(),
        "probes": _probes(estimator, own),
        **own,
    }


def _refusal(detail: str) -> InvalidInputError:
    return InvalidInputError("not_importable", detail)


def _numpy() -> Any:
    return sys.modules["numpy"]


def _answers(method: Any, rows: list[list[Any]]) -> Any:
    """A line for each row."""
    has_text = any(isinstance(cell, str) for cell in rows[0])
    with warnings.catch_warnings():
        # That the rows have no names for their columns.
        warnings.simplefilter("ignore")
        return method(_numpy().array(rows, object if has_text else float)).reshape(len(rows), -1)


def _linear(estimator: Any) -> Description:
    np, coefficients = _numpy(), estimator.coef_
    coefficients = np.atleast_2d(coefficients.toarray() if hasattr(coefficients, "toarray") else coefficients)
    if len(coefficients) > 1 and not hasattr(estimator, "classes_"):
        raise _refusal(f"This {type(estimator).__name__} has several targets. Train one model for each.")
    base, one_vs_rest = np.broadcast_to(np.ravel(estimator.intercept_), len(coefficients)), False
    if len(coefficients) > 1:
        # Which settings mean that has changed between releases, so its answers are asked.
        rows = [[0.0] * coefficients.shape[1], (coefficients[0] / ((coefficients[0] ** 2).sum() or 1)).tolist()]
        scores, chances = (_answers(method, rows) for method in (estimator.decision_function, estimator.predict_proba))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        one_vs_rest = not np.allclose(odds / odds.sum(axis=1, keepdims=True), chances, 1e-9, 1e-12)
    numbers = {"base": base.tolist(), "coefficients": coefficients.ravel().tolist()}
    return {"family": "linear", **numbers, "one_vs_rest": one_vs_rest}


def _tree(tree: Any, factor: float = 1.0) -> Description:
    np, values = _numpy(), tree.value[:, 0]
    # Older releases keep each class's weight, and newer ones its share.
    values = values / values.sum(axis=1, keepdims=True) if values.shape[1] > 1 else factor * values
    return {
        "left": tree.children_left.tolist(),
        "right": tree.children_right.tolist(),
        "feature": tree.feature.tolist(),
        "threshold": np.nan_to_num(tree.threshold).tolist(),
        "missing_left": np.asarray(getattr(tree, "missing_go_to_left", 0 * tree.feature), bool).tolist(),
        "weight": tree.weighted_n_node_samples.tolist(),
        "value": values.ravel().tolist(),
        "impurity": tree.impurity.tolist(),
    }


def _boosted(estimator: Any) -> Description:
    if estimator.init not in (None, "zero"):
        raise _refusal("The model starts from another estimator's answers. Train it without init.")
    # The exponential loss works in half the log-odds.
    scale, rounds = 2.0 if estimator.loss == "exponential" else 1.0, estimator.estimators_
    row = [[0.0] * estimator.n_features_in_]
    by_trees = estimator.learning_rate * sum(
        _numpy().hstack([_answers(one.predict, row) for one in own]) for own in rounds
    )
    base = _answers(getattr(estimator, "decision_function", estimator.predict), row) - by_trees
    trees = [_tree(one.tree_, scale * estimator.learning_rate) for one in rounds.ravel()]
    return {"family": "boosted", "base": (scale * base[0]).tolist(), "trees": trees}


def _binned(estimator: Any) -> Description:
    """It has no public way to its trees. They see the categories first, as codes."""
    if estimator.loss in _WITH_A_LOG_LINK:
        raise _refusal(f"The loss {estimator.loss!r} cannot be reproduced exactly. Train it with squared_error.")
    np, flags = _numpy(), estimator.is_categorical_
    order, categories = np.arange(estimator.n_features_in_), {}
    if flags is not None:
        order, encoder = np.argsort(~flags, kind="stable"), estimator._preprocessor.named_transformers_["encoder"]
        for position, values in zip(order.tolist(), encoder.categories_, strict=False):
            categories[position] = [value for value in values.tolist() if value is not None and value == value]
    trees = [_binned_tree(one, order) for own in estimator._predictors for one in own]
    return {
        "family": "binned",
        "base": estimator._baseline_prediction[0].tolist(),
        "trees": trees,
        "categories": categories,
    }


def _binned_tree(predictor: Any, order: Any) -> Description:
    np, nodes = _numpy(), predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    bits = np.unpackbits(predictor.raw_left_cat_bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    by_level = np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf).tolist()
    return {
        "left": np.where(is_leaf, -1, nodes["left"].astype(int)).tolist(),
        "right": np.where(is_leaf, -1, nodes["right"].astype(int)).tolist(),
        "feature": order[nodes["feature_idx"]].tolist(),
        "threshold": np.nan_to_num(nodes["num_threshold"]).tolist(),
        "missing_left": nodes["missing_go_to_left"].astype(bool).tolist(),
        "weight": nodes["count"].astype(float).tolist(),
        "value": nodes["value"].tolist(),
        "levels": {node: np.flatnonzero(bits[nodes["bitset_idx"][node]]).tolist() for node in by_level},
    }


def _probes(estimator: Any, description: Description) -> list[Description]:
    """Rows whose numbers lie at the model's thresholds, or just above."""
    chooser, thresholds, categories = random.Random(0), defaultdict(list), description.get("categories", {})
    for tree in description.get("trees", [])[:_PROBES]:
        for left, feature, threshold in zip(tree["left"], tree["feature"], tree["threshold"], strict=True):
            if left != -1 and abs(threshold) < 1e30:
                thresholds[feature].append(threshold)

    def cell(position: int) -> Any:
        if position in categories:
            return chooser.choice(categories[position])
        near = chooser.choice(thresholds[position] or [chooser.gauss(0, 1)])
        return near + chooser.choice((0, 1e-6)) * abs(near)

    rows = [list(map(cell, range(estimator.n_features_in_))) for _ in range(_PROBES)]
    outputs = _answers(estimator.predict_proba if hasattr(estimator, "classes_") else estimator.predict, rows)
    return [{"cells": row, "outputs": own} for row, own in zip(rows, outputs.tolist(), strict=True)]
