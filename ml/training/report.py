"""The last step of training: the model's scores, its warnings, and the request that would give it again."""

from typing import Any

from ml.base.messages import Notice
from ml.evaluation.metrics import Metrics
from ml.models.model import Model
from ml.models.profiles import profiled
from ml.training import diagnostics
from ml.training.leaks import leaks
from ml.training.options import AUTO, AnyParams, Evaluation, Request
from ml.training.outcome import Scores, Trained
from ml.training.pipeline import Fitted, Recipe
from ml.training.prepare import Prepared
from ml.training.select import Selection
from ml.training.tying.telling import shuffled_score, ties_found


def report(
    request: Request,
    prepared: Prepared,
    selection: Selection,
    fitted: Fitted,
    notices: list[Notice],
) -> Trained[Request]:
    recipe, fit, validation = selection.winner, fitted.fit, prepared.validation
    tied, examples = prepared.tied, prepared.tied.examples
    model = profiled(fitted.model, examples.sample(fitted.model.inputs), fit.unseen_outputs)
    importances = model.shares_by_input(fit.importances)
    training, decisions = examples.score(model)
    training["rows"] = prepared.rows
    scores = Scores(
        training=training,
        evaluation=selection.evaluation,
        validation=validation.score(model)[0] if validation else None,
        out_of_bag=fit.out_of_bag,
        shuffled=None,
    )
    if selection.evaluation:
        group_by, order_by = tied.evaluation.group_by or None, tied.evaluation.order_by or None
        selection.evaluation["group_by"], selection.evaluation["order_by"] = group_by, order_by
        scores["shuffled"] = shuffled_score(recipe, tied) if group_by or order_by else None
    if selection.evaluation and training.get("auc") == 0.5:
        _withhold_ranking(selection.evaluation)

    warnings = [*ties_found(request.evaluation, tied, scores["evaluation"], scores["shuffled"]), *notices, *fit.notices]
    warnings += validation.gap_notices(model.inputs) if validation else []
    warnings += diagnostics.rough_calibration(request, prepared.rows)
    warnings += diagnostics.one_class_predicted(model, training, decisions)
    if unseen := scores["evaluation"] or scores["validation"] or scores["out_of_bag"]:
        warnings += diagnostics.no_better_than_baseline(request, examples, unseen)
        warnings += diagnostics.overfitting(recipe.algorithm, training, unseen)
    warnings += leaks(request, examples, training, list(importances or ()))
    return Trained(
        model=model,
        metrics=scores,
        importances=importances,
        facts=fit.facts,
        fit_seconds=prepared.seconds + fitted.seconds,
        notices=warnings,
        request=_settled(request, tied.evaluation, recipe, model),
        algorithm=recipe.name,
        params=recipe.params,
        leaderboard=selection.leaderboard,
        class_weights=fitted.class_weights,
        left_out=prepared.empty_or_constant,
        learned_from_validation=fit.learned_from_validation,
    )


def _withhold_ranking(evaluation: Metrics) -> None:
    """For a model that ranks nothing, it would only show the folds' slightly different class shares."""
    evaluation["auc"] = evaluation["roc"] = None
    evaluation["undefined"] |= dict.fromkeys(("auc", "roc"), "The model does not rank the rows.")


def _settled(request: Request, evaluation: Evaluation, recipe: Recipe, model: Model) -> Request:
    positive_class = model.classes[1] if len(model.classes) == 2 else None
    settled: dict[str, Any] = {
        "features": list(model.inputs.names),
        "ignore": None,
        "positive_class": positive_class,
        "evaluation": evaluation,
    }
    if request.algorithm != AUTO:
        settled["params"] = AnyParams(**recipe.params.model_dump())
    return request.model_copy(update=settled)
