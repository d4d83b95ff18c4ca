"""A logistic model as a table of coefficients in the columns' own units."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from pydantic import BaseModel, Field

from ml.logistic.model import LogisticModel
from ml.logistic.terms import CATEGORY, GAP, NUMBER
from ml.problem import Label

_LARGEST_EXPONENT = 700.0
MISSING_LEVEL = "(missing)"


class _Slot(NamedTuple):
    position: int
    name: str
    feature: str
    level: str | None


class Term(BaseModel, serialize_by_alias=True, validate_by_name=True, use_attribute_docstrings=True):
    term: str
    """`(intercept)`, a column, `column=level` or `column=(missing)`."""
    feature: str | None
    level: str | None
    class_: Label = Field(validation_alias="class", serialization_alias="class")
    """The class whose score the term adds to; with two classes, the positive one."""
    coefficient: float | None
    standardized: float
    """The coefficient for one standard deviation of a number, with the others at their means."""
    odds_ratio: float | None


class Coefficients(BaseModel, use_attribute_docstrings=True):
    terms: list[Term]
    reference_levels: dict[str, str]
    """In an unpenalised fit, the level of each category that the others are measured against."""
    imputed: dict[str, float]
    """The value that stands in for a missing number, besides any `(missing)` term."""


def coefficient_table(model: LogisticModel, classes: Sequence[Label]) -> Coefficients:
    terms, schema = model.terms, model.terms.schema
    original = terms.in_original_units(model.coefficients)
    rows = []
    for line, label in enumerate(classes[-original.shape[1] :]):
        for term, slots in _named_terms(model):
            coefficient = float(original[term, line])
            levels = [slot.level for slot in slots if slot.level is not None]
            rows.append(
                Term(
                    term=":".join(slot.name for slot in slots) or "(intercept)",
                    feature=":".join(slot.feature for slot in slots) or None,
                    level=":".join(levels) or None,
                    class_=label,
                    coefficient=coefficient,
                    standardized=model.coefficients[term, line],
                    odds_ratio=math.exp(coefficient) if coefficient < _LARGEST_EXPONENT else None,
                )
            )
    return Coefficients(
        terms=rows,
        reference_levels={
            f.name: f.levels[model.references[f.name]] for f in schema.features if f.name in model.references
        },
        imputed={f.name: mean for f, mean in zip(schema.features, terms.means, strict=True) if f.type != "categorical"},
    )


def _named_terms(model: LogisticModel) -> Iterator[tuple[int, list[_Slot]]]:
    """The terms in the order of their features, with products last."""
    factors = model.terms.factors
    blocks = sorted(model.terms.blocks.tolist(), key=lambda b: (b[0] > 0, b[1] > 0, factors["feature"][b[0]]))
    for first, second, offset, _ in blocks:
        for left, right in product(_slots(model, first), _slots(model, second)):
            term = offset + left.position * int(factors["width"][second]) + right.position
            yield term, [slot for slot in (left, right) if slot.name]


def _slots(model: LogisticModel, factor: int) -> list[_Slot]:
    kind = model.terms.factors["kind"][factor]
    feature = model.terms.schema.features[model.terms.factors["feature"][factor]]
    name = feature.name
    if kind == NUMBER:
        return [_Slot(0, name, name, None)]
    if kind in (GAP, CATEGORY):
        levels = [*feature.levels, MISSING_LEVEL] if feature.had_missing else feature.levels
        reference = model.references.get(name)
        return [_Slot(code, f"{name}={level}", name, level) for code, level in enumerate(levels) if code != reference]
    return [_Slot(0, "", "", None)]
