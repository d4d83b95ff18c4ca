"""Accepting a request to score a stored data set."""

import math
from itertools import pairwise

from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.registry import service as registry
from app.scoring.schemas import SCORE, ScoreRequest
from ml.base.messages import advise, quote, unknown_column
from ml.models.asked import POINTS, further_names
from ml.models.intervals import require_interval
from ml.models.kinds import algorithms
from ml.models.model import answer_names
from ml.table.batches.binding import match_names

# Each loads the model anew, and is worth that only if there are workers to spread them over.
_MOST_SHARES = 32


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
        names, wanted = [column.name for column in dataset.columns], list(dict.fromkeys(request.keep))
        found = match_names(wanted, names)
        own = answer_names(version.classes or []) + further_names(request, features)
        own += [POINTS] if algorithms()[version.algorithm].gives_points else []
        for name in wanted:
            if name not in found:
                raise unknown_column(name, "keep", names)
            if names[found[name]] in own:
                cause = f"The result has a column {quote(name)} of its own."
                advice = advise("Take it out of keep, or rename it in the file.", keep=None)
                raise ServiceError(422, "duplicate_column", cause, advice)
        plan = request.model_copy(update={"version": version.version, "keep": [names[found[name]] for name in wanted]})
        # The upload's warnings about whole rows tell why the result may have fewer than the file.
        warnings = [found for found in dataset.warnings if "column" not in found]
        starts = datasets.part_starts(database, dataset) if database.shared else [0]
        spans = list(pairwise([*starts[:: math.ceil(len(starts) / _MOST_SHARES)], dataset.rows]))
        shares = [{**plan.model_dump(), "span": span} for span in spans] if len(spans) > 1 else []
        return jobs.Order(dataset.id, plan.model_dump(), warnings, shares)

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(SCORE, model, body, sender), prepare)
