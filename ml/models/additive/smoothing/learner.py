"""Fitting an additive model: its tables are chosen on a sample if there are many rows, and then fitted to all."""

import math
from dataclasses import replace

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.base.messages import InputError, advise
from ml.base.moments import mean_and_deviation
from ml.base.threads import run_each
from ml.models.additive.facts import fit_of
from ml.models.additive.model import AdditiveModel, Support
from ml.models.additive.params import MOST_FOUND_PAIRS, AdditiveParams
from ml.models.additive.smoothing.cells import Grid, Placed
from ml.models.additive.smoothing.effect import Effect
from ml.models.additive.smoothing.knots import fine_axis
from ml.models.additive.smoothing.monotone import Weighed, make_monotone
from ml.models.additive.smoothing.posterior import Posterior
from ml.models.additive.smoothing.purity import purify
from ml.models.additive.smoothing.selection import is_of_entities, learn_effects, weed
from ml.models.linear.losses import loss_for
from ml.models.links import link_for
from ml.models.problem import Fit, Problem
from ml.models.tables import Axis, Sum, Table
from ml.models.worth import weight_of_one_row

# The rows that the tables are chosen on: about so many cells, within these bounds.
_SAMPLED_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 1_500_000, 20_000, 100_000
_LAST_STEPS, _LAST_PASSES = 6, 40
# In log-likelihood: in all, or for each row where that is more. The next step would gain far less again.
_SMALL_GAIN, _SMALL_BY_ROW = 1.0, 1e-4
_MOST_VALUES = 5_000_000
_CELLS_OF_A_PAIR = 26 * 26
# Over entities whose log-odds vary by v, an effect is that for one of them over the root of 1 + this × v.
_ATTENUATION = 0.346


def fit(problem: Problem, params: AdditiveParams) -> Fit:
    axes = [
        fine_axis(term, *own) for term, own in enumerate(zip(problem.schema.features, problem.columns, strict=True))
    ]
    _require_room(problem, axes)
    mean, scale = (0.0, 1.0) if problem.classes else mean_and_deviation(problem.target, problem.weights)
    standardised = replace(problem, target=(problem.target - mean) / (scale or 1.0), weights=_as_evidence(problem))
    pairs, signs = params.named_pairs(problem.schema), params.signs(problem.schema)

    sample = standardised.take(_sampled_rows(problem))
    posterior = _posterior_of(sample, learns=True)
    learn_effects(sample, axes, posterior, pairs)
    if sample.rows < problem.rows:
        posterior = _on_all_rows(posterior, standardised)
    weed(posterior, spared={*(pairs or ()), *((term,) for term in signs)})
    # The answer is to be the mean, of which outliers are a part.
    posterior.trust_all_rows()
    _converge(posterior)
    tables = _final_tables(posterior, signs)

    factor = scale * _without_entities(posterior)
    model = _centred_model(problem, tables, mean + factor * posterior.base, factor)
    return fit_of(model, problem)


def _require_room(problem: Problem, axes: list[Axis]) -> None:
    lines = loss_for(problem.classes).lines
    values = lines * (sum(axis.size for axis in axes) + MOST_FOUND_PAIRS * _CELLS_OF_A_PAIR)
    if values > _MOST_VALUES:
        cause = f"An additive model of {len(axes):,} terms and {problem.classes:,} classes would be too large."
        advice = advise("Leave columns out, or use another algorithm.", ignore=None, algorithm=None)
        raise InputError("model_too_large", cause, advice=advice)
    by_row = 1.5 * len(axes) + 2 * MOST_FOUND_PAIRS + 16 * lines
    in_priors = 3 * sum(axis.size**2 for axis in axes if axis.kind == "curve")
    require_memory((problem.rows * by_row + in_priors + 24 * values) * NUMBER, "Fitting the curves", FEWER_CELLS)


def _as_evidence(problem: Problem) -> Floats:
    """The weights as counts of independent rows. Copies tell no more than one of them does."""
    groups = problem.ties.groups if problem.ties.entities is None else None
    independent = 1.0 if groups is None else len(np.unique(groups)) / problem.rows
    return problem.weights * (independent / weight_of_one_row(problem))


def _sampled_rows(problem: Problem) -> Ints | slice:
    """A rare class keeps all its rows. That changes only the base, which is fitted again."""
    cells = len(problem.columns) * loss_for(problem.classes).lines
    most = int(np.clip(_SAMPLED_CELLS // cells, _FEWEST_SAMPLED, _MOST_SAMPLED))
    if problem.rows <= most:
        return slice(None)
    counts = np.bincount(problem.labels)
    chances = np.maximum(most / problem.rows, most / (4 * len(counts) * np.maximum(counts, 1)))
    return np.flatnonzero(np.random.default_rng(problem.seed).random(problem.rows) < chances[problem.labels])


def _posterior_of(problem: Problem, learns: bool) -> Posterior:
    target = problem.labels if problem.classes else problem.target
    return Posterior(loss_for(problem.classes), target, problem.weights, problem.seed, learns)


def _on_all_rows(sampled: Posterior, problem: Problem) -> Posterior:
    axes = list({axis for effect in sampled.effects if not is_of_entities(effect) for axis in effect.grid.axes})
    each_placed = run_each(lambda axis: Placed.of(axis, problem.columns[axis.term]), axes, True)
    placed = dict(zip(axes, each_placed, strict=True))
    for effect in sampled.effects:
        if is_of_entities(effect):
            assert problem.ties.entities is not None
            effect.grid = Grid.of_codes(problem.ties.entities)
            effect.prior = replace(effect.prior, spectra=np.ones((1, effect.grid.size)))
            effect.amounts = np.zeros((effect.grid.size, sampled.lines))
        else:
            effect.grid = Grid(*(placed[axis] for axis in effect.grid.axes))
    posterior = _posterior_of(problem, learns=False)
    posterior.take_over(sampled.effects, sampled.noise)
    _converge(posterior)
    return posterior


def _converge(posterior: Posterior) -> None:
    small = max(_SMALL_GAIN, _SMALL_BY_ROW * len(posterior.target))
    for _ in range(_LAST_STEPS):
        if posterior.improve(_LAST_PASSES, with_draws=False) < small or not posterior.loss.can_separate:
            break


def _final_tables(posterior: Posterior, signs: dict[int, float]) -> dict[Effect, Floats]:
    """Those of the monotone terms are put right first, and the others are then fitted around them."""
    effects = [effect for effect in posterior.effects if not is_of_entities(effect)]
    bound = {effect: posterior.table_of(effect).copy() for effect in effects if signs.keys() & set(effect.terms)}
    if bound:
        weighed = {effect.terms: _weighed(effect.grid, table, posterior.weights) for effect, table in bound.items()}
        make_monotone(weighed, signs)
        for effect, table in bound.items():
            posterior.freeze(effect, table)
        _converge(posterior)
    tables = {effect: bound[effect] if effect in bound else posterior.table_of(effect) for effect in effects}
    for pair in (effect for effect in effects if len(effect.terms) == 2 and effect not in bound):
        purify(pair, posterior.weights, tables)
    return tables


def _weighed(grid: Grid, table: Floats, weights: Floats) -> Weighed:
    """Its values are a view of the table, which changes with them."""
    return Weighed(grid.axes, table.reshape(grid.shape), grid.sums(weights).reshape(grid.shape))


def _without_entities(posterior: Posterior) -> float:
    """Take their levels out, since a new entity has none. Gives the factor by which the scores then shrink."""
    effects = list(filter(is_of_entities, posterior.effects))
    posterior.remove(effects)
    variance = sum(float(effect.variances[0]) for effect in effects)
    return 1 / math.sqrt(1 + _ATTENUATION * variance) if posterior.loss.can_separate else 1.0


def _centred_model(problem: Problem, found: dict[Effect, Floats], base: Floats, factor: float) -> AdditiveModel:
    """Each table has a mean of 0 over the rows, which is also what a gap gets that training never had."""
    tables, supports = [], []
    for effect, values in found.items():
        grid = effect.grid
        mass = grid.sums(problem.counts)
        mean = mass @ values / mass.sum()
        values, base = factor * (values - mean), base + factor * mean
        errors = None
        if len(grid.axes) == 1:
            values[-1] *= mass[-1] > 0
            errors = factor * effect.errors()
        tables.append(Table(grid.axes, values.reshape(*grid.shape, -1)))
        supports.append(Support(mass.reshape(grid.shape), errors))
    return AdditiveModel(problem.schema, Sum(tables, base), link_for(problem.classes), supports)
