"""The last step of training: the model's scores, its warnings, and the request that would give it again."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ml.base.arrays import Floats
from ml.base.messages import Notice, advise, notice, quote
from ml.models.model import Model
from ml.models.profiles import profiled
from ml.training import diagnostics
from ml.training.intervals import fit_intervals
from ml.training.leaks import leaks
from ml.training.options import AUTO, AnyParams, Evaluation, Request
from ml.training.outcome import Scores, Trained
from ml.training.pipeline import Fitted, Recipe
from ml.training.prepare import Prepared
from ml.training.select import Selection
from ml.training.tying.telling import shuffled_score, ties_found
from ml.training.unseen import judge_unseen


def report(
    request: Request,
    prepared: Prepared,
    selection: Selection,
    fitted: Fitted,
    notices: list[Notice],
) -> Trained[Request]:
    recipe, fit, validation = selection.winner, fitted.fit, prepared.validation
    tied, examples = prepared.tied, prepared.tied.examples
    model = profiled(fitted.model, examples.sample(fitted.model.inputs), _unseen_outputs(selection, fitted))
    if selection.held and not model.classes:
        model = replace(model, intervals=fit_intervals(model, examples, selection.held, request.seed))
    importances = model.shares_by_input(fit.importances)
    training, decisions = examples.score(model)
    training["rows"] = prepared.rows
    unseen = judge_unseen(selection, fitted, examples, validation, training)
    scores = Scores(
        training=training,
        evaluation=unseen.evaluation,
        validation=unseen.validation,
        out_of_bag=unseen.out_of_bag,
        shuffled=None,
    )
    if unseen.evaluation:
        group_by, order_by = tied.evaluation.group_by or None, tied.evaluation.order_by or None
        unseen.evaluation["group_by"], unseen.evaluation["order_by"] = group_by, order_by
        scores["shuffled"] = shuffled_score(recipe, tied) if group_by or order_by else None

    warnings = [*ties_found(request.evaluation, tied, scores["evaluation"], scores["shuffled"]), *notices, *fit.notices]
    warnings += _texts_left_out(prepared, model)
    warnings += validation.gap_notices(model.inputs) if validation else []
    warnings += diagnostics.rough_calibration(request, prepared.rows)
    warnings += diagnostics.one_class_predicted(model, training, decisions)
    if unseen.best:
        warnings += diagnostics.no_better_than_baseline(request, unseen.best, fitted.class_weights)
        warnings += diagnostics.overfitting(recipe.algorithm, examples, training, unseen.best.metrics)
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
        trade_off=selection.trade_off,
        class_weights=fitted.class_weights,
        left_out=prepared.empty_or_constant,
        learned_from_validation=fit.learned_from_validation,
    )


def _unseen_outputs(selection: Selection, fitted: Fitted) -> Floats | None:
    """What new rows' scores will be like, for a model that is surer of its own training rows."""
    model, out_of_bag = fitted.model, fitted.fit.unseen_outputs
    if selection.winner.algorithm.readable and not model.inputs.texts:
        return None
    if selection.held:
        return selection.held.outputs
    return None if out_of_bag is None else model.calibrated(out_of_bag)


def _texts_left_out(prepared: Prepared, model: Model) -> Iterator[Notice]:
    for feature in prepared.features:
        if feature.name not in model.inputs.positions:
            cause = f"Left out the text {quote(feature.name)}, whose words tell nothing of the target."
            advice = advise("To use it, name it in features.", features=None)
            yield notice("text_unused", cause, feature.name, advice=advice)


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
