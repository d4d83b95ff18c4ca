"""The third step of training: trying the recipes on held-out rows, for the one to keep and an honest score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ml.base.messages import InputError, Notice, counted, notice
from ml.evaluation.metrics import Metrics
from ml.models.problem import Progress, stage
from ml.training.candidates import Entrant
from ml.training.contest import Contest
from ml.training.options import AUTO
from ml.training.pipeline import HeldOut, Recipe, predict_held_out
from ml.training.split import Split

_LEADERBOARD_METRICS = ("accuracy", "auc", "log_loss", "brier", "rmse", "mae", "r2")


@dataclass(frozen=True)
class Selection:
    """`losers` are the other recipes that could be fitted, in the order in which they were given."""

    winner: Recipe
    losers: list[Recipe]
    evaluation: Metrics | None = None
    leaderboard: list[Entrant] | None = None


def select(recipes: list[Recipe], split: Split, progress: Progress, notices: list[Notice]) -> Selection:
    if not split.folds:
        return Selection(recipes[0], [])
    request = recipes[0].request
    entered, held = _try_each(recipes, split, progress, notices)
    contest = Contest(entered, held, split.examples)
    ranking = contest.ranking()
    winner = entered[ranking[0]]
    evaluation = leaderboard = None
    if request.evaluation.method != "none":
        evaluation = _measure(contest.fair_predictions(split.folds, request.seed), split)
    if request.algorithm == AUTO:
        leaderboard = [_entrant(entered[index], _measure(held[index], split), winner) for index in ranking]
    return Selection(winner, [recipe for recipe in entered if recipe is not winner], evaluation, leaderboard)


def passed_over(recipe: Recipe, refusal: InputError) -> Notice:
    opening = f"{recipe.name} was passed over."
    skipped = notice("candidate_skipped", f"{opening} {refusal.detail}")
    if refusal.advised:
        skipped["cause"], skipped["remedies"] = f"{opening} {refusal.advised['cause']}", refusal.advised["remedies"]
    return skipped


def _try_each(
    recipes: list[Recipe], split: Split, progress: Progress, notices: list[Notice]
) -> tuple[list[Recipe], list[HeldOut]]:
    """The recipes that could be fitted, and their predictions. If none could, the last refusal is raised."""
    entered, held = [], []
    for index, recipe in enumerate(recipes):
        own_progress = stage(progress, index / len(recipes), (index + 1) / len(recipes))
        try:
            held.append(predict_held_out(recipe, split.examples, split.folds, own_progress))
            entered.append(recipe)
        except InputError as refusal:
            if not entered and recipe is recipes[-1]:
                raise
            notices.append(passed_over(recipe, refusal))
    return entered, held


def _entrant(recipe: Recipe, metrics: Mapping[str, Any], winner: Recipe) -> Entrant:
    scores = {name: metrics[name] for name in _LEADERBOARD_METRICS if name in metrics}
    return Entrant(algorithm=recipe.name, params=recipe.params.model_dump(), chosen=recipe is winner, metrics=scores)


def _measure(held: HeldOut, split: Split) -> Metrics:
    metrics = held.measured(split.examples)
    metrics["method"], metrics["folds"] = split.evaluation.method, len(split.folds)
    if held.unlearned:
        reason = f"Holding out {counted(held.unlearned, 'row')} left none of the same class to learn from. Add more."
        metrics["log_loss"] = metrics["auc"] = metrics["roc"] = None
        metrics["undefined"] |= dict.fromkeys(("log_loss", "auc", "roc"), reason)
    return metrics
