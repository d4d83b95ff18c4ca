"""How hot loops are compiled.

Kernels are serial and release the GIL; `ml.base.threads` runs them side by side. They allocate nothing, so numba's
reference counting is off, which spares an atomic operation on each array at each call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ml.base.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Lets sums be vectorised, and keeps NaN and infinity meaningful.
_REORDERING = {"reassoc", "contract", "nsz"}


def kernel(function: Function, **options: object) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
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
