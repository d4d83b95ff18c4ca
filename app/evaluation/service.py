"""Accepting a request to evaluate a version."""

from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.evaluation.schemas import EVALUATE, EvaluateRequest
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.registry import service as registry
from app.registry.schemas import Version
from ml.base.messages import unknown_column
from ml.table.batches.binding import match_names
from ml.table.cells.levels import tidy


def submit(database: Database, sender: jobs.Sender, model: str, request: EvaluateRequest) -> Job:
    def prepare() -> jobs.Order:
        version = registry.get_version(database, model, str(request.version))
        dataset = spelt_for(version, datasets.get(database, request.dataset, sender.caller))
        names = [column.name for column in dataset.columns]
        by = []
        for name in map(tidy, request.by):
            if (position := match_names([name], names).get(name)) is None:
                raise unknown_column(name, "by", names)
            by.append(names[position])
        return jobs.Order(dataset.id, {"version": version.version, "by": list(dict.fromkeys(by))}, [])

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(EVALUATE, model, body, sender), prepare)


def spelt_for(version: Version, dataset: Dataset) -> Dataset:
    """With its columns named as the version names them. It need not have the version's row weights."""
    return datasets.aligned(dataset, version.labelled_columns, optional=[version.weight] if version.weight else [])
