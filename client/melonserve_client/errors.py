"""One family of errors. Those from the server carry its problem document."""

from collections.abc import Sequence
from typing import Self

import httpx

from melonserve_client.remedies import with_remedies
from melonserve_client.shapes import Fault, Problem, Remedy


class MelonserveError(Exception):
    """`code` is stable, and `detail` says what to do. `status` is None unless the server refused.

    `remedies` are the options that would settle it, and `cause` is the detail without its sentence about them.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        status: int | None = None,
        errors: Sequence[Fault] = (),
        remedies: Sequence[Remedy] = (),
        cause: str | None = None,
    ) -> None:
        # With all of its arguments here, an error can be pickled across processes.
        super().__init__(code, detail, status, errors, remedies, cause)
        self.code, self.detail, self.status, self.errors = code, detail, status, list(errors)
        self.remedies, self.cause = list(remedies), cause or detail

    @classmethod
    def of(cls, problem: Problem) -> Self:
        errors, remedies = problem.get("errors", ()), problem.get("remedies", ())
        return cls(problem["code"], problem["detail"], problem["status"], errors, remedies, problem.get("cause"))

    @property
    def count(self) -> int:
        """How many faults `errors` lists. The server stops at 20."""
        return len(self.errors)

    def __str__(self) -> str:
        message = with_remedies(self.code, self.cause, self.remedies) if self.remedies else self.detail
        return f"{message} [{self.code}]"


class InvalidInputError(MelonserveError):
    """The request or its data cannot be used. `errors` lists the first faults, by row and column."""


class ForbiddenError(MelonserveError):
    """The key is absent, unknown or too weak."""


class NotFoundError(MelonserveError):
    """There is no such model, version, alias, data set, job or key."""


class ConflictError(MelonserveError):
    """The server's state forbids it: an alias has moved, say, or a move would break callers."""


class UnavailableError(MelonserveError):
    """The server cannot be reached or is too busy, even after the retries."""


class OutcomeUnknownError(UnavailableError):
    """The answer to a request that must not be repeated was lost. Look before you send it again."""


class JobFailedError(MelonserveError):
    """A job failed or was cancelled."""


class WaitTimeoutError(MelonserveError):
    """A job outlasted the wait, and goes on."""


_KIND_OF_STATUS: dict[int, type[MelonserveError]] = {
    **dict.fromkeys((400, 406, 413, 415, 422), InvalidInputError),
    **dict.fromkeys((401, 403), ForbiddenError),
    404: NotFoundError,
    409: ConflictError,
    **dict.fromkeys((429, 502, 503, 504), UnavailableError),
}


def error_of(response: httpx.Response) -> MelonserveError:
    status = response.status_code
    kind = _KIND_OF_STATUS.get(status, MelonserveError)
    try:
        return kind.of(response.json() | {"status": status})
    except (ValueError, KeyError, TypeError):
        return kind("unexpected_answer", not_ours(response), status)


def outcome_unknown(action: str, cause: MelonserveError) -> OutcomeUnknownError:
    detail = f"{action} may or may not have been done, so look before repeating it. {cause.detail}"
    return OutcomeUnknownError("outcome_unknown", detail, cause.status)


def not_ours(response: httpx.Response) -> str:
    moved = f" It points to {response.headers['location']}." if response.has_redirect_location else ""
    return (
        f"The answer ({response.status_code} {response.reason_phrase}) is not Melonserve's.{moved} "
        "Check the server's URL, and any proxy on the way."
    )
