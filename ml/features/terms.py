"""From a model's inputs, which callers send, to its terms, which kernels see.

An input is one term as it is, unless a derivation makes other terms of it. Those are fitted with the model, so inside
each fold, and stored with it.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from ml.base.arrays import Floats
from ml.features.schema import Feature, Schema

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect


class Derivation(Protocol):
    """Makes one or more terms of one input. A category's values are its codes, and a missing value is NaN."""

    name: ClassVar[str]

    @property
    def features(self) -> Sequence[Feature]: ...

    @classmethod
    def fit(cls, feature: Feature, values: Floats, target: Floats, weights: Floats) -> Self | None:
        """None to leave this input alone."""

    @classmethod
    def from_json(cls, feature: Feature, stored: dict[str, Any]) -> Self:
        """Raises ValueError for what it could not have stored, since the file may have been imported."""

    def to_json(self) -> dict[str, Any]: ...

    def columns(self, values: Floats) -> Sequence[Floats]: ...

    def sql(self, dialect: "Dialect", value: str) -> Sequence[str]:
        """An expression for each term. Here a category is its level's text, and a missing value is NULL."""

    def onnx(self, op: "Graph", values: str) -> Sequence[str]:
        """The name of a vector of doubles for each term."""


# An input gets the first of these that takes it.
DERIVATIONS: list[type[Derivation]] = []


class Terms:
    """`derivations` are by the input's position. An input's terms are neighbours in `schema`."""

    def __init__(self, inputs: Schema, derivations: Mapping[int, Derivation] | None = None) -> None:
        self.inputs, self.derivations = inputs, dict(derivations or {})
        by_input = [
            self.derivations[index].features if index in self.derivations else [feature]
            for index, feature in enumerate(inputs.features)
        ]
        counts = np.array([len(features) for features in by_input])
        self.first_term, self.input_of = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
        self.schema = Schema([term for features in by_input for term in features]) if self.derivations else inputs

    @classmethod
    def fit(cls, inputs: Schema, columns: Sequence[Floats], target: Floats, weights: Floats) -> "Terms":
        derivations: dict[int, Derivation] = {}
        for candidate in DERIVATIONS:
            for index, (feature, values) in enumerate(zip(inputs.features, columns, strict=True)):
                if index not in derivations and (found := candidate.fit(feature, values, target, weights)):
                    derivations[index] = found
        return cls(inputs, derivations)

    @classmethod
    def from_json(cls, inputs: Schema, stored: Sequence[dict[str, Any]]) -> "Terms":
        named = {candidate.name: candidate for candidate in DERIVATIONS}
        derivations = {
            one["input"]: named[one["derivation"]].from_json(inputs.features[one["input"]], one["fitted"])
            for one in stored
        }
        return cls(inputs, derivations)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"input": index, "derivation": derivation.name, "fitted": derivation.to_json()}
            for index, derivation in sorted(self.derivations.items())
        ]

    def columns(self, inputs: Sequence[Floats]) -> list[Floats]:
        """From an array for each input, one for each term."""
        terms: list[Floats] = []
        for index, values in enumerate(inputs):
            terms += self.derivations[index].columns(values) if index in self.derivations else [values]
        return terms

    def matrix(self, inputs: Floats) -> Floats:
        return np.stack(self.columns(list(inputs.T)), axis=1) if self.derivations else inputs

    def summed_by_input(self, amounts: Floats) -> Floats:
        """Along the last axis, which is that of the terms."""
        return np.add.reduceat(amounts, self.first_term, axis=-1) if self.derivations else amounts
