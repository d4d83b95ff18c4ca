"""Warnings about a trained model, each with what to try next."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from ml.base.arrays import Floats, Ints
from ml.base.messages import Notice, advise, counted, notice, quote
from ml.evaluation.metrics import Metrics
from ml.evaluation.yardstick import Yardstick
from ml.models.kind import Algorithm
from ml.models.model import Model
from ml.training.examples import Examples
from ml.training.options import TrainingOptions
from ml.training.unseen import Evidence

_CONFIDENCE = 0.95
_ROWS_FOR_STEPS = 1000
# Shares of a constant's squared error: of the probabilities, and of the values.
_OVERFIT_BRIER, _OVERFIT_R2 = 0.25, 0.15


def rough_calibration(request: TrainingOptions, rows: int) -> Iterator[Notice]:
    if request.calibration in ("binning", "isotonic") and rows < _ROWS_FOR_STEPS:
        cause = f"On {counted(rows, 'row')}, {request.calibration} is coarse, and may answer exactly 0 or 1."
        yield notice("rough_calibration", cause, advice=advise("Use platt.", calibration="platt"))


def one_class_predicted(model: Model, training: Metrics, decisions: Ints | None) -> Iterator[Notice]:
    if decisions is None or decisions.min() < decisions.max():
        return
    cause = f"The model predicts {quote(model.classes[decisions[0]])} for every training row."
    if (training["auc"] or 0.5) <= 0.5:
        advice = advise("Try less pruning or penalty, or more telling columns.", params=None, features=None)
    elif len(model.classes) > 2:
        cause, advice = f"{cause} Its probabilities do differ, so use those to find the rarer classes.", None
    elif model.threshold is None:
        cause = f"{cause} Its probabilities do differ, but none passes 50%, as is usual with a rare class."
        advice = advise('To single out the likeliest rows, set a threshold such as "f1".', threshold="f1")
    else:
        advice = advise("Its probabilities do differ, so try another threshold.", threshold=None)
    yield notice("single_class_predicted", cause, advice=advice)


def no_better_than_baseline(
    request: TrainingOptions, unseen: Evidence, class_weights: list[float] | None
) -> Iterator[Notice]:
    metrics, yardsticks = unseen.metrics, [unseen.yardstick]
    is_shifted = class_weights is not None and not unseen.is_calibrated
    if is_shifted:
        # Its probabilities are too high for the rare classes on purpose, so it may also win on the terms it was given.
        yardsticks.append(unseen.yardstick.rebalanced(np.array(class_weights)))
    lead = max(yardstick.best_lead_over_baseline(unseen.outputs) for yardstick in yardsticks)
    clear = _clear_lead(metrics)
    ranks = (metrics.get("auc") or 0.5) - 0.5 > clear * metrics["standard_error"].get("auc", np.inf)
    # On few rows, a clear ranking shows that a lower loss is no accident.
    if lead > clear or (ranks and (lead > 0 or is_shifted)):
        return
    verdict = "worse than" if lead < -clear else "not clearly better than"
    shortfall = _shortfall(metrics, yardsticks[-1], unseen.outputs, is_shifted)
    cause = f"The model is {verdict} the baseline: on {counted(metrics['rows'], 'unseen row')} its {shortfall}."
    if ranks and not request.calibration:
        advice = advise('It does rank the rows, so try the calibration "platt".', calibration="platt")
        yield notice("no_better_than_baseline", cause, advice=advice)
    elif lead < -clear:
        yield notice("no_better_than_baseline", f"{cause} Make it simpler, or add rows or more telling columns.")
    else:
        yield notice("no_better_than_baseline", f"{cause} Add rows or more telling columns.")


def _shortfall(metrics: Metrics, yardstick: Yardstick, outputs: Floats, is_shifted: bool) -> str:
    if "rmse" in metrics:
        return f"RMSE is {metrics['rmse']:.4g}, and always predicting the mean gets {metrics['baseline_rmse']:.4g}"
    metric, name = ("brier", "Brier score") if metrics["log_loss"] is None else ("log_loss", "log-loss")
    own, constant = (yardstick.mean(metric, one) for one in (outputs, yardstick.baseline))
    weighted = " with the classes reweighted" if is_shifted else ""
    return f"{name}{weighted} is {own:.4g}, and always giving the classes' shares gets {constant:.4g}"


def overfitting(algorithm: Algorithm, examples: Examples, training: Metrics, unseen: Metrics) -> Iterator[Notice]:
    # A model that does no better than the baseline on its own rows has memorised nothing, so gaps are measured to that.
    if examples.classes:
        shares, own, other = examples.constant(), training["brier"], unseen["brier"]
        constant = float(1.0 - shares @ shares) / (2.0 if len(shares) == 2 else 1.0)
        is_clear = other - own > _clear_lead(unseen) * unseen["standard_error"]["brier"]
        overfits = is_clear and min(other, constant) - own > _OVERFIT_BRIER * constant
        cause = f"The Brier score is {own:.3g} on the training rows but {other:.3g} on unseen ones."
    else:
        error, spread = unseen["rmse"], training["baseline_rmse"]
        unseen_r2 = 1.0 - (error / spread) ** 2 if error < spread else 0.0
        overfits = (training["r2"] or 0.0) - unseen_r2 > _OVERFIT_R2
        cause = f"RMSE is {training['rmse']:.4g} on the training rows but {error:.4g} on unseen ones."
    if overfits and algorithm.against_overfitting:
        words = f"{algorithm.against_overfitting}, use fewer features, or add rows."
        yield notice("overfitting", cause, advice=advise(words, params=None, features=None))


def _clear_lead(unseen: Metrics) -> float:
    """In standard errors, for a one-sided test."""
    return float(stdtrit(max(unseen["rows"] - 1, 1), _CONFIDENCE))
