"""Noticing that jobs have ended. Any process may end one, so the database is asked: once for all who wait."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from app.db.database import Database
from app.jobs import service

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25


class _Waiter(NamedTuple):
    job_id: str
    since: float


class Ends:
    def __init__(self, database: Database, stopping: threading.Event) -> None:
        self._database, self._stopping = database, stopping
        self._waiters: dict[asyncio.Future[None], _Waiter] = {}
        self._newcomer = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Future[None]]:
        """A future that is done once the job is worth another look."""
        woken = asyncio.get_running_loop().create_future()
        self._waiters[woken] = _Waiter(job_id, time.monotonic())
        self._newcomer.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield woken
        finally:
            self._waiters.pop(woken, None)

    async def _poll(self) -> None:
        while self._waiters:
            await self._pause()
            # One who comes during the query may wait for a job that is too new for it.
            asked_for = dict(self._waiters)
            going = await self._still_going()
            for woken, waiter in asked_for.items():
                if waiter.job_id not in going and woken in self._waiters:
                    del self._waiters[woken]
                    woken.set_result(None)

    async def _pause(self) -> None:
        """Adds at most a twentieth to anyone's wait."""
        shortest_wait = time.monotonic() - max(waiter.since for waiter in self._waiters.values())
        self._newcomer.clear()
        await asyncio.sleep(_SHORTEST_PAUSE)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._newcomer.wait(), min(shortest_wait / 20, _LONGEST_PAUSE) - _SHORTEST_PAUSE)

    async def _still_going(self) -> set[str]:
        """At a stop or an error everyone is woken, and meets it in a look of their own."""
        if not self._stopping.is_set():
            with suppress(Exception):
                return await asyncio.to_thread(service.unfinished_ids, self._database)
        return set()
