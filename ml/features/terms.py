"""From a model's inputs, which callers send, to its terms, which kernels see.

An input is one term as it is, unless a derivation makes other terms of it, or none. `ml.training.terms` chooses those
with the model, so inside each fold, and they are stored with it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from ml.base.arrays import Floats
from ml.features.calendar.derivation import Calendar, DateUse
from ml.features.schema import Feature, Schema
from ml.features.words.derivation import TextUse, Words

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect


class Derivation(Protocol):
    """Makes terms of one input. A category's values are its codes, and a missing value is NaN."""

    name: ClassVar[str]

    @classmethod
    def from_json(cls, feature: Feature, stored: dict[str, Any]) -> Self:
        """Raises ValueError for what it could not have stored, since the file may have been imported."""

    def to_json(self) -> dict[str, Any]: ...

    def features(self, feature: Feature) -> Sequence[Feature]:
        """The terms of this input."""

    def extended(self, values: Floats) -> Self:
        """For an update with these values. Earlier rows must keep their terms, and levels their names."""

    def derive(self, terms: Floats, first: int, inputs: Floats, position: int) -> None:
        """From the column `first` on, `terms` has a copy of the input for each of its terms. Make them the terms."""

    def sql(self, dialect: "Dialect", value: str) -> Sequence[str]:
        """An expression for each term. Here a category is its level's text, and a missing value is NULL."""

    def onnx(self, op: "Graph", values: str) -> Sequence[str]:
        """The name of a vector of doubles for each term."""

    def describe(self, feature: Feature) -> str:
        """What a reader must know to get from the input to its terms."""


DERIVATIONS: list[type[Derivation]] = [Calendar, Words]


class Terms:
    """`derivations` are by the input's position. An input's terms are neighbours in `schema`."""

    def __init__(self, inputs: Schema, derivations: Mapping[int, Derivation] | None = None) -> None:
        self.inputs, self.derivations = inputs, dict(sorted((derivations or {}).items()))
        self.by_input = [[feature] for feature in inputs.features]
        taken = {name.casefold() for name in inputs.names}
        for index, derivation in self.derivations.items():
            own = inputs.features[index]
            self.by_input[index] = [_named_apart(term, own, taken) for term in derivation.features(own)]
        counts = np.array([len(features) for features in self.by_input])
        self.first_term, self.input_of = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
        self.schema = Schema([term for terms in self.by_input for term in terms]) if self.derivations else inputs
        self.used_inputs = np.flatnonzero(counts)
        self.words = {index: one for index, one in self.derivations.items() if isinstance(one, Words)}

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
            for index, derivation in self.derivations.items()
        ]

    def extended(self, inputs: Schema, columns: Sequence[Floats]) -> "Terms":
        """For an update with these rows, whose `inputs` have any new levels and gaps."""
        return Terms(inputs, {index: old.extended(columns[index]) for index, old in self.derivations.items()})

    def of_input(self, position: int, values: Floats) -> list[Floats]:
        """From the values of an input that is no text, those of each of its terms."""
        if (derivation := self.derivations.get(position)) is None:
            return [values]
        copies = np.repeat(values[:, None], len(self.by_input[position]), axis=1)
        derivation.derive(copies, 0, values[:, None], 0)
        return list(copies.T.copy())

    def matrix(self, inputs: Floats) -> Floats:
        if not self.derivations:
            return inputs
        terms = np.asarray(inputs).take(self.input_of, axis=1)
        for position, derivation in self.derivations.items():
            derivation.derive(terms, self.first_term.item(position), inputs, position)
        return terms

    def summed_by_input(self, amounts: Floats) -> Floats:
        """Along the last axis, which is that of the terms."""
        if not self.derivations:
            return amounts
        sums = np.zeros((*amounts.shape[:-1], len(self.by_input)))
        sums[..., self.used_inputs] = np.add.reduceat(amounts, self.first_term[self.used_inputs], axis=-1)
        return sums

    def date_uses(self) -> list[DateUse]:
        features = self.inputs.features
        return [one.use(features[index]) for index, one in self.derivations.items() if isinstance(one, Calendar)]

    def text_uses(self) -> list[TextUse]:
        return [words.use(self.inputs.features[index]) for index, words in self.words.items()]


def _named_apart(term: Feature, own: Feature, taken: set[str]) -> Feature:
    """A table may have a column of a term's name already. SQLite takes names for one whatever their case."""
    name = term.name
    while name != own.name and name.casefold() in taken:
        name += "_"
    taken.add(name.casefold())
    return term if name == term.name else replace(term, name=name)
