"""Jobs as their callers see them."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.auth.callers import Caller
from app.base.errors import ServiceError
from app.base.ids import derived_id
from app.db.database import Database
from app.db.tables import JobRow
from app.jobs.attempts import abandon
from app.jobs.queue import hand_over, worker_warnings
from app.jobs.schemas import UNFINISHED, Job, JobFilter, JobPage
from ml.base.messages import Notice, advise, counted, quote


class Sender(NamedTuple):
    caller: Caller
    idempotency_key: str | None = None
    most_queued: int | None = None


@dataclass(frozen=True)
class Submission:
    """A request for work as it was sent."""

    kind: str
    model: str
    body: dict[str, Any]
    sender: Sender

    @property
    def fingerprint(self) -> str:
        try:
            return derived_id(self.kind, self.model, self.body)
        except orjson.JSONEncodeError:
            detail = "The request has a whole number of over 64 bits, which cannot be stored. Send it as text."
            raise ServiceError(422, "invalid_request", detail) from None


class Order(NamedTuple):
    """A request for work once it has been checked. With `shares`, it is run as a job for each of those plans."""

    dataset: str
    plan: dict[str, Any]
    warnings: list[Notice]
    shares: Sequence[dict[str, Any]] = ()


def _earlier_job(database: Database, session: Session, submission: Submission) -> Job | None:
    """The job that the same Idempotency-Key made before."""
    row = _find(session, _job_id(submission)) if submission.sender.idempotency_key else None
    if row and row.fingerprint != submission.fingerprint:
        detail = "This Idempotency-Key was used for another request. Repeat that request exactly, or use a new key."
        raise ServiceError(422, "idempotency_key_reused", detail)
    return _shown(database, session, [row])[0] if row else None


def _shown(database: Database, session: Session, rows: Sequence[JobRow]) -> list[Job]:
    jobs = [Job.model_validate(row) for row in rows]
    waiting = [job for job in jobs if job.status in UNFINISHED]
    for warning in worker_warnings(database, session) if waiting else ():
        for job in waiting:
            job.warnings.append(warning)
    return jobs


def submit(database: Database, submission: Submission, prepare: Callable[[], Order]) -> Job:
    """A retry finds its job without being checked again, even if its data set has since gone."""
    fingerprint = submission.fingerprint
    with database.read() as session:
        if earlier := _earlier_job(database, session, submission):
            return earlier
    order = prepare()
    with database.write() as session:
        if earlier := _earlier_job(database, session, submission):
            return earlier
        _check_room(session, submission.sender)
        caller = submission.sender.caller
        common = {"kind": submission.kind, "model": submission.model, "dataset": order.dataset, "owner": caller.id}
        common |= {"fingerprint": fingerprint, "created_by": caller.name}
        row = JobRow(id=_job_id(submission), request=order.plan, warnings=order.warnings, **common)
        shares = [
            JobRow(id=f"{row.id}.{index}", parent=row.id, request=plan, warnings=[], **common)
            for index, plan in enumerate(order.shares)
        ]
        session.add_all([row, *shares])
        session.flush()
        hand_over(database, session)
        return _shown(database, session, [row])[0]


def _check_room(session: Session, sender: Sender) -> None:
    """Each key has a queue of its own, so that none can shut out another."""
    own = select(func.count()).select_from(JobRow).filter_by(status="queued", parent=None, owner=sender.caller.id)
    if sender.most_queued is not None and (waiting := session.scalars(own).one()) >= sender.most_queued:
        detail = (
            f"This key's queue is full, with {counted(waiting, 'job')} waiting. "
            "Retry later, or raise MELONSERVE_MAX_QUEUED_JOBS."
        )
        raise ServiceError(429, "queue_full", detail)


def counts(session: Session) -> dict[str, int]:
    """The number of jobs of each unfinished status."""
    query = (
        select(JobRow.status, func.count())
        .where(JobRow.status.in_(UNFINISHED))
        .filter_by(parent=None)
        .group_by(JobRow.status)
    )
    return dict.fromkeys(UNFINISHED, 0) | dict(session.execute(query).all())


def unfinished_ids(database: Database) -> set[str]:
    with database.read() as session:
        return set(session.scalars(select(JobRow.id).where(JobRow.status.in_(UNFINISHED))))


def get(database: Database, job_id: str, caller: Caller) -> Job:
    with database.read() as session:
        return _shown(database, session, [_require(session, job_id, caller)])[0]


def result(database: Database, job_id: str, caller: Caller) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The result, and the layout of its file if it has one."""
    with database.read() as session:
        row = _require(session, job_id, caller)
    if row.result is None:
        cause = f"The job has no result, as its status is {row.status}."
        if row.status in UNFINISHED:
            raise ServiceError(409, "no_result", cause, advise("Wait for it, with ?wait= on the job.", wait=None))
        raise ServiceError(409, "no_result", f"{cause} Look at the job, and submit it anew.")
    return row.result, row.file


def page(database: Database, wanted: JobFilter, caller: Caller) -> JobPage:
    query = select(JobRow).filter_by(
        **wanted.model_dump(include={"status", "model"}, exclude_none=True), **caller.only_owner, parent=None
    )
    with database.read() as session:
        rows, cursor = wanted.fetch(session, query, JobRow.sequence, newest_first=True)
        return JobPage(items=_shown(database, session, rows), next=cursor)


def cancel(database: Database, job_id: str, caller: Caller) -> Job:
    """A cancelled job can no longer publish; its runner sees the status and kills the process."""
    with database.freeing() as session:
        row = _require(session, job_id, caller)
        caller.require_ownership(row.owner)
        if row.status in UNFINISHED:
            abandon(session, row, "cancelled")
        return Job.model_validate(row)


def remove(database: Database, job_id: str, caller: Caller) -> None:
    with database.freeing() as session:
        row = _require(session, job_id, caller)
        caller.require_ownership(row.owner)
        if row.status in UNFINISHED:
            raise ServiceError(409, "job_unfinished", f"The job is {row.status}. Cancel it first.")
        session.delete(row)
    database.shrink()


def _job_id(submission: Submission) -> str:
    return derived_id("job", submission.sender.caller.id, submission.sender.idempotency_key or secrets.token_hex(16))


def _find(session: Session, job_id: str) -> JobRow | None:
    return session.scalar(select(JobRow).where(JobRow.id == job_id))


def _require(session: Session, job_id: str, caller: Caller) -> JobRow:
    if row := session.scalar(select(JobRow).filter_by(id=job_id, parent=None, **caller.only_owner)):
        return row
    raise ServiceError(404, "job_not_found", f"There is no job {quote(job_id)}. GET /v1/jobs lists them.")
