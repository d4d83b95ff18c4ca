"""Early stopping. Pilots learn from most of the rows, and the rest tell how long that goes on helping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ml.base.arrays import Floats, Ints
from ml.evaluation.metrics import row_losses
from ml.models.links import link_for, outputs_of
from ml.models.problem import Problem, Progress
from ml.models.trees.boosted.growing.booster import Booster

_FOLDS = 5
# Small tables get several pilots, until so many rows are tested on.
_ROWS_WANTED, _MOST_PILOTS = 600, 4
_MOST_TESTED_ROWS = 50_000
# The loss is looked at whenever the rounds times the rate have grown by this much.
_LEARNING_BETWEEN_LOOKS = 0.5
# It must fall within so many looks, and this share of those so far.
_PATIENCE, _GROWING_PATIENCE = 4, 0.15
# Falls below these shares of the loss, and of a constant's, are not worth more trees.
_TRIFLE, _TRIFLE_OF_CONSTANT = 2e-4, 2e-6


class Pilot(NamedTuple):
    booster: Booster
    tested: Ints


@dataclass(frozen=True)
class Flight:
    pilots: list[Pilot]
    best_rounds: int
    cut_short: bool


def tested_rows(problem: Problem) -> list[Ints]:
    """For each pilot. Forward in time, these are the latest periods."""
    ties, rows = problem.ties, problem.rows
    if rows > _FOLDS * _MOST_TESTED_ROWS:
        folds = [ties.hold_out(problem.target, _MOST_TESTED_ROWS / rows, problem.seed, bool(problem.classes))]
    else:
        folds = ties.folds(problem.target, _FOLDS, problem.seed)
    wanted = min(math.ceil(_ROWS_WANTED / max(len(folds[-1]), 1)), _MOST_PILOTS)
    weights = problem.weights
    return [fold for fold in folds[-wanted:] if weights[fold].any() and weights[ties.learnable(fold, rows)].any()]


def losses(problem: Problem, rows: Ints, scores: Floats) -> Floats:
    outputs = outputs_of(link_for(problem.classes), scores)
    return row_losses("log_loss" if problem.classes else "rmse", problem.target[rows], outputs, None)


def fly(
    problem: Problem, pilots: list[Pilot], rate: float, rounds_left: Callable[[Booster], int], progress: Progress
) -> Flight:
    """The pilots keep in step, and stop when their summed loss has not fallen for a while."""

    def held_out_loss() -> float:
        return sum(float(losses(problem, rows, one.scores(rows)) @ problem.weights[rows]) for one, rows in pilots)

    first, constant_loss = pilots[0].booster, held_out_loss()
    best_loss, best_rounds, looks, best_look = math.inf, 0, 0, 0
    while looks - best_look < _PATIENCE + _GROWING_PATIENCE * best_look:
        rounds = min(math.ceil(_LEARNING_BETWEEN_LOOKS / rate), rounds_left(first))
        if not rounds:
            return Flight(pilots, best_rounds, cut_short=True)
        for pilot in pilots:
            pilot.booster.grow(rounds)
        looks, loss = looks + 1, held_out_loss()
        if loss * (1 + _TRIFLE) + _TRIFLE_OF_CONSTANT * constant_loss < best_loss:
            best_loss, best_rounds, best_look = loss, first.rounds, looks
        # Nobody knows the end, so the bar slows as it goes.
        progress(looks / (looks + 10 * _PATIENCE))
    return Flight(pilots, best_rounds, cut_short=False)
