"""Uvicorn's HTTP connection, with limits on what a caller can make it hold, and for how long."""

from asyncio import TimerHandle, Transport
from math import ceil
from time import monotonic
from typing import cast

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.base.errors import ServiceError
from app.server.gateway import Gateway
from app.web.responses import PROBLEM_JSON

MOST_HEAD_BYTES = 1 << 16
_MOST_PIPELINED = 100
_TICKS_IN_A_STALL = 10
# Closing with input unread would reset the connection, and the caller would never see why.
_LINGER_SECONDS = 2


class GuardedConnection(HttpToolsProtocol):
    """Deadlines are counted in the ticks of one timer, which costs a request no timer of its own."""

    _timer: TimerHandle | None = None
    _in_head = _in_body = _has_served = _is_deaf = False
    # Whether ASGI has been given the request that is arriving.
    _has_cycle = False
    # Since the last piece of a body or the end of a request. The parser keeps heads and trailers whole.
    _framing_bytes = 0
    _quiet_ticks = _unsent_bytes = 0
    read_at = 0.0

    def connection_made(self, transport: Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.gateway = cast(Gateway, self.app)
        self._stall_seconds = self.gateway.settings.stall_seconds
        self._tick_seconds = self._stall_seconds / _TICKS_IN_A_STALL
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_deaf:
            return
        if self.timeout_keep_alive_task:
            self._unset_keepalive_if_required()
        self.read_at = monotonic()
        self._framing_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as offer:
                # The parser stops at the head of such a request, so that is read again without the offer.
                data = self._head_without_offer() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError as error:
                self._refuse(error.__context__ if isinstance(error.__context__, ServiceError) else _malformed())
                return
        if self._framing_bytes > MOST_HEAD_BYTES:
            self._refuse(_head_too_large())

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def on_message_begin(self) -> None:
        self.catch_up()
        self._in_head, self._has_cycle, self._quiet_ticks = True, False, 0
        self.url, self.headers, self.expect_100_continue = b"", [], False

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            if self.parser.get_method() == b"CONNECT":
                raise _malformed()
            return
        if self._framing_bytes > MOST_HEAD_BYTES and self._head_bytes() > MOST_HEAD_BYTES:
            raise _head_too_large()
        if len(self.pipeline) >= _MOST_PIPELINED:
            raise ServiceError(429, "too_many_requests", "Too many requests wait on this connection. Send fewer.")
        self._in_head, self._in_body = False, True
        self._framing_bytes = self._quiet_ticks = 0
        self.begin_request()

    def on_body(self, body: bytes) -> None:
        self._framing_bytes = self._quiet_ticks = 0
        self.continue_request(body)

    def on_message_complete(self) -> None:
        if self._in_body:
            self._in_body, self._has_served = False, True
            self._framing_bytes = self._quiet_ticks = 0
            self.end_request()

    def begin_request(self) -> None:
        # Uvicorn makes the ASGI scope as a message begins, which a request that is answered at once can do without.
        head = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()
        self.url, self.headers, self.expect_100_continue = head
        self.scope["headers"] = self.headers
        super().on_headers_complete()
        self._has_cycle = True

    def continue_request(self, body: bytes) -> None:
        super().on_body(body)

    def end_request(self) -> None:
        super().on_message_complete()

    def catch_up(self) -> None:
        """Deal with a request that has been put off, since something else is about to happen on its connection."""

    def resume_writing(self) -> None:
        self._quiet_ticks = 0
        super().resume_writing()

    def shutdown(self) -> None:
        if self._in_head and not self.is_answering():
            # That request is answered, and the connection then closed.
            self.deadline = 0.0
        else:
            super().shutdown()

    def is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _head_bytes(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + len(b": \r\n") for name, value in self.headers)

    def _tick(self) -> None:
        self._timer = self.loop.call_later(self._tick_seconds, self._tick)
        unsent, unsent_before = self.transport.get_write_buffer_size(), self._unsent_bytes
        self._unsent_bytes = unsent
        callers_turn = unsent == unsent_before if unsent else self._waits_for_input()
        self._quiet_ticks = self._quiet_ticks + 1 if callers_turn else 0
        if self._has_served and not (unsent or self._in_head or self._in_body):
            # The first tick may have come at once.
            if self._quiet_ticks > ceil(self.timeout_keep_alive / self._tick_seconds):
                self.transport.close()
        elif self._quiet_ticks >= _TICKS_IN_A_STALL:
            if unsent or not (self._in_head or self._in_body):
                self.transport.abort()
            else:
                detail = f"The request did not arrive: nothing more came for {self._stall_seconds:g} seconds. Retry."
                self._refuse(ServiceError(408, "request_timeout", detail))

    def _waits_for_input(self) -> bool:
        if self._is_deaf or self.flow.read_paused:
            return False
        if self._in_body:
            return not (self.is_answering() and self.cycle.waiting_for_100_continue)
        return not self.is_answering()

    def _refuse(self, error: ServiceError) -> None:
        """Say why, unless another answer is in the way, and end the connection."""
        self.catch_up()
        self._is_deaf = True
        if self.is_answering() and not self._in_body:
            # The earlier requests are whole, and still get their answers.
            self.cycle.keep_alive = False
            return
        if self._in_body and self._body_has_an_answer():
            self.transport.close()
            return
        if self.is_answering():
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        body = orjson.dumps(error.problem)
        headers = [
            *self.server_state.default_headers,
            (b"content-type", PROBLEM_JSON.encode()),
            (b"content-length", b"%d" % len(body)),
            (b"connection", b"close"),
        ]
        head = STATUS_LINE[error.problem["status"]] + b"".join(b"%b: %b\r\n" % header for header in headers)
        self.transport.write(head + b"\r\n" + body)
        self.transport.write_eof()
        self.flow.resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.transport.abort)

    def _body_has_an_answer(self) -> bool:
        """Whether an answer has begun for the request whose body is arriving, or is owed for one before it."""
        return bool(self.pipeline) or (self.cycle.response_started if self._has_cycle else self.is_answering())


def _malformed() -> ServiceError:
    return ServiceError(400, "malformed_request", "This is not a valid request. Use HTTP/1.1, without TLS.")


def _head_too_large() -> ServiceError:
    detail = f"The request's line and headers are over the limit of {MOST_HEAD_BYTES:,} bytes. Send shorter ones."
    return ServiceError(431, "head_too_large", detail)
