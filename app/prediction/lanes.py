"""Prediction's own threads. Quick work never queues behind slow work, nor either behind calls that wait for a lock."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Below this, handing the work to a thread would cost a good part of it.
INLINE_SECONDS = 0.002
_QUICK_SECONDS = 0.05


class Lane:
    """With no threads, it is the event loop itself."""

    def __init__(self, name: str, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, name) if threads else None

    async def run(
        self, work: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Result:
        if self._pool is None:
            return work(*arguments, **options)
        return await asyncio.wrap_future(self._pool.submit(work, *arguments, **options))


INLINE = Lane("inline", 0)
# More would mostly take turns at the GIL, ahead of the event loop, and each holds the memory of a batch.
QUICK, SLOW = Lane("quick", 2), Lane("slow", 2)
# They read keys and models, and mostly wait.
LOOK_UPS = Lane("look-up", 16)


def lane_for(seconds: float) -> Lane:
    return INLINE if seconds <= INLINE_SECONDS else QUICK if seconds <= _QUICK_SECONDS else SLOW
