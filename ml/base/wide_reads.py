"""For kernels: several bytes of a text in one step, which spares a branch for each that no processor could predict.

They read past the place that they are given, so the text's memory must go on for PADDING bytes beyond its end.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from ml.base.arrays import Records
from ml.base.kernels import inlined

PADDING = 32
_ZEROS, _HIGH_BITS, _TO_HIGH_BIT_FROM_TEN = (np.uint64(byte * 0x0101010101010101) for byte in (ord("0"), 128, 128 - 10))
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def padded(text: bytearray) -> Records:
    """It lengthens the text itself, and gives the bytes that it had."""
    length = len(text)
    text += bytes(PADDING)
    return np.frombuffer(text, np.uint8, length)


def padded_copy(text: bytes) -> Records:
    return np.frombuffer(text + bytes(PADDING), np.uint8, len(text))


@inlined
def next_of(text: Records, at: int, one: int, second: int, third: int) -> int:
    """The place of the first of three bytes; at or past the end, if there is none."""
    distance = PADDING
    while distance == PADDING and at < len(text):
        distance = distance_to(text, at, one, second, third)
        at += distance
    return at


@inlined
def word_within(text: Records, at: int, left: int) -> int:
    """With no more than `left` of its bytes, which become the highest."""
    return int(word_at(text, at) << 8 * max(8 - left, 0))


@inlined
def eight_digits(text: Records, at: int) -> int:
    """The number that the next eight bytes spell, or -1 unless all are digits."""
    digits = np.uint64(word_at(text, at)) ^ _ZEROS
    if ((digits + _TO_HIGH_BIT_FROM_TEN) | digits) & _HIGH_BITS:
        return -1
    # Neighbours join into numbers of two digits, then four, then eight.
    twos = (digits * np.uint64(10 << 8 | 1) >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    fours = (twos * np.uint64(100 << 16 | 1) >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return int(np.int64(fours * np.uint64(10_000 << 32 | 1) >> np.uint64(32)))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    place = context.cast(builder, arguments[1], signature.args[1], numba.types.intp)
    return builder.bitcast(builder.gep(data, [place]), kind.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def word_at(typing: Any, text: Any, at: Any) -> Any:
    """Eight bytes, of which the first is the lowest on every processor that numba runs on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _WORD), align=1)

    return numba.types.int64(text, at), emit


@intrinsic  # type: ignore[untyped-decorator]
def put_word(typing: Any, text: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _WORD), align=1)
        return context.get_dummy_value()

    return numba.types.none(text, at, numba.types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def distance_to(typing: Any, text: Any, at: Any, one: Any, second: Any, third: Any) -> Any:
    """How far on the first of three bytes stands, or PADDING if none is nearer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_BYTE, PADDING)
        window = builder.load(_address(context, builder, signature, arguments, vector), align=1)
        found = ir.IntType(PADDING)(0)
        for byte in arguments[2:]:
            first = builder.insert_element(vector(None), builder.trunc(byte, _BYTE), _WORD(0))
            everywhere = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PADDING)(None))
            found = builder.or_(found, builder.bitcast(builder.icmp_unsigned("==", window, everywhere), found.type))
        return builder.zext(builder.cttz(found, ir.IntType(1)(0)), _WORD)

    return numba.types.int64(text, at, *[numba.types.int64] * 3), emit
