"""Which tables a model has, and how smooth each is: the curves first, then rounds of pairs, and last the weeding."""

import math
from collections.abc import Collection

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.models.additive.params import MOST_FOUND_PAIRS
from ml.models.additive.smoothing.cells import Grid
from ml.models.additive.smoothing.effect import Effect
from ml.models.additive.smoothing.pairs import Pair, PairSearch, Side, tried_pair
from ml.models.additive.smoothing.posterior import Posterior
from ml.models.additive.smoothing.priors import Trait, curve_prior, levels_prior
from ml.models.problem import Problem
from ml.models.tables import Axis

_PASSES_A_STEP, _ROUNDS = 20, 3
_MOST_PAIRED_TERMS = 100
# The variances to start from. The terms share them, and log-odds vary more than a standardised number does.
_FIRST_VARIANCES: dict[Trait, float] = {
    "line": 0.3,
    "smooth": 0.2,
    "rough": 0.05,
    "spiky": 0.02,
    "gap": 0.1,
    "levels": 0.3,
}
_OF_LOG_ODDS, _OF_ENTITIES = 5.0, 0.3
# In log-likelihood beyond the degrees of freedom: what one table must gain to be kept, and what several must together.
_ALONE, _TOGETHER = 2.0, 1.0


def learn_effects(problem: Problem, axes: list[Axis], posterior: Posterior, pairs: list[Pair] | None) -> None:
    """Fill the posterior in. Without `pairs`, they are searched for."""
    scale = _OF_LOG_ODDS if problem.classes else 1.0
    effects = (_curve(Grid.of([axis], problem.columns), posterior.weights, scale / len(axes)) for axis in axes)
    curves = [effect for effect in effects if effect.prior.traits]
    for effect in [*curves, *_entity_effects(problem, scale)]:
        posterior.add(effect)
    # A rare stretch that is far from the rest looks like outliers until the curves have had a chance to reach it.
    for _ in range(2 if problem.classes else 1):
        posterior.improve(_PASSES_A_STEP)
    posterior.learn(doubting_outliers=False)
    _refine(posterior, 2)
    problem.progress(0.25)
    if pairs is None:
        _add_found_pairs(problem, posterior, curves)
    elif pairs:
        _add_named_pairs(problem, posterior, curves, pairs)
    _refine(posterior, 4)


def weed(posterior: Posterior, spared: Collection[tuple[int, ...]]) -> None:
    """Remove the tables that gain no more than their degrees of freedom would by chance, as Akaike's criterion does.

    Weak ones may each be too weak and still help together, so the weakest go only as far as that holds for them all.
    """
    loss = posterior.loss_at(posterior.scores)
    gains = {
        effect: posterior.loss_at(posterior.scores - posterior.scores_of([effect])) - loss - effect.freedom
        for effect in posterior.effects
        if effect.terms not in spared and not is_of_entities(effect)
    }
    weakest = sorted((effect for effect, gain in gains.items() if gain < _ALONE), key=lambda effect: gains[effect])
    scores, freedom, count = posterior.scores.copy(), 0.0, 0
    for place, effect in enumerate(weakest):
        scores -= posterior.scores_of([effect])
        freedom += effect.freedom
        if posterior.loss_at(scores) - loss - freedom < _TOGETHER:
            count = place + 1
    posterior.remove(weakest[:count])


def is_of_entities(effect: Effect) -> bool:
    return effect.prior.traits == ("entities",)


def _curve(grid: Grid, weights: Floats, share: float) -> Effect:
    [axis] = grid.axes
    prior = curve_prior(axis, grid.sums(weights)) if axis.kind == "curve" else levels_prior(axis.size)
    return Effect(grid, prior, share * np.array([_FIRST_VARIANCES[trait] for trait in prior.traits]))


def _entity_effects(problem: Problem, scale: float) -> list[Effect]:
    """Each entity gets a level of its own during the fit, or the curves would bend to tell the entities apart."""
    entities = problem.ties.entities
    if entities is None or any(_identifies(entities, column) for column in problem.columns):
        return []
    grid = Grid.of_codes(entities)
    return [Effect(grid, levels_prior(grid.size, "entities"), np.array([scale * _OF_ENTITIES]))]


def _identifies(entities: Ints, column: Floats) -> bool:
    """Whether the entities' own column is a term. It was kept so that the model may learn their levels."""
    known = ~np.isnan(column)
    distinct, firsts, entity_of = np.unique(entities[known], return_index=True, return_inverse=True)
    values = column[known][firsts]
    return len(np.unique(values)) == len(distinct) and np.array_equal(values[entity_of], column[known])


def _refine(posterior: Posterior, steps: int) -> None:
    for _ in range(steps):
        posterior.improve(_PASSES_A_STEP)
        posterior.learn()


def _sides(problem: Problem, posterior: Posterior, curves: list[Effect]) -> dict[int, Side]:
    sides = {one.terms[0]: Side.of(one.grid, problem.columns[one.terms[0]], posterior.weights) for one in curves}
    return {term: side for term, side in sorted(sides.items()) if side.ways.size}


def _add_found_pairs(problem: Problem, posterior: Posterior, curves: list[Effect]) -> None:
    strongest = sorted(curves, key=lambda effect: -effect.variances.sum())[:_MOST_PAIRED_TERMS]
    if len(sides := _sides(problem, posterior, strongest)) < 2:
        return
    search, room = PairSearch(sides, posterior, problem.seed), MOST_FOUND_PAIRS
    for done in range(_ROUNDS):
        if not (found := search.best(math.ceil(room / (_ROUNDS - done)))):
            break
        for effect in found:
            posterior.add(effect)
        room -= len(found)
        _refine(posterior, 2)
        problem.progress(0.25 + 0.5 * (done + 1) / _ROUNDS)


def _add_named_pairs(problem: Problem, posterior: Posterior, curves: list[Effect], pairs: list[Pair]) -> None:
    named = {term for pair in pairs for term in pair}
    sides = _sides(problem, posterior, [effect for effect in curves if effect.terms[0] in named])
    pulls, bends = posterior.pulls_and_bends()
    for first, second in pairs:
        if first in sides and second in sides:
            posterior.add(tried_pair(sides[first], sides[second], pulls, bends.mean)[1])
    _refine(posterior, 2)
