"""The memory that a worker's open requests may hold. Only the event loop uses it."""

import asyncio
from time import monotonic

from app.base.errors import ServiceError

# So much is never refused, which keeps small requests going under any load.
FREE_BYTES = 1 << 18


class Budget:
    """The requests hold at most `capacity` bytes together, apart from one at a time, which may hold any amount.

    That one can always finish, so requests never wait for each other in a circle.
    """

    def __init__(self, capacity: int, patience_seconds: float) -> None:
        self.patience_seconds = patience_seconds
        self._capacity, self._used = capacity, 0
        self._outsize: Share | None = None
        self.freed = asyncio.Event()

    def grant(self, share: "Share", size: int) -> bool:
        was_outsize = self._outsize is share
        counted = 0 if was_outsize else share.size
        others = self._used - counted
        # A request leaves as much free as it takes, so that large ones do not shut out smaller ones.
        if size <= max(FREE_BYTES, counted) or others + 2 * size <= self._capacity:
            self._used = others + size
            self._outsize = None if was_outsize else self._outsize
        elif was_outsize or self._outsize is None:
            self._used, self._outsize = others, share
        else:
            return False
        if self._used < others + counted or (was_outsize and self._outsize is None):
            self.freed.set()
            self.freed.clear()
        return True


class Share:
    """What one request holds."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self.size = budget, 0
        self._patience_left = budget.patience_seconds

    def try_resize(self, size: int) -> bool:
        """Shrinking always works."""
        if granted := self._budget.grant(self, size):
            self.size = size
        return granted

    async def resize(self, size: int) -> None:
        if self.try_resize(size):
            return
        started = monotonic()
        try:
            async with asyncio.timeout(self._patience_left):
                while not self.try_resize(size):
                    await self._budget.freed.wait()
        except TimeoutError:
            raise overloaded() from None
        self._patience_left -= monotonic() - started


def overloaded() -> ServiceError:
    detail = (
        "Other large requests hold all the memory that the server has for them. "
        "Retry shortly, send less at once, or raise MELONSERVE_IN_FLIGHT_BYTES."
    )
    return ServiceError(503, "overloaded", detail)
