"""Merges the small bundles that light traffic leaves, in steps from the oldest on."""

import time

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.db.database import Database
from app.db.erasing import LOG_LOCK
from app.db.steps import Steps
from app.db.tables import BUNDLE_SIZE, ModelRow, PredictionRow
from app.monitoring.bundles import ARRAYS, BUNDLE_BYTES, Stored, belonging_together, merged
from app.monitoring.prediction_ids import first_id_at, first_id_of_hour
from app.monitoring.stretches import selecting

_BUNDLES_AT_ONCE = 2000
_BYTES_AT_ONCE = 4 << 20
# By then every worker has written what it predicted.
_SETTLING_SECONDS = 60
_REQUIRED_FIELDS = [field for field in Stored._fields if field not in Stored._field_defaults]


def merge_logs(database: Database) -> Steps:
    unmerged = PredictionRow.model == ModelRow.name, PredictionRow.id > func.coalesce(ModelRow.log_merged_to, "")
    with database.read() as session:
        names = session.scalars(select(ModelRow.name).where(select(PredictionRow.id).where(*unmerged).exists())).all()
    for name in names:
        while _merge_step(database, name):
            yield


def _merge_step(database: Database, name: str) -> bool:
    # Looking first spares an idle server the write lock.
    with database.read() as session:
        if not _due(session, name):
            return False
    with database.write(LOG_LOCK) as session:
        if due := _due(session, name):
            for parts in belonging_together((part, size) for part, size in due if _is_small(size)):
                if len(parts) > 1:
                    _merge(session, name, [part.id for part in parts])
            session.execute(update(ModelRow).filter_by(name=name).values(log_merged_to=due[-1][0].id))
    return True


def _is_small(size: int) -> bool:
    return size < BUNDLE_BYTES // 2


def _due(session: Session, name: str) -> list[tuple[Stored, int]]:
    """The next bundles, without arrays but with their sizes: a whole step's, or else those of past hours."""
    settled = first_id_at(time.time() - _SETTLING_SECONDS)
    merged_to = session.scalar(select(ModelRow.log_merged_to).filter_by(name=name)) or ""
    query = select(*(getattr(PredictionRow, field) for field in _REQUIRED_FIELDS), BUNDLE_SIZE)
    query = query.where(PredictionRow.model == name, PredictionRow.id > merged_to, PredictionRow.id < settled)
    found, moved = [], 0
    for *head, own_size in session.connection().execute(query.order_by(PredictionRow.id).limit(_BUNDLES_AT_ONCE)).all():
        found.append((Stored(*head), own_size))
        moved += own_size if _is_small(own_size) else 0
        if moved >= _BYTES_AT_ONCE or len(found) == _BUNDLES_AT_ONCE:
            return found
    this_hour = first_id_of_hour(settled)
    return [(part, own_size) for part, own_size in found if part.id < this_hour]


def _merge(session: Session, name: str, ids: list[str]) -> None:
    """Into the row of the last, which is the newest."""
    connection, of_model = session.connection(), PredictionRow.model == name
    rows = connection.execute(selecting(ARRAYS).where(of_model, PredictionRow.id.in_(ids)))
    whole = merged([Stored._make(row) for row in rows])
    connection.execute(delete(PredictionRow).where(of_model, PredictionRow.id.in_(ids[:-1])))
    connection.execute(update(PredictionRow).where(of_model, PredictionRow.id == whole.id).values(whole._asdict()))
