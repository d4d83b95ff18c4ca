"""The terms of a free text: the scores that its words add up to. `ml.training.words` fits them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NoReturn, Self

import numpy as np
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from ml.base.arrays import Floats
from ml.base.messages import InputError, quote, quote_some
from ml.features.schema import Feature
from ml.features.words.splitting import words_of
from ml.features.words.texts import texts_in

if TYPE_CHECKING:
    from ml.export.onnx.graph import Graph
    from ml.export.sql.dialect import Dialect

MOST_SCORES = 20
_STRONGEST = 15


class WordWeight(TypedDict):
    word: str
    weight: float


class TextUse(TypedDict):
    """What a model makes of a text: how many `words` it knows, and the `strongest` of them for each of its terms."""

    feature: str
    words: int
    strongest: dict[str, list[WordWeight]]
    description: str


class _Stored(BaseModel, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True):
    classes: list[Annotated[str, Field(max_length=10_000)]] = Field(max_length=MOST_SCORES)
    words: list[Annotated[str, Field(max_length=100)]] = Field(fail_fast=True)
    rarities: list[Annotated[float, Field(ge=1e-6, le=1e6)]] = Field(fail_fast=True)
    weights: list[Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(fail_fast=True)


@dataclass(frozen=True, eq=False)
class Words:
    """A score is the sum of the known words' weights, over the root of the sum of all the words' squared rarities.

    An unknown word is as rare as any. There is one score, towards a higher value or the positive class; or else
    one for each of the `classes`.
    """

    name: ClassVar[str] = "words"

    classes: tuple[str, ...]
    words: tuple[str, ...]
    rarities: Floats
    weights: Floats

    @classmethod
    def from_json(cls, feature: Feature, stored: dict[str, Any]) -> Self:
        checked = _Stored.model_validate(stored)
        count = len(checked.words)
        if feature.type != "text" or not len(set(checked.words)) == len(checked.rarities) == count:
            raise ValueError("Only a text has words, and each once, with its rarity.")
        weights = np.array(checked.weights, np.float64).reshape(count, len(checked.classes) or 1)
        return cls(tuple(checked.classes), tuple(checked.words), np.array(checked.rarities, np.float64), weights)

    def to_json(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "words": self.words,
            "rarities": self.rarities,
            "weights": self.weights.ravel(),
        }

    def features(self, feature: Feature) -> Sequence[Feature]:
        endings = [f" for {label}" for label in self.classes] or [""]
        return [
            Feature(f"{feature.name} words{ending}", "numeric", had_missing=feature.had_missing) for ending in endings
        ]

    def extended(self, values: Floats) -> Self:
        return self

    def derive(self, terms: Floats, first: int, inputs: Floats, position: int) -> None:
        scores, texts = terms[:, first : first + self.weights.shape[1]], texts_in(inputs, position)
        for row in np.flatnonzero(~np.isnan(scores[:, 0])).tolist():
            known, length = self._known(texts[row])
            scores[row] = self.weights[known].sum(axis=0) / length

    def parts(self, text: str, label: str | None) -> list[WordWeight]:
        """Each known word's part in this class's score, or in the only one, from the strongest."""
        if self.classes and label not in self.classes:
            return []
        known, length = self._known(text)
        score = self.classes.index(label) if self.classes else 0
        return self._strongest(known, self.weights[known, score] / length)

    def sql(self, dialect: "Dialect", value: str) -> NoReturn:
        raise cannot_carry_words()

    def onnx(self, op: "Graph", values: str) -> NoReturn:
        raise cannot_carry_words()

    def describe(self, feature: Feature) -> str:
        commonly_telling = np.argsort(-np.abs(self.weights).max(axis=1) / self.rarities, kind="stable")[:5]
        examples = f", such as {quote_some([self.words[word] for word in commonly_telling])}" if self.words else ""
        return f"The model scores {quote(feature.name)} by {len(self.words):,} words{examples}."

    def use(self, feature: Feature) -> TextUse:
        every_word = list(range(len(self.words)))
        lines = zip(self.features(feature), (self.weights / self.rarities[:, None]).T, strict=True)
        strongest = {term.name: self._strongest(every_word, weights) for term, weights in lines}
        return TextUse(
            feature=feature.name, words=len(self.words), strongest=strongest, description=self.describe(feature)
        )

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def _known(self, text: str) -> tuple[list[int], float]:
        words = words_of(text)
        known = [place for place in map(self.places.get, words) if place is not None]
        unknown = math.sqrt(len(words) - len(known)) * self._greatest_rarity
        return known, math.hypot(*self.rarities[known].tolist(), unknown) or 1.0

    @cached_property
    def _greatest_rarity(self) -> float:
        return float(self.rarities.max(initial=1.0))

    def _strongest(self, words: list[int], weights: Floats) -> list[WordWeight]:
        order = np.argsort(-np.abs(weights), kind="stable")[:_STRONGEST].tolist()
        return [WordWeight(word=self.words[words[place]], weight=float(weights[place])) for place in order]


def cannot_carry_words() -> InputError:
    cause = "This model learns from the words of a text, and that format cannot split a text as the service does."
    return InputError("not_exportable", f"{cause} Export it as json, or train it again without the text.")
