"""A whole kind of model: it cuts one term at its mean, and answers with the average of that half."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from ml.export.file.faults import parsed, require
from ml.export.file.shapes import Many, Moderate, Shape
from ml.models.kind import Algorithm, Kind, View
from ml.models.params import Params
from ml.models.problem import Facts, Fit, Parts


class HalvesParams(Params):
    smoothing: float = Field(2.0, ge=1, le=5)
    """How many rows of the overall average each half is given."""


class HalvesFacts(Facts):
    upper_share: float | None = None


class Stored(Shape):
    cut: Moderate
    outputs: Many[Many[Moderate]]


class Sides(BaseModel):
    feature: str
    cut: float
    halves: list[dict[str, str | float]]


@dataclass
class Halves:
    """`outputs` are those of the lower half, the upper half and all the rows."""

    kind = "halves"
    cut: float
    outputs: np.ndarray

    def predict(self, matrix):
        return self.outputs[(matrix[:, 0] > self.cut).astype(int)]

    def explain(self, matrix, classes):
        bases, contributions = self.outputs[2, classes], np.zeros(matrix.shape)
        contributions[:, 0] = self.predict(matrix)[np.arange(len(matrix)), classes] - bases
        return Parts(bases, contributions, None)

    def to_json(self):
        return {"cut": self.cut, "outputs": self.outputs}


def fit(problem, params):
    values, weights = problem.columns[0], problem.weights
    cut = float(np.average(np.nan_to_num(values), weights=weights))
    targets = np.eye(problem.classes)[problem.labels] if problem.classes else problem.target[:, None]
    overall, upper = np.average(targets, 0, weights), values > cut
    sums = [weights[half] @ targets[half] + params.smoothing * overall for half in (~upper, upper)]
    outputs = np.array(sums) / [[weights[half].sum() + params.smoothing] for half in (~upper, upper)]
    facts = HalvesFacts(upper_share=np.average(upper, weights=weights))
    return Fit(Halves(cut, np.vstack([outputs, overall])), facts, importances=np.eye(len(problem.columns))[0])


def check(stored, schema, classes):
    widths = list(map(len, parsed(Stored, stored, "fitted").outputs))
    require(widths == [classes or 1] * 3, "fitted.outputs", "needs three rows of outputs")


def sides(model, outline, options):
    answers = zip(("lower", "upper"), model.predictor.outputs[:, -1].tolist(), strict=False)
    halves = [{"half": half, "answer": answer} for half, answer in answers]
    return Sides(feature=model.terms.schema.names[0], cut=model.predictor.cut, halves=halves)


HALVES = Kind(
    {"halves": Algorithm("Two averages.", HalvesParams, fit, HalvesFacts)},
    load=lambda stored, schema, classes: Halves(stored["cut"], np.array(stored["outputs"])),
    check=check,
    explainer=lambda model: model.predictor,
    importance_of="the one cut",
    views={"sides": View(sides, description="The cut, and each half's answer.", shape=Sides)},
)
