"""Fitting calibrators and thresholds to scores that a model gave rows that it had not seen."""

import numpy as np

from ml.base.arrays import Flags, Floats
from ml.evaluation.calibration import Calibrator, Curve, Method, log_odds
from ml.evaluation.metrics import last_of_each_bin
from ml.evaluation.ranking import counts_above
from ml.models.linear.likelihood import plain_likelihood
from ml.models.linear.solvers.newton import newton
from ml.models.linear.solvers.objective import Objective
from ml.models.problem import no_progress
from ml.training.options import Costs

_MOST_BINS, _ROWS_PER_BIN = 10, 10


def fit_calibrator(method: Method, probabilities: Floats, labels: Floats, weights: Floats) -> Calibrator:
    fit = {"platt": _platt, "binning": _bins, "isotonic": _isotonic}[method]
    # With two classes, one curve is enough: the second's.
    class_count = probabilities.shape[1]
    classes = [1] if class_count == 2 else range(class_count)
    return Calibrator(method, [fit(probabilities[:, label], labels == label, weights) for label in classes])


def _platt(chances: Floats, happened: Flags, weights: Floats) -> Curve:
    """Platt's targets lie just inside 0 and 1, so each row counts partly as both."""
    weights = weights / min(weights.mean(), 1.0)
    yes, no = weights[happened].sum(), weights[~happened].sum()
    targets = np.where(happened, (yes + 1) / (yes + 2), 1 / (no + 2))
    scores, sides = np.tile(log_odds(chances), 2), np.repeat([True, False], len(chances))
    likelihood = plain_likelihood(scores[None], sides, np.concatenate([weights * targets, weights * (1 - targets)]))
    # The faint ridge matters only when the scores hardly vary.
    objective = Objective(likelihood, free=np.ones((1, 2), bool), l2=1e-6)
    intercept, slope = newton(objective, np.zeros(2), 100, no_progress).point
    if slope < 0:
        # By chance, a weak model's held-out scores can point the wrong way. It is flattened, never turned over.
        slope, intercept = 0.0, log_odds(np.average(targets, weights=weights))
    return Curve(np.array([slope]), np.array([intercept]))


def _bins(chances: Floats, happened: Flags, weights: Floats) -> Curve:
    """Equal weight in each bin, as far as ties allow. Edges lie midway between scores."""
    values, value_of = np.unique(chances, return_inverse=True)
    count = min(max(len(chances) // _ROWS_PER_BIN, 2), _MOST_BINS)
    lasts = last_of_each_bin(np.bincount(value_of, weights), count)
    edges = (values[lasts] + values[lasts + 1]) / 2
    bin_of_row = np.searchsorted(lasts, value_of)
    rates = np.bincount(bin_of_row, weights * happened) / np.bincount(bin_of_row, weights)
    return Curve(edges, rates)


def _isotonic(chances: Floats, happened: Flags, weights: Floats) -> Curve:
    values, value_of = np.unique(chances, return_inverse=True)
    totals = np.bincount(value_of, weights)
    from scipy.optimize import isotonic_regression  # Slow to import, and seldom needed.

    fitted = isotonic_regression(np.bincount(value_of, weights * happened) / totals, weights=totals)
    corners = np.union1d(fitted.blocks[:-1], fitted.blocks[1:] - 1)
    return Curve(values[corners], np.clip(fitted.x[corners], 0.0, 1.0))


def tune_threshold(goal: str | Costs, chances: Floats, positive: Flags, weights: Floats) -> float:
    """The best threshold, midway between two scores. A row is positive from there up."""
    scores, false, true = counts_above(chances, positive, weights)
    if isinstance(goal, Costs):
        merit = goal.false_negative * true - goal.false_positive * false
    elif goal == "f1":
        merit = true / (true + false + true[-1])
    else:
        merit = true / true[-1] - false / false[-1]
    best = int(np.argmax(merit))
    takes_every_row = best + 1 == len(scores)
    above = min(scores[best], 1.0)
    below = 0.0 if takes_every_row else scores[best + 1]
    middle = float(above + below) / 2
    # Between neighbouring doubles, the middle may round down to the score that must stay negative.
    return middle if middle > below or takes_every_row else float(np.nextafter(below, 2.0))
