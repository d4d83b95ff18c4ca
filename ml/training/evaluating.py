"""Trying the candidates on held-out rows: the one to keep, an honest score, and the leaderboard."""

from typing import Any

from ml.base.arrays import Ints
from ml.base.messages import InputError, Notice, counted, notice
from ml.evaluation.metrics import Metrics, measure
from ml.models.problem import Progress, stage
from ml.training.candidates import Entrant
from ml.training.examples import Examples
from ml.training.folds import make_folds
from ml.training.options import AUTO, Evaluation
from ml.training.pipeline import HeldOut, Recipe, predict_held_out
from ml.training.selection import Contest

_LEADERBOARD_METRICS = ("accuracy", "auc", "log_loss", "brier", "rmse", "mae", "r2")


def evaluate(
    recipes: list[Recipe], evaluation: Evaluation, examples: Examples, progress: Progress, notices: list[Notice]
) -> tuple[list[Recipe], Metrics | None, list[Entrant] | None]:
    """The recipes come back best first, without those that could not be fitted."""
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
            notices.append(passed_over(recipe, refusal))
    contest = Contest(entered, held, examples)
    ranking = contest.ranking()
    metrics = _measure(examples, contest.fair_predictions(folds, request.seed), evaluation, folds) if wanted else None
    if request.algorithm != AUTO:
        return entered, metrics, None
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
    return [entered[index] for index in ranking], metrics, leaderboard


def passed_over(recipe: Recipe, refusal: InputError) -> Notice:
    opening = f"{recipe.algorithm} was passed over."
    skipped = notice("candidate_skipped", f"{opening} {refusal.detail}")
    if refusal.advised:
        skipped["cause"], skipped["remedies"] = f"{opening} {refusal.advised['cause']}", refusal.advised["remedies"]
    return skipped


def _measure(examples: Examples, held: HeldOut, evaluation: Evaluation, folds: list[Ints]) -> Metrics:
    metrics = measure(examples.target[held.rows], examples.weights[held.rows], held.outputs, held.decisions)
    metrics["method"], metrics["folds"] = evaluation.method, len(folds)
    if held.unlearned:
        reason = f"Holding out {counted(held.unlearned, 'row')} left none of the same class to learn from. Add more."
        metrics["log_loss"] = metrics["auc"] = metrics["roc"] = None
        metrics["undefined"] |= dict.fromkeys(("log_loss", "auc", "roc"), reason)
    return metrics
