"""What every request passes through: its id, the key check, the limit on its body, the metrics and the log."""

import asyncio
import logging
import re
from time import perf_counter

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.auth.browsers import BrowserGuard
from app.auth.callers import ADMIN
from app.auth.service import Keys
from app.db.database import Database
from app.errors import ServiceError
from app.logs import log, request_id
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import new_id
from app.prediction.service import Predictions
from app.server.shortcuts import is_prediction, shortcut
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
        given = headers.get(b"x-request-id")
        id_header = b"x-request-id", given if given and _REQUEST_ID.fullmatch(given) else own_id.encode()
        request_id.set(id_header[1])
        quick = shortcut(path, scope["query_string"]) if scope["method"] == "POST" else None
        status, is_open = 0, not quick and (path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS))

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status, message["headers"] = message["status"], [*message["headers"], id_header]
            await send(message)

        try:
            if not is_open:
                self._database.require_recent_contact()
            if is_open:
                caller = None
            elif self._keys:
                if self._keys.is_stale():
                    await asyncio.to_thread(self._keys.refresh)
                caller = self._keys.identify(headers.get(b"authorization", b""))
            else:
                self._guard.check(headers)
                caller = ADMIN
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
