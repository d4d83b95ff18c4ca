"""Deleting log entries a few at a time, and the versions that are waiting for that."""

from sqlalchemy import ColumnElement, and_, delete, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.base.errors import is_disk_full
from app.db.database import Database
from app.db.steps import Steps
from app.db.tables import BUNDLE_SIZE, DeletedVersionRow, PredictionRow, VersionRow

_ENTRIES_AT_ONCE = 2000
# The reserve has room for so many even if each is on a page of its own.
_ENTRIES_ON_A_FULL_DISK = 50
_BYTES_AT_ONCE = 4 << 20
# For whoever changes or deletes what is in a log. On PostgreSQL, new entries do not wait for it.
LOG_LOCK = "log"


def erase_versions(database: Database, model: str | None = None) -> Steps:
    """Those that have been deleted, of this model or of all."""
    query = select(DeletedVersionRow.model, DeletedVersionRow.version)
    with database.read() as session:
        deleted = session.execute(query.filter_by(model=model) if model else query).all()
    for name, number in deleted:
        while erase_oldest(database, and_(PredictionRow.model == name, PredictionRow.version == number)):
            yield
        with database.freeing(LOG_LOCK) as session:
            session.execute(delete(VersionRow).filter_by(model=name, number=number))
        yield


def erase_oldest(database: Database, among: ColumnElement[bool], before: str | None = None) -> bool:
    """One step, among the entries whose ids are before this. Returns whether there was any."""
    eligible = among if before is None else and_(among, PredictionRow.id < before)

    def erase(most: int) -> bool:
        with database.read() as session:
            last = _last_of_step(session, eligible, most)
        if last is not None:
            with database.freeing(LOG_LOCK) as session:
                session.connection().execute(delete(PredictionRow).where(among, PredictionRow.id <= last))
        return last is not None

    try:
        return erase(_ENTRIES_AT_ONCE)
    except OperationalError as error:
        if not is_disk_full(error):
            raise
        return erase(_ENTRIES_ON_A_FULL_DISK)


def _last_of_step(session: Session, among: ColumnElement[bool], most: int) -> str | None:
    sized = select(PredictionRow.id, BUNDLE_SIZE.label("size"))
    oldest = sized.where(among).order_by(PredictionRow.id).limit(most).subquery()
    size_before = func.sum(oldest.c.size).over(order_by=oldest.c.id) - oldest.c.size
    running = select(oldest.c.id, size_before.label("size_before")).subquery()
    last: str | None = session.scalar(select(func.max(running.c.id)).where(running.c.size_before < _BYTES_AT_ONCE))
    return last
