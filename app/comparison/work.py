"""The job that compares two versions on rows that neither has seen."""

import numpy as np

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.comparison.schemas import Comparison
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from ml.base.arrays import Flags, Floats
from ml.base.messages import Notice, counted, notice
from ml.evaluation.comparison import compare
from ml.evaluation.metrics import row_losses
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
    losses: list[Floats] = []
    for model, table in zip(models, tables, strict=True):
        examples = gather_unseen(take_rows(table, fresh), model.target, None, model.classes, notices)
        outputs = examples.outputs(model)
        notices += [gap for gap in examples.gap_notices(model.inputs) if gap not in notices]
        losses.append(row_losses(metric, examples.target, outputs, model.decide(outputs) if model.classes else None))
    found = compare(metric, losses[0], losses[1])._asdict()
    better = found.pop("better")
    winner = None if better is None else numbers[better]
    result = Comparison(
        versions=numbers, metric=metric, winner=winner, rows=len(fresh), rows_excluded=int(seen.sum()), **found
    )
    with attempt.succeed() as (_, row):
        row.result, row.warnings = result.model_dump(), notices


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
