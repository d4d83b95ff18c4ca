"""Fitting boosted trees.

Pilots learn quickly, to find how much there is to learn. The model then learns as much from all the rows, in smaller
steps. On a large table, the rows that its one pilot lacks would add little, so that pilot is the model.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats
from ml.base.memory import require_memory
from ml.base.messages import InputError, advise
from ml.models.problem import Fit, Problem, Progress, score_count, stage
from ml.models.trees.boosted.facts import facts_of
from ml.models.trees.boosted.growing.bins import bin_terms, binned_bytes
from ml.models.trees.boosted.growing.booster import Booster, booster_bytes
from ml.models.trees.boosted.growing.importances import importances
from ml.models.trees.boosted.growing.pilots import Flight, Pilot, fly, tested_rows
from ml.models.trees.boosted.growing.state import Rules
from ml.models.trees.boosted.model import MOST_DEPTH, MOST_NODES, BoostedModel
from ml.models.trees.boosted.params import BoostedParams
from ml.models.trees.boosted.routes import MOST_COLUMNS
from ml.models.worth import weight_of_one_row

_PILOT_RATE, _LEAST_RATE = 0.1, 0.02
# All the rows can teach a little more than a pilot's share of them.
_MORE_FROM_ALL_ROWS = 1.2
_ROWS_WITHOUT_REFIT = 500_000
# Unless `trees` is given. They bound the model's size, and with it the time that an answer takes.
_USUAL_ROUNDS, _USUAL_NODES = 2000, 600_000
# Keeps a leaf without curvature from dividing by 0.
_LEAST_L2 = 1e-9
# A deeper split is the best of more that could have been made.
_DEPTH_COST = 0.5
_CELLS_BETWEEN_REPORTS, _MOST_ROUNDS_BETWEEN_REPORTS = 50_000_000, 100
_CHARACTERS_A_NODE, _CHARACTERS_A_LEVEL = 32, 4


class _Run(NamedTuple):
    booster: Booster
    rounds: int
    rate: float
    flight: Flight | None = None


def fit(problem: Problem, params: BoostedParams) -> Fit:
    standard, mean, unit = _standardised(problem)
    run = _Boosting(standard, params).run()
    plain, gains = run.booster.model(run.rounds)
    grove = plain.grove.scaled(unit)
    model = BoostedModel(problem.schema, problem.classes, grove, mean + unit * plain.base, plain.means)
    if problem.trial:
        return Fit(model)
    return Fit(
        model,
        facts_of(model, run.rate, bool(run.flight and run.flight.cut_short)),
        importances=importances(standard, run.flight, gains) if run.flight else gains,
        stored_characters=_CHARACTERS_A_NODE * len(grove.feature) + _CHARACTERS_A_LEVEL * len(grove.levels),
    )


def _standardised(problem: Problem) -> tuple[Problem, float, float]:
    """Weights in usual rows, and values within ±1, so that single precision holds them. With their mean and unit."""
    weights = problem.weights / weight_of_one_row(problem)
    if problem.classes:
        return replace(problem, weights=weights), 0.0, 1.0
    mean = float(np.average(problem.target, weights=weights))
    unit = float(np.abs(problem.target - mean).max()) or 1.0
    return replace(problem, weights=weights, target=(problem.target - mean) / unit), mean, unit


def _require_room(problem: Problem, params: BoostedParams, boosters: int) -> None:
    """In a model, and in memory."""
    assert params.max_leaves
    if len(problem.columns) > MOST_COLUMNS:
        advice = advise("Use fewer.", features=None, ignore=None)
        raise InputError("model_too_large", f"Boosted trees take at most {MOST_COLUMNS:,} features.", advice=advice)
    nodes_a_round = score_count(problem.classes) * 2 * min(params.max_leaves, problem.rows)
    nodes = params.trees * nodes_a_round if params.trees else _USUAL_NODES
    if nodes > MOST_NODES:
        advice = advise("Lower trees or max_leaves.", **{"params.trees": None, "params.max_leaves": None})
        raise InputError("model_too_large", f"The trees could have over {MOST_NODES:,} nodes in all.", advice=advice)
    size = binned_bytes(problem) + boosters * booster_bytes(problem, params.max_leaves, nodes)
    require_memory(size, "Boosting", "Use fewer rows or columns, or lower trees or max_leaves")


class _Boosting:
    def __init__(self, problem: Problem, params: BoostedParams) -> None:
        self._problem, self._params = problem, params
        self._folds = tested_rows(problem) if params.early_stopping else []
        _require_room(problem, params, boosters=len(self._folds) + 1)
        self._binned = bin_terms(problem)

    def run(self) -> _Run:
        problem, params = self._problem, self._params
        rate = params.learning_rate or _PILOT_RATE
        if not self._folds:
            return self._on_all_rows(params.trees or 1, rate, problem.progress)
        # Forward in time, the rows that the pilot lacks are those that matter most.
        is_final = problem.rows > _ROWS_WITHOUT_REFIT and problem.ties.times is None
        pilots_share = 1.0 if is_final else 0.4
        pilots = [
            Pilot(self._booster(problem.weights * problem.ties.learnable(rows, problem.rows), rate, place), rows)
            for place, rows in enumerate(self._folds, 1)
        ]
        flight = fly(problem, pilots, rate, self._rounds_left, stage(problem.progress, 0.0, pilots_share))
        if is_final:
            return _Run(pilots[0].booster, flight.best_rounds, rate, flight)
        rounds, rate = self._schedule(flight, rate)
        return self._on_all_rows(rounds, rate, stage(problem.progress, pilots_share, 1.0))._replace(flight=flight)

    def _rounds_left(self, booster: Booster) -> int:
        if self._params.trees:
            return self._params.trees - booster.rounds
        return _USUAL_ROUNDS - booster.rounds if booster.nodes < _USUAL_NODES else 0

    def _schedule(self, flight: Flight, pilot_rate: float) -> tuple[int, float]:
        """The more there is to learn, the more rounds it is spread over, but not in proportion."""
        learning = _MORE_FROM_ALL_ROWS * flight.best_rounds * pilot_rate
        pilot = flight.pilots[0].booster
        rounds_of_usual_size = _USUAL_NODES * pilot.rounds // pilot.nodes
        most = self._params.trees or max(min(_USUAL_ROUNDS, rounds_of_usual_size), 1)
        gentle = max(_PILOT_RATE * math.sqrt(learning / 100), _LEAST_RATE, learning / most)
        rate = self._params.learning_rate or float(f"{min(gentle, _PILOT_RATE):.2g}")
        return min(math.ceil(learning / rate), most), rate

    def _on_all_rows(self, rounds: int, rate: float, progress: Progress) -> _Run:
        booster = self._booster(self._problem.weights, rate, 0)
        cells_a_round = self._binned.by_row.size * len(booster.base)
        at_once = min(max(_CELLS_BETWEEN_REPORTS // cells_a_round, 1), _MOST_ROUNDS_BETWEEN_REPORTS)
        while booster.rounds < rounds:
            booster.grow(min(at_once, rounds - booster.rounds))
            progress(booster.rounds / rounds)
        return _Run(booster, rounds, rate)

    def _booster(self, weights: Floats, rate: float, stream: int) -> Booster:
        problem, params, columns = self._problem, self._params, len(self._binned.terms)
        assert params.max_leaves
        assert params.l2 != "auto"
        assert isinstance(params.max_features, int)
        rules = Rules(
            classes=problem.classes,
            rate=float(rate),
            max_leaves=params.max_leaves,
            max_depth=min(params.max_depth or MOST_DEPTH, MOST_DEPTH),
            min_leaf_weight=float(params.min_leaf_weight),
            l2=max(float(params.l2), _LEAST_L2),
            columns_tried=math.ceil(columns * params.max_features / len(problem.columns)),
            row_share=float(params.row_share),
            has_even_weights=bool(np.all((weights == 0) | (weights == 1))),
            seed=(problem.seed << 8) + stream,
            depth_cost=_DEPTH_COST * (params.split_cost == "all"),
            level_cost=float(params.split_cost != "none"),
        )
        return Booster(problem, self._binned, weights, rules, params.signs(problem.schema))
