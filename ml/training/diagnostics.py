"""Warnings about a trained model, each with what to try next."""

import math
from collections.abc import Iterator

import numpy as np

from ml.base.arrays import Ints
from ml.base.messages import Notice, advise, counted, notice, quote
from ml.evaluation.metrics import Metrics
from ml.models.kind import Algorithm
from ml.models.model import Model
from ml.training.examples import Examples
from ml.training.options import TrainingOptions

_ONE_SIDED_95 = 1.645
_ROWS_FOR_STEPS = 1000
_OVERFIT_ACCURACY, _OVERFIT_R2 = 0.1, 0.15
# A model ranks the rows usefully above this AUC, if it was measured on so many.
_USEFUL_AUC, _ROWS_FOR_AUC = 0.7, 100


def rough_calibration(request: TrainingOptions, rows: int) -> Iterator[Notice]:
    if request.calibration in ("binning", "isotonic") and rows < _ROWS_FOR_STEPS:
        cause = f"On {counted(rows, 'row')}, {request.calibration} is coarse, and may answer exactly 0 or 1."
        yield notice("rough_calibration", cause, advice=advise("Use platt.", calibration="platt"))


def one_class_predicted(model: Model, training: Metrics, decisions: Ints | None) -> Iterator[Notice]:
    if decisions is not None and decisions.min() == decisions.max():
        ranks = len(model.classes) == 2 and (training["auc"] or 0.5) > 0.5
        words = 'If the other classes matter, try class_weight "balanced", or'
        if ranks:
            article = "a" if model.threshold is None else "another"
            advice = advise(f"{words} {article} threshold.", class_weight="balanced", threshold=None)
        else:
            advice = advise(f"{words} less pruning or penalty.", class_weight="balanced", params=None)
        cause = f"The model predicts {quote(model.classes[decisions[0]])} for every training row."
        yield notice("single_class_predicted", cause, advice=advice)


def no_better_than_baseline(request: TrainingOptions, examples: Examples, unseen: Metrics) -> Iterator[Notice]:
    if _beats_baseline(request, examples, unseen):
        return
    if examples.classes:
        accuracy, baseline = unseen["accuracy"], unseen["baseline_accuracy"]
        shortfall = f"accuracy is {accuracy:.1%}, and always predicting the commonest class gets {baseline:.1%}"
    else:
        shortfall = f"RMSE is {unseen['rmse']:.4g}, and always predicting the mean gets {unseen['baseline_rmse']:.4g}"
    tested = counted(unseen["rows"], "unseen row")
    cause = f"The model is not clearly better than the baseline: on {tested} its {shortfall}."
    ranks = (unseen.get("auc") or 0.0) > _USEFUL_AUC and unseen["rows"] >= _ROWS_FOR_AUC
    if ranks and len(examples.classes) == 2 and request.threshold is None:
        advice = advise('It does rank the rows, so try a threshold such as "f1".', threshold="f1")
        yield notice("no_better_than_baseline", cause, advice=advice)
    else:
        yield notice("no_better_than_baseline", f"{cause} Add rows or more telling columns.")


def _beats_baseline(request: TrainingOptions, examples: Examples, unseen: Metrics) -> bool:
    if not examples.classes:
        return unseen["rmse"] < 0.99 * unseen["baseline_rmse"]
    if _clearly_above(unseen["accuracy"], unseen["baseline_accuracy"], unseen["rows"]):
        return True
    # Whoever shifts the balance trades accuracy for the rare classes on purpose.
    if request.class_weight or request.oversample or request.threshold is not None:
        classes = len(examples.classes)
        rows_of_rarest = np.bincount(examples.labels).min() * unseen["rows"] / len(examples.target)
        return _clearly_above(unseen["balanced_accuracy"], 1 / classes, 2 * classes * rows_of_rarest)
    return False


def overfitting(algorithm: Algorithm, training: Metrics, unseen: Metrics) -> Iterator[Notice]:
    # A model that does no better than the baseline on its own rows has memorised nothing, so gaps are measured to that.
    if "accuracy" in unseen:
        own, other = training["accuracy"], unseen["accuracy"]
        gap = own - max(other, unseen["baseline_accuracy"])
        overfits = gap > _OVERFIT_ACCURACY and _clearly_above(own, other, unseen["rows"])
        cause = f"Accuracy is {own:.1%} on the training rows but {other:.1%} on unseen ones."
    else:
        gap = (training["r2"] or 0.0) - max(unseen["r2"] or 0.0, 0.0)
        overfits = gap > _OVERFIT_R2
        cause = f"RMSE is {training['rmse']:.4g} on the training rows but {unseen['rmse']:.4g} on unseen ones."
    if overfits and algorithm.against_overfitting:
        words = f"{algorithm.against_overfitting}, use fewer features, or add rows."
        yield notice("overfitting", cause, advice=advise(words, params=None, features=None))


def _clearly_above(share: float, baseline: float, rows: float) -> bool:
    standard_error = math.sqrt(baseline * (1 - baseline) / rows)
    return share - baseline > _ONE_SIDED_95 * standard_error
