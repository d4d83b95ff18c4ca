"""One request's body on its way in and its answer on its way out, within the limits on size and memory."""

from starlette.types import Message, Receive, Send

from app.base.errors import ServiceError
from app.web.budget import FREE_BYTES, Share, overloaded

# A data set goes on to a temporary file, so no more than this of it is in memory.
_SPOOLED_BYTES = 4 << 20


class Transfer:
    """Its `receive` and `send` stand in for ASGI's. `status` is 0 until the answer has begun."""

    def __init__(self, receive: Receive, send: Send, share: Share, id_header: tuple[bytes, bytes]) -> None:
        self._receive, self._send, self._share, self._id_header = receive, send, share, id_header
        self._received, self._limit, self._setting = 0, 0, ""
        self.is_spooled = self.may_refuse_answer = False
        self.status = 0

    def limit_body(self, limit: int, setting: str, declared_length: int) -> None:
        self._limit, self._setting = limit, setting
        self._check_length(declared_length)

    async def receive(self) -> Message:
        message = await self._receive()
        if size := len(message.get("body", b"")):
            self._received += size
            self._check_length(self._received)
            # While this waits, nothing more is read from the caller.
            await self._share.resize(min(self._received, _SPOOLED_BYTES) if self.is_spooled else self._received)
        return message

    async def send(self, message: Message) -> None:
        if "status" in message:
            await self._begin(message)
        elif len(body := message.get("body", b"")) <= FREE_BYTES:
            await self._send(message)
        else:
            # Each piece waits until the caller has read the one before, so the request lasts as long as its memory.
            for start in range(0, len(body), FREE_BYTES):
                await self._send({**message, "body": memoryview(body)[start : start + FREE_BYTES], "more_body": True})
            await self._send({**message, "body": b""})

    async def _begin(self, message: Message) -> None:
        length = dict(message["headers"]).get(b"content-length")
        # The answer is in memory already, so waiting for room would free nothing.
        if length and not self._share.try_resize(int(length)) and self.may_refuse_answer:
            raise overloaded()
        self.status = message["status"]
        await self._send({**message, "headers": [*message["headers"], self._id_header]})

    def _check_length(self, length: int) -> None:
        if length > self._limit:
            remedy = f"Send less at once, or raise MELONSERVE_{self._setting.upper()}."
            raise ServiceError(413, "body_too_large", f"The body is over the limit of {self._limit:,} bytes. {remedy}")
