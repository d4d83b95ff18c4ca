"""A trained model: its schema, its classes and its predictor, stored together as JSON."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import orjson

from ml.algorithms import PREDICTORS
from ml.arrays import Floats, Ints
from ml.decision import most_probable
from ml.messages import InputError
from ml.problem import Label, Predictor
from ml.table.schema import Feature, Schema

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    """`classes` is empty for regression. `tie_order` lists their positions, from the one that wins a tied vote."""

    schema: Schema
    target: str
    classes: list[Label]
    tie_order: Ints
    predictor: Predictor

    def outputs(self, matrix: Floats) -> Floats:
        """For each row its class probabilities, or its one predicted value."""
        return self.predictor.predict(matrix)

    def decide(self, probabilities: Floats) -> Ints:
        return most_probable(probabilities, self.tie_order)

    def dump(self) -> bytes:
        stored = {
            "format_version": FORMAT_VERSION,
            "target": self.target,
            "classes": self.classes,
            "tie_order": self.tie_order,
            "features": [
                {f.name: getattr(feature, f.name) for f in fields(feature)} for feature in self.schema.features
            ],
            "kind": self.predictor.kind,
            "fitted": self.predictor.to_json(),
        }
        return orjson.dumps(stored, option=orjson.OPT_SERIALIZE_NUMPY)

    @classmethod
    def load(cls, text: bytes | str) -> "Model":
        stored: dict[str, Any] = orjson.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("newer_format", "The model was saved by a newer Melonserve. Upgrade this one to use it.")
        schema = Schema([Feature.from_json(feature) for feature in stored["features"]])
        predictor = PREDICTORS[stored["kind"]](stored["fitted"], schema, len(stored["classes"]))
        return cls(schema, stored["target"], stored["classes"], np.array(stored["tie_order"], np.int64), predictor)
