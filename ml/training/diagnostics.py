"""Warnings about a trained model, each with what to try next."""

import math
from collections.abc import Iterator

import numpy as np

from ml.base.arrays import Ints
from ml.base.messages import Notice, advise, counted, notice, quote
from ml.evaluation.metrics import Metrics, measure
from ml.evaluation.resampling import hold_out
from ml.models.kinds import algorithms
from ml.models.model import Model
from ml.models.params import Shape
from ml.models.problem import no_progress
from ml.training.candidates import probe
from ml.training.examples import Examples
from ml.training.options import TrainingOptions
from ml.training.pipeline import Recipe, predict_held_out

_ONE_SIDED_95 = 1.645
_ROWS_FOR_STEPS = 1000
_OVERFIT_ACCURACY, _OVERFIT_R2 = 0.1, 0.15
# A feature gives the target away if, alone, it leaves less than this share of the baseline's error.
_LEAK_ERRORS, _LEAK_VARIANCE = 0.05, 0.01
_LEAK_SUSPECTS, _LEAK_FEWEST_ROWS, _LEAK_MOST_ROWS = 3, 30, 20_000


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


def generalisation(recipe: Recipe, examples: Examples, training: Metrics, unseen: Metrics) -> Iterator[Notice]:
    request, rows = recipe.request, unseen["rows"]
    if examples.classes:
        accuracy, baseline = unseen["accuracy"], unseen["baseline_accuracy"]
        beats = _clearly_above(accuracy, baseline, rows)
        # Whoever shifts the balance trades accuracy for the rare classes on purpose.
        if request.class_weight or request.oversample or request.threshold is not None:
            rarest = np.bincount(examples.target.astype(np.int64)).min() * rows / len(examples.target)
            beats |= _clearly_above(
                unseen["balanced_accuracy"], 1 / len(examples.classes), 2 * len(examples.classes) * rarest
            )
        shortfall = f"accuracy is {accuracy:.1%}, and always predicting the commonest class gets {baseline:.1%}"
        # A model that does no better than the baseline on its own rows has memorised nothing.
        gap = training["accuracy"] - max(accuracy, baseline)
        overfits = gap > _OVERFIT_ACCURACY and _clearly_above(training["accuracy"], accuracy, rows)
        contrast = f"Accuracy is {training['accuracy']:.1%} on the training rows but {accuracy:.1%} on unseen ones"
    else:
        beats = unseen["rmse"] < 0.99 * unseen["baseline_rmse"]
        shortfall = f"RMSE is {unseen['rmse']:.4g}, and always predicting the mean gets {unseen['baseline_rmse']:.4g}"
        overfits = (training["r2"] or 0.0) - max(unseen["r2"] or 0.0, 0.0) > _OVERFIT_R2
        contrast = f"RMSE is {training['rmse']:.4g} on the training rows but {unseen['rmse']:.4g} on unseen ones"
    if not beats:
        ranks = (
            (unseen.get("auc") or 0.0) > 0.7
            and len(examples.classes) == 2
            and rows >= 100
            and request.threshold is None
        )
        tested = counted(rows, "unseen row")
        cause = f"The model is not clearly better than the baseline: on {tested} its {shortfall}."
        if ranks:
            advice = advise('It does rank the rows, so try a threshold such as "f1".', threshold="f1")
            yield notice("no_better_than_baseline", cause, advice=advice)
        else:
            yield notice("no_better_than_baseline", f"{cause} Add rows or more telling columns.")
    if overfits and (cure := algorithms()[recipe.algorithm].against_overfitting):
        advice = advise(f"{cure}, use fewer features, or add rows.", params=None, features=None)
        yield notice("overfitting", f"{contrast}.", advice=advice)


def _clearly_above(share: float, baseline: float, rows: float) -> bool:
    return share - baseline > _ONE_SIDED_95 * math.sqrt(baseline * (1 - baseline) / rows)


def leaks(request: TrainingOptions, examples: Examples, training: Metrics, ranked: list[str]) -> Iterator[Notice]:
    """Tries the most important features alone, in a tree, on rows that the tree has not seen."""
    rows = len(examples.target)
    if len(ranked) < 2 or rows < _LEAK_FEWEST_ROWS or _error_left(training) > 0.2:
        return
    sample = np.sort(np.random.default_rng(request.seed).permutation(rows)[:_LEAK_MOST_ROWS])
    shape = Shape(request.task or "classification", len(sample), [])
    recipe = Recipe(*probe(shape), TrainingOptions(target=request.target))
    for name in ranked[:_LEAK_SUSPECTS]:
        alone = examples.only([name]).take(sample)
        tested = np.flatnonzero(hold_out(alone.target, 0.4, request.seed, bool(alone.classes)))
        if not len(tested):
            return
        held = predict_held_out(recipe, alone, [tested], no_progress)
        found = measure(alone.target[tested], alone.weights[tested], held.outputs, held.decisions)
        if _error_left(found) < (_LEAK_ERRORS if alone.classes else _LEAK_VARIANCE):
            cause = f"{quote(name)} alone predicts the target almost perfectly."
            advice = advise("If it is known only after the outcome, or is made from it, put it in ignore.", ignore=name)
            yield notice("target_leak", cause, name, advice=advice)


def _error_left(metrics: Metrics) -> float:
    """As a share of the baseline's."""
    if "accuracy" in metrics:
        baseline = 1 - metrics["baseline_accuracy"]
        return (1 - metrics["accuracy"]) / baseline if baseline > 0 else 1.0
    return 1 - (metrics["r2"] or 0.0)
