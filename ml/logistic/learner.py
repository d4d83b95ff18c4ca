"""Fitting logistic regression."""

import numpy as np

from ml.arrays import Floats
from ml.logistic.design import make_design
from ml.logistic.identify import fill_unseen_slots, identify
from ml.logistic.likelihood import Likelihood
from ml.logistic.model import LogisticModel
from ml.logistic.newton import newton
from ml.logistic.objective import Objective
from ml.logistic.params import LogisticParams
from ml.logistic.terms import Terms
from ml.messages import InputError, Notice, notice, quote, quote_some
from ml.moments import mean_and_deviation
from ml.problem import Fit, Problem
from ml.threads import run_each

MAX_NEWTON_COEFFICIENTS = 6000


def fit(problem: Problem, params: LogisticParams) -> Fit:
    terms = _standardised_terms(problem)
    lines = 1 if problem.classes == 2 else problem.classes
    if terms.count * lines > MAX_NEWTON_COEFFICIENTS:
        raise InputError(
            "too_many_coefficients",
            f"The model would have {terms.count * lines:,} coefficients, and Newton's method takes at most "
            f"{MAX_NEWTON_COEFFICIENTS:,}. Leave out the columns with the most categories, or train a tree.",
        )
    likelihood = Likelihood(make_design(terms, problem.columns), problem.labels, problem.weights)
    penalised = params.l2 > 0
    identified = identify(terms, likelihood, penalised)
    free = np.tile(identified.free, (lines, 1))
    if lines > 1:
        # Adding one number to every class's score changes nothing; only a penalty settles it.
        free[0, : 1 if penalised else None] = False
    objective = Objective(likelihood, free, params.l2)
    solution = newton(objective, _base_rates(problem, free.shape)[free], params.max_iterations, problem.progress)

    coefficients = objective.coefficients(solution.point).T.copy()
    if lines > 1 and penalised:
        coefficients[0] -= coefficients[0].mean()
    fill_unseen_slots(terms, coefficients, identified.support)
    notices: list[Notice] = []
    status = solution.status
    if not penalised and status != "max_iterations" and np.abs(solution.last_step).max() > 0.01:
        status = "separation"
        names = _names(terms, np.nonzero(free)[1][np.abs(solution.last_step) > 0.01].tolist())
        message = f"{quote_some(names)} separates the classes, so coefficients grow without bound. Set l2 above 0."
        notices.append(notice("separation", message, names[0] if names else None))
    elif status != "converged":
        notices.append(notice("not_converged", "The solver stopped early. Raise max_iterations or l2."))
    for name in _names(terms, identified.collinear):
        message = f"{quote(name)} adds up from earlier columns, so it has no coefficient. Ignore it or set l2 above 0."
        notices.append(notice("collinear", message, name))
    convergence = {"converged": status == "converged", "status": status, "iterations": len(solution.losses) - 1}
    return Fit(LogisticModel(terms, coefficients, identified.references), {"convergence": convergence}, notices)


def _names(terms: Terms, indices: list[int]) -> list[str]:
    return list(dict.fromkeys(terms.schema.names[feature] for term in indices for feature in terms.features_of(term)))


def _standardised_terms(problem: Problem) -> Terms:
    def moments(index: int) -> tuple[float, float]:
        if problem.schema.categorical[index]:
            return 0.0, 1.0
        mean, deviation = mean_and_deviation(problem.columns[index], problem.weights)
        return mean, deviation if deviation > 1e-300 else 1.0

    means, scales = np.array(run_each(moments, range(len(problem.columns)), problem.rows > 20_000)).T.copy()
    return Terms(problem.schema, means, scales)


def _base_rates(problem: Problem, shape: tuple[int, ...]) -> Floats:
    """The best model that has only intercepts."""
    logs = np.log(np.maximum(np.bincount(problem.labels, problem.weights, problem.classes), 1e-300))
    start = np.zeros(shape)
    start[:, 0] = (logs - logs[0])[-shape[0] :]
    return start
