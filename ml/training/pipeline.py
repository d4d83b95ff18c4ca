"""Everything that is fitted, in one function, so that an evaluation can repeat all of it inside each fold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.base.memory import each_that_fits, require_memory, storing_bytes
from ml.features.schema import Feature, Schema
from ml.features.terms import Terms
from ml.models.kinds import algorithms
from ml.models.model import Model
from ml.models.params import Params
from ml.models.problem import Fit, Problem, Progress, Validation, no_progress, stage
from ml.training.balance import rebalance
from ml.training.examples import Examples, useful_features
from ml.training.options import TrainingOptions
from ml.training.tuning import fit_calibrator, tune_threshold

_PARALLEL_ROWS = 500


@dataclass(frozen=True)
class Recipe:
    algorithm: str
    params: Params
    request: TrainingOptions
    validation: Examples | None = None


class HeldOut(NamedTuple):
    """Predictions for rows that the model had not seen. `unlearned` counts those whose class it had not seen either."""

    rows: Ints
    outputs: Floats
    decisions: Ints | None
    unlearned: int


def fit_model(
    recipe: Recipe, examples: Examples, features: list[Feature], progress: Progress = no_progress, trial: bool = False
) -> tuple[Model, Fit]:
    """`features` are the useful ones among these examples."""
    request, inputs = recipe.request, Schema(features)
    tuned = request.calibration is not None or not isinstance(request.threshold, float | None)
    weights, factors = rebalance(examples, request)
    columns = [examples.features[name].values for name in inputs.names]
    terms, unseen = Terms.fit(inputs, columns, examples.target, weights), recipe.validation
    problem = Problem(
        terms.schema,
        terms.columns(columns),
        examples.target,
        weights,
        len(examples.classes),
        request.seed,
        Validation(terms.matrix(unseen.matrix(inputs)), unseen.target, unseen.weights) if unseen else None,
        stage(progress, 0.0, 0.2 if tuned else 1.0),
        rebalanced=factors is not None,
        trial=trial,
    )
    fit = algorithms()[recipe.algorithm].fit(problem, recipe.params)
    threshold = request.threshold if isinstance(request.threshold, float) else None
    model = Model(terms, request.target, examples.classes, problem.tie_order, fit.predictor, None, threshold)
    return _tune(model, recipe, examples, stage(progress, 0.2, 1.0)) if tuned else model, fit


def require_room_to_store(fit: Fit) -> None:
    require_memory(storing_bytes(fit.stored_characters), "Storing the model", "Make it simpler")


def _tune(model: Model, recipe: Recipe, examples: Examples, progress: Progress) -> Model:
    request, rows = recipe.request, len(examples.target)
    plain = replace(recipe, request=request.model_copy(update={"calibration": None, "threshold": None}))
    held = predict_held_out(plain, examples, examples.folds(5 if rows <= 20_000 else 3, request.seed), progress)
    outputs, target, weights = held.outputs, examples.target[held.rows], examples.weights[held.rows]
    if request.calibration:
        examples.require_room_for_outputs(rows, copies=4)
        calibrator = fit_calibrator(request.calibration, outputs, target, weights)
        model, outputs = replace(model, calibrator=calibrator), calibrator.apply(outputs)
    if not isinstance(request.threshold, float | None):
        model = replace(model, threshold=tune_threshold(request.threshold, outputs[:, 1], target == 1, weights))
    return model


def predict_held_out(recipe: Recipe, examples: Examples, folds: list[Ints], progress: Progress) -> HeldOut:
    """For each fold, fit on the other rows and predict its own."""
    alone = len(folds) == 1
    # Each fold's outputs, and all of them joined.
    examples.require_room_for_outputs(sum(map(len, folds)), copies=2)

    def predict_fold(rows: Ints) -> HeldOut:
        others = examples.take(np.delete(np.arange(len(examples.target)), rows))
        return _predict_fold(recipe, others, examples.take(rows), rows, progress if alone else no_progress)

    parts = []
    for part in each_that_fits(predict_fold, folds, not alone and len(examples.target) > _PARALLEL_ROWS):
        parts.append(part)
        progress(len(parts) / len(folds))
    rows, outputs, decisions, unlearned = zip(*parts, strict=True)
    decided = np.concatenate(decisions) if examples.classes else None
    return HeldOut(np.concatenate(rows), np.concatenate(outputs), decided, sum(unlearned))


def _predict_fold(recipe: Recipe, fitting: Examples, testing: Examples, rows: Ints, progress: Progress) -> HeldOut:
    classes = len(fitting.classes)
    present = np.flatnonzero(np.bincount(fitting.target.astype(np.int64))) if classes else np.zeros(1, np.int64)
    outputs, decisions = np.zeros((len(rows), classes or 1)), None
    if np.ptp(fitting.target) > 0 and (features := useful_features(fitting.features, [])):
        validation = recipe.validation and recipe.validation.with_classes(present)
        model, _ = fit_model(
            replace(recipe, validation=validation), fitting.with_classes(present), features, progress, trial=True
        )
        own = testing.outputs(model)
        outputs[:, present], decisions = own, present[model.decide(own)] if classes else None
    elif classes:
        # Without this fold there is nothing to learn but the shares of the classes.
        outputs[:] = np.bincount(fitting.target.astype(np.int64), fitting.weights, classes) / fitting.weights.sum()
        decisions = outputs.argmax(axis=1)
    else:
        outputs[:] = np.average(fitting.target, weights=fitting.weights)
    return HeldOut(rows, outputs, decisions, int(np.isin(testing.target, present, invert=True).sum()) if classes else 0)
