"""The features that push each row most, in words and with the row's own values."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats
from ml.base.messages import quote_some
from ml.features.schema import Feature
from ml.models.kind import Stretches
from ml.models.model import Model

_WORDS_NAMED = 4
# Of the row's largest contribution. Less is rounding.
_NEGLIGIBLE = 1e-9


class Reason(TypedDict):
    feature: str
    contribution: float
    text: str


def strongest_pushes(contributions: Floats, most: int) -> list[list[int]]:
    """For each row, the positions of its largest contributions above 0."""
    order = np.argsort(-contributions, axis=1, kind="stable")[:, :most]
    least = _NEGLIGIBLE * np.abs(contributions).max(axis=1, keepdims=True)
    counts = (np.take_along_axis(contributions, order, axis=1) > least).sum(axis=1)
    return [positions[:count] for positions, count in zip(order.tolist(), counts.tolist(), strict=True)]


def about_words(name: str, pushing: Sequence[str]) -> str:
    return (
        f"{name} has {quote_some(pushing[:_WORDS_NAMED])}"
        if pushing
        else f"{name} has no word that points the other way"
    )


class Phrases:
    def __init__(self, model: Model) -> None:
        self._model = model

    def about(self, feature: Feature, value: float, term: int, terms: Floats, label: int) -> str:
        """An input's value, and where that lies. `term` is the one of the input's that pushes most."""
        if math.isnan(value):
            return f"{feature.name} is missing" + (", or new to the model" if feature.levels else "")
        stated, own = f"{feature.name} = {feature.written(value)}", self._model.terms.schema.features[term]
        if own.name != feature.name:
            return stated if math.isnan(terms[term]) else f"{stated}, so {own.name} = {own.written(terms[term])}"
        return stated if feature.levels else stated + self._place(feature, value, term, terms, label)

    def _place(self, feature: Feature, value: float, term: int, terms: Floats, label: int) -> str:
        low, high = (self._stretches and self._stretches(terms, term, label)) or (-math.inf, math.inf)
        bounds = []
        if -math.inf < low <= value:
            bounds.append(f"{'above' if value > low else 'at least'} {_rounded(feature, low, value)}")
        if value <= high < math.inf:
            bounds.append(f"{'below' if value < high else 'at most'} {_rounded(feature, high, value)}")
        if not bounds and self._means is not None and value != (mean := float(self._means[term])):
            bounds.append(f"{'above' if value > mean else 'below'} the average of {_rounded(feature, mean, value)}")
        return ", " + " and ".join(bounds) if bounds else ""

    @cached_property
    def _stretches(self) -> Stretches | None:
        return self._model.kind.stretches and self._model.kind.stretches(self._model.predictor)

    @cached_property
    def _means(self) -> Floats | None:
        """Another library's model does not know them, and has only zeros."""
        kind = self._model.kind
        means = kind.means(self._model.predictor) if kind.means else None
        return means if means is not None and means.any() else None


def _rounded(feature: Feature, bound: float, value: float) -> str:
    """With as few digits as keep it on its own side of the value."""
    first_digits = 5 if feature.type == "datetime" or 1000 <= abs(bound) < 10_000 else 3
    for digits in range(first_digits, 17):
        rounded = float(f"{bound:.{digits}g}")
        if np.sign(rounded - value) == np.sign(bound - value) and abs(rounded - bound) <= abs(bound - value) / 10:
            return feature.written(rounded)
    return feature.written(bound)
