"""One run of a job. Only the current attempt of a running job may write, so a job publishes at most once."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.db.database import Database
from app.db.tables import JobRow, now
from app.errors import Problem, problem

MOST_INTERRUPTIONS = 3
_PROGRESS_SECONDS = 0.5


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
                with self.database.write() as session:
                    row = self._current(session)
                    row.progress = max(row.progress, round(min(float(progress), 0.99), 3))
                self._reported_at = time.monotonic()

    @contextmanager
    def succeed(self) -> Iterator[tuple[Session, JobRow]]:
        """The transaction in which the job stores its outcome and is marked done."""
        with self.database.write() as session:
            row = self._current(session)
            yield session, row
            row.status, row.progress, row.finished_at = "succeeded", 1.0, now()

    def fail(self, error: Problem) -> None:
        with suppress(SupersededError), self.database.write() as session:
            _fail(self._current(session), error)

    def interrupt(self, cause: str | None) -> None:
        """Queue the job again. Without a cause it was stopped on purpose, which is not held against it."""
        with suppress(SupersededError), self.database.write() as session:
            _interrupt(self._current(session), cause)

    def _current(self, session: Session) -> JobRow:
        row = session.scalar(select(JobRow).filter_by(id=self.job_id, attempt=self.number, status="running"))
        if row is None:
            raise SupersededError
        return row


def claim_next(database: Database) -> Attempt | None:
    oldest = select(JobRow).filter_by(status="queued").order_by(JobRow.sequence).limit(1)
    # Looking first spares an idle runner the write lock.
    with database.read() as session:
        if session.scalar(oldest) is None:
            return None
    with database.write() as session:
        if (row := session.scalar(oldest)) is None:
            return None
        row.status, row.attempt, row.started_at = "running", row.attempt + 1, now()
        return Attempt(database, row.id, row.attempt)


def recover_orphans(database: Database) -> None:
    """For a runner that knows that it is the only one."""
    with database.write() as session:
        for row in session.scalars(select(JobRow).filter_by(status="running")):
            _interrupt(row, "the server died with it")


def _interrupt(row: JobRow, cause: str | None) -> None:
    row.status, row.progress = "queued", 0.0
    row.interruptions += cause is not None
    if row.interruptions >= MOST_INTERRUPTIONS:
        detail = (
            f"The job's process died {row.interruptions} times; the last time, {cause}. "
            "Lack of memory is the usual reason: give the server more, or use fewer rows or columns."
        )
        _fail(row, problem(500, "job_crashed", detail))


def _fail(row: JobRow, error: Problem) -> None:
    row.status, row.error, row.finished_at = "failed", dict(error), now()
