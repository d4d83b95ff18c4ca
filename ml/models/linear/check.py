"""Checks of a file's logistic model, and of the memory that an update starts from."""

from typing import Any

import numpy as np

from ml.export.file.faults import distinct, parsed, require
from ml.features.schema import Schema
from ml.models.kind import Guess
from ml.models.linear.memory import FULL_CURVATURE, Quadratic
from ml.models.linear.model import LogisticModel
from ml.models.linear.params import LogisticParams
from ml.models.linear.shapes import StoredLogistic, StoredQuadratic
from ml.models.model import Model


def check_fitted(stored: dict[str, Any], schema: Schema, classes: int) -> None:
    fitted, features = parsed(StoredLogistic, stored, "fitted"), schema.features
    require(classes, "classes", "must be two or more for logistic regression")
    for name in ("means", "scales"):
        require(len(getattr(fitted, name)) == len(features), f"fitted.{name}", "needs a number for each feature")
    pairs = fitted.interactions
    proper = all(first != second and max(first, second) < len(features) for first, second in pairs)
    require(proper and distinct(list(map(frozenset, pairs))), "fitted.interactions", "must be different pairs")

    # Counted here, before anything of that size is made.
    widths = [len(feature.levels) + 1 for feature in features]
    gaps = sum(feature.had_missing and not feature.levels for feature in features)
    terms, lines = 1 + sum(widths) + gaps + sum(widths[a] * widths[b] for a, b in pairs), classes if classes > 2 else 1
    require(len(fitted.coefficients) == terms * lines, "fitted.coefficients", f"must have {terms * lines:,} items")
    errors = fitted.standard_errors
    require(errors is None or len(errors) == terms * lines, "fitted.standard_errors", "must match the coefficients")
    require(fitted.one_vs_rest + fitted.has_reference_class < min(lines, 2), "fitted", "has flags that do not suit it")
    levels = {feature.name: len(feature.levels) for feature in features}
    known = all(code < levels.get(name, 0) for name, code in fitted.references.items())
    require(known, "fitted.references", "must be levels of categorical features")

    quadratics, wanted = fitted.memory.quadratics, lines if fitted.one_vs_rest else 1
    require(len(fitted.memory.support) == terms, "fitted.memory.support", f"must have {terms:,} items")
    require(len(quadratics) == wanted, "fitted.memory.quadratics", f"must have {wanted:,} items")
    for index, quadratic in enumerate(quadratics):
        _check_quadratic(
            quadratic, terms * lines // wanted, fitted.memory.support[0], f"fitted.memory.quadratics.{index}"
        )

    model = LogisticModel.from_json(stored, schema, classes)
    with np.errstate(all="ignore"):
        original = model.terms.in_original_units(model.coefficients)
        scores = original if model.standard_errors is None else original / model.standard_errors
    finite = np.isfinite(original).all() and not np.isinf(scores).any()
    require(finite, "fitted.coefficients", "must be finite in the columns' own units, and in standard errors")


def _check_quadratic(stored: StoredQuadratic, size: int, weight: float, place: str) -> None:
    full = "diagonal" not in stored.model_fields_set
    lengths = [len(part) for part in (stored.centre, stored.gradient, stored.diagonal, stored.lower_triangle)]
    wanted = [size, size, 0, size * (size + 1) // 2] if full else [size, size, size, 0]
    require(lengths == wanted and not (full and size > 2 * FULL_CURVATURE), place, "must match the coefficients")
    quadratic = Quadratic.from_json(stored.model_dump(exclude_unset=True))
    lowest = np.linalg.eigvalsh(quadratic.curvature)[0] if full else quadratic.diagonal.min()
    # Under separation all the curvature is rounding error, whose size goes with the rows' weight.
    require(lowest >= -1e-6 * max(quadratic.diagonal.max(), weight), place, "must curve upwards, as a log-loss does")


def check_params(model: Model, params: LogisticParams) -> None:
    one_vs_rest = params.multiclass == "ovr" and len(model.classes) > 2
    require(one_vs_rest == model.predictor.one_vs_rest, "origin.params.multiclass", "must agree with the model")
    names = set(model.terms.schema.names)
    paired = params.interactions == "all" or all(names.issuperset(pair) for pair in params.interactions)
    require(paired, "origin.params.interactions", "must name features")


def guess_origin(fitted: LogisticModel) -> Guess:
    unpenalised = fitted.references or fitted.has_reference_class or fitted.standard_errors is not None
    params = {"l2": 0.0 if unpenalised else 1.0, "multiclass": "ovr" if fitted.one_vs_rest else "softmax"}
    return Guess("logistic", params, f"An update would use l2 = {params['l2']}, and no row or class weights.")
