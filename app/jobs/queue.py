"""On PostgreSQL, Procrastinate carries each job's id to a worker. On SQLite, the runner looks for jobs itself."""

from functools import cache
from typing import TYPE_CHECKING

from sqlalchemy import select, text
from sqlalchemy.orm import Session, aliased

from app.db.database import Database
from app.db.tables import JobRow
from app.jobs.schemas import UNFINISHED
from ml.base.messages import Notice, notice

if TYPE_CHECKING:
    from procrastinate import App

TASK = "run_job"
HEARTBEAT_SECONDS, SILENT_SECONDS = 2, 20
_WORKERS = text(
    "SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => :seconds)"
)
_CARRIED = text("SELECT args ->> 'job_id', status FROM procrastinate_jobs WHERE status IN ('todo', 'doing')")
_share = aliased(JobRow)
# A job that is split is not run itself.
RUNNABLE = ~select(_share.id).where(_share.parent == JobRow.id).exists()


@cache
def _deferrer() -> "App":
    """It opens no connection, since it is always given one."""
    from procrastinate import App, SyncPsycopgConnector

    return App(connector=SyncPsycopgConnector())


def hand_over(database: Database, session: Session) -> None:
    """Give tasks to the jobs that are due, in the session's own transaction."""
    for job_id in _due(session) if database.shared else ():
        connection = session.connection().connection.driver_connection
        _deferrer().configure_task(TASK, connection=connection).defer(job_id=job_id)


def hand_over_stranded(database: Database) -> None:
    """For jobs whose worker died or stopped, and those that came from SQLite."""
    with database.read() as session:
        if not _due(session):
            return
    with database.write() as session:
        hand_over(database, session)


def _due(session: Session) -> list[str]:
    """Each key's oldest job that no task carries. Only one task of a key waits at a time, so the keys take turns."""
    task_status: dict[str, str] = dict(session.execute(_CARRIED).all())
    unfinished = select(JobRow.id, JobRow.owner).where(JobRow.status.in_(UNFINISHED), RUNNABLE)
    jobs = session.execute(unfinished.order_by(JobRow.sequence)).all()
    in_line = {owner for job_id, owner in jobs if task_status.get(job_id) == "todo"}
    due: dict[str, str] = {}
    for job_id, owner in jobs:
        if job_id not in task_status and owner not in in_line:
            due.setdefault(owner, job_id)
    return list(due.values())


def live_workers(session: Session) -> int:
    """On PostgreSQL."""
    return int(session.execute(_WORKERS, {"seconds": SILENT_SECONDS}).scalar_one())


def worker_warnings(database: Database, session: Session) -> list[Notice]:
    if not database.shared or live_workers(session):
        return []
    return [notice("no_worker", "No worker is running, so jobs wait. Start `melonserve worker` on this database.")]
