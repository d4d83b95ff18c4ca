"""One pool of threads for all kernels. Results never depend on its size."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from ml.base.machine import MACHINE

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFIX = "kernel"
_MOST_AHEAD = 3
# For the environment, before numpy loads. BLAS's threads heed no CPU quota, and would only fight ours for the cores.
ONE_BLAS_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), "1")


def thread_count() -> int:
    """The threads that the caller may use: one, if it already runs in the pool."""
    if threading.current_thread().name.startswith(_PREFIX):
        return 1
    return int(os.environ.get("MELONSERVE_THREADS") or MACHINE.cores())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_PREFIX)


def pool() -> ThreadPoolExecutor:
    return _pool(thread_count())


def each(function: Callable[[Item], Result], items: Iterable[Item], parallel: bool = True) -> Iterator[Result]:
    """`map`, on all threads unless the work is too small to pay for them."""
    return pool().map(function, items) if parallel and thread_count() > 1 else map(function, items)


def ahead(
    function: Callable[[Item], Result], items: Iterable[Item], parallel: bool = True
) -> Generator[Result, None, None]:
    """`each`, with only a few items under way at a time, so that memory grows with neither them nor the cores."""
    if not parallel or thread_count() == 1:
        yield from map(function, items)
        return
    under_way = deque[Future[Result]]()
    for item in items:
        under_way.append(pool().submit(function, item))
        if len(under_way) > min(thread_count(), _MOST_AHEAD):
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()


def run_each(function: Callable[[Item], Result], items: Iterable[Item], parallel: bool = True) -> list[Result]:
    return list(each(function, items, parallel))


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
