"""Explanations of a model's answers: each input's contribution, and the strongest of those as reasons."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats, Ints
from ml.base.json_pieces import LazyList
from ml.features.labels import label_feature
from ml.features.words.derivation import WordWeight
from ml.features.words.texts import texts_in
from ml.models.model import Model
from ml.models.reasons import Phrases, Reason, about_words, strongest_pushes


class Explanation(TypedDict):
    """`base` and the contributions add up to the output before calibration: a score, a probability or a value.

    They speak of the positive class, or among more of the predicted one. Only a single tree has a `path`. For each
    text, `words` has those that weigh most in the score that the model makes of it.
    """

    base: float
    contributions: dict[str, float]
    path: list[str]
    words: NotRequired[dict[str, list[WordWeight]]]


class Explained(NamedTuple):
    """A batch taken apart. `classes` has the one that each row's explanation speaks of, and `texts` are by position."""

    model: Model
    phrases: Phrases
    inputs: Floats
    texts: dict[int, Sequence[str]]
    terms: Floats
    classes: Ints
    bases: Floats
    by_term: Floats
    contributions: Floats
    paths: list[list[str]] | None

    def as_json(self) -> LazyList[Explanation]:
        """As objects, a large batch's explanations would take many times the memory of their numbers."""
        return LazyList(len(self.bases), self._explanations)

    def reasons(self, most: int) -> LazyList[list[Reason]]:
        return LazyList(len(self.bases), partial(self._reasons, most))

    def words(self, row: int, position: int) -> list[WordWeight]:
        if np.isnan(self.inputs[row, position]):
            return []
        label = label_feature("", self.model.classes[self.classes[row] :][:1]).levels
        return self.model.terms.words[position].parts(self.texts[position][row], label[0] if label else None)

    def _explanations(self, rows: slice) -> list[Explanation]:
        names = self.model.inputs.names
        bases, contributions = self.bases[rows].tolist(), self.contributions[rows].tolist()
        paths = self.paths[rows] if self.paths else [[]] * len(bases)
        found: list[Explanation] = [
            {"base": base, "contributions": dict(zip(names, amounts, strict=True)), "path": path}
            for base, amounts, path in zip(bases, contributions, paths, strict=True)
        ]
        for row, explanation in enumerate(found if self.texts else (), rows.start or 0):
            explanation["words"] = {names[position]: self.words(row, position) for position in self.texts}
        return found

    def _reasons(self, most: int, rows: slice) -> list[list[Reason]]:
        amounts = self.contributions[rows]
        if not self.model.classes:
            # A number is explained by what took it the way that it went.
            amounts = amounts * np.where(amounts.sum(axis=1, keepdims=True) < 0, -1.0, 1.0)
        pushes = enumerate(strongest_pushes(amounts, most), rows.start or 0)
        return [[self._reason(row, position) for position in positions] for row, positions in pushes]

    def _reason(self, row: int, position: int) -> Reason:
        terms, feature, value = self.model.terms, self.model.inputs.features[position], self.inputs.item(row, position)
        contribution = self.contributions.item(row, position)
        way = math.copysign(1.0, contribution)
        if position in self.texts and not math.isnan(value):
            pushing = [one["word"] for one in self.words(row, position) if way * one["weight"] > 0]
            text = about_words(feature.name, pushing)
        else:
            first, count = terms.first_term.item(position), len(terms.by_input[position])
            term = first + (int((way * self.by_term[row, first : first + count]).argmax()) if count > 1 else 0)
            text = self.phrases.about(feature, value, term, self.terms[row], self.classes.item(row))
        return {"feature": feature.name, "contribution": contribution, "text": text}


class Explanations:
    def __init__(self, model: Model) -> None:
        self._model, self._explainer, self._phrases = model, model.kind.explainer(model), Phrases(model)

    def of(self, matrix: Floats, outputs: Floats) -> Explained:
        model, count = self._model, len(self._model.classes)
        classes = model.decide(outputs) if count > 2 else np.full(len(matrix), count // 2, np.int64)
        terms, texts = model.terms.matrix(matrix), {place: texts_in(matrix, place) for place in model.terms.words}
        bases, by_term, paths = self._explainer.explain(terms, classes)
        by_input = model.terms.summed_by_input(by_term)
        return Explained(model, self._phrases, matrix, texts, terms, classes, bases, by_term, by_input, paths)
