"""Threads that share the steps of one kernel, where a step is far too short to hand to the pool.

The leader posts a step of some items, and everybody takes items until none is left. The leader waits only for items
that were taken, so a helper that starts late, or never, costs nothing. What a step computes must not depend on who
takes which item.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ml.base.arrays import Ints
from ml.base.kernels import inlined
from ml.base.threads import pool

LEADER, NO_ITEM = 0, -1

# Places on the board, a cache line apart. The open items are one word: the first of them, and their end.
_OPEN, _FINISHED, _DISMISSED = 0, 16, 32
_END_BITS = 32
_END_MASK = (1 << _END_BITS) - 1
# A waiting thread then offers its core to whoever else wants it, such as the thread that it waits for.
_SPINS_BEFORE_YIELDING = 20_000


def new_board() -> Ints:
    return np.zeros(48, np.int64)


@contextmanager
def helpers(board: Ints, members: int, help_as: Callable[[int], object]) -> Iterator[None]:
    """Runs `help_as` for each member but the leader. It must return once `wait_for_item` finds none."""
    board[_DISMISSED] = 0
    running = [pool().submit(help_as, member) for member in range(1, members)]
    try:
        yield
    finally:
        board[_DISMISSED] = 1
        wait([future for future in running if not future.cancel()])


@inlined
def post(board: Ints, items: int) -> None:
    """Whatever the leader wrote before is seen by those who take an item."""
    _add(board, _FINISHED, -_read(board, _FINISHED))
    _add(board, _OPEN, items - _read(board, _OPEN))


@inlined
def take_item(board: Ints, member: int) -> int:
    """The leader takes from the front and helpers from the back, so that data tends to stay with one core."""
    while True:
        state = _read(board, _OPEN)
        first, end = state >> _END_BITS, state & _END_MASK
        if first >= end:
            return NO_ITEM
        if _swap(board, _OPEN, state, state + (1 << _END_BITS) if member == LEADER else state - 1):
            return int(first if member == LEADER else end - 1)


@inlined
def finish_item(board: Ints) -> None:
    _add(board, _FINISHED, 1)


@inlined
def wait_for_item(board: Ints, member: int) -> int:
    spins = 0
    while True:
        item = take_item(board, member)
        if item != NO_ITEM or _read(board, _DISMISSED):
            return item
        spins = _spun(spins)


@inlined
def wait_until_finished(board: Ints, items: int) -> None:
    spins = 0
    while _read(board, _FINISHED) < items:
        spins = _spun(spins)


@inlined
def _spun(spins: int) -> int:
    if spins >= _SPINS_BEFORE_YIELDING:
        _yield_core()
    return spins + 1


# numba has no atomic operations on the processor, so these four emit LLVM's.


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    board = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(board.data, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def _read(typing: Any, board: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(board, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add(typing: Any, board: Any, place: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _address(context, builder, signature, arguments), arguments[2], "acq_rel")

    return types.int64(board, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _swap(typing: Any, board: Any, place: Any, old: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "acq_rel", "acquire"), 1)

    return types.boolean(board, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _yield_core(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), "sched_yield")
        return builder.call(function, [])

    return types.int32(), emit
