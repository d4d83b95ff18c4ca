"""The plane through a model's features that a boundary is drawn on, from what the model itself remembers."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import quote, quote_some, unknown_column
from ml.models.kind import Terrain
from ml.models.model import Model
from ml.plots.wording import not_applicable
from ml.table.cells.columns import LEVELLED

_UNKNOWN_NANOSECONDS = 1000


def terrain_of(model: Model) -> Terrain:
    """By input. Of one that has other terms than itself, as of a kind that says nothing, little is known."""
    count, terms = len(model.inputs.names), model.terms
    decoding = 2.0 * count + 2 * len(model.classes)
    if model.kind.terrain is None:
        return Terrain(decoding + _UNKNOWN_NANOSECONDS, np.full(count, np.nan), np.zeros(count))
    own = model.kind.terrain(model.predictor)
    derived = np.isin(np.arange(count), list(terms.derivations))
    own_term = np.where(derived, 0, terms.first_term)

    def cuts(index: int) -> Floats:
        return own.cuts(own_term[index]) if own.cuts and not derived[index] else np.empty(0)

    return Terrain(
        decoding + own.nanoseconds,
        np.where(derived, np.nan, own.means[own_term]),
        terms.summed_by_input(own.influence),
        None if own.scales is None else np.where(derived, np.nan, own.scales[own_term]),
        cuts,
        own.has_upright_regions,
    )


def ranked_features(model: Model, importances: dict[str, float] | None) -> list[int]:
    """The most important first."""
    if importances:
        amounts = np.array([importances.get(name, 0.0) for name in model.inputs.names])
    else:
        amounts = terrain_of(model).influence
    return list(np.argsort(-amounts, kind="stable").tolist())


def choose_axes(model: Model, ranked: list[int], x: str | None, y: str | None) -> tuple[int, int]:
    if not model.classes:
        raise not_applicable(
            "This version predicts a number, so it has no boundary between classes. Plot its importance."
        )
    names = model.inputs.names
    numeric = [names[index] for index in ranked if model.inputs.features[index].type not in LEVELLED]
    if len(numeric) < 2:
        raise not_applicable(
            f"A boundary needs two numeric features, and this version has {len(numeric)}. Plot its importance instead."
        )
    for role, name in (("x", x), ("y", y)):
        if name is not None and name not in names:
            raise unknown_column(name, role, numeric, "feature")
        if name is not None and name not in numeric:
            raise not_applicable(f"{role} names {quote(name)}, which is no number. Use one of {quote_some(numeric)}.")
    if x is not None and x == y:
        raise not_applicable(f"x and y both name {quote(x)}. Choose two different features.")
    unnamed = [name for name in numeric if name not in (x, y)]
    most_important = unnamed[: [x, y].count(None)]
    free = sorted(most_important, key=names.index)
    across, down = (names.index(free.pop(0) if name is None else name) for name in (x, y))
    return across, down


def typical_row(model: Model, terrain: Terrain) -> Floats:
    """Values near the medians and the commonest levels; without a profile, the means and missing levels."""
    row = np.where(model.inputs.categorical, np.nan, terrain.means)
    for index, spread in enumerate(model.profile.features if model.profile else ()):
        if spread.levels:
            row[index] = model.inputs.features[index].code(spread.levels[0])
        elif spread.edges:
            below = np.cumsum(spread.counts[:-1])
            row[index] = spread.edges[min(int(np.searchsorted(below, below[-1] / 2)), len(spread.edges) - 1)]
    row[model.inputs.texts] = np.nan
    return row


def landmarks(model: Model, terrain: Terrain, feature: int) -> Floats:
    """Values that show a feature's range when its rows are not at hand."""
    mean = float(terrain.means[feature])
    values = [mean, *(model.profile.features[feature].edges if model.profile else thresholds(terrain, feature))]
    if terrain.scales is not None and len(set(values)) < 3:
        values += [mean + side * 1.3 * float(terrain.scales[feature]) for side in (-1, 1)]
    return np.array([value for value in values if np.isfinite(value)] or [0.0])


def thresholds(terrain: Terrain, feature: int) -> Floats:
    return terrain.cuts(feature) if terrain.cuts else np.empty(0)
