"""Uvicorn's HTTP connection, answering a small prediction in the call that reads it.

A task, an ASGI exchange and separate writes of the head and the body cost more than the prediction does.
Whatever the gateway cannot answer at once, every error included, goes on to ASGI as if nothing had happened.
"""

from asyncio import TimerHandle
from time import monotonic
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.prediction.exchange import INLINE_BYTES
from app.server.gateway import Gateway
from app.server.shortcuts import Shortcut, shortcut_of_url


class Connection(HttpToolsProtocol):
    _held: tuple[Shortcut, dict[bytes, bytes], list[bytes]] | None = None
    _idle_timer: TimerHandle | None = None
    _answered_at = 0.0

    def on_headers_complete(self) -> None:
        parser = self.parser
        if parser.get_method() == b"POST" and (quick := shortcut_of_url(self.url)):
            headers = dict(self.headers)
            plain = parser.get_http_version() == "1.1" and parser.should_keep_alive() and not parser.should_upgrade()
            if plain and not self.expect_100_continue and 0 < int(headers.get(b"content-length", 0)) <= INLINE_BYTES:
                self._held = quick, headers, []
                return
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._held:
            self._held[2].append(body)
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._held:
            (quick, headers, chunks), self._held = self._held, None
            body = b"".join(chunks)
            # Answers leave in the order of their requests, and no faster than the caller reads them.
            in_turn = (self.cycle is None or self.cycle.response_complete) and not self.flow.write_paused
            if (
                in_turn
                and (now := monotonic()) < self.deadline
                and (answer := cast(Gateway, self.app).at_once(quick, headers, body))
            ):
                head = b"\r\n".join(map(b": ".join, self.server_state.default_headers + answer[0]))
                self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, answer[1]))
                self._note_answer(now)
                return
            super().on_headers_complete()
            super().on_body(body)
        super().on_message_complete()

    def _note_answer(self, now: float) -> None:
        """One timer that is set again when it is due costs less than uvicorn's new one for each request."""
        self.server_state.total_requests += 1
        self._answered_at = now
        if self._idle_timer is None:
            self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def _close_if_idle(self) -> None:
        self._idle_timer = None
        # After a request that went through ASGI, uvicorn's own timer takes over.
        if self.timeout_keep_alive_task or (self.cycle and not self.cycle.response_complete):
            return
        if (left := self._answered_at + self.timeout_keep_alive - monotonic()) > 0 or self._held:
            self._idle_timer = self.loop.call_later(max(left, 1.0), self._close_if_idle)
        else:
            self.timeout_keep_alive_handler()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        super().connection_lost(exc)
