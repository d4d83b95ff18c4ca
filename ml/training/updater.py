"""A new model from an old one and new rows alone."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from ml.base.memory import FEWER_CELLS, NUMBER, require_memory
from ml.base.messages import InputError, Notice, counted, notice, quote, quote_some
from ml.features.schema import UNSEEN, Feature, Schema
from ml.models.kinds import algorithms
from ml.models.model import Model
from ml.models.problem import Problem, Progress
from ml.models.profiles import with_more_rows
from ml.table.cells.columns import Column, Table
from ml.training.fit import require_room_to_store
from ml.training.gathering import gather_unseen
from ml.training.outcome import Outcome, Scores
from ml.training.wild import tamed_for_update


def update(
    parent: Model,
    algorithm: str,
    params: dict[str, Any],
    table: Table,
    weight: str | None,
    class_weights: list[float] | None,
    progress: Progress,
) -> Outcome:
    """The parent's calibration, threshold, class weights and intervals carry over."""
    started = time.perf_counter()
    notices: list[Notice] = []
    examples = gather_unseen(table, parent.target, weight, parent.classes, notices, "row")
    if count := int(np.count_nonzero(examples.target == UNSEEN)):
        detail = (
            f"The target of {counted(count, 'new row')} is none of {quote_some(parent.classes)}. "
            "An update cannot add a class: mend the labels, or train anew on all the rows."
        )
        raise InputError("unknown_class", detail)
    examples, ranges = tamed_for_update(examples, table, parent.inputs, notices)
    features = [_widened(feature, examples.features[feature.name], notices) for feature in parent.inputs.features]
    schema = Schema([replace(feature, range=ranges.get(feature.name)) for feature in features])
    weights = examples.weights * np.array(class_weights)[examples.labels] if class_weights else examples.weights
    require_memory(2 * len(weights) * len(schema.names) * NUMBER, "Encoding the new rows", FEWER_CELLS)
    matrix = examples.matrix(schema)
    terms = parent.terms.extended(schema, list(matrix.T))
    problem = Problem(
        terms.schema,
        list(terms.matrix(matrix).T.copy()),
        examples.target,
        weights,
        len(parent.classes),
        progress=progress,
        plain_weights=examples.weights if class_weights else None,
    )
    learner = algorithms()[algorithm]
    assert learner.update
    fit = learner.update(parent.predictor, problem, learner.params(**params))
    require_room_to_store(fit)
    intervals = parent.intervals and parent.intervals.for_levels(parent.terms.schema, terms.schema)
    model = replace(parent, terms=terms, predictor=fit.predictor, intervals=intervals)
    seconds = time.perf_counter() - started
    model = with_more_rows(model, examples.sample(schema))

    # The new rows are a fair test of the parent, until they are learned.
    before = examples.score(parent)[0]
    before["method"] = "prequential"
    if model.calibrator:
        message = "The calibration is still the one fitted to the first version. Train anew to renew it."
        notices.append(notice("calibration_kept", message))
    return Outcome(
        model=model,
        metrics=Scores(
            training=examples.score(model)[0], evaluation=before, validation=None, out_of_bag=None, shuffled=None
        ),
        importances=model.shares_by_input(fit.importances),
        facts=fit.facts,
        fit_seconds=seconds,
        notices=notices + fit.notices,
    )


def _widened(feature: Feature, column: Column, notices: list[Notice]) -> Feature:
    new = [level for level in column.levels if feature.code(level) == UNSEEN]
    if new:
        message = f"{quote(feature.name)} has {counted(len(new), 'new level')}, now learned: {quote_some(new)}."
        notices.append(notice("new_categories", message, feature.name, count=len(new)))
    had_missing = feature.had_missing or Feature.of(column).had_missing
    return replace(feature, levels=tuple(sorted([*feature.levels, *new])), had_missing=had_missing)
