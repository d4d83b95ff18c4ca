"""What every request passes through: its id, the key check, the limits, the metrics and the log."""

import asyncio
import logging
import re
import traceback
from time import perf_counter

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app.auth.browsers import BrowserGuard
from app.auth.callers import ADMIN, Caller
from app.auth.service import Keys
from app.base.errors import ServiceError
from app.base.lockstep import Steps
from app.base.logs import log, request_id
from app.base.settings import Settings
from app.db.database import Database
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import new_id
from app.prediction import lanes
from app.prediction.endpoints import respond
from app.prediction.service import Predictions, WholeAnswer
from app.server.shortcuts import Shortcut, is_prediction, shortcut
from app.server.transfer import Transfer
from app.web.budget import Budget, Share
from app.web.responses import answer_error
from ml.base.messages import InputError

OPEN_PATHS = frozenset(
    {"/", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json", "/ui"}
)
# They hold only the files of the pages, which get everything that they show from the API.
_OPEN_FOLDERS = ("/ui/", "/docs/assets/")
_REQUEST_ID = re.compile(rb"[\w.:/+=-]{1,128}")
_DATASETS = "/v1/datasets"
_IMPORT = re.compile(r"/v1/models/[^/]+/import")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})


class Gateway:
    def __init__(
        self, app: ASGIApp, settings: Settings, database: Database, keys: Keys, predictions: Predictions, meters: Meters
    ) -> None:
        self._app, self.settings, self._predictions, self._meters = app, settings, predictions, meters
        self._keys, self._guard = keys if settings.auth == "on" else None, BrowserGuard(settings)
        self._limits, self._database = settings.prediction_limits, database
        self._budget = Budget(settings.in_flight_bytes, settings.stall_seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers, share = perf_counter(), dict(scope["headers"]), Share(self._budget)
        # A redirect would have the caller send its rows again, and behind a proxy to an address without TLS.
        path = scope["path"].rstrip("/") or "/"
        scope.update(path=path, app=self._app, id=new_id(), share=share)
        id_header = _id_header(headers, scope["id"])
        request_id.set(id_header[1])
        quick = shortcut(path, scope["query_string"]) if scope["method"] == "POST" else None
        transfer = Transfer(receive, send, share, id_header)
        try:
            await self._pass_on(scope, headers, quick, transfer)
        except Exception as error:
            await _report(error, scope, transfer)
        except asyncio.CancelledError:
            # Uvicorn does this to the requests that outlast a stop.
            detail = "The server stopped before it could answer. Retry; a change that you asked for may have been made."
            await _report(ServiceError(503, "stopping", detail), scope, transfer)
        finally:
            share.try_resize(0)
        return self._account_for(scope, quick, transfer.status, started)

    def at_once(self, quick: Shortcut, headers: dict[bytes, bytes], body: bytes) -> Steps[WholeAnswer | None]:
        """The answer to a prediction request, if it succeeds quickly and with what is in memory."""
        started, own_id = perf_counter(), new_id()
        if len(body) > self._limits.unzipped_bytes or (self._keys and self._keys.is_stale()):
            return None
        try:
            self._admit(headers, quick)
            exchange = quick.protocol(quick.options, headers, self._limits)
            answer = yield from self._predictions.at_once(quick.model, exchange, body, own_id)
        except (ServiceError, InputError):
            # The usual way meets it again, and reports it.
            return None
        if answer:
            answer[0].append(_id_header(headers, own_id))
            self._count("POST", quick.route, 200, started)
        return answer

    async def _pass_on(
        self, scope: Scope, headers: dict[bytes, bytes], quick: Shortcut | None, transfer: Transfer
    ) -> None:
        path = scope["path"]
        if quick or not _is_open(path):
            if self._keys and self._keys.is_stale():
                await lanes.LOOK_UPS.run(self._keys.refresh)
            scope["caller"] = self._admit(headers, quick)
        setting = "max_prediction_bytes" if quick else _limit_of(path)
        transfer.limit_body(getattr(self.settings, setting), setting, int(headers.get(b"content-length", 0)))
        transfer.is_spooled = path == _DATASETS
        transfer.may_refuse_answer = scope["method"] == "GET"
        answering = self._app
        if quick:
            answering = await respond(Request(scope, transfer.receive), quick.protocol, quick.model, quick.options)
        await answering(scope, transfer.receive, transfer.send)

    def _admit(self, headers: dict[bytes, bytes], quick: Shortcut | None) -> Caller:
        """Who is calling. A route checks the scope, unless the request goes round it."""
        self._database.require_recent_contact()
        if self._keys:
            caller = self._keys.identify(headers.get(b"authorization", b""))
        else:
            self._guard.check(headers)
            caller = ADMIN
        if quick:
            caller.require("predict", quick.model)
        return caller

    def _account_for(self, scope: Scope, quick: Shortcut | None, status: int, started: float) -> None:
        method, path = scope["method"], scope["path"]
        route = quick.route if quick else getattr(scope.get("route"), "path", "other")
        seconds = self._count(method if method in _METHODS else "other", route, status, started)
        # Logging a successful prediction would cost more than making it.
        is_routine = quick or _is_open(path) or path == "/metrics"
        level = logging.DEBUG if status < 400 and is_routine else logging.INFO
        log("request", level, method=method, path=path[:300], status=status, milliseconds=round(seconds * 1000, 1))

    def _count(self, method: str, route: str, status: int, started: float) -> float:
        count, observe = self._meters.of_request(method, route, status)
        count()
        observe(seconds := perf_counter() - started)
        return seconds


async def _report(error: Exception, scope: Scope, transfer: Transfer) -> None:
    # FastAPI raises an unexpected error again after answering it.
    if not transfer.status:
        response = await answer_error(Request(scope), error)
        await response(scope, transfer.receive, transfer.send)
    # An error from a thread is in a cycle with its frames, which hold the body.
    traceback.clear_frames(error.__traceback__)


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS)


def _id_header(headers: dict[bytes, bytes], own_id: str) -> tuple[bytes, bytes]:
    given = headers.get(b"x-request-id")
    return b"x-request-id", given if given and _REQUEST_ID.fullmatch(given) else own_id.encode()


def _limit_of(path: str) -> str:
    if path == _DATASETS or _IMPORT.fullmatch(path):
        return "max_upload_bytes"
    return "max_prediction_bytes" if is_prediction(path) else "max_request_bytes"
