"""A derivation: an input named `dose` becomes a number that is capped at its mean, and the side that it is on."""

from dataclasses import dataclass

import numpy as np

from ml.features.schema import Feature


@dataclass
class Capped:
    name = "capped"
    cap: float

    def features(self, feature):
        return Feature("dose, capped", "numeric", (), True), Feature("dose, side", "categorical", ("a", "b"), True)

    @classmethod
    def from_json(cls, feature, stored):
        if feature.type != "numeric" or not isinstance(stored["cap"], float):
            raise ValueError
        return cls(stored["cap"])

    def to_json(self):
        return {"cap": self.cap}

    def extended(self, values):
        return self

    def derive(self, matrix, first):
        values = matrix[:, first].copy()
        matrix[:, first] = np.minimum(values, self.cap)
        matrix[:, first + 1] = np.where(np.isnan(values), np.nan, values > self.cap)

    def describe(self, feature):
        return f"The dose is capped at {self.cap}."

    def sql(self, dialect, value):
        cap = dialect.number(self.cap)
        return [
            f"CASE WHEN {value} > {cap} THEN {cap} ELSE {value} END",
            f"CASE WHEN {value} > {cap} THEN 'b' WHEN {value} <= {cap} THEN 'a' END",
        ]

    def onnx(self, op, values):
        above = op("Greater", values, self.cap)
        side = op("Where", op("IsNaN", values), np.nan, op("Where", above, 1.0, 0.0))
        return [op("Where", above, self.cap, values), side]


def cap_doses(examples, *_):
    if "dose" not in examples.features:
        return {}
    values = examples.features["dose"].values
    known = ~np.isnan(values)
    return {"dose": Capped(float(np.average(values[known], weights=examples.weights[known])))}
