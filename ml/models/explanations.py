"""Explanations of a model's answers."""

from functools import partial

import numpy as np
from typing_extensions import TypedDict

from ml.base.arrays import Floats
from ml.base.json_pieces import LazyList
from ml.models.model import Model
from ml.models.problem import Parts


class Explanation(TypedDict):
    """`base` and the contributions add up to the output before calibration: a linear score, a probability or a value.

    They speak of the positive class, or among more of the predicted one. Only a single tree has a `path`.
    """

    base: float
    contributions: dict[str, float]
    path: list[str]


class Explanations:
    def __init__(self, model: Model) -> None:
        self._model, self._explainer = model, model.kind.explainer(model.predictor)

    def parts(self, matrix: Floats, outputs: Floats) -> Parts:
        """With a contribution for each input."""
        count = len(self._model.classes)
        classes = self._model.decide(outputs) if count > 2 else np.full(len(matrix), count // 2, np.int64)
        terms = self._model.terms
        bases, by_term, paths = self._explainer.explain(terms.matrix(matrix), classes)
        return Parts(bases, terms.summed_by_input(by_term), paths)

    def as_json(self, matrix: Floats, outputs: Floats) -> list[Explanation]:
        return self.as_lazy_json(matrix, outputs)[:]

    def as_lazy_json(self, matrix: Floats, outputs: Floats) -> LazyList[Explanation]:
        """As objects, a large batch's explanations would take many times the memory of their numbers."""
        return LazyList(len(matrix), partial(_as_objects, self._model.inputs.names, self.parts(matrix, outputs)))


def _as_objects(names: tuple[str, ...], parts: Parts, rows: slice) -> list[Explanation]:
    bases, contributions = parts.bases[rows].tolist(), parts.contributions[rows].tolist()
    paths = parts.paths[rows] if parts.paths else [[]] * len(bases)
    return [
        {"base": base, "contributions": dict(zip(names, amounts, strict=True)), "path": path}
        for base, amounts, path in zip(bases, contributions, paths, strict=True)
    ]
