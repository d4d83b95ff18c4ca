"""Checks of a file's linear model, and of the memory that an update starts from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ml.export.file.faults import distinct, parsed, require
from ml.features.schema import Feature, Schema
from ml.models.kind import Guess
from ml.models.linear.memory import FULL_CURVATURE, Quadratic
from ml.models.linear.model import LinearModel
from ml.models.linear.params import LinearParams
from ml.models.linear.penalty.groups import Groups
from ml.models.linear.references import measured_coefficients
from ml.models.linear.shapes import StoredLinear, StoredMemory, StoredQuadratic
from ml.models.links import IDENTITY, ONE_VS_REST, link_for
from ml.models.model import Model
from ml.models.problem import score_count


def check_logistic(stored: dict[str, Any], schema: Schema, classes: int) -> None:
    require(classes, "classes", "must be two or more for logistic regression")
    _check_fitted(stored, schema, classes)


def check_linear(stored: dict[str, Any], schema: Schema, classes: int) -> None:
    require(not classes, "classes", "must be empty for linear regression")
    _check_fitted(stored, schema, classes)


def _check_fitted(stored: dict[str, Any], schema: Schema, classes: int) -> None:
    fitted, features = parsed(StoredLinear, stored, "fitted"), schema.features
    require(bool(fitted.target_unit) != bool(classes), "fitted.target_unit", "is for a number as the target")
    for name in ("means", "scales"):
        require(len(getattr(fitted, name)) == len(features), f"fitted.{name}", "needs a number for each feature")
    pairs = fitted.interactions
    proper = all(first != second and max(first, second) < len(features) for first, second in pairs)
    require(proper and distinct(list(map(frozenset, pairs))), "fitted.interactions", "must be different pairs")

    terms, lines = _count_terms(features, pairs), score_count(classes)
    require(len(fitted.coefficients) == terms * lines, "fitted.coefficients", f"must have {terms * lines:,} items")
    errors = fitted.standard_errors
    require(errors is None or len(errors) == terms * lines, "fitted.standard_errors", "must match the coefficients")
    # Each flag is for more than two classes, and rules out the other.
    most_flags = 1 if classes > 2 else 0
    require(fitted.one_vs_rest + fitted.has_reference_class <= most_flags, "fitted", "has flags that do not suit it")
    levels = {feature.name: len(feature.levels) for feature in features}
    known = all(code < levels.get(name, 0) for name, code in fitted.references.items())
    require(known, "fitted.references", "must be levels of categorical features")

    if fitted.memory:
        _check_memory(fitted.memory, terms, lines, fit_count=lines if fitted.one_vs_rest else 1)
    model = LinearModel.from_json(stored, schema, classes)
    groups = Groups.of(model.basis).count
    require(
        fitted.penalties is None or len(fitted.penalties) == groups, "fitted.penalties", f"must have {groups} items"
    )
    _check_original_units(model)


def _count_terms(features: Sequence[Feature], pairs: list[list[int]]) -> int:
    """As `Basis` would, before anything of that size is made."""
    widths = [len(feature.levels) + 1 for feature in features]
    gaps = sum(feature.had_missing and not feature.levels for feature in features)
    products = sum(widths[first] * widths[second] for first, second in pairs)
    return 1 + sum(widths) + gaps + products


def _check_original_units(model: LinearModel) -> None:
    with np.errstate(all="ignore"):
        original = model.basis.in_original_units(measured_coefficients(model))
        in_errors = original if model.standard_errors is None else original / model.standard_errors
    finite = np.isfinite(original).all() and not np.isinf(in_errors).any()
    require(finite, "fitted.coefficients", "must be finite in the columns' own units, and in standard errors")


def _check_memory(memory: StoredMemory, terms: int, lines: int, fit_count: int) -> None:
    require(len(memory.support) == terms, "fitted.memory.support", f"must have {terms:,} items")
    require(len(memory.quadratics) == fit_count, "fitted.memory.quadratics", f"must have {fit_count:,} items")
    size, total_weight = terms * lines // fit_count, memory.support[0]
    for index, quadratic in enumerate(memory.quadratics):
        _check_quadratic(quadratic, size, total_weight, f"fitted.memory.quadratics.{index}")


def _check_quadratic(stored: StoredQuadratic, size: int, weight: float, place: str) -> None:
    full = "diagonal" not in stored.model_fields_set
    lengths = [len(part) for part in (stored.centre, stored.gradient, stored.diagonal, stored.lower_triangle)]
    wanted = [size, size, 0, size * (size + 1) // 2] if full else [size, size, size, 0]
    require(lengths == wanted and not (full and size > 2 * FULL_CURVATURE), place, "must match the coefficients")
    quadratic = Quadratic.from_json(stored.model_dump(exclude_unset=True))
    lowest = np.linalg.eigvalsh(quadratic.curvature)[0] if full else quadratic.diagonal.min()
    # Under separation all the curvature is rounding error, whose size goes with the rows' weight.
    require(lowest >= -1e-6 * max(quadratic.diagonal.max(), weight), place, "must curve upwards, as a loss does")


def check_params(model: Model, params: LinearParams) -> None:
    link = link_for(len(model.classes), params.is_one_vs_rest)
    require(link == model.predictor.link, "origin.params.multiclass", "must agree with the model")
    is_chosen = model.predictor.penalties is not None
    require(
        is_chosen or params.l2 != "auto", "origin.params.l2", "must be a number, since the model holds no penalties"
    )
    names = set(model.terms.schema.names)
    paired = params.interactions == "all" or all(names.issuperset(pair) for pair in params.interactions)
    require(paired, "origin.params.interactions", "must name features")


def guess_origin(fitted: LinearModel) -> Guess:
    holds_references = fitted.references and np.array_equal(measured_coefficients(fitted), fitted.coefficients)
    unpenalised = holds_references or fitted.has_reference_class or fitted.standard_errors is not None
    l2 = "auto" if fitted.penalties is not None else 0.0 if unpenalised else 1.0
    multiclass = {} if fitted.link == IDENTITY else {"multiclass": "ovr" if fitted.link == ONE_VS_REST else "softmax"}
    return Guess(fitted.kind, {"l2": l2, **multiclass}, f"An update would use l2 = {l2}, and no row or class weights.")
