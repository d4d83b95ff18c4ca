"""Running the chosen solver, and judging where it ended."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, advise
from ml.models.linear.basis import Basis
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.memory import FULL_CURVATURE, Quadratic
from ml.models.linear.params import LinearParams
from ml.models.linear.solvers.descent import batch_gradient, stochastic_gradient
from ml.models.linear.solvers.lbfgs import lbfgs
from ml.models.linear.solvers.newton import newton, solve
from ml.models.linear.solvers.objective import Objective, Solution
from ml.models.problem import Progress, no_progress

MOST_FOR_A_HESSIAN = 6000
# Past these counts of coefficients, with a penalty and without, `auto` takes L-BFGS.
_NEWTON_PENALISED, _NEWTON_UNPENALISED = 300, 3000
_STILL_MOVING = 0.01
_ROUGH_NEWTON, _ROUGH_LBFGS = 2, 10


@dataclass(frozen=True)
class Solved:
    """Without a penalty, `hessian` is the exact one at the end, and `runaway` the terms that grow without bound."""

    objective: Objective
    solution: Solution
    hessian: Floats | None
    runaway: list[int]

    @property
    def coefficients(self) -> Floats:
        return self.objective.coefficients(self.solution.point)

    def remember(self) -> Quadratic:
        objective, coefficients = self.objective, self.coefficients
        likelihood, past = objective.likelihood, objective.past
        keeps_full_curvature = past.is_full if past else coefficients.size <= FULL_CURVATURE
        if keeps_full_curvature:
            curvature = _sampled_hessian(likelihood, coefficients)
        else:
            curvature = likelihood.hessian_diagonal(coefficients).ravel()
        if past:
            curvature += past.curvature
        loss, gradient = objective.unpenalised(self.solution.point)
        return Quadratic(coefficients.ravel(), loss, gradient.ravel(), curvature)


def _sampled_hessian(likelihood: Likelihood, coefficients: Floats) -> Floats:
    sample = likelihood.sample(coefficients.size) or likelihood
    hessian = sample.hessian(coefficients)
    # A sample can miss a rare level altogether.
    true_diagonal = likelihood.hessian_diagonal(coefficients).ravel()
    missed = np.flatnonzero(np.diag(hessian) < true_diagonal / 4)
    hessian[missed, missed] = true_diagonal[missed]
    return hessian


def choose_solver(params: LinearParams, coefficients: int, rows: int) -> str:
    if params.solver == "newton" and coefficients > MOST_FOR_A_HESSIAN:
        cause = f"Newton's method takes {MOST_FOR_A_HESSIAN:,} coefficients, not {coefficients:,}."
        advice = advise("Use the solver lbfgs.", **{"params.solver": "lbfgs"})
        raise InputError("too_many_coefficients", cause, advice=advice)
    if params.solver != "auto":
        return params.solver
    # With many rows for each coefficient, the Hessian comes from a sample and costs only a few passes.
    cheap_to_sample = min(rows // 100, 1000)
    most_for_newton = max(_NEWTON_PENALISED, cheap_to_sample) if params.is_penalised else _NEWTON_UNPENALISED
    return "newton" if coefficients <= most_for_newton else "lbfgs"


def approach(solver: str, objective: Objective, start: Floats, basis: Basis) -> Floats:
    """Coefficients that are a few steps of an exact solver nearer to the optimum."""
    if solver == "newton":
        solution = newton(objective, start, _ROUGH_NEWTON, no_progress)
    else:
        solution = lbfgs(objective, start, _ROUGH_LBFGS, no_progress, basis.category_spans())
    return objective.coefficients(solution.point)


def run_solver(
    solver: str,
    objective: Objective,
    start: Floats,
    basis: Basis,
    params: LinearParams,
    seed: int,
    progress: Progress,
) -> Solved:
    iterations = params.max_iterations or 1
    if solver == "newton":
        solution = newton(objective, start, iterations, progress)
    elif solver == "lbfgs":
        solution = lbfgs(objective, start, iterations, progress, basis.category_spans())
    elif solver == "gradient":
        solution = batch_gradient(objective, start, params, progress)
    else:
        solution = stochastic_gradient(objective, start, params, progress, seed)
    if params.is_penalised:
        return Solved(objective, solution, None, [])

    hessian = objective.hessian(solution.point) if objective.free.size <= MOST_FOR_A_HESSIAN else None
    came_to_rest = solution.status in ("converged", "stalled")
    may_be_separated = came_to_rest and objective.likelihood.loss.can_separate
    if may_be_separated and (runaway := _runaway_terms(objective, solution.point, hessian)):
        solution.status = "separation"
        return Solved(objective, solution, hessian, runaway)
    return Solved(objective, solution, hessian, [])


def _runaway_terms(objective: Objective, point: Floats, hessian: Floats | None) -> list[int]:
    """At an optimum Newton's next step is tiny. Under separation it gains nothing, and yet stays long."""
    _, gradient = objective.evaluate(point)
    step = gradient / objective.hessian_diagonal(point) if hessian is None else solve(hessian, gradient)
    lengths = np.abs(step)
    if lengths.max() < _STILL_MOVING:
        return []
    long_count = np.count_nonzero(lengths > 0.1 * lengths.max())
    longest = np.argsort(-lengths, kind="stable")[:long_count]
    _, term_of_coefficient = np.nonzero(objective.free)
    return [int(term) for term in term_of_coefficient[longest]]
