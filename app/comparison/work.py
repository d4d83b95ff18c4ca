"""The job that compares two versions on rows that neither has seen."""

import numpy as np

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.comparison.schemas import Comparison
from app.comparison.verdict import verdict
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from app.registry.schemas import Version
from ml.base.arrays import Flags, Ints
from ml.base.messages import Notice, counted, notice, quote
from ml.evaluation.comparison import Answers
from ml.models.model import target_reading
from ml.table.cells.columns import take_rows
from ml.table.inference.overlap import rows_in
from ml.training.gathering import gather_unseen


def run_comparison(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    numbers, metric = job.request["versions"], job.request["metric"]
    versions = [registry.get_version(database, job.model, str(number)) for number in numbers]
    models = [load_model(database, job.model, number) for number in numbers]
    used = {*models[0].inputs.names, *models[1].inputs.names, models[0].target}
    dataset = datasets.aligned(datasets.get(database, job.dataset, ADMIN), used)
    seen, notices = np.zeros(dataset.rows, bool), list[Notice]()
    for source in dict.fromkeys(versions[0].seen_datasets + versions[1].seen_datasets):
        found_there, certain = _rows_seen(database, dataset, source, used)
        seen |= found_there
        if not certain:
            message = (
                f"The rows of {source} have too few different values to be recognised, so none was left out. "
                "Make sure that these rows are new, or give both files an id column."
            )
            notices.append(notice("overlap_unknown", message))
    attempt.report(0.4)

    tables = [
        load_table(
            database, dataset, [*model.inputs.names, model.target], [*model.inputs.features, target_reading(model)]
        )
        for model in models
    ]
    labelled = ~np.isnan(tables[0][models[0].target].values + tables[1][models[0].target].values)
    fresh = np.flatnonzero(labelled & ~seen)
    if len(fresh) < 2:
        detail = (
            f"The versions have seen {seen.sum():,} of the {counted(dataset.rows, 'row')}, which leaves "
            "too few with a target to compare them on. Upload rows that neither was trained or pruned on."
        )
        raise ServiceError(422, "no_unseen_rows", detail)
    answers = []
    for model, table in zip(models, tables, strict=True):
        examples = gather_unseen(take_rows(table, fresh), model.target, None, model.classes, notices)
        outputs = examples.outputs(model)
        notices += [gap for gap in examples.gap_notices(model.inputs) if gap not in notices]
        answers.append(Answers(examples.target, outputs, model.decide(outputs) if model.classes else None))
    group_by = next((name for version in versions if (name := _group_by(database, version, dataset))), None)
    entities = _entities(database, dataset, group_by, fresh) if group_by else None
    found = verdict(metric, versions, answers, entities, notices)._asdict()
    better = found.pop("better")
    result = Comparison(
        versions=numbers,
        metric=metric,
        winner=None if better is None else numbers[better],
        rows=len(fresh),
        rows_excluded=int(seen.sum()),
        group_by=group_by,
        **found,
    )
    with attempt.succeed() as (_, row):
        row.result, row.warnings = result.model_dump(), notices


def _group_by(database: Database, version: Version, dataset: Dataset) -> str | None:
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


def _rows_seen(database: Database, dataset: Dataset, source_id: str, used: set[str]) -> tuple[Flags, bool]:
    if source_id == dataset.id:
        return np.ones(dataset.rows, bool), True
    try:
        source = datasets.aligned(
            datasets.get(database, source_id, ADMIN), (), [column.name for column in dataset.columns]
        )
    except ServiceError:
        detail = (
            f"A version learned from {source_id}, which was deleted, so the rows that it has seen cannot be left out. "
            "Upload the same file with the same options again."
        )
        raise ServiceError(409, "source_deleted", detail) from None
    types = {column.name: column.type for column in dataset.columns}
    shared = [c for c in source.columns if c.name in types and (c.name in used or c.type == types[c.name])]
    names = [column.name for column in shared]
    # A column that is numbers in one file and text in the other is compared as text.
    like = [c if c.type == types[c.name] else c.model_copy(update={"type": "categorical"}) for c in shared]
    identifiers = [column.name for column in shared if column.identifier]
    return rows_in(load_table(database, dataset, names, like), load_table(database, source, names, like), identifiers)
