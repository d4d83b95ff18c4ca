"""Compiling every kernel ahead of its first real use. `python -m ml.warmup` fills the cache."""

import numpy as np

from ml.evaluation.ties import Ties
from ml.features.calendar.course import Moment, Periods
from ml.features.calendar.parts import Part
from ml.features.gaps import Gaps
from ml.features.schema import Feature, Schema
from ml.features.terms import Terms
from ml.models.decision import most_probable
from ml.models.explanations import Explanations
from ml.models.kinds import algorithms, all_kinds
from ml.models.links import SOFTMAX, outputs_of
from ml.models.model import Model
from ml.models.params import Shape
from ml.models.problem import Problem
from ml.table.batches.json_bulk import LEAST_BYTES, arrays_under, scan_json
from ml.table.cells.times import UTC_ZONE

_SCHEMA = Schema([Feature("number", "numeric"), Feature("category", "categorical", ("a", "b"))])


def warm_prediction() -> None:
    row = np.zeros((1, 2))
    Gaps(_SCHEMA).settle(row)
    scan_json(b'{"rows": [%b"a"]}' % (b"1," * LEAST_BYTES), arrays_under("rows"))
    for term in (Part("hour", UTC_ZONE), Moment(0.0), Periods((0.0,), 0.0, "hold")):
        term.derive(row, 0)
    for kind in all_kinds():
        if kind.specimen:
            most_probable(kind.specimen(_SCHEMA).predict(row), np.arange(2))


def warm_training(late: bool = False) -> None:
    """Either the algorithms that warm late, or the others."""
    # A web worker loads this one only through the specimen of a kind that calls it.
    outputs_of(SOFTMAX, np.zeros((1, 2)))
    # A target that needs few nodes.
    one, other = np.random.default_rng(0).random((2, 2000))
    schema = Schema([*_SCHEMA.features, Feature("other", "numeric")])
    ties = Ties.of_entities(np.arange(len(one)) // 2)
    problem = Problem(schema, [one, other.round(), other], one.round(), np.ones(len(one)), 2, ties=ties)
    shape = Shape("classification", problem.rows, list(schema.names))
    for algorithm in algorithms().values():
        if algorithm.warm_up is not None and algorithm.warms_late == late:
            fit = algorithm.fit(problem, algorithm.params(**algorithm.warm_up).filled(shape))
            model = Model(Terms(schema), "y", [0, 1], np.arange(2), fit.predictor)
            Explanations(model).of(np.ones((1, 3)), np.zeros((1, 2))).reasons(3)[:]


def warm_the_rest() -> None:
    """What a first job need not wait for."""
    from ml.table.storage.warmup import warm_reading  # Loads polars, which a worker that only predicts never needs.

    warm_reading()
    warm_training(late=True)


if __name__ == "__main__":
    warm_prediction()
    warm_training()
    warm_the_rest()
