"""Accepting a training request, and the job that carries it out."""

from app import __version__
from app.datasets import service as datasets
from app.db.database import Database
from app.errors import ServiceError
from app.jobs import service as jobs
from app.jobs.attempts import Attempt
from app.jobs.schemas import Job
from app.registry import service as registry
from app.registry.schemas import VersionRecord
from app.training.schemas import TrainRequest
from ml.messages import Notice, notice
from ml.problem import stage
from ml.training.plan import own_params, plan
from ml.training.trainer import Trained, train

TRAIN = "train"
# SQLite stores no value over a billion bytes.
_LARGEST_MODEL = 900_000_000


def submit(
    database: Database, model: str, request: TrainRequest, caller: str, idempotency_key: str | None = None
) -> Job:
    submission = jobs.Submission(TRAIN, model, request.model_dump(exclude_unset=True), caller, idempotency_key)
    with database.read() as session:
        if earlier := jobs.earlier_job(session, submission):
            return earlier
    dataset = datasets.get(database, request.dataset)
    planned, notices = plan(request, dataset.columns, dataset.rows)
    if request.validation_dataset is not None:
        validation = datasets.get(database, request.validation_dataset)
        datasets.require_columns(validation, [*(planned.features or ()), planned.target])
    # What was doubtful about a column when it was read is doubtful about the model too.
    used = {planned.target, *(planned.features or ())}
    notices += [found for found in dataset.warnings if found.get("column") in used]
    return jobs.enqueue(database, submission, dataset.id, planned.model_dump(exclude_none=True), notices)


def run(attempt: Attempt) -> None:
    database, job = attempt.database, attempt.job()
    request = TrainRequest.model_validate(job.request)
    names = [request.target, *(request.features or ()), *([request.weight] if request.weight else ())]
    table = datasets.load(database, datasets.get(database, request.dataset), names)
    validation = None
    if request.validation_dataset is not None:
        validation = datasets.load(database, datasets.get(database, request.validation_dataset), names, table.values())
    trained = train(
        table, request, registry.production_classes(database, job.model), stage(attempt.report, 0.05, 0.95), validation
    )
    del table, validation
    publish(attempt, trained, _record(trained, job.warnings + trained.notices))


def publish(attempt: Attempt, trained: Trained[TrainRequest], record: VersionRecord) -> None:
    model_json = trained.model.dump()
    if len(model_json) > _LARGEST_MODEL:
        raise ServiceError(422, "model_too_large", "The model is too large to store. Set max_depth or min_leaf_weight.")
    sources = {record.dataset, *filter(None, [trained.request.validation_dataset])}
    with attempt.succeed() as (session, job):
        job.version = registry.publish(session, job.model, record, model_json.decode(), sources, job)
        job.warnings = list(record.warnings)
        job.result = {"model": job.model, "version": job.version, "metrics": record.metrics.model_dump()}
        if (serving := registry.aliases_of(session, job.model).get(registry.PRODUCTION)) != job.version:
            message = (
                f"Production is {f'still version {serving}' if serving else 'unset'}. To serve version {job.version}, "
                f'PUT {{"version": {job.version}}} to /v1/models/{job.model}/aliases/production.'
            )
            job.warnings = [*record.warnings, notice("not_promoted", message)]


def _record(trained: Trained[TrainRequest], warnings: list[Notice]) -> VersionRecord:
    request, model = trained.request, trained.model
    params = own_params(request).model_dump()
    return VersionRecord.model_validate(
        {
            **request.model_dump(include={"algorithm", "task", "dataset", "target", "positive_class"}),
            **trained.facts,
            "classes": model.classes or None,
            "features": [{"name": feature.name, "type": feature.type} for feature in model.schema.features],
            "params": params,
            "metrics": trained.metrics,
            "request": {**request.model_dump(), "params": params},
            "software_version": __version__,
            "fit_seconds": trained.fit_seconds,
            "warnings": warnings,
        }
    )
