"""A large JSON document, written a piece at a time. One call of orjson would hold the GIL until it had all of it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import orjson

Item = TypeVar("Item")

_PIECE_BYTES = 1 << 16
# So few items may each be large.
_FEW_ITEMS = 8


class LazyList(Generic[Item]):
    """A list whose items are made only when a slice of them is written."""

    def __init__(self, length: int, make: Callable[[slice], list[Item]]) -> None:
        self._length, self._make = length, make

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> list[Item]:
        return self._make(span)


def _whole(value: object) -> list[Any]:
    if not isinstance(value, LazyList):
        raise TypeError
    return value[:]


dump_json = partial(orjson.dumps, default=_whole, option=orjson.OPT_SERIALIZE_NUMPY)


def json_pieces(value: object) -> Iterator[bytes]:
    """Joined, they are what `dump_json` gives."""
    if isinstance(value, dict):
        yield b"{"
        for place, (name, item) in enumerate(value.items()):
            yield b"," * (place > 0) + dump_json(name) + b":"
            yield from json_pieces(item)
        yield b"}"
    elif isinstance(value, list) and len(value) < _FEW_ITEMS:
        yield b"["
        for place, item in enumerate(value):
            yield b"," * (place > 0)
            yield from json_pieces(item)
        yield b"]"
    elif isinstance(value, list | np.ndarray | LazyList):
        yield b"["
        yield from _slices(value)
        yield b"]"
    else:
        yield dump_json(value)


def dump_large_json(value: object) -> bytes:
    return b"".join(json_pieces(value))


def _slices(items: Any) -> Iterator[bytes]:
    """Each slice's length follows from the size of the one before."""
    start, count = 0, 1
    while start < len(items):
        written = dump_json(items[start : start + count])
        yield b"," * (start > 0) + written[1:-1]
        start += count
        count = max(min(count * _PIECE_BYTES // len(written), 16 * count), 1)
