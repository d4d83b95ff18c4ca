"""A fitted linear model: scores that add up its terms, and a link."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.kernels import inlined, kernel
from ml.features.schema import Schema
from ml.models.linear.basis import NUMBER, Basis, read_block, standardise
from ml.models.linear.memory import with_arrays
from ml.models.linear.penalty.groups import Groups
from ml.models.linear.report import LinearFacts
from ml.models.links import IDENTITY, LOGIT, ONE_VS_REST, Link, link_for, link_row, output_count

# Rows that stay in the fastest cache while each term is added to them.
_TILE = 64


class TargetUnit(NamedTuple):
    """A number as the target is standardised for the solvers, and so it is in what a model remembers for updates."""

    mean: float
    scale: float


@dataclass
class LinearModel:
    """`coefficients` are for standardised terms: a line for each term, and one column or one for each class.

    `references` holds the categories' reference levels. Only an unpenalised fit holds their coefficients at 0, and
    gives a softmax a reference class.
    """

    basis: Basis
    coefficients: Floats
    link: Link
    references: dict[str, int] = field(default_factory=dict)
    has_reference_class: bool = False
    standard_errors: Floats | None = None
    # What `l2: "auto"` chose for each group of terms, which an update keeps.
    penalties: Floats | None = None
    # Laid out as it is stored, which is half the size. Only an update unfolds it. Another library's has none.
    stored_memory: dict[str, Any] = field(default_factory=dict)
    target_unit: TargetUnit | None = None
    # With it, the standard errors give t-tests.
    residual_freedom: float | None = None

    @property
    def kind(self) -> str:
        return "linear" if self.link == IDENTITY else "logistic"

    @property
    def support(self) -> Floats:
        """Each term's weighted sum of squares in the training rows: for a level, its weight."""
        return np.asarray(self.stored_memory.get("support", np.ones(self.basis.count)))

    def predict(self, matrix: Floats) -> Floats:
        outputs = np.zeros((len(matrix), output_count(self.link, self.coefficients.shape[1])))
        _predict(self.basis.factors, self.basis.blocks, self.coefficients, self.link, matrix, outputs)
        return outputs

    def to_json(self) -> dict[str, Any]:
        optional = {
            "penalties": self.penalties,
            "target_unit": self.target_unit and self.target_unit._asdict(),
            "residual_freedom": self.residual_freedom,
        }
        return {
            "means": self.basis.means,
            "scales": self.basis.scales,
            "interactions": self.basis.pairs,
            "coefficients": self.coefficients.ravel(),
            "one_vs_rest": self.link == ONE_VS_REST,
            "references": self.references,
            "has_reference_class": self.has_reference_class,
            "standard_errors": None if self.standard_errors is None else self.standard_errors.ravel(),
            "memory": self.stored_memory or None,
            **{name: value for name, value in optional.items() if value is not None},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], schema: Schema, classes: int) -> "LinearModel":
        means, scales = np.array([stored["means"], stored["scales"]], np.float64)
        basis = Basis(schema, means, scales, stored["interactions"])
        coefficients = np.array(stored["coefficients"], np.float64).reshape(basis.count, -1)
        errors = stored["standard_errors"]
        return cls(
            basis,
            coefficients,
            link_for(classes, stored["one_vs_rest"]),
            stored["references"],
            stored["has_reference_class"],
            None if errors is None else np.array(errors, np.float64).reshape(coefficients.shape),
            None if stored.get("penalties") is None else np.array(stored["penalties"], np.float64),
            with_arrays(stored["memory"]) if stored["memory"] else {},
            TargetUnit(**stored["target_unit"]) if stored.get("target_unit") else None,
            stored.get("residual_freedom"),
        )


def facts_of(model: LinearModel) -> LinearFacts:
    """Those that the model holds by itself."""
    chosen = None if model.penalties is None else Groups.of(model.basis).shown(model.penalties)
    return LinearFacts(chosen_l2=chosen, coefficient_count=model.coefficients.size)


def specimen(schema: Schema) -> LinearModel:
    basis = Basis(schema, np.zeros(len(schema.names)), np.ones(len(schema.names)))
    return LinearModel(basis, np.zeros((basis.count, 1)), LOGIT)


@kernel
def _predict(
    factors: Records, blocks: Records, coefficients: Floats, link: Link, matrix: Floats, outputs: Floats
) -> None:
    """Each row adds its terms in one order. A matrix product's rounding would depend on the batch."""
    for start in range(0, len(matrix), _TILE):
        _add_scores(factors, blocks, coefficients, matrix[start : start + _TILE], outputs[start : start + _TILE])
        for row in range(start, min(start + _TILE, len(matrix))):
            link_row(link, outputs[row])


@inlined
def _add_scores(factors: Records, blocks: Records, coefficients: Floats, matrix: Floats, scores: Floats) -> None:
    """A single line's score goes to the last column, where its link looks for it."""
    lines, last = coefficients.shape[1], np.uint64(scores.shape[1] - 1)
    for index in range(len(blocks)):
        block = blocks[index]
        factor = factors[block["first"]]
        if lines == 1 and factor["kind"] == NUMBER and not block["second"]:
            # The commonest block, with nothing left to look up for each row.
            feature, mean, inverse_scale = np.uint64(factor["feature"]), factor["mean"], factor["inverse_scale"]
            coefficient = coefficients[block["offset"], 0]
            for row in range(len(matrix)):
                scores[row, last] += standardise(matrix[row, feature], mean, inverse_scale) * coefficient
            continue
        for row in range(len(matrix)):
            term, amount = read_block(factors, block, matrix[row])
            if lines == 1:
                scores[row, last] += amount * coefficients[term, 0]
            else:
                for line in range(lines):
                    scores[row, line] += amount * coefficients[term, line]
