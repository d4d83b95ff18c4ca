"""Small requests that arrive together are answered together, one step at a time.

A request runs through more code than the processor's caches hold, and one step of it does not. So doing a step for
all the requests, before the next, takes far less time than doing one request after another.
"""

import asyncio
from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
# Work that yields between its steps, and never waits for anything.
Steps = Generator[None, None, Result]

# More would gain little, and keep the first of them waiting.
_MOST_TOGETHER = 32
_ENDED = object()


class Lockstep:
    def __init__(self) -> None:
        self._waiting: list[Steps[None]] = []

    def add(self, work: Steps[None]) -> None:
        """It is done once the event loop has read all that has arrived. It must not raise."""
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._run)
        self._waiting.append(work)

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, []
        for start in range(0, len(waiting), _MOST_TOGETHER):
            going = waiting[start : start + _MOST_TOGETHER]
            while going:
                going = [work for work in going if next(work, _ENDED) is not _ENDED]


def finish(work: Steps[None]) -> None:
    """By itself and now."""
    for _ in work:
        pass
