"""Training without a server, from a file's bytes to a model that has been through its JSON."""

import io
from dataclasses import dataclass

import numpy as np
import orjson

from ml.features.gaps import Gaps
from ml.features.schema import Feature, Schema
from ml.models.additive.shapes import shapes_view
from ml.models.explanations import Explanations
from ml.models.linear import learner
from ml.models.linear.coefficients import coefficient_table
from ml.models.linear.params import LogisticParams
from ml.models.model import Model, target_reading
from ml.models.params import Shape
from ml.models.problem import Problem, no_progress
from ml.models.trees.readable import readable_nodes
from ml.table.batches.json_batch import BatchDecoder
from ml.table.formats.options import ReadLimits, ReadOptions
from ml.table.storage.ingest import ingest
from ml.table.storage.parts import load_table
from ml.training.options import TrainingOptions
from ml.training.outcome import Trained
from ml.training.plan import plan
from ml.training.trainer import train
from ml.training.updater import update
from tests.support.data import to_csv


def read(data, **options):
    """The ingested file, and its typed table."""
    stored = ingest(io.BytesIO(to_csv(data) if isinstance(data, dict) else data), ReadOptions(**options), ReadLimits())
    return stored, load_table(stored.parts, stored.columns, [column.name for column in stored.columns])


@dataclass
class Learned:
    trained: Trained
    model: Model
    warnings: list

    @property
    def codes(self):
        return [warning["code"] for warning in self.warnings]

    @property
    def nodes(self):
        model = self.model
        return readable_nodes(
            model.predictor, model.predictor.trees[0], model.terms.schema, model.classes, model.tie_order
        )

    @property
    def terms(self):
        return coefficient_table(self.model.predictor, self.model.classes).terms

    @property
    def coefficients(self):
        return {term.term: term.coefficient for term in self.terms}

    @property
    def facts(self):
        """As a version would show them."""
        trained = self.trained
        shared = ("algorithm", "leaderboard", "class_weights", "importances", "left_out")
        facts = {name: getattr(trained, name) for name in shared}
        return {**facts, "params": trained.params.model_dump(), **dict(trained.facts)}

    @property
    def evaluation(self):
        return self.trained.metrics["evaluation"]

    def updated(self, data):
        stored = read(data)[0]
        like = [*self.model.inputs.features, target_reading(self.model)]
        table = load_table(stored.parts, stored.columns, [column.name for column in stored.columns], like)
        facts = self.facts
        done = update(self.model, facts["algorithm"], facts["params"], table, None, facts["class_weights"], no_progress)
        return Learned(self.trained, Model.load(done.model.dump()), done.notices)

    @property
    def shapes(self):
        """By the name of the feature, or of the pair as `a × b`."""
        return {" × ".join(shape.features): shape for shape in shapes_view(self.model, None, None).shapes}

    def matrix(self, columns):
        batch = {"columns": list(columns), "data": list(zip(*columns.values(), strict=True))}
        matrix = BatchDecoder(self.model.inputs).decode(orjson.dumps(batch, option=orjson.OPT_SERIALIZE_NUMPY))
        Gaps(self.model.inputs).settle(matrix)
        return matrix

    def outputs(self, columns):
        return self.model.outputs(self.matrix(columns))

    def explained(self, columns):
        matrix = self.matrix(columns)
        return Explanations(self.model).of(matrix, self.model.outputs(matrix))

    def predict(self, columns):
        outputs = self.outputs(columns)
        classes = self.model.classes
        return [classes[index] for index in self.model.decide(outputs)] if classes else outputs[:, 0].tolist()


def learn(data, algorithm, target="y", reading=None, validation=None, evaluation="none", **request):
    stored, table = read(data, **(reading or {}))
    options = TrainingOptions(
        target=target,
        algorithm=algorithm,
        evaluation={"method": evaluation} if isinstance(evaluation, str) else evaluation,
        **request,
    )
    planned, warnings = plan(options, stored.columns, sum(part.rows for part in stored.parts))
    if validation is not None:
        other = read(validation)[0]
        validation = load_table(other.parts, other.columns, table, table.values())
    trained = train(table, planned, validation=validation)
    return Learned(trained, Model.load(trained.model.dump()), warnings + trained.notices)


def fit_logistic(data, ties, **params):
    """The learner alone, on rows that are tied in this way. Returns its fit and its problem."""
    table = dict(read(data)[1])
    classes, target = np.unique(table.pop("y").values, return_inverse=True)
    schema, columns = Schema(list(map(Feature.of, table.values()))), [column.values for column in table.values()]
    problem = Problem(schema, columns, target * 1.0, np.ones(len(target)), len(classes), ties=ties)
    filled = LogisticParams(**params).filled(Shape("classification", problem.rows, list(table)))
    return learner.fit(problem, filled), problem


def unpruned(data, algorithm="cart", params=None, **request):
    return learn(data, algorithm, params={"pruning": "none", **(params or {})}, **request)
