"""What a model remembers of its rows, so that it can learn from new ones alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.base.arrays import Floats, Ints

# With more coefficients than this, only the Hessian's diagonal is kept.
FULL_CURVATURE = 1200


@dataclass(frozen=True)
class Quadratic:
    """The loss of past rows, to second order around `centre`. `curvature` is a matrix, or only its diagonal."""

    centre: Floats
    loss: float
    gradient: Floats
    curvature: Floats

    @property
    def is_full(self) -> bool:
        return self.curvature.ndim == 2

    @property
    def matrix(self) -> Floats:
        return self.curvature if self.is_full else np.diag(self.curvature)

    @property
    def diagonal(self) -> Floats:
        return np.diag(self.curvature) if self.is_full else self.curvature

    def at(self, coefficients: Floats) -> tuple[float, Floats]:
        moved = coefficients - self.centre
        bend = self.curvature @ moved if self.is_full else self.curvature * moved
        return self.loss + float((self.gradient + 0.5 * bend) @ moved), self.gradient + bend

    def widened(self, places: Ints, size: int) -> "Quadratic":
        """For more coefficients, of which these are at `places`. Past rows had no part in the others."""
        centre, gradient = np.zeros((2, size))
        centre[places], gradient[places] = self.centre, self.gradient
        if self.is_full and size <= 2 * FULL_CURVATURE:
            curvature: Floats = np.zeros((size, size))
            curvature[np.ix_(places, places)] = self.curvature
        else:
            curvature = np.zeros(size)
            curvature[places] = self.diagonal
        return Quadratic(centre, self.loss, gradient, curvature)

    def to_json(self) -> dict[str, Any]:
        stored = {"centre": self.centre, "loss": self.loss, "gradient": self.gradient}
        if not self.is_full:
            return stored | {"diagonal": self.curvature}
        return stored | {"lower_triangle": self.curvature[np.tri(len(self.centre), dtype=bool)]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Quadratic":
        centre, gradient = np.array([stored["centre"], stored["gradient"]], np.float64)
        if "diagonal" in stored:
            return cls(centre, stored["loss"], gradient, np.array(stored["diagonal"], np.float64))
        lower = np.zeros((len(centre), len(centre)))
        lower[np.tri(len(centre), dtype=bool)] = stored["lower_triangle"]
        return cls(centre, stored["loss"], gradient, lower + np.tril(lower, -1).T)


@dataclass(frozen=True)
class Memory:
    """Each term's support, and a quadratic for the one objective, or for each class's against the rest."""

    support: Floats
    quadratics: list[Quadratic]

    def to_json(self) -> dict[str, Any]:
        return {"support": self.support, "quadratics": [quadratic.to_json() for quadratic in self.quadratics]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Memory":
        return cls(np.array(stored["support"], np.float64), [Quadratic.from_json(one) for one in stored["quadratics"]])


def with_arrays(stored: Any) -> Any:
    """A memory's JSON with an array for each list of numbers, which takes a quarter of the room."""
    if isinstance(stored, dict):
        return {name: with_arrays(part) for name, part in stored.items()}
    if not isinstance(stored, list):
        return stored
    if stored and isinstance(stored[0], dict):
        return [with_arrays(part) for part in stored]
    return np.array(stored, np.float64)
