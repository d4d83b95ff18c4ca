"""The third step of training: trying the recipes on held-out rows, for the one to keep and an honest score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.base.arrays import Floats
from ml.base.messages import InputError, Notice, counted
from ml.evaluation.metrics import RANKING_METRICS, Metrics
from ml.models.model import Model
from ml.models.params import Shape
from ml.models.problem import Progress, no_progress
from ml.training.candidates import Entrant, TradeOff, featureless
from ml.training.contest import Contest
from ml.training.examples import Examples
from ml.training.held_out import HeldOut, withhold_metrics
from ml.training.options import AUTO
from ml.training.pipeline import Recipe, predict_held_out
from ml.training.race import race
from ml.training.split import Split
from ml.training.trade_off import trade_off

_LEADERBOARD_METRICS = ("log_loss", "auc", "average_precision", "brier", "accuracy", "rmse", "mae", "r2")


@dataclass(frozen=True)
class Selection:
    """`losers` are the other recipes that could be fitted, in the order in which they were given."""

    winner: Recipe
    losers: list[Recipe]
    evaluation: Metrics | None = None
    leaderboard: list[Entrant] | None = None
    trade_off: TradeOff | None = None
    # The predictions that `evaluation` was measured on.
    held: HeldOut | None = None
    a_loser_learned: bool = False

    def refuse_constant(self, model: Model, examples: Examples) -> None:
        """A tree that split in the folds can still be pruned to one leaf on all the rows."""
        if not self.a_loser_learned:
            return
        # A sample settles it for nearly every model, at little cost.
        if _are_alike(model.outputs(examples.sample(model.inputs))) and _are_alike(examples.outputs(model)):
            raise InputError("nothing_learned", "Fitted to all the rows, it gives each the same answer.")


def _are_alike(outputs: Floats) -> bool:
    return not np.ptp(outputs, axis=0).any()


def select(recipes: list[Recipe], split: Split, progress: Progress, notices: list[Notice]) -> Selection:
    if not split.folds:
        return Selection(recipes[0], [])
    request = recipes[0].request
    field = race(recipes, split, progress, notices)
    contest = Contest(field.entered, field.held, split.examples)
    is_free_choice = request.algorithm == AUTO and not request.params.model_dump(exclude_none=True)
    if is_free_choice and contest.all_lose_to_constant():
        constant = Recipe(*featureless(Shape(split.examples.task, len(split.examples.target), [])), request)
        field.add(constant, predict_held_out(constant, split.examples, split.folds, no_progress))
        contest = Contest(field.entered, field.held, split.examples)

    entered, held, ranking = field.entered, field.held, contest.ranking()
    winner = entered[ranking[0]]
    fair = None if request.evaluation.method == "none" else contest.fair_predictions(request.seed)
    leaderboard = None
    if request.algorithm == AUTO:
        leaderboard = [_entrant(entered[index], _measure(held[index], split), winner) for index in ranking]
        leaderboard += [_entrant(recipe, _measure(heat, split), winner, dropped=True) for recipe, heat in field.dropped]
    able = [*entered, *(recipe for recipe, _ in field.dropped)]
    return Selection(
        winner,
        losers=[recipe for recipe in recipes if recipe in able and recipe is not winner],
        evaluation=fair and _measure(fair, split),
        leaderboard=leaderboard,
        trade_off=trade_off(contest, entered, ranking),
        held=fair,
        a_loser_learned=any(map(contest.beats_constant, ranking[1:])),
    )


def _entrant(recipe: Recipe, metrics: Mapping[str, Any], winner: Recipe, dropped: bool = False) -> Entrant:
    scores = {name: metrics[name] for name in _LEADERBOARD_METRICS if name in metrics}
    return Entrant(
        algorithm=recipe.name,
        params=recipe.params.model_dump(),
        chosen=recipe is winner,
        dropped=dropped,
        metrics=scores,
    )


def _measure(held: HeldOut, split: Split) -> Metrics:
    metrics = held.measured(split.examples)
    metrics["method"], metrics["folds"] = split.evaluation.method, len(split.folds)
    if held.unlearned:
        reason = f"Holding out {counted(held.unlearned, 'row')} left none of the same class to learn from. Add more."
        withhold_metrics(metrics, ("log_loss", "baseline_log_loss", *RANKING_METRICS), reason)
    return metrics
