"""On PostgreSQL, Procrastinate carries each job's id to a worker. On SQLite, the runner looks for jobs itself."""

from functools import cache
from typing import TYPE_CHECKING

from sqlalchemy import select, text
from sqlalchemy.orm import Session, aliased

from app.db.database import Database
from app.db.tables import JobRow
from app.jobs.schemas import UNFINISHED
from ml.messages import Notice, notice

if TYPE_CHECKING:
    from procrastinate import App

TASK = "run_job"
HEARTBEAT_SECONDS, SILENT_SECONDS = 2, 20
_WORKERS = text(
    "SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => :seconds)"
)
_CARRIED = text("SELECT args ->> 'job_id' FROM procrastinate_jobs WHERE status IN ('todo', 'doing')")
_share = aliased(JobRow)
# A job that is split is not run itself.
RUNNABLE = ~select(_share.id).where(_share.parent == JobRow.id).exists()


@cache
def _deferrer() -> "App":
    """It opens no connection, since it is always given one."""
    from procrastinate import App, SyncPsycopgConnector

    return App(connector=SyncPsycopgConnector())


def enqueue(database: Database, session: Session, job_id: str) -> None:
    """In the session's own transaction."""
    if database.shared:
        connection = session.connection().connection.driver_connection
        _deferrer().configure_task(TASK, connection=connection).defer(job_id=job_id)


def enqueue_stranded(database: Database) -> None:
    """Those that have not ended and that no task carries: their worker died or stopped, or they came from SQLite."""

    def stranded(session: Session) -> list[str]:
        carried = set(session.scalars(_CARRIED))
        waiting = select(JobRow.id).where(JobRow.status.in_(UNFINISHED), RUNNABLE).order_by(JobRow.sequence)
        return [job_id for job_id in session.scalars(waiting) if job_id not in carried]

    with database.read() as session:
        if not stranded(session):
            return
    with database.write() as session:
        for job_id in stranded(session):
            enqueue(database, session, job_id)


def worker_warnings(database: Database, session: Session) -> list[Notice]:
    if not database.shared or session.scalar(_WORKERS, {"seconds": SILENT_SECONDS}):
        return []
    return [notice("no_worker", "No worker is running, so jobs wait. Start `melonserve worker` on this database.")]
