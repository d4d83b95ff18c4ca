"""A fitted logistic model."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ml.arrays import Floats, Records
from ml.kernels import kernel
from ml.logistic.terms import Terms, read_block
from ml.table.schema import Schema


@dataclass
class LogisticModel:
    """`coefficients` are for standardised terms: a line for each term, and one column or one for each class.

    In an unpenalised fit, `references` holds each category's reference level, and a softmax has a reference class.
    """

    kind = "logistic"

    terms: Terms
    coefficients: Floats
    one_vs_rest: bool = False
    references: dict[str, int] = field(default_factory=dict)
    has_reference_class: bool = False
    standard_errors: Floats | None = None
    # Left as JSON, since only an update needs it.
    stored_memory: dict[str, Any] = field(default_factory=dict)

    def predict(self, matrix: Floats) -> Floats:
        probabilities = np.zeros((len(matrix), max(self.coefficients.shape[1], 2)))
        _predict(self.terms.factors, self.terms.blocks, self.coefficients, self.one_vs_rest, matrix, probabilities)
        return probabilities

    def to_json(self) -> dict[str, Any]:
        return {
            "means": self.terms.means,
            "scales": self.terms.scales,
            "interactions": self.terms.pairs,
            "coefficients": self.coefficients.ravel(),
            "one_vs_rest": self.one_vs_rest,
            "references": self.references,
            "has_reference_class": self.has_reference_class,
            "standard_errors": None if self.standard_errors is None else self.standard_errors.ravel(),
            "memory": self.stored_memory,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "LogisticModel":
        means, scales = np.array([stored["means"], stored["scales"]], np.float64)
        terms = Terms(schema, means, scales, stored["interactions"])
        coefficients, errors = (
            np.array(stored["coefficients"], np.float64).reshape(terms.count, -1),
            stored["standard_errors"],
        )
        errors = errors and np.array(errors, np.float64).reshape(coefficients.shape)
        flags = stored["one_vs_rest"], stored["references"], stored["has_reference_class"]
        return cls(terms, coefficients, *flags, errors, stored["memory"])


@kernel
def _predict(
    factors: Records, blocks: Records, coefficients: Floats, one_vs_rest: bool, matrix: Floats, probabilities: Floats
) -> None:
    """Row by row, and not as a matrix product, whose rounding would depend on the batch."""
    lines, classes = coefficients.shape[1], probabilities.shape[1]
    for row in range(len(matrix)):
        values, scores = matrix[row], probabilities[row]
        single = 0.0
        for index in range(len(blocks)):
            term, amount = read_block(factors, blocks[index], values)
            if lines == 1:
                single += amount * coefficients[term, 0]
            else:
                for line in range(lines):
                    scores[line] += amount * coefficients[term, line]
        if lines == 1:
            scores[1] = single
        for label in range(classes if one_vs_rest else 0):
            # The logarithm of the sigmoid, so that the softmax below makes the sigmoids add up to 1.
            scores[label] = min(scores[label], 0.0) - math.log1p(math.exp(-abs(scores[label])))
        highest, total = scores[0], 0.0
        for label in range(classes):
            highest = max(highest, scores[label])
        for label in range(classes):
            scores[label] = math.exp(scores[label] - highest)
            total += scores[label]
        for label in range(classes):
            scores[label] /= total
