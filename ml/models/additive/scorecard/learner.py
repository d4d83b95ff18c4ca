"""Fitting a scorecard: bins, their weights of evidence, a logistic regression on those, and whole points."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from ml.base.arrays import Floats, Ints
from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.base.threads import run_each
from ml.models.additive.facts import fit_of
from ml.models.additive.model import AdditiveModel, Scale, Support
from ml.models.additive.params import ScorecardParams
from ml.models.additive.scorecard.binning import Counts, Rules, bins_of_levels, bins_of_numbers
from ml.models.additive.scorecard.edges import round_edges
from ml.models.linear.likelihood import plain_likelihood
from ml.models.problem import Fit, Problem
from ml.models.tables import Axis, Table
from ml.models.worth import weight_of_one_row

_FOLDS = 5
# A feature's own weights of evidence are a fair guess, so its coefficient is drawn towards this, with that spread.
_USUAL_COEFFICIENT, _SPREAD = 0.5, 0.5
# In log-likelihood, on rows that its bins had not seen: what a feature must gain by itself to be on the card.
_LEAST_GAIN = 0.5
_PARALLEL_ROWS = 20_000


@dataclass(frozen=True)
class _Feature:
    """`bin_of` has each piece's bin, and last that of the gaps. `unseen` is each row's log-odds ratio, out of fold."""

    pieces: Axis
    piece_of: Ints
    bin_of: Ints
    log_odds_ratios: Floats
    unseen: Floats

    @property
    def axis(self) -> Axis:
        known = self.bin_of[:-1]
        if self.pieces.kind == "groups":
            return replace(self.pieces, points=known.astype(np.float64))
        return replace(self.pieces, points=self.pieces.points[np.diff(known) > 0])


def fit(problem: Problem, params: ScorecardParams) -> Fit:
    require_memory(4 * problem.rows * len(problem.columns) * NUMBER, "Binning the features", FEWER_CELLS)
    weights, signs = problem.weights / weight_of_one_row(problem), params.signs(problem.schema)
    fold_of = _folds(problem)

    def binned(term: int) -> _Feature:
        rules = Rules(params.max_bins, params.min_bin_share, signs.get(term, 0.0))
        return _binned(problem, term, weights, fold_of, rules)

    features = run_each(binned, range(len(problem.columns)), problem.rows > _PARALLEL_ROWS)
    problem.progress(0.7)
    features = [one for one in features if _gain(one.unseen, problem.target, weights) > _LEAST_GAIN]
    scale = Scale(**params.points.model_dump())
    coefficients = _coefficients([one.unseen for one in features], problem.target, weights)
    points = [
        np.round(factor * one.log_odds_ratios / scale.unit) for one, factor in zip(features, coefficients, strict=True)
    ]
    card = [(one, own) for one, own in zip(features, points, strict=True) if own.any()] or [_blank(problem)]
    return fit_of(_with_base_points(problem, card, scale), problem)


def _folds(problem: Problem) -> Ints:
    """Entities stay together. Time is left aside, since every row needs a fold and the bins do not foretell."""
    fold_of = np.zeros(problem.rows, np.int64)
    for fold, rows in enumerate(replace(problem.ties, times=None).folds(problem.target, _FOLDS, problem.seed)):
        fold_of[rows] = fold
    return fold_of


def _pieces(problem: Problem, term: int) -> Axis:
    feature = problem.schema.features[term]
    if feature.levels:
        return Axis(term, "groups", np.arange(len(feature.levels), dtype=np.float64))
    return Axis(term, "steps", round_edges(feature, problem.columns[term]))


def _binned(problem: Problem, term: int, weights: Floats, fold_of: Ints, rules: Rules) -> _Feature:
    """Bins are fitted to the target, so on their own rows even noise seems to tell. Each fold gets the others' bins."""
    pieces = _pieces(problem, term)
    piece_of = pieces.place(problem.columns[term])[0].astype(np.int64)
    cells, size = fold_of * pieces.size + piece_of, _FOLDS * pieces.size
    rows, events = (np.bincount(cells, side, size).reshape(_FOLDS, -1) for side in (weights, weights * problem.target))
    whole = Counts(rows.sum(axis=0), events.sum(axis=0))
    by_fold = []
    for fold in range(_FOLDS):
        others = Counts(np.maximum(whole.rows - rows[fold], 0.0), np.maximum(whole.events - events[fold], 0.0))
        bin_of, ratios = _bins_and_ratios(pieces, others, rules)
        by_fold.append(ratios[bin_of])
    bin_of, ratios = _bins_and_ratios(pieces, whole, rules)
    return _Feature(pieces, piece_of, bin_of, ratios, unseen=np.array(by_fold)[fold_of, piece_of])


def _bins_and_ratios(pieces: Axis, counts: Counts, rules: Rules) -> tuple[Ints, Floats]:
    """Here `least_rows` is a share of all the rows."""
    known = Counts(counts.rows[:-1], counts.events[:-1])
    rules = rules._replace(least_rows=rules.least_rows * counts.rows.sum())
    bin_of = (bins_of_levels if pieces.kind == "groups" else bins_of_numbers)(known, rules)
    bin_of = np.append(bin_of, bin_of.max() + 1)
    overall = counts.joined(np.zeros_like(bin_of)).log_odds()
    bins = counts.joined(bin_of)
    ratios = bins.log_odds() - overall
    # Gaps have no least share, nor has a feature's only other bin, so a few such rows count for little.
    evidence = bins.rows * expit(overall) * expit(-overall)
    is_small = bins.rows < rules.least_rows * (1 - 1e-12)
    return bin_of, np.where(is_small, ratios * evidence / (evidence + 1), ratios)


def _gain(values: Floats, target: Floats, weights: Floats) -> float:
    """About what a positive slope on these values gains in log-likelihood."""
    mean = np.average(target, weights=weights)
    centred = values - np.average(values, weights=weights)
    pull, bend = weights * centred @ (target - mean), mean * (1 - mean) * (weights @ centred**2)
    return max(float(pull), 0.0) ** 2 / float(2 * bend) if bend > 1e-12 else 0.0


def _coefficients(columns: list[Floats], target: Floats, weights: Floats) -> Floats:
    """None is negative, so a riskier bin never gets more points."""
    if not columns:
        return np.empty(0)
    likelihood, total = plain_likelihood(np.array(columns), target == 1, weights), weights.sum()

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, gradient = likelihood.loss_and_gradient(point[None])
        strays = np.append(0.0, point[1:] - _USUAL_COEFFICIENT) / _SPREAD
        return (loss + strays @ strays / 2) / total, (gradient[0] + strays / _SPREAD) / total

    start = np.append(likelihood.loss.best_intercepts(likelihood.target, weights), np.zeros(len(columns)))
    bounds = [(None, None), *[(0.0, None)] * len(columns)]
    found = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-7, "ftol": 1e-12}
    )
    return np.asarray(found.x[1:])


def _blank(problem: Problem) -> tuple[_Feature, Floats]:
    """Where no feature tells, the first carries the base points."""
    pieces = _pieces(problem, 0)
    bin_of = np.append(np.zeros(pieces.size - 1, np.int64), 1)
    piece_of, nothing = pieces.place(problem.columns[0])[0].astype(np.int64), np.zeros(2)
    return _Feature(pieces, piece_of, bin_of, nothing, nothing), nothing


def _with_base_points(problem: Problem, card: list[tuple[_Feature, Floats]], scale: Scale) -> AdditiveModel:
    """They make the mean risk right, and are shared among the features, so that a score is a plain sum of bins."""
    bins = [feature.bin_of[feature.piece_of] for feature, _ in card]
    totals = np.sum([points[own] for (_, points), own in zip(card, bins, strict=True)], axis=0)
    intercept = _intercept(scale.unit * totals, problem.target, problem.weights)
    each, left_over = divmod(round((intercept - scale.at_no_points) / scale.unit), len(card))
    tables, supports = [], []
    for place, ((feature, points), own) in enumerate(zip(card, bins, strict=True)):
        base_points = each + (place < left_over)
        # Adding 0 turns -0.0 into 0.0.
        tables.append(Table((feature.axis,), (points + base_points)[:, None] + 0.0))
        rows, events = Counts(problem.counts, problem.counts * problem.target).joined(own)
        padding = 0, len(points) - len(rows)
        supports.append(Support(np.pad(rows, padding), events=np.pad(events, padding)))
    return AdditiveModel.scorecard(problem.schema, tables, supports, scale)


def _intercept(scores: Floats, target: Floats, weights: Floats) -> float:
    reach = float(np.abs(scores).max()) + 100.0
    return float(brentq(lambda shift: weights @ (expit(scores + shift) - target), -reach, reach, xtol=1e-6))
