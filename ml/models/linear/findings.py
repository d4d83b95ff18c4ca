"""What went wrong in a linear fit, and which features carry it."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import Notice, advise, notice, quote, quote_some
from ml.models.linear.basis import CATEGORY
from ml.models.linear.estimation import Estimate
from ml.models.linear.report import Convergence
from ml.models.linear.separation import separation_by
from ml.models.problem import Problem

_COLUMNS_NAMED = 10
_WORST_FIRST = ("diverged", "separation", "stalled", "max_iterations", "early_stopped", "converged")


def convergence_of(estimated: Estimate) -> Convergence:
    """Over one-vs-rest fits, the worst status and the sum of the losses."""
    solutions = [fit.solution for fit in estimated.fits]
    status = min((solution.status for solution in solutions), key=_WORST_FIRST.index)
    unit = estimated.model.target_unit
    length = max(len(solution.losses) for solution in solutions)
    # A fit that ended sooner stays at its last loss.
    curves = [np.pad(solution.losses, (0, length - len(solution.losses)), "edge") for solution in solutions]
    return Convergence(
        converged=status in ("converged", "early_stopped"),
        status=status,
        solver=estimated.solver,
        iterations=length - 1,
        losses=(np.sum(curves, axis=0) * (unit.scale**2 if unit else 1.0)).tolist(),
    )


def warnings_of(problem: Problem, estimated: Estimate, convergence: Convergence) -> list[Notice]:
    basis, identified = estimated.model.basis, estimated.identified
    separating = basis.names_of([term for fit in estimated.fits for term in fit.runaway])
    collinear, entangled = basis.names_of(identified.collinear), basis.names_of(identified.entangled)
    return [
        *(separation_by(name, problem) for name in separating[:_COLUMNS_NAMED]),
        *(_collinearity(name, entangled) for name in collinear[:_COLUMNS_NAMED]),
        *_solver_warnings(convergence),
    ]


def _collinearity(name: str, entangled: list[str]) -> Notice:
    others = [other for other in entangled if other != name]
    cause = (
        f"{quote(name)}, or a level of it, follows from other columns (among {quote_some(others or [name])}), "
        "so it gets no coefficient of its own."
    )
    advice = advise("Ignore it, or set l2 above 0.", **{"ignore": name, "params.l2": None})
    return notice("collinear", cause, name, advice=advice)


def _solver_warnings(convergence: Convergence) -> list[Notice]:
    if convergence["status"] == "diverged":
        cause = "The loss rose instead of falling, so the best point on the way was kept."
        words = "Divide learning_rate by 10, or leave it out to get a safe one."
        return [notice("diverging_learning_rate", cause, advice=advise(words, **{"params.learning_rate": None}))]
    if convergence["status"] in ("stalled", "max_iterations"):
        cause = f"The solver stopped after {convergence['iterations']:,} iterations, short of the optimum."
        options = {"params.max_iterations": None, "params.l2": None, "params.solver": "auto"}
        advice = advise("Raise max_iterations or l2, or use the solver auto.", **options)
        return [notice("not_converged", cause, advice=advice)]
    return []


def importances_of(estimated: Estimate) -> Floats:
    """How far each feature's terms move the scores, as a standard deviation. A product counts half for each."""
    basis, coefficients, support = estimated.model.basis, estimated.model.coefficients, estimated.identified.support
    if coefficients.shape[1] > 1:
        coefficients = coefficients - coefficients.mean(axis=1, keepdims=True)
    variances = np.zeros(len(basis.schema.names))
    for first, second, offset, width in basis.blocks[1:].tolist():
        values, shares = coefficients[offset : offset + width], support[offset : offset + width] / support[0]
        if basis.factors["kind"][first] == CATEGORY and not second:
            values = values - shares @ values
        features = basis.features_of(offset)
        variances[features] += (shares @ (values * values)).mean() / len(features)
    return np.sqrt(variances)
