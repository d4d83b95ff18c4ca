"""One run of a job. Only the current attempt of a running job may write, so a job publishes at most once."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from sqlalchemy import delete, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.base.errors import Problem, problem
from app.db.database import Database
from app.db.tables import JobRow, ResultPartRow, now
from app.jobs.queue import RUNNABLE, hand_over

MOST_INTERRUPTIONS = 3
_PROGRESS_SECONDS = 0.5
_QUEUED = select(JobRow.id, JobRow.owner).where(JobRow.status == "queued", RUNNABLE).order_by(JobRow.sequence)
# Made once, since an idle runner asks all the time.
_ANY_QUEUED = _QUEUED.limit(1)
# When each key last had a job started. On SQLite, one process starts them all.
_last_turns: dict[str, float] = {}


class SupersededError(Exception):
    """The job was cancelled, or has gone to another attempt."""


@dataclass
class Attempt:
    database: Database
    job_id: str
    number: int
    _reported_at: float = field(default_factory=time.monotonic)
    _reporting: threading.Lock = field(default_factory=threading.Lock)

    def job(self) -> JobRow:
        with self.database.read() as session:
            return self._current(session)

    def is_current(self) -> bool:
        with suppress(SupersededError):
            self.job()
            return True
        return False

    def report(self, progress: float) -> None:
        with self._reporting:
            if time.monotonic() - self._reported_at >= _PROGRESS_SECONDS:
                # The work can go on while the database is away.
                with suppress(OperationalError), self.database.write() as session:
                    row = self._current(session)
                    row.progress = max(row.progress, round(min(float(progress), 0.99), 3))
                self._reported_at = time.monotonic()

    @contextmanager
    def succeed(self) -> Iterator[tuple[Session, JobRow]]:
        """The transaction in which the job stores its outcome and is marked done."""
        with self.database.write() as session:
            row = self._current(session)
            row.status, row.progress, row.finished_at = "succeeded", 1.0, now()
            yield session, row

    def fail(self, error: Problem) -> None:
        with suppress(SupersededError), self.database.write() as session:
            _fail(session, self._current(session), error)

    def interrupt(self, cause: str | None) -> None:
        """Queue the job again. Without a cause it was stopped on purpose, which is not held against it."""
        with suppress(SupersededError), self.database.write() as session:
            _interrupt(session, self._current(session), cause)

    def _current(self, session: Session) -> JobRow:
        row = session.scalar(select(JobRow).filter_by(id=self.job_id, attempt=self.number, status="running"))
        if row is None:
            raise SupersededError
        return row


def claim_next(database: Database) -> Attempt | None:
    """The oldest job of the key whose last turn is longest ago."""
    # Looking first spares an idle runner the write lock.
    with database.read() as session:
        if session.scalar(_ANY_QUEUED) is None:
            return None
    with database.write() as session:
        if not (jobs := session.execute(_QUEUED).all()):
            return None
        job_id, owner = min(jobs, key=lambda job: _last_turns.get(job.owner, -math.inf))
        _last_turns[owner] = time.monotonic()
        return _begin(database, session, job_id)


def claim(database: Database, job_id: str) -> Attempt | None:
    """For the worker that was given the job. If it is running, that is on a worker which has gone silent."""
    with database.write() as session:
        if running := session.scalar(select(JobRow).filter_by(id=job_id, status="running")):
            _interrupt(session, running, "its worker went silent")
        hand_over(database, session)
        return _begin(database, session, job_id)


def _begin(database: Database, session: Session, job_id: str) -> Attempt | None:
    if (row := session.scalar(select(JobRow).filter_by(id=job_id, status="queued"))) is None:
        return None
    row.status, row.attempt, row.started_at = "running", row.attempt + 1, now()
    session.execute(update(JobRow).filter_by(id=row.parent, status="queued").values(status="running", started_at=now()))
    return Attempt(database, row.id, row.attempt)


def recover_orphans(database: Database) -> None:
    """For a runner that knows that it is the only one."""
    with database.write() as session:
        for row in session.scalars(select(JobRow).filter_by(status="running")):
            _interrupt(session, row, "the server ended while it ran")


def _interrupt(session: Session, row: JobRow, cause: str | None) -> None:
    row.status, row.progress = "queued", 0.0
    row.interruptions += cause is not None
    if row.interruptions >= MOST_INTERRUPTIONS:
        detail = (
            f"The job was cut off {row.interruptions} times, and is not run again. The last time, {cause}. "
            "Look for the reason in the logs of the server or worker and of its system, and then submit it anew."
        )
        _fail(session, row, problem(500, "job_crashed", detail))


def _fail(session: Session, row: JobRow, error: Problem) -> None:
    """A share takes its whole job with it."""
    whole = session.scalars(select(JobRow).filter_by(id=row.parent or row.id)).one()
    whole.error = dict(error)
    abandon(session, whole, "failed")


def abandon(session: Session, row: JobRow, status: str) -> None:
    row.status, row.finished_at = status, now()
    session.execute(delete(JobRow).filter_by(parent=row.id))
    session.execute(delete(ResultPartRow).filter_by(job=row.id))
