"""From a table and a planned request to a model, with its metrics and warnings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic

from ml.base.messages import InputError, Notice
from ml.features.labels import Label
from ml.features.schema import Feature
from ml.models.model import Model
from ml.models.params import Shape
from ml.models.problem import Fit, Progress, no_progress, stage
from ml.models.profiles import profiled
from ml.table.cells.columns import Table
from ml.training import diagnostics
from ml.training.balance import rebalance
from ml.training.candidates import candidates
from ml.training.evaluating import evaluate, passed_over
from ml.training.examples import Examples, gather, gather_unseen, useful_features
from ml.training.options import AUTO, AnyParams, Evaluation
from ml.training.outcome import Outcome
from ml.training.pipeline import Recipe, fit_model, require_room_to_store
from ml.training.plan import Request, check_classes, no_usable_feature, plan_evaluation
from ml.training.twins import mark_copies, unfold_counts


@dataclass(frozen=True)
class Trained(Outcome, Generic[Request]):
    """`request` has every default filled in, so that it gives the same model again."""

    request: Request
    learned_from_validation: bool


def train(
    table: Table,
    request: Request,
    inherited: Sequence[Label] = (),
    progress: Progress = no_progress,
    validation: Table | None = None,
) -> Trained[Request]:
    started = time.perf_counter()
    notices: list[Notice] = []
    examples = gather(table, request, inherited, notices)
    features = useful_features(examples.features, notices)
    classes, names = examples.classes, [feature.name for feature in features]
    if not names:
        raise no_usable_feature()
    check_classes(request, classes)
    # Every model is scored on all the rows, so there is no use in fitting one that cannot be.
    examples.require_room_for_outputs(len(examples.target))
    rows, examples = len(examples.target), unfold_counts(examples.only(names))
    unfolded = len(examples.target) > rows
    plan = request.evaluation if request.evaluation.method != "none" else plan_evaluation(Evaluation(), rows, {})
    if unfolded and plan.method == "loo":
        plan = Evaluation(method="kfold", folds=5)
    unseen = gather_unseen(validation, request.target, request.weight, classes, notices) if validation else None
    shape = Shape(request.task or "classification", len(examples.target), names)
    recipes = [Recipe(name, params, request, unseen) for name, params in candidates(request, shape)]
    seconds = time.perf_counter() - started

    evaluated = request.evaluation.method != "none" or len(recipes) > 1
    if not unfolded and (evaluated or request.calibration or request.threshold):
        examples = mark_copies(examples, notices)
    while True:
        ranked, evaluation, leaderboard = recipes, None, None
        if evaluated:
            ranked, evaluation, leaderboard = evaluate(recipes, plan, examples, stage(progress, 0.0, 0.7), notices)
        recipe, started = ranked[0], time.perf_counter()
        try:
            model, fit = _fit_to_keep(recipe, examples, features, stage(progress, 0.7 if evaluated else 0.0, 0.95))
            break
        except InputError as refusal:
            if len(ranked) == 1:
                raise
            # The winner is too large on all the rows. The others compete again, so that the score is theirs.
            notices.append(passed_over(recipe, refusal))
            recipes = [other for other in recipes if other in ranked[1:]]
    seconds += time.perf_counter() - started

    model = profiled(model, examples.sample(model.inputs), fit.unseen_outputs)
    training, decisions = examples.score(model)
    training["rows"] = rows
    if evaluation and training.get("auc") == 0.5:
        # What is left would only be the folds' slightly different class shares.
        evaluation["auc"] = evaluation["roc"] = None
        evaluation["undefined"] |= dict.fromkeys(("auc", "roc"), "The model does not rank the rows.")
    metrics = {
        "training": training,
        "evaluation": evaluation,
        "validation": unseen.score(model)[0] if unseen else None,
        "out_of_bag": fit.out_of_bag,
    }
    notices += fit.notices
    notices += unseen.gap_notices(model.inputs) if unseen else []
    notices += diagnostics.rough_calibration(request, rows)
    notices += diagnostics.one_class_predicted(model, training, decisions)
    if honest := evaluation or metrics["validation"] or metrics["out_of_bag"]:
        notices += diagnostics.generalisation(recipe, examples, training, honest)
    importances = model.shares_by_input(fit.importances)
    notices += diagnostics.leaks(request, examples, training, list(importances or ()))
    settled: dict[str, Any] = {"features": names, "positive_class": classes[1] if len(classes) == 2 else None}
    if request.algorithm != AUTO:
        settled["params"] = AnyParams(**recipe.params.model_dump())
    facts = {
        "algorithm": recipe.algorithm,
        "params": recipe.params.model_dump(),
        "leaderboard": leaderboard,
        "class_weights": rebalance(examples, request)[1],
        "importances": importances,
        **dict(fit.facts),
    }
    return Trained(
        model, metrics, facts, seconds, notices, request.model_copy(update=settled), fit.learned_from_validation
    )


def _fit_to_keep(recipe: Recipe, examples: Examples, features: list[Feature], progress: Progress) -> tuple[Model, Fit]:
    """Refused unless there is also the memory to score the model and to store it."""
    model, fit = fit_model(recipe, examples, features, progress)
    examples.require_room_for_outputs(len(examples.target))
    require_room_to_store(fit)
    return model, fit
