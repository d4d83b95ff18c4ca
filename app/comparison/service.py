"""Accepting a request to compare two versions."""

from app.base.errors import ServiceError
from app.comparison.schemas import COMPARE, CompareRequest
from app.datasets import service as datasets
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.registry import service as registry

_METRICS = {"classification": ("log_loss", "auc", "brier", "accuracy"), "regression": ("rmse", "mae")}


def submit(database: Database, sender: jobs.Sender, model: str, request: CompareRequest) -> Job:
    def prepare() -> jobs.Order:
        first, second = (registry.get_version(database, model, str(ref)) for ref in request.versions)
        if (first.target, first.task) != (second.target, second.task):
            detail = "The versions differ in their target or their task. Compare two that predict the same thing."
            raise ServiceError(422, "not_comparable", detail)
        metrics = _METRICS[first.task]
        if request.metric not in (None, *metrics):
            raise ServiceError(422, "invalid_metric", f"For {first.task} the metric is one of {', '.join(metrics)}.")
        needed = [*(feature.name for feature in first.features + second.features), first.target]
        datasets.aligned(datasets.get(database, request.dataset, sender.caller), needed)
        plan = {"versions": [first.version, second.version], "metric": request.metric or metrics[0]}
        return jobs.Order(request.dataset, plan, [])

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(COMPARE, model, body, sender), prepare)
