"""From a table and a planned request to a model, with its metrics and warnings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic

from ml.arrays import Ints
from ml.evaluation.metrics import Metrics, measure
from ml.messages import InputError, Notice, counted, notice
from ml.params import Shape
from ml.problem import Label, Progress, no_progress, stage
from ml.profiles import profiled
from ml.table.table import Table
from ml.training import diagnostics
from ml.training.candidates import Entrant, candidates
from ml.training.examples import Examples, gather, gather_unseen, useful_features
from ml.training.folds import make_folds
from ml.training.options import AUTO, AnyParams, Evaluation
from ml.training.outcome import Outcome
from ml.training.pipeline import HeldOut, Recipe, fit_model, predict_held_out
from ml.training.plan import Request, check_classes, no_usable_feature, plan_evaluation
from ml.training.selection import Contest
from ml.training.twins import mark_copies, unfold_counts

_LEADERBOARD_METRICS = ("accuracy", "auc", "log_loss", "brier", "rmse", "mae", "r2")


@dataclass(frozen=True)
class Trained(Outcome, Generic[Request]):
    """`request` has every default filled in, so that it gives the same model again."""

    request: Request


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
    classes, names = examples.classes, [feature.name for feature in useful_features(examples.features, notices)]
    if not names:
        raise no_usable_feature()
    check_classes(request, classes)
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
    recipe, evaluation, leaderboard = (
        _evaluate(recipes, plan, examples, stage(progress, 0.0, 0.7), notices)
        if evaluated
        else (recipes[0], None, None)
    )

    started = time.perf_counter()
    model, fit = fit_model(recipe, examples, stage(progress, 0.7 if evaluated else 0.0, 0.95))
    seconds += time.perf_counter() - started

    model = profiled(model, examples.sample(model.schema), fit.unseen_outputs)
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
        "out_of_bag": fit.facts.pop("out_of_bag", None),
    }
    notices += fit.notices
    notices += unseen.gap_notices(model.schema) if unseen else []
    notices += diagnostics.rough_calibration(request, rows)
    notices += diagnostics.one_class_predicted(model, training, decisions)
    if honest := evaluation or metrics["validation"] or metrics["out_of_bag"]:
        notices += diagnostics.generalisation(recipe, examples, training, honest)
    notices += diagnostics.leaks(request, examples, training, list(fit.facts["importances"]))
    settled: dict[str, Any] = {"features": names, "positive_class": classes[1] if len(classes) == 2 else None}
    if request.algorithm != AUTO:
        settled["params"] = AnyParams(**recipe.params.model_dump())
    facts = {
        "algorithm": recipe.algorithm,
        "params": recipe.params.model_dump(),
        "leaderboard": leaderboard,
        **fit.facts,
    }
    return Trained(model, metrics, facts, seconds, notices, request.model_copy(update=settled))


def _evaluate(
    recipes: list[Recipe], evaluation: Evaluation, examples: Examples, progress: Progress, notices: list[Notice]
) -> tuple[Recipe, Metrics | None, list[Entrant] | None]:
    request = recipes[0].request
    wanted = request.evaluation.method != "none"
    folds = make_folds(evaluation, examples, request.seed)
    entered, held = [], []
    for index, recipe in enumerate(recipes):
        try:
            held.append(
                predict_held_out(
                    recipe, examples, folds, stage(progress, index / len(recipes), (index + 1) / len(recipes))
                )
            )
            entered.append(recipe)
        except InputError as refusal:
            if not entered and recipe is recipes[-1]:
                raise
            notices.append(notice("candidate_skipped", f"{recipe.algorithm} was not tried. {refusal.detail}"))
    contest = Contest(entered, held, examples)
    ranking = contest.ranking()
    metrics = _measure(examples, contest.fair_predictions(folds, request.seed), evaluation, folds) if wanted else None
    if request.algorithm != AUTO:
        return entered[0], metrics, None
    leaderboard: list[Entrant] = []
    for index in ranking:
        found: dict[str, Any] = dict(_measure(examples, held[index], evaluation, folds))
        scores = {name: found[name] for name in _LEADERBOARD_METRICS if name in found}
        recipe = entered[index]
        leaderboard.append(
            Entrant(
                algorithm=recipe.algorithm, params=recipe.params.model_dump(), chosen=not leaderboard, metrics=scores
            )
        )
    return entered[ranking[0]], metrics, leaderboard


def _measure(examples: Examples, held: HeldOut, evaluation: Evaluation, folds: list[Ints]) -> Metrics:
    metrics = measure(examples.target[held.rows], examples.weights[held.rows], held.outputs, held.decisions)
    metrics["method"], metrics["folds"] = evaluation.method, len(folds)
    if held.unlearned:
        reason = f"Holding out {counted(held.unlearned, 'row')} left none of the same class to learn from. Add more."
        metrics["log_loss"] = metrics["auc"] = metrics["roc"] = None
        metrics["undefined"] |= dict.fromkeys(("log_loss", "auc", "roc"), reason)
    return metrics
