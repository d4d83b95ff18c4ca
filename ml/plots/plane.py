"""The plane through a model's features that a boundary is drawn on, from what the model itself remembers."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import quote, quote_some, unknown_column
from ml.models.linear.model import LogisticModel
from ml.models.model import Model
from ml.models.trees.layout import ANY_VALUE, OBLIQUE
from ml.models.trees.model import TreeModel
from ml.plots.wording import not_applicable


def ranked_features(model: Model, importances: dict[str, float] | None) -> list[int]:
    """The most important first. Without importances, by the size of coefficients or the rows that splits see."""
    fitted, amounts = model.predictor, np.zeros(len(model.schema.names))
    if importances:
        amounts[:] = [importances.get(name, 0.0) for name in model.schema.names]
    elif isinstance(fitted, LogisticModel):
        amounts[:] = [np.abs(fitted.terms.grid(fitted.coefficients, f + 1)).max() for f in range(len(amounts))]
    elif isinstance(fitted, TreeModel):
        for nodes in (tree.nodes[tree.nodes["feature"] >= 0] for tree in fitted.trees):
            amounts += np.bincount(nodes["feature"], nodes["weight"], len(amounts))
    return list(np.argsort(-amounts, kind="stable").tolist())


def choose_axes(model: Model, ranked: list[int], x: str | None, y: str | None) -> tuple[int, int]:
    if not model.classes:
        raise not_applicable("This version predicts a number, so it has no boundary between classes. Plot its tree.")
    names = model.schema.names
    numeric = [names[index] for index in ranked if not model.schema.categorical[index]]
    if len(numeric) < 2:
        raise not_applicable(
            f"A boundary needs two numeric features, and this version has {len(numeric)}. Plot its importance instead."
        )
    for role, name in (("x", x), ("y", y)):
        if name is not None and name not in names:
            raise unknown_column(name, role, numeric, "feature")
        if name is not None and name not in numeric:
            raise not_applicable(f"{role} names {quote(name)}, which is a category. Use one of {quote_some(numeric)}.")
    if x is not None and x == y:
        raise not_applicable(f"x and y both name {quote(x)}. Choose two different features.")
    free = sorted([name for name in numeric if name not in (x, y)][: (x is None) + (y is None)], key=names.index)
    across, down = (names.index(free.pop(0) if name is None else name) for name in (x, y))
    return across, down


def typical_row(model: Model) -> Floats:
    """Values near the medians and the commonest levels; without a profile, the means and missing levels."""
    row = np.where(model.schema.categorical, np.nan, _means(model))
    for index, spread in enumerate(model.profile.features if model.profile else ()):
        if spread.levels:
            row[index] = model.schema.features[index].code(spread.levels[0])
        elif spread.edges:
            below = np.cumsum(spread.counts[:-1])
            row[index] = spread.edges[min(int(np.searchsorted(below, below[-1] / 2)), len(spread.edges) - 1)]
    return row


def landmarks(model: Model, feature: int) -> Floats:
    """Values that show a feature's range when its rows are not at hand."""
    fitted, mean = model.predictor, float(_means(model)[feature])
    values = [mean, *(model.profile.features[feature].edges if model.profile else thresholds(model, feature))]
    if isinstance(fitted, LogisticModel) and len(set(values)) < 3:
        values += [mean + side * 1.3 * float(fitted.terms.scales[feature]) for side in (-1, 1)]
    return np.asarray(np.nan_to_num(values))


def thresholds(model: Model, feature: int) -> Floats:
    trees = model.predictor.trees if isinstance(model.predictor, TreeModel) else []
    values = np.concatenate([[], *(tree.nodes["threshold"][tree.nodes["feature"] == feature] for tree in trees)])
    return np.asarray(values[values != ANY_VALUE])


def has_upright_regions(model: Model) -> bool:
    fitted = model.predictor
    return isinstance(fitted, TreeModel) and not any(np.any(tree.nodes["feature"] == OBLIQUE) for tree in fitted.trees)


def effort(model: Model) -> float:
    """Roughly the nanoseconds that one prediction takes."""
    fitted, classes = model.predictor, len(model.classes)
    work = 2.0 * len(model.schema.names) + 2 * classes
    if isinstance(fitted, TreeModel):
        return work + sum(3 * float(tree.depths[-1]) + classes for tree in fitted.trees)
    assert isinstance(fitted, LogisticModel)
    return work + 12 * classes + len(fitted.terms.blocks) * (3 + classes / 2)


def _means(model: Model) -> Floats:
    fitted = model.predictor
    assert isinstance(fitted, LogisticModel | TreeModel)
    return fitted.terms.means if isinstance(fitted, LogisticModel) else fitted.means
