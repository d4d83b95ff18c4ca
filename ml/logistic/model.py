"""A fitted logistic model."""

import math
from typing import Any

import numpy as np

from ml.arrays import Floats, Records
from ml.kernels import kernel
from ml.logistic.terms import Terms, read_factor
from ml.table.schema import Schema


class LogisticModel:
    """`coefficients` are for standardised terms: a line for each term, and one column or one for each class."""

    kind = "logistic"

    def __init__(self, terms: Terms, coefficients: Floats, references: dict[str, int]) -> None:
        self.terms = terms
        self.coefficients = np.ascontiguousarray(coefficients)
        self.references = references
        self._classes = max(coefficients.shape[1], 2)

    def predict(self, matrix: Floats) -> Floats:
        probabilities = np.zeros((len(matrix), self._classes))
        _predict(self.terms.factors, self.terms.blocks, self.coefficients, matrix, probabilities)
        return probabilities

    def to_json(self) -> dict[str, Any]:
        return {
            "means": self.terms.means,
            "scales": self.terms.scales,
            "interactions": self.terms.pairs,
            "coefficients": self.coefficients.ravel(),
            "references": self.references,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "LogisticModel":
        means, scales, flat = (np.array(stored[name], np.float64) for name in ("means", "scales", "coefficients"))
        terms = Terms(schema, means, scales, stored["interactions"])
        return cls(terms, flat.reshape(terms.count, -1), stored["references"])


@kernel
def _predict(factors: Records, blocks: Records, coefficients: Floats, matrix: Floats, probabilities: Floats) -> None:
    """Row by row, and not as a matrix product, whose rounding would depend on the batch."""
    lines, classes = coefficients.shape[1], probabilities.shape[1]
    for row in range(len(matrix)):
        values, scores = matrix[row], probabilities[row]
        single = 0.0
        for index in range(len(blocks)):
            block = blocks[index]
            first = factors[np.uint64(block["first"])]
            slot, amount = read_factor(first, values[np.uint64(first["feature"])])
            if block["second"]:
                second = factors[block["second"]]
                second_slot, second_amount = read_factor(second, values[second["feature"]])
                slot, amount = slot * second["width"] + second_slot, amount * second_amount
            term = np.uint64(block["offset"] + slot)
            if lines == 1:
                single += amount * coefficients[term, 0]
            else:
                for line in range(lines):
                    scores[line] += amount * coefficients[term, line]
        if lines == 1:
            scores[1] = single
        highest, total = scores[0], 0.0
        for label in range(classes):
            highest = max(highest, scores[label])
        for label in range(classes):
            scores[label] = math.exp(scores[label] - highest)
            total += scores[label]
        for label in range(classes):
            scores[label] /= total
