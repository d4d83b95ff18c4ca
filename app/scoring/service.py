"""Accepting a request to score a stored data set."""

import math
from itertools import pairwise

from app.datasets import service as datasets
from app.datasets import storage
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.queue import live_workers
from app.jobs.schemas import Job
from app.monitoring.log import model_row
from app.monitoring.prediction_ids import new_id
from app.registry import service as registry
from app.scoring.schemas import SCORE, LogPlan, ScoreRequest
from ml.base.messages import Notice
from ml.models.asked import POINTS, further_names
from ml.models.intervals import require_interval
from ml.models.kinds import algorithms
from ml.models.model import answer_names
from ml.table.batches.binding import kept_positions, refuse_clash
from ml.table.batches.row_ids import RowIds, no_id_column

# A share is a job that loads the model anew. So many cells are worth one, even with no other worker in sight.
_CELLS_IN_A_SHARE, _MOST_SHARES = 10_000_000, 32


def submit(database: Database, sender: jobs.Sender, model: str, request: ScoreRequest) -> Job:
    def prepare() -> jobs.Order:
        version, dataset = (
            registry.get_version(database, model, str(request.version)),
            datasets.get(database, request.dataset, sender.caller),
        )
        features = [feature.name for feature in version.features]
        datasets.aligned(dataset, features)
        if request.interval:
            require_interval(request.interval, version.max_interval, bool(version.classes))
        kept = list(kept_positions(request.keep, [column.name for column in dataset.columns]))
        own = answer_names(version.classes or []) + further_names(request, features)
        refuse_clash(kept, [*own, POINTS] if algorithms()[version.algorithm].gives_points else own)
        plan = request.model_dump() | {"version": version.version, "keep": kept}
        # The upload's warnings about whole rows tell why the result may have fewer than the file.
        warnings = [found for found in dataset.warnings if "column" not in found]
        if request.log and (log_plan := _log_plan(database, model, dataset, warnings)):
            plan["log_plan"] = log_plan.model_dump()
        spans = _spans(database, dataset, len(features)) if database.shared else []
        shares = [{**plan, "span": span} for span in spans] if len(spans) > 1 else []
        return jobs.Order(dataset.id, plan, warnings, shares)

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(SCORE, model, body, sender), prepare)


def _spans(database: Database, dataset: Dataset, features: int) -> list[tuple[int, int]]:
    """The rows of each share: one for each worker, or more of a large data set, which later workers can join in."""
    with database.read() as session:
        workers = live_workers(session)
    wanted = max(workers, math.ceil(dataset.rows * features / _CELLS_IN_A_SHARE))
    starts = storage.part_starts(database, dataset)
    count = min(wanted, _MOST_SHARES, len(starts))
    return list(pairwise([*(starts[share * len(starts) // count] for share in range(count)), dataset.rows]))


def _log_plan(database: Database, name: str, dataset: Dataset, warnings: list[Notice]) -> LogPlan | None:
    with database.read() as session:
        model = model_row(session, name)
    if not (model.log_sample and model.log_id_column):
        return None
    names = [column.name for column in dataset.columns]
    if (position := RowIds(model.log_id_column).position_in(names)) is None:
        warnings.append(no_id_column(model.log_id_column, "They are scored, and not logged."))
        return None
    return LogPlan(id_column=model.log_id_column, column=names[position], sample=model.log_sample, moment=new_id())
