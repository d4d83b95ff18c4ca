"""The HTTP connection, answering a small prediction in the call that reads it.

A task, an ASGI exchange and separate writes of the head and the body cost more than the prediction does.
Whatever the gateway cannot answer at once, every error included, goes on to ASGI as if nothing had happened.
"""

from time import monotonic
from typing import NamedTuple

from app.logs import log_failure
from app.prediction.exchange import SMALL_BYTES
from app.server.guarded import GuardedConnection
from app.server.shortcuts import Shortcut, shortcut_of_url

# The longest that the requests of one read keep other connections waiting.
_TURN_SECONDS = 0.05


class _Held(NamedTuple):
    shortcut: Shortcut
    headers: dict[bytes, bytes]
    chunks: list[bytes]


class Connection(GuardedConnection):
    _held: _Held | None = None
    _turn_ends = 0.0

    def data_received(self, data: bytes) -> None:
        self._turn_ends = min(monotonic() + _TURN_SECONDS, self.deadline)
        super().data_received(data)

    def begin_request(self) -> None:
        parser = self.parser
        if parser.get_method() == b"POST" and (quick := shortcut_of_url(self.url)):
            headers = dict(self.headers)
            plain = parser.get_http_version() == "1.1" and parser.should_keep_alive() and not self.expect_100_continue
            if plain and 0 < int(headers.get(b"content-length", 0)) <= SMALL_BYTES:
                self._held = _Held(quick, headers, [])
                return
        super().begin_request()

    def continue_request(self, body: bytes) -> None:
        if self._held:
            self._held.chunks.append(body)
        else:
            super().continue_request(body)

    def end_request(self) -> None:
        if self._held and self._answer_at_once(self._held):
            self._held = None
        else:
            self._hand_on()
            super().end_request()

    def shutdown(self) -> None:
        self._hand_on()
        super().shutdown()

    def _answer_at_once(self, held: _Held) -> bool:
        # Answers leave in the order of their requests, and no faster than the caller reads them.
        if self.is_answering() or self.flow.write_paused or monotonic() >= self._turn_ends:
            return False
        try:
            answer = self.gateway.at_once(held.shortcut, held.headers, b"".join(held.chunks))
        except Exception as error:
            # The parser would take it for a faulty request. The usual way meets it again, and answers with a 500.
            log_failure("quick_prediction_failure", error)
            return False
        if answer:
            head = b"\r\n".join(map(b": ".join, self.server_state.default_headers + answer[0]))
            self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, answer[1]))
        return answer is not None

    def _hand_on(self) -> None:
        """Give ASGI what has been read of a request that is held."""
        if held := self._held:
            self._held = None
            super().begin_request()
            super().continue_request(b"".join(held.chunks))
