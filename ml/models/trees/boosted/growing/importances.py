"""How much each term counts: how much worse the pilots do on their unseen rows once its values are shuffled."""

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.threads import run_each
from ml.models.problem import Problem
from ml.models.trees.boosted.growing.pilots import Flight, losses
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.chance import beyond_chance

# Fewer tested rows prove nothing, and the splits' own gains are shown.
_FEWEST_ROWS = 30
_MOST_ROWS, _MOST_CELLS, _ROWS_OF_A_WIDE_TABLE = 4096, 200_000, 512
_MOST_TERMS = 100


def importances(problem: Problem, flight: Flight, gains: Floats) -> Floats:
    """`gains` are those of the final model's splits, which favour terms with many values, telling or not.

    The trees split on noise too, so being used proves nothing: a term gets 0 if these rows cannot tell it from noise.
    """
    if sum(len(pilot.tested) for pilot in flight.pilots) < _FEWEST_ROWS:
        return gains
    strongest = np.argsort(-gains, kind="stable")[:_MOST_TERMS].tolist()
    terms = [term for term in strongest if gains[term] > 0]
    rows_a_pilot = int(np.clip(_MOST_CELLS // len(gains), _ROWS_OF_A_WIDE_TABLE, _MOST_ROWS))
    random, rows, rises = np.random.default_rng(problem.seed), [], []
    for booster, tested in flight.pilots:
        model, _ = booster.model(flight.best_rounds)
        sample = random.permutation(tested)[:rows_a_pilot]
        rows.append(sample)
        rises.append(_rises(problem, model, sample, terms))
    all_rows, by_row = np.concatenate(rows), np.concatenate(rises)
    return beyond_chance(by_row, all_rows, problem, _loss_of_constant(problem, all_rows, flight.pilots[0].booster.base))


def _loss_of_constant(problem: Problem, rows: Ints, base: Floats) -> float:
    by_row = losses(problem, rows, np.tile(base, (len(rows), 1)))
    return float(np.average(by_row, weights=problem.weights[rows]))


def _rises(problem: Problem, model: BoostedModel, rows: Ints, terms: list[int]) -> Floats:
    """For each row and term. The rows are in a random order, so each can take its neighbour's value."""
    matrix = problem.matrix(rows)
    before = losses(problem, rows, model.scores(matrix))

    def rise(term: int) -> Floats:
        shuffled = matrix.copy()
        shuffled[:, term] = np.roll(matrix[:, term], 1)
        return losses(problem, rows, model.scores(shuffled)) - before

    rises = np.zeros(matrix.shape)
    rises[:, terms] = np.reshape(run_each(rise, terms), (len(terms), len(rows))).T
    # A wrong value costs about twice what no value would.
    return rises / 2
