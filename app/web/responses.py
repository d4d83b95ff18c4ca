"""Responses that skip FastAPI's serialiser, and the problem documents for the framework's own errors."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.base.errors import Problem, problem, problem_for
from app.base.names import PATTERN_HINTS
from ml.base.json_pieces import dump_large_json
from ml.base.messages import MORE_FAULTS, ROWS_NAMED, Fault

PROBLEM_JSON = "application/problem+json"
_TYPE_TAG = re.compile(r"constrained-|\w+\[|(bool|int|float|str|Costs)$")
_HINTS = {
    "extra_forbidden": "is not a field of this request; check its spelling",
    "missing": "is required; add it",
    "model_attributes_type": "should be an object",
    "model_type": "should be an object",
}
_MLFLOW_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    503: "TEMPORARILY_UNAVAILABLE",
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}


def json_response(content: object) -> Response:
    return Response(dump_large_json(content), media_type="application/json")


def problem_response(document: Problem, headers: Mapping[str, str] | None = None) -> Response:
    status = document["status"]
    return Response(
        orjson.dumps(document), status, {**_HEADERS_OF_STATUS.get(status, {}), **(headers or {})}, PROBLEM_JSON
    )


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        # Only the log sees this.
        return Response(status_code=499)
    document = _problem_of(request, error)
    response = problem_response(document, error.headers if isinstance(error, HTTPException) else None)
    words = document["detail"].removesuffix(MORE_FAULTS)
    protocol, status = request.scope["path"].split("/")[1:2], document["status"]
    if protocol == ["v2"]:
        foreign = {"error": words}
    elif protocol == ["mlflow"]:
        code = _MLFLOW_CODES.get(status, "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR")
        foreign = {"error_code": code, "message": words}
    else:
        return response
    headers = {name: value for name, value in response.headers.items() if not name.startswith("content-")}
    return Response(orjson.dumps(foreign), 400 if status == 422 else status, headers, "application/json")


def _problem_of(request: Request, error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer echoes the input, which may be huge, secret or NaN.
        faults = _in_words(error.errors()[: 3 * ROWS_NAMED])[:ROWS_NAMED]
        return problem(422, "invalid_request", " ".join(f["message"] for f in faults[:3]), faults)
    if not isinstance(error, HTTPException):
        return problem_for(error)
    if error.status_code in (404, 405):
        code = "unknown_path" if error.status_code == 404 else "method_not_allowed"
        return problem(
            error.status_code, code, f"There is no {request.method} at this path. See /docs for what there is."
        )
    return problem(error.status_code, "malformed_request", f"{error.detail} Mend the request's body.")


def _in_words(errors: Sequence[dict[str, Any]]) -> list[Fault]:
    """One fault for each field. Pydantic gives one for each type that the field could have had."""
    by_place: dict[str, list[str]] = {}
    for error in errors:
        parts = [str(part)[:60] for part in error["loc"][1:]]
        named = [
            part
            for part in parts
            if not _TYPE_TAG.match(part) or (error["type"] == "extra_forbidden" and part is parts[-1])
        ]
        hint = PATTERN_HINTS.get(error.get("ctx", {}).get("pattern")) or _HINTS.get(error["type"])
        wishes = by_place.setdefault(".".join(named) or f"The {error['loc'][0]}", [])
        wishes.append(hint or error["msg"].removeprefix("Value error, ").replace("Input should", "should"))
    return [Fault(message=f"{place}: {', or '.join(dict.fromkeys(wishes))}.") for place, wishes in by_place.items()]
