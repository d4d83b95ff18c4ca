"""Accepting a request to compare two versions."""

from app.base.errors import ServiceError
from app.comparison.schemas import COMPARE, CompareRequest
from app.datasets import service as datasets
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.registry import service as registry
from ml.evaluation.metrics import Metric
from ml.models.problem import Task

_METRICS: dict[Task, tuple[Metric, ...]] = {
    "classification": ("log_loss", "auc", "brier", "accuracy"),
    "regression": ("rmse", "mae"),
}


def metric_for(task: Task, asked: Metric | None) -> Metric:
    if asked not in (None, *_METRICS[task]):
        raise ServiceError(422, "invalid_metric", f"For {task} the metric is one of {', '.join(_METRICS[task])}.")
    return asked or _METRICS[task][0]


def submit(database: Database, sender: jobs.Sender, model: str, request: CompareRequest) -> Job:
    def prepare() -> jobs.Order:
        first, second = (registry.get_version(database, model, str(ref)) for ref in request.versions)
        if (first.target, first.task) != (second.target, second.task):
            detail = "The versions differ in their target or their task. Compare two that predict the same thing."
            raise ServiceError(422, "not_comparable", detail)
        metric = metric_for(first.task, request.metric)
        dataset = datasets.get(database, request.dataset, sender.caller)
        for version in (first, second):
            datasets.aligned(dataset, version.labelled_columns)
        plan = {"versions": [first.version, second.version], "metric": metric}
        return jobs.Order(request.dataset, plan, [])

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(COMPARE, model, body, sender), prepare)
