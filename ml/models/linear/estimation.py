"""Finding a linear model's coefficients, under any loss."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Flags, Floats, Records
from ml.base.messages import InputError, advise
from ml.base.moments import mean_and_deviation
from ml.base.threads import run_each
from ml.models.linear.basis import Basis
from ml.models.linear.design import make_design
from ml.models.linear.footprint import require_room_to_fit
from ml.models.linear.identify import Identified, fill_unseen_slots, identify
from ml.models.linear.likelihood import Likelihood
from ml.models.linear.losses import Loss
from ml.models.linear.memory import Memory, Quadratic
from ml.models.linear.model import LinearModel, TargetUnit
from ml.models.linear.params import LinearParams
from ml.models.linear.penalty.choice import choose_penalties
from ml.models.linear.penalty.groups import Groups
from ml.models.linear.references import named_references
from ml.models.linear.solvers.objective import Objective
from ml.models.linear.solvers.solving import Solved, approach, choose_solver, run_solver
from ml.models.links import ONE_VS_REST, Link
from ml.models.problem import Problem, stage

_MOST_COEFFICIENTS = 5_000_000
_MOST_DESIGN_CELLS = 1_000_000_000
_PARALLEL_ROWS = 20_000


class Outset(NamedTuple):
    """What is settled before a fit. An update also has its parent's memory, reference levels and penalties."""

    basis: Basis
    past: Memory | None
    references: dict[str, int]
    target_unit: TargetUnit | None
    penalties: Floats | None = None


@dataclass(frozen=True)
class Estimate:
    """`fits` has one item, or one for each class against the rest."""

    model: LinearModel
    solver: str
    identified: Identified
    fits: list[Solved]

    def memory(self) -> Memory:
        return Memory(self.identified.support, [solved.remember() for solved in self.fits])


def afresh(problem: Problem, params: LinearParams) -> Outset:
    """Numbers are standardised by these rows."""

    def mean_and_scale(index: int) -> tuple[float, float]:
        if problem.schema.categorical[index]:
            return 0.0, 1.0
        mean, deviation = mean_and_deviation(problem.columns[index], problem.weights)
        return mean, deviation if deviation > 1e-300 else 1.0

    by_feature = run_each(mean_and_scale, range(len(problem.columns)), problem.rows > _PARALLEL_ROWS)
    means, scales = np.array(by_feature).T.copy()
    basis = Basis(problem.schema, means, scales, params.pairs(list(problem.schema.names)))
    mean, deviation = mean_and_deviation(problem.target, problem.weights)
    unit = None if problem.classes else TargetUnit(mean, deviation or 1.0)
    return Outset(basis, None, named_references(problem.schema, params.reference or {}), unit)


def estimate(problem: Problem, params: LinearParams, loss: Loss, link: Link, outset: Outset) -> Estimate:
    """A number as the target comes standardised, and the model gives it in its own unit."""
    basis, past, references, unit, penalties = outset
    fit_count = problem.classes if link == ONE_VS_REST else 1
    _check_size(problem, basis, basis.count * loss.lines * fit_count)
    solver = choose_solver(params, basis.count * loss.lines, problem.rows)
    require_room_to_fit(problem, params, basis, solver, loss.lines, fit_count)

    design = make_design(basis, problem.columns)
    identified = identify(basis, design, problem.weights, params.is_penalised, past, references)
    # Only the differences between lines matter, so either the penalty or a line of zeros must settle the rest.
    has_reference_class = loss.lines > 1 and not params.is_penalised
    free = np.tile(identified.free, (loss.lines, 1))
    if has_reference_class:
        free[0] = False

    likelihoods = [Likelihood(loss, design, _target(problem, link, fit), problem.weights) for fit in range(fit_count)]
    starts = [_start(one, past.quadratics[fit] if past else None) for fit, one in enumerate(likelihoods)]
    l2: float | Floats
    if params.l2 == "auto":
        groups = Groups.of(basis)
        if penalties is None:
            penalties, starts = _choose_l2(problem, params, groups, likelihoods, free, starts)
        l2 = groups.by_term(penalties)
    else:
        l2, penalties = params.l2, None

    fits = []
    for index, likelihood in enumerate(likelihoods):
        earlier = past.quadratics[index] if past else None
        objective, start = _pose(likelihood, free, l2, params.l1, solver, starts[index], earlier)
        progress = stage(problem.progress, index / fit_count, (index + 1) / fit_count)
        fits.append(run_solver(solver, objective, start, basis, params, problem.seed, progress))

    coefficients = np.concatenate([solved.coefficients for solved in fits]).T.copy()
    if loss.lines > 1 and params.is_penalised:
        intercepts = coefficients[0]
        intercepts -= intercepts.mean()
    fill_unseen_slots(basis, coefficients, identified.support)
    if unit:
        coefficients *= unit.scale
        coefficients[0] += unit.mean
    model = LinearModel(basis, coefficients, link, identified.references, has_reference_class)
    model.penalties, model.target_unit = penalties, unit
    return Estimate(model, solver, identified, fits)


def _check_size(problem: Problem, basis: Basis, coefficients: int) -> None:
    products_fill_memory = bool(basis.pairs) and len(basis.blocks) * problem.rows > _MOST_DESIGN_CELLS
    if coefficients > _MOST_COEFFICIENTS or products_fill_memory:
        raise InputError(
            "too_many_coefficients",
            f"A model with {coefficients:,} coefficients is too large for {problem.rows:,} rows.",
            advice=advise(
                "Use fewer interactions, leave out the columns with the most levels, or train a tree.",
                **{"params.interactions": None, "ignore": None, "algorithm": None},
            ),
        )


def _target(problem: Problem, link: Link, fit_index: int) -> Records:
    if link == ONE_VS_REST:
        return np.where(problem.labels == fit_index, 1, 0)
    return problem.labels if problem.classes else problem.target


def _start(likelihood: Likelihood, earlier: Quadratic | None) -> Floats:
    """The parent's optimum, or the best model of intercepts alone."""
    start = np.zeros((likelihood.loss.lines, likelihood.design.count))
    if earlier:
        return earlier.centre.reshape(start.shape)
    start[:, 0] = likelihood.loss.best_intercepts(likelihood.target, likelihood.weights)
    return start


def _choose_l2(
    problem: Problem,
    params: LinearParams,
    groups: Groups,
    likelihoods: list[Likelihood],
    free: Flags,
    starts: list[Floats],
) -> tuple[Floats, list[Floats]]:
    """The penalties, which are the same for any solver, and where the solver is to start."""
    solver = choose_solver(params.model_copy(update={"solver": "auto"}), free.size, problem.rows)
    reached = list(starts)

    def advance(l2: Floats) -> list[Floats]:
        for index, likelihood in enumerate(likelihoods):
            objective, start = _pose(likelihood, free, l2, params.l1, solver, reached[index])
            reached[index] = approach(solver, objective, start, groups.basis)
        return reached

    penalties = choose_penalties(problem, groups, likelihoods, advance, sparse=params.l1 > 0)
    # A solver that is named shows its own way down.
    return penalties, reached if params.solver == "auto" else starts


def _pose(
    likelihood: Likelihood,
    free: Flags,
    l2: float | Floats,
    l1: float,
    solver: str,
    start: Floats,
    earlier: Quadratic | None = None,
) -> tuple[Objective, Floats]:
    """The objective, and these coefficients as a point of it."""
    if likelihood.loss.lines > 1 and solver == "newton":
        # Adding one number to every intercept changes nothing, which would make the Hessian singular.
        free, start = free.copy(), start.copy()
        free[0, 0] = False
        start[:, 0] -= start[0, 0]
        if earlier:
            earlier = replace(earlier, centre=start.ravel())
    return Objective(likelihood, free, l2, l1, earlier), start[free]
