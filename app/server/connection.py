"""The HTTP connection, answering a small prediction in the call that reads it.

A task, an ASGI exchange and separate writes of the head and the body cost more than the prediction does.
Whatever the gateway cannot answer at once, every error included, goes on to ASGI as if nothing had happened.
"""

from time import monotonic

from app.base.logs import log_failure
from app.prediction.exchange import QUICK_BYTES, SMALL_BYTES
from app.server.guarded import GuardedConnection
from app.server.shortcuts import Shortcut, shortcut_of_url

# The longest that the requests of one read keep other connections waiting.
_TURN_SECONDS = 0.05
# A body is held before its key is checked and outside the budget, so only a few may be more than small.
_MOST_HOLDING_MORE = 32
_holding_more: set["Connection"] = set()


class Connection(GuardedConnection):
    # The route, the headers and the pieces of the body of a request that ASGI has not been told of.
    _held: tuple[Shortcut, dict[bytes, bytes], list[bytes]] | None = None

    def begin_request(self) -> None:
        parser = self.parser
        if parser.get_method() == b"POST" and (quick := shortcut_of_url(self.url)):
            headers = dict(self.headers)
            plain = parser.get_http_version() == "1.1" and parser.should_keep_alive() and not self.expect_100_continue
            length = int(headers.get(b"content-length", 0))
            if plain and (0 < length <= SMALL_BYTES or self._may_hold_more(length)):
                self._held = quick, headers, []
                return
        super().begin_request()

    def _may_hold_more(self, length: int) -> bool:
        if 0 < length <= QUICK_BYTES and len(_holding_more) < _MOST_HOLDING_MORE:
            _holding_more.add(self)
        return self in _holding_more

    def continue_request(self, body: bytes) -> None:
        if self._held:
            self._held[2].append(body)
        else:
            super().continue_request(body)

    def end_request(self) -> None:
        if self._held and self._answer_at_once(*self._held):
            self._held = None
        else:
            self._hand_on()
            super().end_request()
        _holding_more.discard(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._held = None
        _holding_more.discard(self)
        super().connection_lost(exc)

    def shutdown(self) -> None:
        self._hand_on()
        super().shutdown()

    def _answer_at_once(self, shortcut: Shortcut, headers: dict[bytes, bytes], chunks: list[bytes]) -> bool:
        # Answers leave in the order of their requests, and no faster than the caller reads them.
        if self.is_answering() or self.flow.write_paused:
            return False
        if (now := monotonic()) > self.read_at + _TURN_SECONDS or now >= self.deadline:
            return False
        try:
            answer = self.gateway.at_once(shortcut, headers, b"".join(chunks))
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
            super().continue_request(b"".join(held[2]))
