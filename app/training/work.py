"""The jobs that make versions. Only the job process imports this."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy.orm import Session

from app.auth.callers import ADMIN, Caller
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.tables import JobRow
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from app.registry.aliases import promotion_warnings
from app.registry.schemas import Version, VersionRecord
from app.training.challenge import Duel
from app.training.schemas import TrainRequest
from app.training.service import update_columns
from ml.base.messages import Notice, notice, quote
from ml.features.schema import Feature
from ml.models.model import target_reading
from ml.models.problem import stage
from ml.training.examples import copy_rows
from ml.training.outcome import Outcome, Trained
from ml.training.trainer import train
from ml.training.tying.tie import clues
from ml.training.updater import update


class _OvertakenError(Exception):
    """Another version became the latest while this one was being made from it."""


def run_training(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    request = TrainRequest.model_validate(job.request)
    dataset = datasets.get(database, request.dataset, ADMIN)
    names = [request.target, *(request.features or ()), *filter(None, [request.weight])]
    duel = Duel(database, job.model, request, dataset) if request.challenge else None
    table = load_table(database, dataset, [*names, *clues(request, dataset.columns)])
    if duel:
        table = copy_rows(table, np.flatnonzero(~duel.held))
    validation = None
    if request.validation_dataset is not None:
        other = datasets.aligned(datasets.get(database, request.validation_dataset, ADMIN), [request.target], names)
        validation = load_table(database, other, names, table.values())
    inherited = registry.production_classes(database, job.model)
    trained = train(table, request, inherited, stage(attempt.report, 0.05, 0.95), validation)
    del table, validation

    sources = [request.dataset, *filter(None, [request.validation_dataset])]
    version = _trained_record(trained, sources, job.warnings + (duel.notices if duel else []))
    judged = duel.judge(version, trained.model) if duel else None
    model_json = registry.storable(trained.model)
    # The database makes copies of the JSON, which can have the model's memory.
    del trained
    with attempt.succeed() as (session, row):
        number = _publish(session, row, version, model_json, sources)
        if duel and judged:
            verdict, notices = judged
            row.result = {
                **(row.result or {}),
                "comparison": verdict.between([duel.rival.version, number]).model_dump(),
            }
            row.warnings = [*row.warnings, *notices]


def _trained_record(trained: Trained[TrainRequest], sources: list[str], plan_warnings: list[Notice]) -> VersionRecord:
    request = trained.request
    return VersionRecord.of(
        trained.model,
        algorithm=trained.algorithm,
        task=request.task,
        params=trained.params.model_dump(),
        weight=request.weight,
        class_weights=trained.class_weights,
        left_out=trained.left_out,
        leaderboard=trained.leaderboard,
        trade_off=trained.trade_off,
        dataset=request.dataset,
        seen_datasets=sources if trained.learned_from_validation else [request.dataset],
        request=request.model_dump() | {"params": request.params.model_dump(exclude_none=True)},
        importances=trained.importances,
        metrics=trained.metrics,
        fit_seconds=trained.fit_seconds,
        warnings=plan_warnings + trained.notices,
        **dict(trained.facts),
    )


def run_update(attempt: Attempt) -> None:
    while True:
        try:
            return _update_once(attempt)
        except _OvertakenError:
            continue


def _update_once(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    parent = registry.get_version(database, job.model, job.request["ref"])
    names = update_columns(parent)
    dataset = datasets.aligned(datasets.get(database, job.dataset, ADMIN), names)
    model = load_model(database, job.model, parent.version)
    readings = [
        *model.inputs.features,
        target_reading(model),
        *([Feature(parent.weight, "numeric")] if parent.weight else []),
    ]
    table = load_table(database, dataset, names, readings)
    progress = stage(attempt.report, 0.05, 0.95)
    updated = update(model, parent.algorithm, parent.params, table, parent.weight, parent.class_weights, progress)
    version = _updated_record(updated, parent, dataset)
    model_json = registry.storable(updated.model)
    with attempt.succeed() as (session, row):
        if registry.resolve(session, job.model, job.request["ref"]) != parent.version:
            raise _OvertakenError
        _publish(session, row, version, model_json, version.seen_datasets)


def _updated_record(updated: Outcome, parent: Version, dataset: Dataset) -> VersionRecord:
    return VersionRecord.of(
        updated.model,
        algorithm=parent.algorithm,
        task=parent.task,
        params=parent.params,
        weight=parent.weight,
        class_weights=parent.class_weights,
        left_out=parent.left_out,
        parent=parent.version,
        dataset=dataset.id,
        seen_datasets=list(dict.fromkeys([*parent.seen_datasets, dataset.id])),
        request={"dataset": dataset.id},
        importances=updated.importances,
        metrics=updated.metrics,
        fit_seconds=updated.fit_seconds,
        warnings=[*updated.notices, *_update_warnings(updated, parent, dataset)],
        **dict(updated.facts),
    )


def _update_warnings(updated: Outcome, parent: Version, dataset: Dataset) -> Iterator[Notice]:
    if dataset.id in parent.seen_datasets:
        message = "The parent has already learned from this data set, so its rows now count twice."
        yield notice("rows_seen_before", message, count=updated.metrics["training"]["rows"])
    for column in dataset.columns:
        if column.name in parent.left_out and column.distinct > 1:
            message = f"{quote(column.name)} varies now, but the first version left it out. To use it, train anew."
            yield notice("column_not_in_model", message, column.name)


def _publish(session: Session, job: JobRow, record: VersionRecord, model_json: str, sources: list[str]) -> int:
    author = Caller(job.owner, job.created_by, "train")
    job.version = number = registry.publish(session, job.model, record, model_json, set(sources), author, job.id)
    job.warnings = [*record.warnings, *promotion_warnings(session, job.model, number)]
    job.result = {"model": job.model, "version": number}
    return number
