"""A logistic model as a table of coefficients in the columns' own units."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import NormalDist
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from ml.features.labels import Label
from ml.models.kind import Outline
from ml.models.linear.basis import CATEGORY, GAP, NUMBER
from ml.models.linear.model import LogisticModel
from ml.models.linear.report import Inference
from ml.models.model import Model
from ml.models.params import QueryOptions

_LARGEST_EXPONENT = 700.0
_Z_95 = NormalDist().inv_cdf(0.975)
MISSING_LEVEL = "(missing)"


class _Slot(NamedTuple):
    position: int
    name: str
    feature: str
    level: str | None


class Term(BaseModel, serialize_by_alias=True, validate_by_name=True, use_attribute_docstrings=True):
    term: str
    """`(intercept)`, a column, `column=level`, `column=(missing)`, or a product such as `a:b`."""
    feature: str | None
    level: str | None
    class_: Label = Field(validation_alias="class", serialization_alias="class")
    """The class whose score the term adds to; with two classes, the positive one."""
    coefficient: float | None
    """For one unit of the column; for a time, one day."""
    standardized: float
    """The coefficient for one standard deviation of a number, with the others at their means."""
    odds_ratio: float | None
    std_error: float | None = None
    z: float | None = None
    p_value: float | None = None
    ci_low: float | None = None
    """With `ci_high`, the 95% interval of the odds ratio."""
    ci_high: float | None = None
    coefficient_ci_low: float | None = None
    coefficient_ci_high: float | None = None


class Coefficients(BaseModel, use_attribute_docstrings=True):
    terms: list[Term]
    reference_levels: dict[str, str]
    """In an unpenalised fit, the level of each category that the others are measured against."""
    reference_class: Label | None
    """In an unpenalised softmax, the class that the others are measured against."""
    inference: Inference | None
    imputed: dict[str, float | str]
    """The value that stands in for a missing number, besides any `(missing)` term."""


def coefficient_view(model: Model, outline: Outline, _: QueryOptions) -> Coefficients:
    return coefficient_table(model.predictor, model.classes, outline.facts.inference)


def coefficient_table(
    model: LogisticModel, classes: Sequence[Label], inference: Inference | None = None
) -> Coefficients:
    terms, schema = model.terms, model.terms.schema
    original = terms.in_original_units(model.coefficients)
    rows = []
    for line, label in list(enumerate(classes[-original.shape[1] :]))[model.has_reference_class :]:
        for term, slots in named_terms(model):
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
                    odds_ratio=_odds(coefficient),
                    **({} if model.standard_errors is None else wald(coefficient, model.standard_errors[term, line])),
                )
            )
    return Coefficients(
        terms=rows,
        reference_class=classes[0] if model.has_reference_class else None,
        inference=inference,
        reference_levels={
            f.name: f.levels[model.references[f.name]] for f in schema.features if f.name in model.references
        },
        imputed={
            f.name: f.show(mean)
            for f, mean in zip(schema.features, terms.means, strict=True)
            if f.type != "categorical"
        },
    )


def _odds(coefficient: float) -> float | None:
    return math.exp(coefficient) if coefficient < _LARGEST_EXPONENT else None


def wald(coefficient: float, error: float) -> dict[str, Any]:
    if math.isnan(error):
        return {}
    low, high = coefficient - _Z_95 * error, coefficient + _Z_95 * error
    return {
        "std_error": error,
        "z": coefficient / error,
        "p_value": math.erfc(abs(coefficient / error) / math.sqrt(2)),
        "ci_low": _odds(low),
        "ci_high": _odds(high),
        "coefficient_ci_low": low,
        "coefficient_ci_high": high,
    }


def named_terms(model: LogisticModel) -> Iterator[tuple[int, list[_Slot]]]:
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
