"""How hot loops are compiled.

Kernels are serial and release the GIL; `ml.base.threads` runs them side by side. They allocate nothing, so numba's
reference counting is off, which spares an atomic operation on each array at each call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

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


def vector_routine(function: Function) -> Function:
    """A routine whose floating-point sums may be reordered."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, fastmath=_REORDERING, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A routine of an innermost loop, where a call would cost more than its work."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, vector: Any, index: Any) -> Any:
    """Tell the processor that this item of a vector will soon be read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(vector)(context, builder, arguments[0]).data, [arguments[1]])
        address, option = builder.bitcast(address, ir.IntType(8).as_pointer()), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, option, option, option])
        # For reading, into the nearest cache, as data.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape), [address, *map(option, (0, 3, 1))]
        )
        return context.get_dummy_value()

    return numba.types.none(vector, numba.types.intp), emit
