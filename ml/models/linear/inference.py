"""Standard errors and the likelihood of an unpenalised logistic fit, or the reasons why they would mislead."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import Notice, advise, notice
from ml.base.threads import spans
from ml.models.linear.basis import Basis
from ml.models.linear.estimation import Estimate
from ml.models.linear.params import LinearParams
from ml.models.linear.report import Inference
from ml.models.linear.solvers.newton import solve
from ml.models.linear.solvers.solving import Solved
from ml.models.problem import Problem


def infer(
    problem: Problem, params: LinearParams, estimated: Estimate, warnings: list[Notice]
) -> tuple[Inference, Floats | None]:
    """The summary, and the standard errors in original units, with NaN where there is none."""
    basis, fits = estimated.model.basis, estimated.fits
    unsound = _biases(problem, params, fits) + _with_code("separation", warnings)
    if reasons := unsound or _shortfalls(fits):
        return _without_likelihood(reasons), None
    errors = np.concatenate([_standard_errors(basis, fit) for fit in fits]).T.copy()
    errors[_undetermined_terms(basis, estimated.identified.entangled)] = np.nan
    withheld = _with_code("collinear", warnings)
    if len(fits) > 1:
        return _without_likelihood(withheld), errors
    return _with_likelihood(problem, fits[0], withheld), errors


def _with_code(code: str, warnings: list[Notice]) -> list[Notice]:
    return [warning for warning in warnings if warning["code"] == code]


def _without_likelihood(withheld: list[Notice]) -> Inference:
    return Inference(log_likelihood=None, null_log_likelihood=None, aic=None, withheld=withheld)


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
    if any(fit.solution.status != "converged" for fit in fits):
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


def _standard_errors(basis: Basis, fit: Solved) -> Floats:
    assert fit.hessian is not None
    free = fit.objective.free
    covariance = np.zeros((free.size, free.size))
    covariance[np.ix_(free.ravel(), free.ravel())] = solve(fit.hessian, np.eye(len(fit.hessian)))
    # Variances can overflow where a column's units are extreme; those errors are left out.
    with np.errstate(over="ignore", invalid="ignore"):
        lines = spans(free.size, basis.count)
        variances = np.array([_variances_in_original_units(basis, covariance[line, line]) for line in lines])
    usable = free & (variances > 0) & np.isfinite(variances)
    return np.sqrt(np.where(usable, variances, np.nan))


def _variances_in_original_units(basis: Basis, covariance: Floats) -> Floats:
    rows_converted = basis.in_original_units(covariance)
    both_converted = basis.in_original_units(np.ascontiguousarray(rows_converted.T))
    return np.diag(both_converted)
