"""One pool of threads for all kernels. Results never depend on its size."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from ml.base.machine import MACHINE

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFIX = "kernel"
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


def run_each(function: Callable[[Item], Result], items: Iterable[Item], parallel: bool = True) -> list[Result]:
    return list(each(function, items, parallel))


def spans(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
