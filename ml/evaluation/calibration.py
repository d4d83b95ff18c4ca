"""Maps from a model's probabilities to calibrated ones."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ml.base.arrays import Floats

Method = Literal["platt", "binning", "isotonic"]

LEAST_CHANCE = 1e-15


@dataclass(frozen=True)
class Curve:
    """Platt: `x` is the slope on the log-odds and `y` the intercept. Bins: the edges between them, and their rates.

    Isotonic: points to interpolate between.
    """

    x: Floats
    y: Floats


@dataclass(frozen=True)
class Calibrator:
    """One curve for the positive class, or one for each class, whose results are then scaled to add up to 1."""

    method: Method
    curves: list[Curve]

    def apply(self, probabilities: Floats) -> Floats:
        chances = probabilities.T[-len(self.curves) :]
        mapped = np.stack([self._map(curve, own) for curve, own in zip(self.curves, chances, strict=True)], axis=1)
        if len(self.curves) == 1:
            return np.hstack([1.0 - mapped, mapped])
        # A running sum adds in the same order for any batch.
        totals = np.cumsum(mapped, axis=1)[:, -1:]
        return np.asarray(np.divide(mapped, totals, out=probabilities.copy(), where=totals > 0))

    def _map(self, curve: Curve, chances: Floats) -> Floats:
        if self.method == "isotonic":
            return np.asarray(np.interp(chances, curve.x, curve.y))
        if self.method == "binning":
            return np.asarray(curve.y[np.searchsorted(curve.x, chances)])
        scores = curve.x * log_odds(chances) + curve.y
        return np.asarray(np.exp(-np.logaddexp(0.0, -scores)))

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "curves": [{"x": curve.x.tolist(), "y": curve.y.tolist()} for curve in self.curves],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibrator":
        curves = [
            Curve(np.array(curve["x"], np.float64), np.array(curve["y"], np.float64)) for curve in stored["curves"]
        ]
        return cls(stored["method"], curves)


def log_odds(chances: Floats) -> Floats:
    held = np.clip(chances, LEAST_CHANCE, 1.0 - LEAST_CHANCE)
    return np.asarray(np.log(held / (1.0 - held)))
