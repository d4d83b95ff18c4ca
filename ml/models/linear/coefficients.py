"""A logistic or linear model as a table of coefficients in the columns' own units."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from ml.features.labels import Label
from ml.models.kind import Outline
from ml.models.linear.basis import CATEGORY, GAP, NUMBER
from ml.models.linear.model import LinearModel
from ml.models.linear.references import measured_coefficients, reference_levels, references_of
from ml.models.linear.report import Inference
from ml.models.linear.wald import Wald
from ml.models.model import Model
from ml.models.params import QueryOptions

_LARGEST_EXPONENT = 700.0
MISSING_LEVEL = "(missing)"


class Slot(NamedTuple):
    """One factor's part in a term: a number, a level or a gap."""

    position: int
    name: str
    feature: str
    level: str | None


class Term(BaseModel, serialize_by_alias=True, validate_by_name=True, use_attribute_docstrings=True):
    term: str
    """`(intercept)`, a column, `column=level`, `column=(missing)`, or a product such as `a:b`."""
    feature: str | None
    level: str | None
    class_: Label | None = Field(validation_alias="class", serialization_alias="class")
    """The class whose score the term adds to; with two classes, the positive one. Null for a linear model."""
    coefficient: float | None
    """For one unit of the column; for a time, one day."""
    standardized: float
    """The coefficient for one standard deviation of a number, with the others at their means."""
    odds_ratio: float | None
    std_error: float | None = None
    z: float | None = None
    """For a linear model, this is t."""
    p_value: float | None = None
    ci_low: float | None = None
    """With `ci_high`, the 95% interval of the odds ratio, or for a linear model that of the coefficient."""
    ci_high: float | None = None
    coefficient_ci_low: float | None = None
    coefficient_ci_high: float | None = None


class Coefficients(BaseModel, use_attribute_docstrings=True):
    terms: list[Term]
    reference_levels: dict[str, str]
    """The level of each category that the others are measured against. It has no term."""
    reference_class: Label | None
    """The class that an unpenalised softmax measures the others against. A penalised one uses their average."""
    inference: Inference | None
    imputed: dict[str, float | str]
    """The value that stands in for a missing number, besides any `(missing)` term."""


def coefficient_view(model: Model, outline: Outline, _: QueryOptions) -> Coefficients:
    return coefficient_table(model.predictor, model.classes, outline.facts.inference)


def coefficient_table(model: LinearModel, classes: Sequence[Label], inference: Inference | None = None) -> Coefficients:
    basis, standardised = model.basis, measured_coefficients(model)
    original, named = basis.in_original_units(standardised), list(named_terms(model))
    class_of_line: Sequence[Label | None] = classes[-original.shape[1] :] or [None]
    errors = np.full(original.shape, np.nan) if model.standard_errors is None else model.standard_errors
    test = Wald(model.residual_freedom)
    rows = [
        _row(slots, class_of_line[line], standardised[term, line], test.of(original[term, line], errors[term, line]))
        for line in shown_lines(model)
        for term, slots in named
    ]
    means = zip(basis.schema.features, basis.means, strict=True)
    return Coefficients(
        terms=rows,
        reference_class=classes[0] if model.has_reference_class else None,
        inference=inference,
        reference_levels=reference_levels(model),
        imputed={feature.name: feature.show(mean) for feature, mean in means if feature.type != "categorical"},
    )


def _row(slots: list[Slot], label: Label | None, standardised: float, tested: dict[str, Any]) -> Term:
    levels = [slot.level for slot in slots if slot.level is not None]
    bounds = [tested.get(f"coefficient_ci_{end}") for end in ("low", "high")]
    ci_low, ci_high = bounds if label is None else map(_odds, bounds)
    return Term(
        term=term_name(slots),
        feature=":".join(slot.feature for slot in slots) or None,
        level=":".join(levels) or None,
        class_=label,
        standardized=standardised,
        odds_ratio=None if label is None else _odds(tested["coefficient"]),
        ci_low=ci_low,
        ci_high=ci_high,
        **tested,
    )


def shown_lines(model: LinearModel) -> range:
    """All but a reference class's, which is 0."""
    return range(1 if model.has_reference_class else 0, model.coefficients.shape[1])


def term_name(slots: list[Slot]) -> str:
    return ":".join(slot.name for slot in slots) or "(intercept)"


def _odds(coefficient: float | None) -> float | None:
    return math.exp(coefficient) if coefficient is not None and coefficient < _LARGEST_EXPONENT else None


def named_terms(model: LinearModel) -> Iterator[tuple[int, list[Slot]]]:
    """The terms in the order of their features, with products last."""
    factors, references = model.basis.factors, references_of(model)

    def order(block: tuple[int, int, int, int]) -> tuple[bool, bool, int]:
        first, second, _, _ = block
        follows_intercept, is_product = first > 0, second > 0
        return follows_intercept, is_product, factors["feature"][first]

    for first, second, offset, _ in sorted(model.basis.blocks.tolist(), key=order):
        for left, right in product(_slots(model, first, references), _slots(model, second, references)):
            term = offset + left.position * int(factors["width"][second]) + right.position
            yield term, [slot for slot in (left, right) if slot.name]


def _slots(model: LinearModel, factor: int, references: dict[str, int]) -> list[Slot]:
    kind = model.basis.factors["kind"][factor]
    feature = model.basis.schema.features[model.basis.factors["feature"][factor]]
    name = feature.name
    if kind == NUMBER:
        return [Slot(0, name, name, None)]
    if kind in (GAP, CATEGORY):
        levels = [*feature.levels, MISSING_LEVEL] if feature.had_missing else feature.levels
        reference = references.get(name)
        return [Slot(code, f"{name}={level}", name, level) for code, level in enumerate(levels) if code != reference]
    return [Slot(0, "", "", None)]
