"""Standard errors and the likelihood of an unpenalised fit, or the reasons why they would mislead."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import Notice, notice
from ml.base.threads import spans
from ml.models.linear.basis import Terms
from ml.models.linear.identify import Identified
from ml.models.linear.params import LogisticParams
from ml.models.linear.report import Inference
from ml.models.linear.solvers.newton import solve
from ml.models.linear.solvers.solving import Solved
from ml.models.problem import Problem


def infer(
    problem: Problem,
    params: LogisticParams,
    terms: Terms,
    identified: Identified,
    fits: list[Solved],
    found: list[Notice],
) -> tuple[Inference, Floats | None]:
    """The summary, and the standard errors in original units, with NaN where there is none."""
    if reasons := _reasons(problem, params, fits, found):
        return Inference(log_likelihood=None, null_log_likelihood=None, aic=None, withheld=reasons), None
    errors = np.concatenate([_standard_errors(terms, fit) for fit in fits]).T.copy()
    if identified.entangled:
        # Other columns' coefficients are the same however the dependent ones share their effect.
        affected = set(terms.names_of(identified.entangled))
        errors[[term for term in range(terms.count) if not term or affected.intersection(terms.names_of([term]))]] = (
            np.nan
        )
    withheld = [warning for warning in found if warning["code"] == "collinear"]
    if len(fits) > 1:
        return Inference(log_likelihood=None, null_log_likelihood=None, aic=None, withheld=withheld), errors
    likelihood = -fits[0].objective.unpenalised(fits[0].solution.point)[0]
    totals = np.bincount(problem.labels, problem.weights)
    summary = Inference(
        log_likelihood=likelihood,
        null_log_likelihood=float(totals @ np.log(totals / totals.sum())),
        aic=2.0 * (len(fits[0].solution.point) - likelihood),
        withheld=withheld,
    )
    return summary, errors


def _reasons(problem: Problem, params: LogisticParams, fits: list[Solved], found: list[Notice]) -> list[Notice]:
    checks = [
        (params.l2 or params.l1, "penalty", "A penalty biases the coefficients. Set l2 and l1 to 0."),
        (problem.rebalanced, "class_weights", "The classes were reweighted. Leave out class_weight and oversample."),
        (
            not problem.rebalanced and np.any(problem.weights % 1),
            "fractional_weights",
            "The row weights are not counts of rows. Use whole numbers, or none.",
        ),
        (fits[0].objective.past, "updated", "An update only approximates its earlier rows. Train on all of them."),
    ]
    reasons = [notice(code, message) for holds, code, message in checks if holds]
    reasons += [warning for warning in found if warning["code"] == "separation"]
    if not reasons and any(fit.solution.status != "converged" for fit in fits):
        reasons.append(notice("not_converged", "The solver did not reach the exact optimum. Use the solver newton."))
    if not reasons and any(fit.hessian is None for fit in fits):
        reasons.append(
            notice("too_many_coefficients", "There are too many coefficients. Use fewer features or levels.")
        )
    return reasons


def _standard_errors(terms: Terms, fit: Solved) -> Floats:
    assert fit.hessian is not None
    free = fit.objective.free
    covariance = np.zeros((free.size, free.size))
    covariance[np.ix_(free.ravel(), free.ravel())] = solve(fit.hessian, np.eye(len(fit.hessian)))
    # Variances can overflow where a column's units are extreme; those errors are left out.
    with np.errstate(over="ignore", invalid="ignore"):
        blocks = (terms.in_original_units(covariance[line, line]).T for line in spans(free.size, terms.count))
        variances = np.array([np.diag(terms.in_original_units(np.ascontiguousarray(block))) for block in blocks])
    return np.sqrt(np.where(free & (variances > 0) & np.isfinite(variances), variances, np.nan))
