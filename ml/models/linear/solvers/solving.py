"""Running the chosen solver, and judging where it ended."""

from dataclasses import dataclass

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.models.linear.basis import Terms
from ml.models.linear.memory import FULL_CURVATURE, Quadratic
from ml.models.linear.params import LogisticParams
from ml.models.linear.solvers.descent import batch_gradient, stochastic_gradient
from ml.models.linear.solvers.lbfgs import lbfgs
from ml.models.linear.solvers.newton import newton, solve
from ml.models.linear.solvers.objective import Objective, Solution
from ml.models.problem import Progress

MOST_FOR_A_HESSIAN = 6000
# Past these counts of coefficients, with a penalty and without, `auto` takes L-BFGS.
_NEWTON_PENALISED, _NEWTON_UNPENALISED = 300, 3000
_STILL_MOVING = 0.01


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
        curvature = likelihood.hessian_diagonal(coefficients).ravel()
        if past.curvature.ndim == 2 if past else coefficients.size <= FULL_CURVATURE:
            diagonal, curvature = curvature, (likelihood.sample(coefficients.size) or likelihood).hessian(coefficients)
            # A sample can miss a rare level altogether.
            missed = np.flatnonzero(np.diag(curvature) < diagonal / 4)
            curvature[missed, missed] = diagonal[missed]
        loss, gradient = objective.unpenalised(self.solution.point)
        return Quadratic(
            coefficients.ravel(), loss, gradient.ravel(), curvature + past.curvature if past else curvature
        )


def choose_solver(params: LogisticParams, coefficients: int, rows: int) -> str:
    if params.solver == "newton" and coefficients > MOST_FOR_A_HESSIAN:
        detail = (
            f"Newton's method takes {MOST_FOR_A_HESSIAN:,} coefficients, not {coefficients:,}. Use the solver lbfgs."
        )
        raise InputError("too_many_coefficients", detail)
    # With many rows for each coefficient, the Hessian comes from a sample and costs only a few passes.
    most = max(_NEWTON_PENALISED, min(rows // 100, 1000)) if params.l2 or params.l1 else _NEWTON_UNPENALISED
    return params.solver if params.solver != "auto" else "newton" if coefficients <= most else "lbfgs"


def run_solver(
    solver: str,
    objective: Objective,
    start: Floats,
    terms: Terms,
    params: LogisticParams,
    seed: int,
    progress: Progress,
) -> Solved:
    iterations = params.max_iterations or 1
    if solver == "newton":
        solution = newton(objective, start, iterations, progress)
    elif solver == "lbfgs":
        solution = lbfgs(objective, start, iterations, progress, terms.category_spans())
    elif solver == "gradient":
        solution = batch_gradient(objective, start, params, progress)
    else:
        solution = stochastic_gradient(objective, start, params, progress, seed)
    if params.l2 or params.l1:
        return Solved(objective, solution, None, [])

    # At an optimum Newton's next step is tiny. Under separation it gains nothing, and yet stays long.
    gradient = objective.evaluate(solution.point)[1]
    hessian = objective.hessian(solution.point) if objective.free.size <= MOST_FOR_A_HESSIAN else None
    step = np.abs(
        gradient / objective.hessian_diagonal(solution.point) if hessian is None else solve(hessian, gradient)
    )
    if solution.status not in ("converged", "stalled") or step.max() < _STILL_MOVING:
        return Solved(objective, solution, hessian, [])
    solution.status = "separation"
    longest = np.argsort(-step, kind="stable")[: np.count_nonzero(step > 0.1 * step.max())]
    return Solved(objective, solution, None, np.nonzero(objective.free)[1][longest].tolist())
