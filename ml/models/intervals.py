"""Intervals around a regression model's predictions. `ml.training.intervals` fits them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise
from ml.features.schema import Feature, Schema
from ml.models.links import IDENTITY
from ml.models.tables import Sum, Table


@dataclass(frozen=True)
class Intervals:
    """`spread` gives the logarithm of a row's usual error, from its terms and its prediction.

    On held-out rows, each of the `levels` is the share whose errors were within that many `factors` of the usual one.
    """

    spread: Sum
    levels: Floats
    factors: Floats

    def bounds(self, terms: Floats, predictions: Floats, level: float) -> Floats:
        factor = self.factors[np.searchsorted(self.levels, level - 1e-12)]
        usual_errors = np.exp(self.spread.outputs(np.hstack([terms, predictions]), IDENTITY))
        return np.asarray(predictions + usual_errors * [-factor, factor])

    @property
    def highest_level(self) -> float:
        """Rounded down, so that it can be asked for as it is shown."""
        return math.floor(float(self.levels[-1]) * 1e6) / 1e6

    def for_levels(self, old: Schema, new: Schema) -> "Intervals":
        """For an update, whose categories may have more levels. Those are as usual as a gap is."""
        tables = []
        for table in self.spread.tables:
            [axis] = table.axes
            if axis.kind == "groups":
                slot_of = dict(zip(old.features[axis.term].levels, axis.points.astype(np.int64).tolist(), strict=True))
                slots = [slot_of.get(level, -1) for level in new.features[axis.term].levels]
                table = Table((replace(axis, points=np.arange(float(len(slots)))),), table.values[[*slots, -1]])
            tables.append(table)
        return replace(self, spread=Sum(tables, self.spread.base))

    def to_json(self) -> dict[str, Any]:
        tables = [table.to_json() for table in self.spread.tables]
        return {"base": float(self.spread.base[0]), "tables": tables, "levels": self.levels, "factors": self.factors}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Intervals":
        spread = Sum(list(map(Table.from_json, stored["tables"])), np.array([stored["base"]], np.float64))
        return cls(spread, np.array(stored["levels"], np.float64), np.array(stored["factors"], np.float64))


def with_prediction(terms: Schema) -> Schema:
    return Schema([*terms.features, Feature("", "numeric")])


def require_interval(level: float, highest_level: float | None, has_classes: bool) -> None:
    if has_classes:
        cause, advice = "An interval is for a number, and this model predicts classes.", "Read its probabilities."
    elif highest_level is None:
        cause = "This version has no held-out errors to make an interval from."
        advice = "Train it again, with an evaluation method other than none."
    elif level > highest_level:
        cause = f"This version was tested on too few rows for an interval above {highest_level:g}."
        advice = "Ask for a lower one, or train on more rows."
    else:
        return
    raise InputError("no_interval", cause, advice=advise(advice, interval=highest_level))
