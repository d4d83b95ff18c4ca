"""Accepting a data set of outcomes."""

from app.base.errors import ServiceError
from app.datasets import service as datasets
from app.datasets.schemas import Dataset
from app.db.database import Database
from app.jobs import service as jobs
from app.jobs.schemas import Job
from app.monitoring.log import model_row
from app.outcomes.schemas import OUTCOMES, OutcomesRequest
from app.registry import service as registry
from app.registry.aliases import LATEST, PRODUCTION, aliases_of
from ml.base.messages import advise, quote, quote_some
from ml.table.batches.binding import match_names


def submit(database: Database, sender: jobs.Sender, model: str, request: OutcomesRequest) -> Job:
    def prepare() -> jobs.Order:
        with database.read() as session:
            logged_as, aliases = model_row(session, model).log_id_column, aliases_of(session, model)
        if logged_as is None:
            words = f'Name their column with PATCH /v1/models/{model} and {{"logging": {{"id_column": "…"}}}}.'
            cause = "The model's log keeps no ids, so nothing can be matched to what it has predicted so far."
            raise ServiceError(409, "no_id_column", cause, advise(words, **{"logging.id_column": None}))
        version = registry.get_version(database, model, PRODUCTION if PRODUCTION in aliases else LATEST)
        dataset = datasets.get(database, request.dataset, sender.caller)
        plan = {
            "logged_as": logged_as,
            "version": version.version,
            "ids": _column(dataset, request.id_column or logged_as, "id_column"),
            "outcomes": _column(dataset, request.target or version.target, "target"),
        }
        return jobs.Order(dataset.id, plan, [])

    body = request.model_dump(exclude_unset=True)
    return jobs.submit(database, jobs.Submission(OUTCOMES, model, body, sender), prepare)


def _column(dataset: Dataset, name: str, option: str) -> str:
    """As the data set spells it."""
    names = [column.name for column in dataset.columns]
    if (position := match_names([name], names).get(name)) is not None:
        return names[position]
    cause = f"The data set has no column {quote(name)}, only {quote_some(names)}."
    raise ServiceError(422, "unknown_column", cause, advise(f"Name the right one in {option}.", **{option: None}))
