"""Accepting requests to train and to update. What can be checked without the rows is checked here."""

from app.base.errors import ServiceError
from app.comparison.service import metric_for
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.registry import service as registry
from app.registry.aliases import LATEST
from app.registry.schemas import Version
from app.training.schemas import TRAIN, UPDATE, Challenge, TrainRequest, UpdateRequest
from ml.base.messages import advise, notice, unknown_column
from ml.models.kinds import algorithms
from ml.table.cells.columns import LEVELLED
from ml.training.plan import plan


def submit(database: Database, sender: jobs.Sender, model: str, request: TrainRequest) -> Job:
    def prepare() -> jobs.Order:
        dataset = datasets.get(database, request.dataset, sender.caller)
        planned, notices = plan(request, dataset.columns, dataset.rows)
        used = [*(planned.features or ()), planned.target]
        if request.validation_dataset is not None:
            datasets.aligned(datasets.get(database, request.validation_dataset, sender.caller), used)
        if request.validation_dataset == dataset.id:
            cause = "validation_dataset is the training data, so its score is too good."
            notices.append(notice("validation_seen", cause, advice=advise("Use other rows.", validation_dataset=None)))
        if request.challenge:
            planned = planned.model_copy(update={"challenge": _settled(database, model, planned, dataset)})
        # What was doubtful about a column when it was read is doubtful about the model too.
        notices += [found for found in dataset.warnings if found.get("column") in used]
        return jobs.Order(dataset.id, planned.model_dump(exclude_none=True), notices)

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(TRAIN, model, body, sender), prepare)


def _settled(database: Database, model: str, request: TrainRequest, dataset: Dataset) -> Challenge:
    """Checked, and with its version's number."""
    assert request.challenge
    challenge, rival = request.challenge, registry.get_version(database, model, str(request.challenge.version))
    if (rival.target, rival.task) != (request.target, request.task):
        detail = f"Version {rival.version} differs in its target or its task. Challenge one that predicts the same."
        raise ServiceError(422, "not_comparable", detail)
    datasets.aligned(dataset, [feature.name for feature in rival.features])
    ordered = [column.name for column in dataset.columns if column.type not in LEVELLED]
    if challenge.order_by and challenge.order_by not in ordered:
        raise unknown_column(challenge.order_by, "order_by", ordered, "column of times or numbers")
    return challenge.model_copy(update={"version": rival.version, "metric": metric_for(rival.task, challenge.metric)})


def submit_update(database: Database, sender: jobs.Sender, model: str, ref: str, request: UpdateRequest) -> Job:
    def prepare() -> jobs.Order:
        parent = registry.get_version(database, model, ref)
        datasets.aligned(datasets.get(database, request.dataset, sender.caller), update_columns(parent))
        # `latest` is looked up when the job runs, so that updates in a queue build on one another.
        return jobs.Order(request.dataset, {"ref": ref if ref == LATEST else str(parent.version)}, [])

    body = {"ref": ref, **request.model_dump()}
    return jobs.submit(database, jobs.Submission(UPDATE, model, body, sender), prepare)


def update_columns(parent: Version) -> list[str]:
    """The columns that new rows need. Refuses a version that cannot learn from them."""
    updatable = {name: algorithm.title or name for name, algorithm in algorithms().items() if algorithm.update}
    if parent.algorithm not in updatable:
        able = " or ".join(updatable.values())
        detail = (
            f"Version {parent.version} is {parent.algorithm}, and only {able} can be updated. "
            "Train a new version on all the rows."
        )
        raise ServiceError(422, "not_updatable", detail)
    return [*parent.labelled_columns, *filter(None, [parent.weight])]
