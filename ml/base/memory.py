"""Refusing a step of a job before it takes memory that is not there.

Each step states its own need, at the moment when it knows its sizes. What is held already is measured, not estimated.
"""

import gc
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from typing import NamedTuple

from ml.base.allocator import return_freed_memory
from ml.base.machine import MACHINE
from ml.base.messages import InputError
from ml.base.threads import Item, Result, pool, thread_count

# The bytes of a float64 or an int64.
NUMBER = 8
FEWER_CELLS = "Use fewer rows or columns"
FEWER_OUTPUTS = "Use fewer rows or classes"

_MIB = 1 << 20
# Left for the web workers, and for what a job can take between two looks at it.
_SPARE = 64 * _MIB
# Smaller steps are too many to be worth a look each.
_TRIFLE = 4 * _MIB
# A model's JSON is held as text, by the database's driver, and in its row or message.
_STORED_COPIES = 4

_own_limit: int | None = None
_this_thread = threading.local()


class ShortOfMemoryError(InputError):
    pass


class Room(NamedTuple):
    """The bytes that a job's process may still take, what bounds them, and how to get more."""

    size: float
    bound: str
    remedy: str


def room_of(pid: int, limit: int | None) -> Room:
    shared = Room(MACHINE.free_memory() - _SPARE, "the machine or its container can spare", "add memory")
    allowed = (limit or math.inf) - MACHINE.memory_of(pid)
    return min(shared, Room(allowed, "MELONSERVE_JOB_MEMORY_BYTES leaves", "raise that setting"))


def limit_memory(limit: int | None) -> None:
    """The most that this process may hold, however much the machine has."""
    global _own_limit
    _own_limit = limit


def require_memory(size: float, step: str, remedy: str) -> None:
    """`size` is the most that the step will hold at once, beyond what is held now."""
    size *= getattr(_this_thread, "side_by_side", 1)
    if size < _TRIFLE or size <= room_of(os.getpid(), _own_limit).size:
        return
    release_freed_memory()
    if size > (room := room_of(os.getpid(), _own_limit)).size:
        raise ShortOfMemoryError(
            "out_of_memory",
            f"{step} needs about {in_mib(size)} more memory, and {room.bound} {in_mib(max(room.size, 0))}. "
            f"{remedy}, or {room.remedy}.",
        )


def storing_bytes(characters: float) -> float:
    """For a model's JSON of this length."""
    return _STORED_COPIES * characters


def release_freed_memory() -> None:
    """Garbage, and blocks that are kept for later, count as held."""
    gc.collect()
    return_freed_memory()


def in_mib(size: float) -> str:
    return f"{size / _MIB:,.0f} MiB"


def each_that_fits(function: Callable[[Item], Result], items: Sequence[Item], parallel: bool) -> Iterator[Result]:
    """`map` on all threads while there is memory for that many at once, and from then on one item at a time."""
    side_by_side, done = min(thread_count(), len(items)) if parallel else 1, 0

    def run_beside_others(item: Item) -> Result:
        _this_thread.side_by_side = side_by_side
        try:
            return function(item)
        finally:
            _this_thread.side_by_side = 1

    futures = deque(pool().submit(run_beside_others, item) for item in items if side_by_side > 1)
    try:
        while futures and not isinstance(futures[0].exception(), ShortOfMemoryError):
            yield futures.popleft().result()
            done += 1
    finally:
        wait([future for future in futures if not future.cancel()])
        futures.clear()
    yield from map(function, items[done:])
