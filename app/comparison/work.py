"""The job that compares two versions on rows that neither has seen."""

from collections.abc import Sequence

import numpy as np

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.comparison.seen import rows_seen
from app.comparison.verdict import Side, Verdict, verdict
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from app.registry.schemas import Version
from ml.base.arrays import Flags, Ints
from ml.base.messages import Notice, counted, quote
from ml.evaluation.comparison import Answers
from ml.evaluation.metrics import Metric
from ml.models.model import Model, target_reading
from ml.table.cells.columns import Table, take_rows
from ml.training.gathering import gather_unseen


def run_comparison(attempt: Attempt) -> None:
    database, job, notices = attempt.database, attempt.job(), list[Notice]()
    numbers = job.request["versions"]
    versions = [registry.get_version(database, job.model, str(number)) for number in numbers]
    sides = [Side(f"version {one.version}", one, load_model(database, job.model, one.version)) for one in versions]
    used = {name for version in versions for name in version.labelled_columns}
    dataset = datasets.aligned(datasets.get(database, job.dataset, ADMIN), (), optional=used)
    seen = rows_seen(database, dataset, versions[0].seen_datasets + versions[1].seen_datasets, used, notices)
    attempt.report(0.4)
    group_by = next((name for version in versions if (name := entity_column(database, version, dataset))), None)
    found = compare_unseen(database, dataset, sides, seen, job.request["metric"], group_by, notices)
    with attempt.succeed() as (_, row):
        row.result, row.warnings = found.between(numbers).model_dump(), notices


def compare_unseen(
    database: Database,
    dataset: Dataset,
    sides: Sequence[Side],
    seen: Flags,
    metric: Metric,
    group_by: str | None,
    notices: list[Notice],
) -> Verdict:
    tables = [table_for(database, dataset, side.model) for side in sides]
    first, second = (table[side.model.target].values for table, side in zip(tables, sides, strict=True))
    labelled = ~(np.isnan(first) | np.isnan(second))
    fresh = np.flatnonzero(labelled & ~seen)
    if len(fresh) < 2:
        detail = (
            f"The versions have seen {seen.sum():,} of the {counted(dataset.rows, 'row')}, which leaves "
            "too few with a target to compare them on. Upload rows that neither was trained or pruned on."
        )
        raise ServiceError(422, "no_unseen_rows", detail)
    answers = []
    for (_, _, model), table in zip(sides, tables, strict=True):
        examples = gather_unseen(take_rows(table, fresh), model.target, None, model.classes, notices)
        outputs = examples.outputs(model)
        notices += [gap for gap in examples.gap_notices(model.inputs) if gap not in notices]
        answers.append(Answers(examples.target, outputs, model.decide(outputs) if model.classes else None))
    entities = _entities(database, dataset, group_by, fresh) if group_by else None
    difference = verdict(metric, sides, answers, entities, notices)
    return Verdict(metric, difference, rows=len(fresh), rows_excluded=int(seen.sum()), group_by=group_by)


def table_for(database: Database, dataset: Dataset, model: Model) -> Table:
    """The model's features and its target, spelt and read as it has them."""
    readings = [*model.inputs.features, target_reading(model)]
    names = [reading.name for reading in readings]
    return load_table(database, datasets.aligned(dataset, names), names, readings)


def entity_column(database: Database, version: Version, dataset: Dataset) -> str | None:
    """The column of entities that the version, or the one that it is an update of, was trained with, if it is here."""
    while version.parent is not None:
        try:
            version = registry.get_version(database, version.model, str(version.parent))
        except ServiceError:
            return None
    evaluation = (version.request or {}).get("evaluation") or {}
    return next((column.name for column in dataset.columns if column.name == evaluation.get("group_by")), None)


def _entities(database: Database, dataset: Dataset, name: str, rows: Ints) -> Ints:
    """A row that names no entity is one by itself."""
    values = load_table(database, dataset, [name])[name].values[rows]
    distinct, entities = np.unique(values, return_inverse=True, equal_nan=False)
    if len(distinct) < 2:
        detail = f"The unseen rows all have the same {quote(name)}, so they count as one. Upload rows of several."
        raise ServiceError(422, "no_unseen_rows", detail)
    return entities
