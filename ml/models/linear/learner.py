"""Logistic and linear regression, from nothing or from what an earlier version remembers."""

from dataclasses import replace

from ml.models.linear.estimation import Outset, afresh, estimate
from ml.models.linear.findings import convergence_of, importances_of, warnings_of
from ml.models.linear.footprint import stored_characters
from ml.models.linear.inference import infer
from ml.models.linear.losses import BinaryLogLoss, loss_for
from ml.models.linear.model import LinearModel, facts_of
from ml.models.linear.online import carried_over
from ml.models.linear.params import LinearParams
from ml.models.links import ONE_VS_REST, link_for
from ml.models.problem import Fit, Problem


def fit(problem: Problem, params: LinearParams) -> Fit:
    return _fit_from(afresh(problem, params), problem, params)


def update(parent: LinearModel, problem: Problem, params: LinearParams) -> Fit:
    # The textbook's step sizes do not carry over from one batch to the next.
    exact = type(params)(**params.model_dump(include={"l2", "l1", "multiclass"}), max_iterations=2000)
    return _fit_from(carried_over(parent, problem.schema), problem, exact)


def _fit_from(outset: Outset, problem: Problem, params: LinearParams) -> Fit:
    link = link_for(problem.classes, params.is_one_vs_rest)
    loss = BinaryLogLoss() if link == ONE_VS_REST else loss_for(problem.classes)
    if unit := outset.target_unit:
        # The loss and the ridge shrink with the square of the target's scale, and the lasso only with the scale.
        problem = replace(problem, target=(problem.target - unit.mean) / unit.scale)
        params = params.model_copy(update={"l1": params.l1 / unit.scale})
    estimated = estimate(problem, params, loss, link, outset)
    model = estimated.model
    if problem.trial:
        return Fit(model)
    convergence = convergence_of(estimated)
    notices = warnings_of(problem, estimated, convergence)
    inference, model.standard_errors, doubts = infer(problem, params, estimated, notices)
    model.residual_freedom = inference.get("degrees_of_freedom")
    notices += doubts
    model.stored_memory = estimated.memory().to_json()
    facts = facts_of(model).model_copy(update={"convergence": convergence, "inference": inference})
    return Fit(model, facts, notices, importances_of(estimated), stored_characters=stored_characters(model.to_json()))
