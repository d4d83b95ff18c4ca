"""Logistic regression: the log-loss with its links, from nothing or from what an earlier version remembers."""

from ml.models.linear.estimation import Outset, afresh, estimate
from ml.models.linear.findings import convergence_of, importances_of, warnings_of
from ml.models.linear.footprint import stored_characters
from ml.models.linear.inference import infer
from ml.models.linear.losses import BinaryLogLoss, SoftmaxLogLoss
from ml.models.linear.model import LinearModel, facts_of, link_for
from ml.models.linear.online import carried_over
from ml.models.linear.params import LogisticParams
from ml.models.links import SOFTMAX
from ml.models.problem import Fit, Problem


def fit(problem: Problem, params: LogisticParams) -> Fit:
    return _fit_from(afresh(problem, params), problem, params)


def update(parent: LinearModel, problem: Problem, params: LogisticParams) -> Fit:
    # The textbook's step sizes do not carry over from one batch to the next.
    exact = LogisticParams(l2=params.l2, l1=params.l1, multiclass=params.multiclass, max_iterations=2000)
    return _fit_from(carried_over(parent, problem.schema), problem, exact)


def _fit_from(outset: Outset, problem: Problem, params: LogisticParams) -> Fit:
    link = link_for(problem.classes, one_vs_rest=params.multiclass == "ovr")
    loss = SoftmaxLogLoss(problem.classes) if link == SOFTMAX else BinaryLogLoss()
    estimated = estimate(problem, params, loss, link, outset)
    model = estimated.model
    if problem.trial:
        return Fit(model)
    convergence = convergence_of(estimated)
    notices = warnings_of(problem, estimated, convergence)
    inference, model.standard_errors, doubts = infer(problem, params, estimated, notices)
    notices += doubts
    model.stored_memory = estimated.memory().to_json()
    facts = facts_of(model).model_copy(update={"convergence": convergence, "inference": inference})
    return Fit(model, facts, notices, importances_of(estimated), stored_characters=stored_characters(model.to_json()))
