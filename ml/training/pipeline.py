"""Everything that is fitted, in one function, so that an evaluation can repeat all of it inside each fold."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Ints
from ml.base.memory import each_that_fits
from ml.features.schema import Feature
from ml.models.kind import Algorithm
from ml.models.model import Model
from ml.models.params import Params
from ml.models.problem import Fit, Problem, Progress, Validation, no_progress, stage
from ml.training.balance import rebalance
from ml.training.examples import Examples
from ml.training.held_out import HeldOut
from ml.training.options import TrainingOptions
from ml.training.screening import screen
from ml.training.terms import choose_terms
from ml.training.tuning import fit_calibrator, tune_threshold

_PARALLEL_ROWS = 500
# Above this, tuning takes three folds and not five.
_MANY_ROWS = 20_000
# The folds that stand in for ones too small to rank in. A small table is dealt out several times, for steadier figures.
_STRATIFIED_FOLDS, _MOST_DEALS, _FEW_ROWS = 5, 4, 200


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to fit a model. It holds its entry of the table of kinds, so that no fold looks that up."""

    name: str
    algorithm: Algorithm
    params: Params
    request: TrainingOptions
    validation: Examples | None = None


class Fitted(NamedTuple):
    model: Model
    fit: Fit
    # The factor by which each class's weight was raised, if any was.
    class_weights: list[float] | None
    seconds: float


def fit_model(
    recipe: Recipe, examples: Examples, features: list[Feature], progress: Progress = no_progress, trial: bool = False
) -> Fitted:
    """`features` are the useful ones among these examples."""
    started = time.perf_counter()
    request = recipe.request
    weights, class_weights = rebalance(examples, request)
    terms, columns = choose_terms(features, examples, recipe.algorithm, recipe.params, request)
    validation = None
    if unseen := recipe.validation:
        validation = Validation(terms.matrix(unseen.matrix(terms.inputs)), unseen.target, unseen.weights)
    problem = Problem(
        terms.schema,
        columns,
        examples.target,
        weights,
        len(examples.classes),
        request.seed,
        validation,
        stage(progress, 0.0, 0.2 if request.is_tuned else 1.0),
        plain_weights=examples.weights if class_weights else None,
        trial=trial,
        ties=examples.ties,
    )
    fit = recipe.algorithm.fit(problem, recipe.params.for_terms(len(features), len(columns)))
    model = Model(
        terms, request.target, examples.classes, problem.tie_order, fit.predictor, None, request.fixed_threshold
    )
    if request.is_tuned:
        model = _tune(model, recipe, examples, stage(progress, 0.2, 1.0))
    return Fitted(model, fit, class_weights, time.perf_counter() - started)


def _tune(model: Model, recipe: Recipe, examples: Examples, progress: Progress) -> Model:
    """With a calibrator and a threshold that are fitted to out-of-fold predictions."""
    request, rows = recipe.request, len(examples.target)
    untuned = replace(recipe, request=request.model_copy(update={"calibration": None, "threshold": None}))
    folds = examples.ties.folds(examples.target, 5 if rows <= _MANY_ROWS else 3, request.seed)
    held = _predict_folds(untuned, examples, folds, progress)
    outputs, target, weights = held.outputs, examples.target[held.rows], examples.weights[held.rows]
    if request.calibration:
        examples.require_room_for_outputs(rows, copies=4)
        calibrator = fit_calibrator(request.calibration, outputs, target, weights)
        model, outputs = replace(model, calibrator=calibrator), calibrator.apply(outputs)
    if not isinstance(request.threshold, float | None):
        model = replace(model, threshold=tune_threshold(request.threshold, outputs[:, 1], target == 1, weights))
    return model


def predict_held_out(
    recipe: Recipe, examples: Examples, folds: list[Ints], progress: Progress, last: HeldOut | None = None
) -> HeldOut:
    """For each fold, fit on the rows that it leaves to learn from, and predict its own. The `last` may be known."""
    held = _predict_folds(recipe, examples, folds, progress, last)
    if stratified := _stratified_folds(examples, folds, recipe.request.seed):
        return held._replace(stratified=_predict_folds(recipe, examples, stratified, no_progress))
    return held


def _stratified_folds(examples: Examples, folds: list[Ints], seed: int) -> list[Ints]:
    """None, unless most of the folds hold a single class, and larger ones can be had."""
    target = examples.target
    count = min(_STRATIFIED_FOLDS, len(target) // 2)
    if not examples.classes or not 2 <= count < len(folds):
        return []
    if 2 * sum(np.ptp(target[fold]) > 0 for fold in folds) >= len(folds):
        return []
    # Never many more fits than the folds themselves took.
    deals = min(math.ceil(len(folds) / (2 * count)), _MOST_DEALS) if len(target) <= _FEW_ROWS else 1
    return [fold for deal in range(deals) for fold in examples.ties.folds(target, count, seed + deal)]


def _predict_folds(
    recipe: Recipe, examples: Examples, folds: list[Ints], progress: Progress, last: HeldOut | None = None
) -> HeldOut:
    alone = len(folds) == 1
    # Each fold's outputs, and all of them joined.
    examples.require_room_for_outputs(sum(map(len, folds)), copies=2)

    def predict(rows: Ints) -> HeldOut:
        others = np.flatnonzero(examples.ties.learnable(rows, len(examples.target)))
        return predict_fold(recipe, examples, others, rows, progress if alone else no_progress)

    parts, unknown = [], folds[:-1] if last else folds
    for part in each_that_fits(predict, unknown, len(unknown) > 1 and len(examples.target) > _PARALLEL_ROWS):
        parts.append(part)
        progress(len(parts) / len(unknown))
    parts += [last] if last else []
    return HeldOut(
        rows=np.concatenate(folds),
        outputs=np.concatenate([part.outputs for part in parts]),
        decisions=np.concatenate([part.decisions for part in parts]) if examples.classes else None,
        sizes=[len(rows) for rows in folds],
        constants=np.concatenate([part.constants for part in parts]),
        unlearned=sum(part.unlearned for part in parts),
    )


def predict_fold(
    recipe: Recipe, examples: Examples, learned: Ints, rows: Ints, progress: Progress = no_progress
) -> HeldOut:
    fitting, testing = examples.take(learned), examples.take(rows)
    # The columns of the outputs that this fold can fill: its classes, or the one value.
    present = np.flatnonzero(np.bincount(fitting.labels)) if fitting.classes else np.zeros(1, np.int64)
    outputs = np.zeros((len(rows), len(fitting.classes) or 1))
    features = screen(fitting.features).features if np.ptp(fitting.target) > 0 else []
    if features:
        own_recipe = replace(recipe, validation=recipe.validation and recipe.validation.with_classes(present))
        model = fit_model(own_recipe, fitting.with_classes(present), features, progress, trial=True).model
        outputs[:, present] = own_outputs = testing.outputs(model)
        decisions = present[model.decide(own_outputs)] if fitting.classes else None
    else:
        outputs[:] = fitting.constant()
        decisions = outputs.argmax(axis=1) if fitting.classes else None
    unlearned = int(np.isin(testing.target, present, invert=True).sum()) if fitting.classes else 0
    return HeldOut(rows, outputs, decisions, [len(rows)], fitting.constant()[None], unlearned)
