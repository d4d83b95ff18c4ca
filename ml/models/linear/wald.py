"""A coefficient's test against 0, and its 95% interval."""

import math
from typing import Any


class Wald:
    """By Student's t with so many degrees of `freedom`, or else by the normal distribution."""

    def __init__(self, freedom: float | None) -> None:
        from scipy.special import stdtr, stdtrit  # A worker that only predicts never needs it.

        self._freedom, self._chance_below = freedom or math.inf, stdtr
        self._margin = float(stdtrit(self._freedom, 0.975))

    def interval(self, coefficient: float, error: float) -> tuple[float, float]:
        return coefficient - self._margin * error, coefficient + self._margin * error

    def of(self, coefficient: float, error: float) -> dict[str, Any]:
        """The fields of a term. An error of NaN gives only the coefficient."""
        if math.isnan(error):
            return {"coefficient": coefficient}
        low, high = self.interval(coefficient, error)
        return {
            "coefficient": coefficient,
            "std_error": error,
            "z": coefficient / error,
            "p_value": 2.0 * float(self._chance_below(self._freedom, -abs(coefficient / error))),
            "coefficient_ci_low": low,
            "coefficient_ci_high": high,
        }
