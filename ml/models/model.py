"""A trained model: its inputs and their terms, its classes and its predictor, stored together as JSON."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from ml.base.arrays import Floats, Ints
from ml.base.json_pieces import dump_large_json
from ml.base.messages import InputError
from ml.evaluation.calibration import Calibrator
from ml.evaluation.drift import Profile
from ml.features.labels import Label
from ml.features.schema import Feature, Schema
from ml.features.terms import Terms
from ml.models.decision import decide
from ml.models.intervals import Intervals, require_interval
from ml.models.kinds import kind_named

if TYPE_CHECKING:
    from ml.models.kind import Kind

FORMAT_VERSION = 2


def answer_names(classes: list[Label]) -> list[str]:
    """The columns of answers in a file."""
    return [
        "prediction",
        *(f"probability_{str(label).lower() if isinstance(label, bool) else label}" for label in classes),
    ]


@dataclass(frozen=True)
class Model:
    """`classes` is empty for regression. `tie_order` lists their positions, from the one that wins a tied vote."""

    terms: Terms
    target: str
    classes: list[Label]
    tie_order: Ints
    # A `Predictor`. Only its own kind knows more of it.
    predictor: Any
    calibrator: Calibrator | None = None
    threshold: float | None = None
    profile: Profile | None = None
    intervals: Intervals | None = None

    @property
    def inputs(self) -> Schema:
        return self.terms.inputs

    @property
    def kind(self) -> "Kind":
        return kind_named(self.predictor.kind)

    @property
    def highest_interval(self) -> float | None:
        return self.intervals.highest_level if self.intervals else None

    def outputs(self, matrix: Floats) -> Floats:
        """For each row of inputs, its class probabilities, or its one predicted value."""
        return self.calibrated(self.predictor.predict(self.terms.matrix(matrix)))

    def calibrated(self, outputs: Floats) -> Floats:
        """The predictor's own outputs as the model gives them."""
        return self.calibrator.apply(outputs) if self.calibrator else outputs

    def bounds(self, matrix: Floats, outputs: Floats, level: float) -> Floats:
        """For each row, the low and the high end of its interval."""
        require_interval(level, self.highest_interval, bool(self.classes))
        assert self.intervals
        return self.intervals.bounds(self.terms.matrix(matrix), outputs, level)

    def points(self, matrix: Floats) -> Ints | None:
        """Only a scorecard has them."""
        return self._points and self._points(self.terms.matrix(matrix))

    @cached_property
    def _points(self) -> Callable[[Floats], Ints] | None:
        return self.kind.points(self.predictor)

    def decide(self, probabilities: Floats) -> Ints:
        return decide(probabilities, self.tie_order, self.threshold)

    def shares_by_input(self, amounts: Floats | None) -> dict[str, float] | None:
        """From an amount for each term, each input's share of them all, largest first."""
        if amounts is None:
            return None
        shares = self.terms.summed_by_input(amounts) / (amounts.sum() or 1.0)
        return {self.inputs.names[index]: float(shares[index]) for index in np.argsort(-shares, kind="stable")}

    def labels(self, decisions: Ints) -> list[Label]:
        return [self.classes[index] for index in decisions.tolist()]

    def dump(self) -> bytes:
        stored = {
            "format_version": FORMAT_VERSION,
            "target": self.target,
            "classes": self.classes,
            "tie_order": self.tie_order,
            "features": [
                {f.name: getattr(feature, f.name) for f in fields(feature)} for feature in self.inputs.features
            ],
            "calibration": self.calibrator and self.calibrator.to_json(),
            "threshold": self.threshold,
            "profile": self.profile,
            "kind": self.predictor.kind,
            "fitted": self.predictor.to_json(),
        }
        if self.terms.derivations:
            stored["terms"] = self.terms.to_json()
        if self.intervals:
            stored["intervals"] = self.intervals.to_json()
        return dump_large_json(stored)

    @classmethod
    def load(cls, text: bytes | str) -> "Model":
        stored: dict[str, Any] = orjson.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("newer_format", "The model was saved by a newer Melonserve. Upgrade this one to use it.")
        inputs = Schema([Feature.from_json(feature) for feature in stored["features"]])
        terms = Terms.from_json(inputs, stored.get("terms", ()))
        predictor = kind_named(stored["kind"]).load(stored["fitted"], terms.schema, len(stored["classes"]))
        tie_order = np.array(stored["tie_order"], np.int64)
        calibrator = stored["calibration"] and Calibrator.from_json(stored["calibration"])
        profile = Profile.from_json(stored["profile"]) if stored.get("profile") else None
        intervals = Intervals.from_json(stored["intervals"]) if stored.get("intervals") else None
        target, classes, threshold = stored["target"], stored["classes"], stored["threshold"]
        return cls(terms, target, classes, tie_order, predictor, calibrator, threshold, profile, intervals)


def target_reading(model: Model) -> Feature:
    """How to read the target of other rows for this model."""
    numeric = not model.classes or not isinstance(model.classes[0], str | bool)
    return Feature(model.target, "numeric" if numeric else "categorical")
