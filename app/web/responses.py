"""Responses that skip FastAPI's serialiser, and the problem documents for the framework's own errors."""

from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.errors import Problem, problem, problem_for
from app.names import PATTERN_HINTS
from ml.messages import ROWS_NAMED, Fault

PROBLEM_JSON = "application/problem+json"
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def json_response(content: object) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def problem_response(document: Problem, headers: Mapping[str, str] | None = None) -> Response:
    status = document["status"]
    return Response(
        orjson.dumps(document), status, {**_HEADERS_OF_STATUS.get(status, {}), **(headers or {})}, PROBLEM_JSON
    )


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer echoes the input, which may be huge, secret or NaN.
        faults = [Fault(message=_in_words(fault)) for fault in error.errors()[:ROWS_NAMED]]
        return problem_response(problem(422, "invalid_request", " ".join(f["message"] for f in faults[:3]), faults))
    if isinstance(error, ClientDisconnect):
        # Only the log sees this.
        return Response(status_code=499)
    if not isinstance(error, HTTPException):
        return problem_response(problem_for(error))
    if error.status_code in (404, 405):
        code = "unknown_path" if error.status_code == 404 else "method_not_allowed"
        detail = f"There is no {request.method} at this path. See /docs for what there is."
        return problem_response(problem(error.status_code, code, detail), error.headers)
    return problem_response(problem(error.status_code, "malformed_request", f"{error.detail} Mend the request's body."))


def _in_words(fault: dict[str, Any]) -> str:
    place = ".".join(str(part)[:60] for part in fault["loc"][1:]) or f"The {fault['loc'][0]}"
    if fault["type"] == "extra_forbidden":
        return f"{place} is not a field of this request; check its spelling against /docs."
    if fault["type"] == "missing":
        return f"{place} is required; add it."
    hint = PATTERN_HINTS.get(fault.get("ctx", {}).get("pattern"))
    return f"{place}: {hint or fault['msg'].removeprefix('Value error, ')}."
