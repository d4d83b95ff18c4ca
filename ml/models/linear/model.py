"""A fitted logistic model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.kernels import inlined, kernel
from ml.features.schema import Schema
from ml.models.linear.basis import NUMBER, Terms, read_block, standardise
from ml.models.links import LOGIT, ONE_VS_REST, SOFTMAX, Link, link_row

# Rows that stay in the fastest cache while each term is added to them.
_TILE = 64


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

    @property
    def link(self) -> Link:
        if self.one_vs_rest:
            return ONE_VS_REST
        return LOGIT if self.coefficients.shape[1] == 1 else SOFTMAX

    def predict(self, matrix: Floats) -> Floats:
        probabilities = np.zeros((len(matrix), max(self.coefficients.shape[1], 2)))
        _predict(self.terms.factors, self.terms.blocks, self.coefficients, self.link, matrix, probabilities)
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


def specimen(schema: Schema) -> LogisticModel:
    terms = Terms(schema, np.zeros(len(schema.names)), np.ones(len(schema.names)))
    return LogisticModel(terms, np.zeros((terms.count, 1)))


@kernel
def _predict(
    factors: Records, blocks: Records, coefficients: Floats, link: Link, matrix: Floats, probabilities: Floats
) -> None:
    """Each row adds its terms in one order. A matrix product's rounding would depend on the batch."""
    for start in range(0, len(matrix), _TILE):
        _add_scores(factors, blocks, coefficients, matrix[start : start + _TILE], probabilities[start : start + _TILE])
        for row in range(start, min(start + _TILE, len(matrix))):
            link_row(link, probabilities[row])


@inlined
def _add_scores(factors: Records, blocks: Records, coefficients: Floats, matrix: Floats, scores: Floats) -> None:
    """A single line is the score of the second class."""
    lines = coefficients.shape[1]
    for index in range(len(blocks)):
        block = blocks[index]
        factor = factors[block["first"]]
        if lines == 1 and factor["kind"] == NUMBER and not block["second"]:
            # The commonest block, with nothing left to look up for each row.
            feature, mean, inverse_scale = np.uint64(factor["feature"]), factor["mean"], factor["inverse_scale"]
            coefficient = coefficients[block["offset"], 0]
            for row in range(len(matrix)):
                scores[row, 1] += standardise(matrix[row, feature], mean, inverse_scale) * coefficient
            continue
        for row in range(len(matrix)):
            term, amount = read_block(factors, block, matrix[row])
            if lines == 1:
                scores[row, 1] += amount * coefficients[term, 0]
            else:
                for line in range(lines):
                    scores[row, line] += amount * coefficients[term, line]
