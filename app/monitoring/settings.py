"""Whether a model's predictions are logged, and for how long they are kept."""

import numpy as np

from app.base.errors import ServiceError
from app.db.database import Database, mark_changed
from app.db.tables import ModelRow
from app.monitoring.log import live_versions, model_row
from app.monitoring.prediction_ids import first_id_within
from app.monitoring.schemas import LoggingChange, LogSettings, ModelSettings
from app.monitoring.stretches import Stretch, kept, read
from app.registry.descriptions import OF_MODEL, describe
from ml.base.messages import Notice, advise, counted, notice
from ml.table.cells.levels import tidy


def get(database: Database, name: str) -> LogSettings:
    with database.read() as session:
        model = model_row(session, name)
    return LogSettings(
        on=model.log_sample > 0,
        sample=model.log_sample_when_on,
        retention_days=model.log_retention_days,
        id_column=model.log_id_column,
    )


def configure(database: Database, name: str, settings: ModelSettings, force: bool) -> list[Notice]:
    change = settings.logging or LoggingChange(sample=0)
    if change.retention_days and not force:
        _require_no_loss(database, name, change.retention_days)
    # Logging less, or keeping less, is a remedy for a full disk.
    with database.freeing() as session:
        model = model_row(session, name)
        describe(session, name, OF_MODEL, settings)
        if "logging" not in settings.model_fields_set:
            return []
        model.log_retention_days = change.retention_days or model.log_retention_days
        model.log_sample_when_on = change.sample or model.log_sample_when_on
        model.log_sample = 0.0 if change.sample == 0 else model.log_sample_when_on
        if change.id_column is not None:
            model.log_id_column = tidy(change.id_column or "") or None
        mark_changed(session, name)
    return [_retention_notice(model)] if model.log_sample else []


def _retention_notice(model: ModelRow) -> Notice:
    cause = (
        f"The log keeps each prediction for {model.log_retention_days:g} days. "
        "An outcome that comes after that cannot be matched."
    )
    advice = advise("If yours take longer, raise retention_days.", **{"logging.retention_days": None})
    return notice("outcomes_expire", cause, advice=advice)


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
    versions, entries, rows, labelled = live_versions(database, whole.model), 0, 0, 0
    for bundles in read(database, whole, ["labels"]):
        for bundle in bundles:
            if bundle.source.version in versions:
                entries, rows = entries + len(bundle.entries), rows + bundle.rows
                labelled += int(np.logical_or.reduceat(~np.isnan(bundle.labels), bundle.starts).sum())
    return entries, rows, labelled
