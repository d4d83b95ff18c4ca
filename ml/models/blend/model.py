"""The mean of an additive model's score and that of boosted trees. The two err in different ways."""

from dataclasses import dataclass
from typing import Any

from ml.base.arrays import Floats, Ints
from ml.features.schema import Schema
from ml.models.additive.model import AdditiveExplainer, AdditiveModel
from ml.models.links import IDENTITY, outputs_of
from ml.models.model import Model
from ml.models.problem import Parts
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.boosted.shap import ShapExplainer


@dataclass(frozen=True)
class BlendModel:
    kind = "blend"

    additive: AdditiveModel
    boosted: BoostedModel

    def predict(self, matrix: Floats) -> Floats:
        scores = self.additive.sum.outputs(matrix, IDENTITY)
        scores += self.boosted.scores(matrix)
        scores /= 2
        return outputs_of(self.boosted.link, scores)

    def to_json(self) -> dict[str, Any]:
        return {"additive": self.additive.to_json(), "boosted": self.boosted.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "BlendModel":
        additive = AdditiveModel.from_json(stored["additive"], schema, classes)
        return cls(additive, BoostedModel.from_json(stored["boosted"], schema, classes))


class BlendExplainer:
    def __init__(self, model: Model) -> None:
        fitted: BlendModel = model.predictor
        self._halves = AdditiveExplainer(fitted.additive), ShapExplainer(fitted.boosted, model.terms.input_of)

    def explain(self, matrix: Floats, classes: Ints) -> Parts:
        smooth, free = (half.explain(matrix, classes) for half in self._halves)
        return Parts((smooth.bases + free.bases) / 2, (smooth.contributions + free.contributions) / 2, None)
