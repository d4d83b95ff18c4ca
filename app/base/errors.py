"""The service's errors, and the problem documents (RFC 9457) that report them."""

import errno
from http import HTTPStatus
from typing import NotRequired

from sqlalchemy.exc import DataError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from app.base.logs import log_failure
from ml.base.messages import Advice, Advised, Fault, InputError, with_advice


class Problem(Advised):
    """`code` is stable; `detail` says what was wrong and what to do. `errors` lists the first 20 faults."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: NotRequired[list[Fault]]


class ServiceError(Exception):
    def __init__(self, status: int, code: str, detail: str, advice: Advice | None = None) -> None:
        # Unpickling calls the class with these, so an error from a child process needs them all.
        super().__init__(status, code, detail, advice)
        detail, advised = with_advice(detail, advice)
        self.problem: Problem = {**problem(status, code, detail), **advised}

    def __str__(self) -> str:
        return self.problem["detail"]


class StartError(Exception):
    """A reason not to start, for the operator."""


DAMAGE = "The database is damaged. Stop the server, and restore a backup."
_STATUS_OF_INPUT = {
    "tree_not_found": 404,
    "node_not_found": 404,
    "unsupported_format": 415,
    "malformed_json": 400,
    "body_too_large": 413,
}


def problem(status: int, code: str, detail: str, errors: list[Fault] | None = None) -> Problem:
    document = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    if errors:
        document["errors"] = errors
    return document


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", error)
    # SQLITE_IOERR_SHMSIZE is a WAL whose index cannot grow.
    signs = {
        "sqlite_errorname": ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"),
        "sqlstate": ("53100",),
        "errno": (errno.ENOSPC, errno.EDQUOT),
    }
    return any(getattr(cause, field, None) in known for field, known in signs.items())


def is_damage(error: BaseException) -> bool:
    name = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_outage(error: Exception) -> bool:
    """Whether the same work may succeed once the database answers again."""
    lost = isinstance(error, OperationalError | PoolTimeoutError) or getattr(error, "connection_invalidated", False)
    return lost and not is_disk_full(error)


def problem_for(error: Exception) -> Problem:
    """What to tell the caller. An error that is not the caller's is logged."""
    if isinstance(error, ServiceError):
        return error.problem
    if isinstance(error, InputError):
        status = _STATUS_OF_INPUT.get(error.code, 422)
        return {**problem(status, error.code, error.detail, error.faults), **error.advised}
    if isinstance(error, DataError) and "NUL" in str(error.orig):
        return problem(422, "invalid_request", "A name or an id holds a NUL character. Take it out.")
    # An outage that is already known has been logged once.
    if not isinstance(getattr(error, "orig", None), ConnectionError):
        log_failure("failure", error)
    if is_disk_full(error):
        detail = (
            "The server's disk is full, and nothing was stored. Delete data sets or models, or add space, and retry."
        )
        return problem(507, "disk_full", detail)
    if is_damage(error):
        return problem(500, "database_damaged", DAMAGE)
    if is_outage(error):
        return problem(503, "database_unavailable", "The database is busy or cannot be reached. Retry shortly.")
    if isinstance(error, MemoryError):
        return problem(
            422, "out_of_memory", "The work needs more memory than the server has. Use fewer rows or columns."
        )
    return problem(500, "internal_error", "The server failed on this request. Its log has the details.")
