"""What went wrong in a logistic fit, and which features carry it."""

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import Notice, notice, quote, quote_some
from ml.models.linear.basis import CATEGORY, Terms
from ml.models.linear.identify import Identified
from ml.models.linear.report import Convergence
from ml.models.linear.solvers.solving import Solved

_COLUMNS_NAMED = 10
_WORST_FIRST = ("diverged", "separation", "stalled", "max_iterations", "early_stopped", "converged")


def convergence_of(solver: str, fits: list[Solved]) -> Convergence:
    """Over one-vs-rest fits, the worst status and the sum of the losses."""
    status = min((fit.solution.status for fit in fits), key=_WORST_FIRST.index)
    length = max(len(fit.solution.losses) for fit in fits)
    losses = np.sum(
        [np.pad(fit.solution.losses, (0, length - len(fit.solution.losses)), "edge") for fit in fits], axis=0
    )
    converged = status in ("converged", "early_stopped")
    return Convergence(converged=converged, status=status, solver=solver, iterations=length - 1, losses=losses.tolist())


def warnings_of(convergence: Convergence, terms: Terms, identified: Identified, fits: list[Solved]) -> list[Notice]:
    notices = []
    for name in terms.names_of([term for fit in fits for term in fit.runaway])[:_COLUMNS_NAMED]:
        message = (
            f"{quote(name)} separates the classes, alone or with other columns, so its coefficient has no bound. "
            "Set l2 above 0, merge its rare levels, or ignore it if it gives the target away."
        )
        notices.append(notice("separation", message, name))
    for name in terms.names_of(identified.collinear)[:_COLUMNS_NAMED]:
        others = [other for other in terms.names_of(identified.entangled) if other != name]
        message = (
            f"{quote(name)}, or a level of it, follows from other columns (among {quote_some(others or [name])}), "
            "so it gets no coefficient of its own. Ignore it, or set l2 above 0."
        )
        notices.append(notice("collinear", message, name))
    if convergence["status"] == "diverged":
        message = (
            "The loss rose instead of falling, so the best point on the way was kept. "
            "Divide learning_rate by 10, or leave it out to get a safe one."
        )
        notices.append(notice("diverging_learning_rate", message))
    elif convergence["status"] in ("stalled", "max_iterations"):
        message = (
            f"The solver stopped after {convergence['iterations']:,} iterations, short of the optimum. "
            "Raise max_iterations or l2, or use the solver auto."
        )
        notices.append(notice("not_converged", message))
    return notices


def importances_of(terms: Terms, coefficients: Floats, support: Floats) -> Floats:
    """How far each feature's terms move the scores, as a standard deviation. A product counts half for each."""
    if coefficients.shape[1] > 1:
        coefficients = coefficients - coefficients.mean(axis=1, keepdims=True)
    variances = np.zeros(len(terms.schema.names))
    for first, second, offset, width in terms.blocks[1:].tolist():
        values, shares = coefficients[offset : offset + width], support[offset : offset + width] / support[0]
        if terms.factors["kind"][first] == CATEGORY and not second:
            values = values - shares @ values
        features = terms.features_of(offset)
        variances[features] += (shares @ (values * values)).mean() / len(features)
    return np.sqrt(variances)
