"""What every request passes through: the key check, the limit on its body, and the log."""

import logging
import time

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.auth.service import Keys
from app.errors import ServiceError
from app.logs import log
from app.prediction.endpoints import PREDICTION_PATH, answer, plain_prediction
from app.prediction.service import Predictions
from app.settings import Settings
from app.web.responses import answer_error

OPEN_PATHS = frozenset({"/", "/health/live", "/health/ready", "/docs", "/openapi.json"})


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings, keys: Keys, predictions: Predictions) -> None:
        self._app, self._settings, self._keys, self._predictions = app, settings, keys, predictions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, path, headers = time.perf_counter(), scope["path"], dict(scope["headers"])
        status = 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            if path not in OPEN_PATHS:
                scope["caller"] = self._keys.identify(headers.get(b"authorization", b""))
            plain = plain_prediction(path, scope["query_string"]) if scope["method"] == "POST" else None
            receive = self._limited(receive, "max_prediction_bytes" if plain else _limit_of(path), headers)
            if plain:
                sent, body = await answer(self._predictions, *plain, headers, await _read(receive))
                await send({"type": "http.response.start", "status": 200, "headers": sent})
                # Successful predictions are not logged: that would cost more than making them.
                return await send({"type": "http.response.body", "body": body})
            await self._app(scope, receive, send_noting_status)
        except Exception as error:
            # FastAPI raises an unexpected error again after answering it.
            if not status:
                await (await answer_error(Request(scope), error))(scope, receive, send_noting_status)
        level = logging.DEBUG if status == 200 and path in OPEN_PATHS else logging.INFO
        milliseconds = round((time.perf_counter() - started) * 1000, 1)
        log("request", level, method=scope["method"], path=path[:300], status=status, milliseconds=milliseconds)
        return None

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
    if path == "/v1/datasets":
        return "max_upload_bytes"
    return "max_prediction_bytes" if PREDICTION_PATH.fullmatch(path) else "max_request_bytes"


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
