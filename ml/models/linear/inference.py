"""Standard errors and the likelihood of an unpenalised fit, or the reasons why they would mislead."""

import math
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.base.messages import Notice, advise, notice
from ml.base.threads import spans
from ml.models.linear.basis import Basis
from ml.models.linear.clusters import Clusters
from ml.models.linear.estimation import Estimate
from ml.models.linear.model import TargetUnit
from ml.models.linear.params import LinearParams
from ml.models.linear.report import Inference
from ml.models.linear.solvers.newton import solve
from ml.models.linear.solvers.solving import Solved
from ml.models.problem import Problem

# As shares of a term's sum of squares: a curvature that changes no sound error, and one that swamps a vanishing one.
_FAINT, _FIRM = 1e-10, 1e-7
# A loss under this share of the target's variance is rounding.
_EXACT = 1e-24


class Inferred(NamedTuple):
    """`errors` are in original units, with NaN where there is none. `doubts` are warnings about the others."""

    summary: Inference
    errors: Floats | None
    doubts: list[Notice]


def infer(problem: Problem, params: LinearParams, estimated: Estimate, warnings: list[Notice]) -> Inferred:
    basis, fits, identified = estimated.model.basis, estimated.fits, estimated.identified
    separation = _with_code("separation", warnings)
    if biases := _biases(problem, params, fits):
        return _withheld(biases + separation)
    if shortfalls := _shortfalls(fits):
        return _withheld(separation + shortfalls)
    clusters = None if problem.ties.entities is None else Clusters(problem, problem.ties.entities)
    if clusters and clusters.are_too_few:
        return _withheld(separation + clusters.doubts())

    unit, rows = estimated.model.target_unit, float(problem.weights.sum())
    if unit and (rows - len(fits[0].solution.point) < 1 or fits[0].solution.losses[-1] < _EXACT * rows):
        return _withheld([notice("exact_fit", "The model fits every row exactly, which leaves no error to measure.")])

    errors = np.concatenate([_standard_errors(basis, fit, identified.support, clusters) for fit in fits]).T.copy()
    lone_terms, lone_levels = clusters.lone_levels(basis, identified.references) if clusters else ([], [])
    errors[_undetermined_terms(basis, identified.entangled) + lone_terms] = np.nan
    reasons = separation + _with_code("collinear", warnings) + lone_levels
    if separation and np.isnan(errors).all():
        return _withheld(reasons)
    if unit:
        summary = _of_least_squares(rows, fits[0], unit, reasons)
        errors *= unit.scale if clusters else summary["residual_error"]
        # Clustered errors hold only for many clusters, so their tests are normal.
        summary["degrees_of_freedom"] = None if clusters else summary["degrees_of_freedom"]
    else:
        summary = _with_likelihood(problem, fits[0], reasons) if len(fits) == 1 else _withheld(reasons).summary
    summary["clusters"] = clusters.count if clusters else None
    return Inferred(summary, errors, clusters.doubts() if clusters else [])


def _with_code(code: str, warnings: list[Notice]) -> list[Notice]:
    return [warning for warning in warnings if warning["code"] == code]


def _withheld(reasons: list[Notice]) -> Inferred:
    summary = Inference(log_likelihood=None, null_log_likelihood=None, aic=None, clusters=None, withheld=reasons)
    return Inferred(summary, None, [])


def _with_likelihood(problem: Problem, fit: Solved, withheld: list[Notice]) -> Inference:
    optimum = fit.solution.point
    loss, _ = fit.objective.unpenalised(optimum)
    class_totals = np.bincount(problem.labels, problem.weights)
    return Inference(
        log_likelihood=-loss,
        null_log_likelihood=float(class_totals @ np.log(class_totals / class_totals.sum())),
        aic=2.0 * (len(optimum) + loss),
        withheld=withheld,
    )


def _of_least_squares(rows: float, fit: Solved, unit: TargetUnit, withheld: list[Notice]) -> Inference:
    """With normal errors, whose variance is not counted as a parameter."""
    optimum = fit.solution.point
    variance, freedom = 2.0 * fit.objective.unpenalised(optimum)[0] / rows, rows - len(optimum)

    def log_likelihood(standardised_variance: float) -> float:
        return -rows / 2 * (math.log(2 * math.pi * standardised_variance) + 1) - rows * math.log(unit.scale)

    return Inference(
        log_likelihood=log_likelihood(variance),
        null_log_likelihood=log_likelihood(1.0),
        aic=2.0 * (len(optimum) - log_likelihood(variance)),
        residual_error=unit.scale * math.sqrt(variance * rows / freedom),
        degrees_of_freedom=freedom,
        withheld=withheld,
    )


def _biases(problem: Problem, params: LinearParams, fits: list[Solved]) -> list[Notice]:
    """The ways in which the objective is not the likelihood of the rows."""
    reasons = []
    if params.is_penalised:
        zeroed = {f"params.{name}": 0 for name in ("l2", "l1") if getattr(params, name)}
        advice = advise("Set l2 and l1 to 0.", **zeroed)
        reasons.append(notice("penalty", "A penalty biases the coefficients.", advice=advice))
    if problem.rebalanced:
        advice = advise("Leave out class_weight and oversample.", class_weight=None, oversample=False)
        reasons.append(notice("class_weights", "The classes were reweighted.", advice=advice))
    elif fractional_rows := int(np.count_nonzero(problem.weights % 1)):
        message = "The row weights are not counts of rows. Use whole numbers, or none."
        reasons.append(notice("fractional_weights", message, count=fractional_rows))
    if fits[0].objective.past:
        reasons.append(notice("updated", "An update only approximates its earlier rows. Train on all of them."))
    return reasons


def _shortfalls(fits: list[Solved]) -> list[Notice]:
    """Why the curvature at the optimum is not at hand."""
    if any(fit.solution.status not in ("converged", "separation") for fit in fits):
        advice = advise("Use the solver newton.", **{"params.solver": "newton"})
        return [notice("not_converged", "The solver did not reach the exact optimum.", advice=advice)]
    if any(fit.hessian is None for fit in fits):
        message = "There are too many coefficients. Use fewer features or levels."
        return [notice("too_many_coefficients", message, count=sum(fit.objective.free.size for fit in fits))]
    return []


def _undetermined_terms(basis: Basis, entangled: list[int]) -> list[int]:
    """The intercept and the entangled columns' terms. The others are the same however those share their effect."""
    if not entangled:
        return []
    columns = set(basis.names_of(entangled))
    return [0, *(term for term in range(1, basis.count) if columns.intersection(basis.names_of([term])))]


def _standard_errors(basis: Basis, fit: Solved, support: Floats, clusters: Clusters | None) -> Floats:
    """Under separation the loss is flat in some directions. A term that has no part in those keeps its error."""
    free = fit.objective.free
    inverse = _inverse_hessian(fit, _FAINT * support if fit.runaway else np.zeros(basis.count))
    variances = _variances(basis, free, inverse)
    usable = free
    if fit.runaway:
        # Only a term whose variance comes from the added curvature notices how much of that there is.
        usable = free & (variances < 1.1 * _variances(basis, free, _inverse_hessian(fit, _FIRM * support)))
    if clusters:
        variances = _variances(basis, free, clusters.covariance(fit, inverse))
    return np.sqrt(np.where(usable & (variances > 0) & np.isfinite(variances), variances, np.nan))


def _inverse_hessian(fit: Solved, added_curvature: Floats) -> Floats:
    assert fit.hessian is not None
    _, terms = np.nonzero(fit.objective.free)
    return solve(fit.hessian + np.diag(added_curvature[terms]), np.eye(len(terms)))


def _variances(basis: Basis, free: Flags, of_free: Floats) -> Floats:
    """In original units, from the covariance of the free coefficients."""
    covariance = np.zeros((free.size, free.size))
    covariance[np.ix_(free.ravel(), free.ravel())] = of_free
    # Variances can overflow where a column's units are extreme; those errors are left out.
    with np.errstate(over="ignore", invalid="ignore"):
        lines = spans(free.size, basis.count)
        return np.array([_variances_in_original_units(basis, covariance[line, line]) for line in lines])


def _variances_in_original_units(basis: Basis, covariance: Floats) -> Floats:
    rows_converted = basis.in_original_units(covariance)
    both_converted = basis.in_original_units(np.ascontiguousarray(rows_converted.T))
    return np.diag(both_converted)
