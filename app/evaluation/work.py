"""The job that measures a version on a data set, whole and by segment."""

from app.auth.callers import ADMIN
from app.base.errors import ServiceError
from app.comparison.seen import rows_seen
from app.comparison.work import table_for
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.evaluation.schemas import Evaluated
from app.evaluation.service import spelt_for
from app.jobs.attempts import Attempt
from app.jobs.loading import load_model, load_table
from app.registry import service as registry
from app.registry.schemas import Version
from ml.base.messages import Notice, counted, notice
from ml.evaluation.scores import Scored, gains, intervals_of, scores
from ml.evaluation.segments import by_value, segment_of
from ml.features.schema import Feature
from ml.training.gathering import gather_unseen

# Rows are recognised where 95% of them are distinct, and then up to so many new ones equal an old one by chance.
_ALIKE_BY_CHANCE = 0.1


def run_evaluation(attempt: Attempt) -> None:
    database, job, notices = attempt.database, attempt.job(), list[Notice]()
    version = registry.get_version(database, job.model, str(job.request["version"]))
    model = load_model(database, job.model, version.version)
    dataset = spelt_for(version, datasets.get(database, job.dataset, ADMIN))
    seen = _count_seen(database, dataset, version, notices)
    attempt.report(0.4)

    table = table_for(database, dataset, model)
    weights = [Feature(version.weight, "numeric")] if version.weight else []
    others = [name for name in (*job.request["by"], version.weight) if name and name not in table]
    if others:
        table |= load_table(database, dataset, others, weights)
    examples = gather_unseen(table, model.target, version.weight, model.classes, notices, "row")
    outputs = examples.outputs(model)
    notices += examples.gap_notices(model.inputs)
    scored = Scored(examples.target, examples.weights, outputs, model.decide(outputs) if model.classes else None)
    metrics = scores(scored)
    columns = [examples.features[name].as_categories() for name in job.request["by"]]
    result = Evaluated(
        version=version.version,
        dataset=dataset.id,
        rows=metrics["rows"],
        rows_seen=seen,
        metrics=metrics,
        intervals=intervals_of(metrics),
        segments=[
            segment_of(column.name, value, scored.take(rows))
            for column in columns
            for value, rows in by_value(Feature.of(column), column.values)
        ],
        gains=gains(scored) if len(model.classes) <= 2 else None,
    )
    with attempt.succeed() as (_, row):
        row.version, row.result, row.warnings = version.version, result.model_dump(), notices


def _count_seen(database: Database, dataset: Dataset, version: Version, notices: list[Notice]) -> int | None:
    used = set(version.labelled_columns)
    try:
        count = int(rows_seen(database, dataset, version.seen_datasets, used, notices).sum())
    except ServiceError as error:
        if error.problem["code"] != "source_deleted":
            raise
        message = "The version's training data has been deleted. Make sure that these rows were not in it."
        notices.append(notice("overlap_unknown", message))
        return None
    if count > _ALIKE_BY_CHANCE * dataset.rows:
        message = f"The version has learned from {count:,} of these {counted(dataset.rows, 'row')}, which flatter it."
        notices.append(notice("rows_seen", message, count=count))
    return count
