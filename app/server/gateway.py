"""What every request passes through: its id, the key check, the limit on its body, the metrics and the log."""

import asyncio
import logging
import re
from time import perf_counter

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.auth.browsers import BrowserGuard
from app.auth.callers import ADMIN, Caller
from app.auth.service import Keys
from app.db.database import Database
from app.errors import ServiceError
from app.logs import log, request_id
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import new_id
from app.prediction.exchange import Headers
from app.prediction.service import Predictions
from app.server.shortcuts import Shortcut, is_prediction, shortcut
from app.settings import Settings
from app.web.responses import answer_error

OPEN_PATHS = frozenset(
    {"/", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json", "/ui"}
)
# They hold only the files of the pages, which get everything that they show from the API.
_OPEN_FOLDERS = ("/ui/", "/docs/assets/")
_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_UPLOAD = re.compile(r"/v1/datasets|/v1/models/[^/]+/import")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})


class Gateway:
    def __init__(
        self, app: ASGIApp, settings: Settings, database: Database, keys: Keys, predictions: Predictions, meters: Meters
    ) -> None:
        self._app, self._settings, self._predictions, self._meters = app, settings, predictions, meters
        self._keys, self._guard = keys if settings.auth == "on" else None, BrowserGuard(settings)
        self._limits, self._database = settings.prediction_limits, database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, path, headers, own_id = perf_counter(), scope["path"], dict(scope["headers"]), new_id()
        id_header = _id_header(headers, own_id)
        request_id.set(id_header[1])
        quick = shortcut(path, scope["query_string"]) if scope["method"] == "POST" else None
        status, is_open = 0, not quick and (path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS))

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status, message["headers"] = message["status"], [*message["headers"], id_header]
            await send(message)

        try:
            if not is_open and self._keys and self._keys.is_stale():
                await asyncio.to_thread(self._keys.refresh)
            caller = None if is_open else self._identify(headers)
            receive = self._limited(receive, "max_prediction_bytes" if quick else _limit_of(path), headers)
            if quick and caller:
                caller.require("predict", quick.model)
                exchange = quick.protocol(quick.options, headers, await _read(receive), self._limits)
                sent, body = await self._predictions.answer(quick.model, exchange, own_id)
                sent.append(id_header)
                self._count("POST", quick.route, 200, started)
                await send({"type": "http.response.start", "status": 200, "headers": sent})
                # Successful predictions are not logged: that would cost more than making them.
                return await send({"type": "http.response.body", "body": body})
            scope["caller"] = caller
            await self._app(scope, receive, send_noting_status)
        except Exception as error:
            # FastAPI raises an unexpected error again after answering it.
            if not status:
                await (await answer_error(Request(scope), error))(scope, receive, send_noting_status)
        route = quick.route if quick else getattr(scope.get("route"), "path", "other")
        seconds = self._count(scope["method"] if scope["method"] in _METHODS else "other", route, status, started)
        level = logging.DEBUG if status < 400 and (is_open or path == "/metrics") else logging.INFO
        log(
            "request",
            level,
            method=scope["method"],
            path=path[:300],
            status=status,
            milliseconds=round(seconds * 1000, 1),
        )
        return None

    def at_once(self, quick: Shortcut, headers: dict[bytes, bytes], body: bytes) -> tuple[Headers, bytes] | None:
        """The answer to a prediction request, if it succeeds with what is in memory."""
        started, own_id = perf_counter(), new_id()
        if len(body) > self._limits.unzipped_bytes or (self._keys and self._keys.is_stale()):
            return None
        try:
            self._identify(headers).require("predict", quick.model)
            answer = self._predictions.at_once(
                quick.model, quick.protocol(quick.options, headers, body, self._limits), own_id
            )
        except Exception:
            # The usual way meets it again, and reports it.
            return None
        if answer:
            answer[0].append(_id_header(headers, own_id))
            self._count("POST", quick.route, 200, started)
        return answer

    def _identify(self, headers: dict[bytes, bytes]) -> Caller:
        self._database.require_recent_contact()
        if self._keys:
            return self._keys.identify(headers.get(b"authorization", b""))
        self._guard.check(headers)
        return ADMIN

    def _count(self, method: str, route: str, status: int, started: float) -> float:
        count, observe = self._meters.of_request(method, route, status)
        count()
        observe(seconds := perf_counter() - started)
        return seconds

    def _limited(self, receive: Receive, setting: str, headers: dict[bytes, bytes]) -> Receive:
        limit: int = getattr(self._settings, setting)
        if b"content-length" in headers:
            # The HTTP parser holds the body to its declared length.
            if int(headers[b"content-length"]) > limit:
                raise _too_large(limit, setting)
            return receive
        received = 0

        async def receive_counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _too_large(limit, setting)
            return message

        return receive_counting


def _id_header(headers: dict[bytes, bytes], own_id: str) -> tuple[bytes, bytes]:
    given = headers.get(b"x-request-id")
    return b"x-request-id", given if given and _REQUEST_ID.fullmatch(given) else own_id.encode()


def _limit_of(path: str) -> str:
    if _UPLOAD.fullmatch(path):
        return "max_upload_bytes"
    return "max_prediction_bytes" if is_prediction(path) else "max_request_bytes"


def _too_large(limit: int, setting: str) -> ServiceError:
    detail = f"The body is over the limit of {limit:,} bytes. Send less at once, or raise MELONSERVE_{setting.upper()}."
    return ServiceError(413, "body_too_large", detail)


async def _read(receive: Receive) -> bytes:
    chunks = []
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        if not message["more_body"]:
            return b"".join(chunks)
