"""The HTTP connection, answering a small prediction in the turn of the event loop that reads it.

A task, an ASGI exchange and separate writes of the head and the body cost more than the prediction does.
Whatever the gateway cannot answer at once, every error included, goes on to ASGI as if nothing had happened.
"""

from time import monotonic

from app.base.lockstep import Lockstep, Steps, finish
from app.base.logs import log_failure
from app.prediction.exchange import QUICK_BYTES, SMALL_BYTES
from app.server.guarded import GuardedConnection
from app.server.shortcuts import Shortcut, shortcut_of_url

# The longest that the requests of one read keep other connections waiting.
_TURN_SECONDS = 0.05
# A larger body is mostly loops over its rows, which gain nothing by waiting for other requests.
_LOCKSTEP_BYTES = 8000
# A body is held before its key is checked and outside the budget, so only a few may be more than small.
_MOST_HOLDING_MORE = 32
_holding_more: set["Connection"] = set()
_lockstep = Lockstep()


class Connection(GuardedConnection):
    # The route, the headers and the pieces of the body of a request that ASGI has not been told of.
    _held: tuple[Shortcut, dict[bytes, bytes], list[bytes]] | None = None
    # The answering of that request, while it waits for those of other connections.
    _deferred: Steps[None] | None = None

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
        _holding_more.discard(self)
        if not (self._held and self._may_answer_at_once()):
            self._hand_on()
            super().end_request()
            return
        shortcut, headers, chunks = self._held
        body = b"".join(chunks)
        self._deferred = self._answer(shortcut, headers, body)
        if len(body) <= _LOCKSTEP_BYTES and len(self.connections) > 1:
            _lockstep.add(self._deferred)
        else:
            self.catch_up()

    def catch_up(self) -> None:
        if self._deferred:
            finish(self._deferred)

    def eof_received(self) -> None:
        self.catch_up()

    def connection_lost(self, exc: Exception | None) -> None:
        self._held = None
        _holding_more.discard(self)
        super().connection_lost(exc)

    def shutdown(self) -> None:
        self.catch_up()
        self._hand_on()
        super().shutdown()

    def _may_answer_at_once(self) -> bool:
        # Answers leave in the order of their requests, and no faster than the caller reads them.
        if self.is_answering() or self.flow.write_paused:
            return False
        return (now := monotonic()) <= self.read_at + _TURN_SECONDS and now < self.deadline

    def _answer(self, shortcut: Shortcut, headers: dict[bytes, bytes], body: bytes) -> Steps[None]:
        try:
            answer = yield from self.gateway.at_once(shortcut, headers, body)
        except Exception as error:
            # The usual way meets it again, and answers with a 500.
            log_failure("quick_prediction_failure", error)
            answer = None
        yield
        self._deferred = None
        if self.transport.is_closing():
            return
        if answer:
            self._held = None
            head = b"\r\n".join(map(b": ".join, self.server_state.default_headers + answer[0]))
            self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, answer[1]))
        else:
            self._hand_on()
            super().end_request()

    def _hand_on(self) -> None:
        """Give ASGI what has been read of a request that is held."""
        if held := self._held:
            self._held = None
            super().begin_request()
            super().continue_request(b"".join(held[2]))
