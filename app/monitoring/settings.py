"""Whether a model's predictions are logged, and for how long they are kept."""

from sqlalchemy import func, select

from app.base.errors import ServiceError
from app.db.database import Database, mark_changed
from app.db.tables import PredictionRow
from app.monitoring.log import model_row, of_live_versions
from app.monitoring.prediction_ids import first_id_within
from app.monitoring.schemas import LoggingChange, LogSettings, ModelSettings
from app.monitoring.stretches import Stretch, divided, kept
from ml.base.messages import advise, counted


def get(database: Database, name: str) -> LogSettings:
    with database.read() as session:
        model = model_row(session, name)
    return LogSettings(
        on=model.log_sample > 0, sample=model.log_sample_when_on, retention_days=model.log_retention_days
    )


def configure(database: Database, name: str, settings: ModelSettings, force: bool) -> None:
    change = settings.logging or LoggingChange(sample=0)
    if change.retention_days and not force:
        _require_no_loss(database, name, change.retention_days)
    # Logging less, or keeping less, is a remedy for a full disk.
    with database.freeing() as session:
        model = model_row(session, name)
        model.log_retention_days = change.retention_days or model.log_retention_days
        model.log_sample_when_on = change.sample or model.log_sample_when_on
        model.log_sample = 0.0 if change.sample == 0 else model.log_sample_when_on
        mark_changed(session, name)


def _require_no_loss(database: Database, name: str, days: float) -> None:
    with database.read() as session:
        model = model_row(session, name)
    if days >= model.log_retention_days:
        return
    entries, rows, labelled = _count(database, kept(model)._replace(before=first_id_within(days)))
    if entries:
        cause = (
            f"Keeping the log for {days:g} days instead of {model.log_retention_days:g} deletes "
            f"{counted(entries, 'prediction')} of {counted(rows, 'row')}, and the labels of {labelled:,}. "
            "That cannot be undone."
        )
        advice = advise("If you mean it, add force=true.", force=True)
        raise ServiceError(409, "retention_deletes_entries", cause, advice)


def _count(database: Database, whole: Stretch) -> tuple[int, int, int]:
    """The entries, their rows, and the entries that have labels."""
    counts = select(func.count(), func.sum(PredictionRow.rows), func.count(func.length(PredictionRow.labels)))
    found = []
    for stretch in divided(database, whole):
        with database.read() as session:
            found.append(session.execute(counts.where(stretch.where(), of_live_versions(whole.model))).one())
    entries, rows, labelled = (sum(filter(None, column)) for column in zip(*found, strict=True))
    return entries, rows, labelled
