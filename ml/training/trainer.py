"""From a table and a planned request to a model, with its metrics and warnings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from ml.algorithms import ALGORITHMS
from ml.evaluation.metrics import Metrics, measure
from ml.messages import Notice
from ml.model import Model
from ml.problem import Label, Problem, Progress, Validation, no_progress, stage
from ml.table.schema import Schema
from ml.table.table import Table
from ml.threads import run_each, spans
from ml.training.examples import Examples, gather, gather_unseen, useful_features
from ml.training.plan import Request, no_usable_feature, own_params


@dataclass(frozen=True)
class Trained(Generic[Request]):
    """`request` has every default filled in, so that it gives the same model again."""

    model: Model
    request: Request
    metrics: dict[str, Metrics | None]
    facts: dict[str, Any]
    fit_seconds: float
    notices: list[Notice]


def train(
    table: Table,
    request: Request,
    inherited: Sequence[Label] = (),
    progress: Progress = no_progress,
    validation: Table | None = None,
) -> Trained[Request]:
    started = time.perf_counter()
    notices: list[Notice] = []
    examples = gather(table, request, inherited, notices)
    schema = Schema(useful_features(examples.features, notices))
    if not schema.features:
        raise no_usable_feature()
    columns = [examples.features[name].values for name in schema.names]
    classes = examples.classes
    unseen = validation and gather_unseen(validation, request.target, request.weight, classes, notices)
    rows = Validation(unseen.matrix(schema), unseen.target, unseen.weights) if unseen else None
    problem = Problem(
        schema, columns, examples.target, examples.weights, len(classes), request.seed, rows, stage(progress, 0.0, 0.9)
    )
    fit = ALGORITHMS[request.algorithm].fit(problem, own_params(request))
    model = Model(schema, request.target, classes, problem.tie_order, fit.predictor)
    seconds = time.perf_counter() - started
    settled = {"features": list(schema.names), "positive_class": classes[1] if len(classes) == 2 else None}
    metrics = {
        "training": score(model, examples),
        "evaluation": None,
        "validation": score(model, unseen) if unseen else None,
        "out_of_bag": fit.facts.pop("out_of_bag", None),
    }
    return Trained(model, request.model_copy(update=settled), metrics, fit.facts, seconds, notices + fit.notices)


def score(model: Model, examples: Examples) -> Metrics:
    pieces, encode = spans(len(examples.target), 4096), examples.encoder(model.schema)
    outputs = np.concatenate(run_each(lambda rows: model.outputs(encode(rows)), pieces))
    return measure(examples.target, examples.weights, outputs, model.decide(outputs) if model.classes else None)
