"""Fitting logistic regression, from nothing or from what an earlier version remembers."""

from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.base.moments import mean_and_deviation
from ml.base.threads import run_each
from ml.models.linear.basis import Terms
from ml.models.linear.design import make_design
from ml.models.linear.findings import convergence_of, importances_of, warnings_of
from ml.models.linear.footprint import require_room_to_fit, stored_characters
from ml.models.linear.identify import fill_unseen_slots, identify
from ml.models.linear.inference import infer
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.memory import Memory
from ml.models.linear.model import LogisticModel
from ml.models.linear.params import LogisticParams
from ml.models.linear.report import LogisticFacts
from ml.models.linear.solvers.objective import Objective
from ml.models.linear.solvers.solving import choose_solver, run_solver
from ml.models.problem import Fit, Problem, stage

_MOST_COEFFICIENTS = 5_000_000
_MOST_DESIGN_CELLS = 1_000_000_000


def fit(problem: Problem, params: LogisticParams) -> Fit:
    def moments(index: int) -> tuple[float, float]:
        if problem.schema.categorical[index]:
            return 0.0, 1.0
        mean, deviation = mean_and_deviation(problem.columns[index], problem.weights)
        return mean, deviation if deviation > 1e-300 else 1.0

    means, scales = np.array(run_each(moments, range(len(problem.columns)), problem.rows > 20_000)).T.copy()
    terms = Terms(problem.schema, means, scales, params.pairs(list(problem.schema.names)))
    return fit_terms(problem, params, terms, None, {})


def fit_terms(
    problem: Problem, params: LogisticParams, terms: Terms, past: Memory | None, references: dict[str, int]
) -> Fit:
    _check_size(terms, problem)
    one_vs_rest = params.multiclass == "ovr" and problem.classes > 2
    lines = problem.classes if problem.classes > 2 and not one_vs_rest else 1
    count = problem.classes if one_vs_rest else 1
    solver = choose_solver(params, terms.count * lines, problem.rows)
    require_room_to_fit(problem, params, terms, solver, lines, count)
    likelihood = Likelihood(make_design(terms, problem.columns), problem.labels, problem.weights)
    penalised = params.l2 > 0 or params.l1 > 0
    identified = identify(terms, likelihood, penalised, past, references)
    free = np.tile(identified.free, (lines, 1))
    if lines > 1 and not penalised:
        free[0] = False

    fits = []
    for index in range(count):
        rows = replace(likelihood, labels=(problem.labels == index).astype(np.int64)) if one_vs_rest else likelihood
        earlier = past.quadratics[index] if past else None
        start = earlier.centre.reshape(free.shape) if earlier else _base_rates(rows, free.shape)
        if lines > 1 and solver == "newton":
            # Adding one number to every intercept changes nothing, which would make the Hessian singular.
            free[0, 0], start = False, start - np.eye(1, terms.count) * start[0, 0]
            earlier = earlier and replace(earlier, centre=start.ravel())
        objective = Objective(rows, free, params.l2, params.l1, earlier)
        progress = stage(problem.progress, index / count, (index + 1) / count)
        fits.append(run_solver(solver, objective, start[free], terms, params, problem.seed, progress))

    coefficients = np.concatenate([solved.coefficients for solved in fits]).T.copy()
    if lines > 1 and penalised:
        coefficients[0] -= coefficients[0].mean()
    fill_unseen_slots(terms, coefficients, identified.support)
    model = LogisticModel(terms, coefficients, one_vs_rest, identified.references, lines > 1 and not penalised)
    if problem.trial:
        return Fit(model)
    convergence = convergence_of(solver, fits)
    notices = warnings_of(convergence, terms, identified, fits)
    inference, model.standard_errors = infer(problem, params, terms, identified, fits, notices)
    model.stored_memory = Memory(identified.support, [solved.remember() for solved in fits]).to_json()
    facts = LogisticFacts(convergence=convergence, inference=inference, coefficient_count=coefficients.size)
    importances = importances_of(terms, coefficients, identified.support)
    return Fit(model, facts, notices, importances, stored_characters=stored_characters(model.to_json()))


def _check_size(terms: Terms, problem: Problem) -> None:
    coefficients = terms.count * (problem.classes if problem.classes > 2 else 1)
    if coefficients > _MOST_COEFFICIENTS or (terms.pairs and len(terms.blocks) * problem.rows > _MOST_DESIGN_CELLS):
        raise InputError(
            "too_many_coefficients",
            f"A model with {coefficients:,} coefficients is too large for {problem.rows:,} rows. "
            "Use fewer interactions, leave out the columns with the most levels, or train a tree.",
        )


def _base_rates(likelihood: Likelihood, shape: tuple[int, ...]) -> Floats:
    """The best model that has only intercepts."""
    logs = np.log(np.bincount(likelihood.labels, likelihood.weights))
    start = np.zeros(shape)
    start[:, 0] = (logs - logs[0])[-shape[0] :]
    return start
