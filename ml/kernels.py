"""How hot loops are compiled, and where the compiled code is kept.

Kernels are serial and release the GIL; `ml.threads` runs them side by side. They allocate nothing, so numba's
reference counting is off, which spares an atomic operation on each array at each call.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import UserWideCacheLocator
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Lets sums be vectorised, and keeps NaN and infinity meaningful.
_REORDERING = {"reassoc", "contract", "nsz"}


@cache
def _source_stamp() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"from ml.kernels import" in source)).hexdigest()


class KernelCache(UserWideCacheLocator):  # type: ignore[misc]
    """Goes stale when any kernel's file changes; numba's own cache misses a change to a routine in another file."""

    def get_source_stamp(self) -> str:
        return _source_stamp()

    def get_cache_path(self) -> str:
        folder = numba.config.CACHE_DIR
        return str(Path(folder, Path(self._py_file).parent.name) if folder else super().get_cache_path())

    def ensure_cache_path(self) -> None:
        # No write test: an image's precompiled kernels are read-only.
        with suppress(OSError):
            Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{KernelCache.__name__}"


def kernel(function: Function, **options: object) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(nogil=True, cache=True, no_cfunc_wrapper=True, **_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        # A full or read-only disk should cost a compilation at the next start, not this request.
        store = compiled._cache
        store.load_overload, store.save_overload = (
            # Its `load_overload` first imports all of the compiler, which running compiled code does not need.
            _unless_unusable(store._load_overload),
            _unless_unusable(store.save_overload),
        )
    return cast(Function, compiled)


def vector_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered."""
    return kernel(function, fastmath=_REORDERING)


def routine(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A routine of an innermost loop, where a call would cost more than its work."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function))


def _unless_unusable(access: Callable[..., object]) -> Callable[..., object]:
    def attempt(*arguments: object) -> object:
        with suppress(OSError):
            return access(*arguments)
        return None

    return attempt
