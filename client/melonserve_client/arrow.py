"""Columns as an Arrow IPC stream, which moves numbers without spelling them. This spares callers pyarrow.

It has no validity bitmaps, since the server reads NaN and empty text as missing values.
"""

import math
import struct
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

from melonserve_client.errors import InvalidInputError
from melonserve_client.tables import Column

ARROW = {"Content-Type": "application/vnd.apache.arrow.stream"}

# From the format's Message.fbs and Schema.fbs.
_V5, _SCHEMA, _RECORD_BATCH = 4, 1, 3
_INT, _FLOATING_POINT, _LARGE_UTF8, _DOUBLE = 2, 3, 20, 2
_CONTINUATION = b"\xff\xff\xff\xff"

# A FlatBuffers table: its fields in order, with None for an absent one.
_Table = tuple[Any, ...]


def as_arrow(columns: Sequence[Column]) -> bytes:
    rows, places, size = len(columns[0].values) if columns else 0, [], 0
    fields: list[_Table] = []
    body: list[bytes] = []
    for column in columns:
        kind, details, buffers = _encoded(column)
        fields.append((column.name, True, kind, details, None, []))
        for buffer in (b"", *buffers):
            places.append((size, len(buffer)))
            body += buffer, bytes(-len(buffer) % 8)
            size += len(buffer) + len(body[-1])
    batch = (rows, _longs([rows, 0] * len(columns)), _longs(list(chain.from_iterable(places))))
    messages = _message(_SCHEMA, (None, fields), 0), _message(_RECORD_BATCH, batch, size)
    return b"".join([*messages, *body, _CONTINUATION, bytes(4)])


def _encoded(column: Column) -> tuple[int, _Table, list[bytes]]:
    """The type, its details, and the buffers."""
    values = column.values
    if column.kind == "nested":
        detail = f"The column {column.name!r} holds lists, dicts or bytes. Flatten it, or leave it out."
        raise InvalidInputError("invalid_rows", detail)
    if not isinstance(values, list):
        dtype = values.dtype
        buffers = [values.astype(dtype.newbyteorder("<"), copy=False).tobytes()]
        if dtype.kind == "f":
            return _FLOATING_POINT, (_DOUBLE,), buffers
        return _INT, (dtype.itemsize * 8, dtype.kind == "i"), buffers
    if column.kind == "numbers":
        numbers = [math.nan if value is None else value for value in values]
        return _FLOATING_POINT, (_DOUBLE,), [struct.pack(f"<{len(numbers)}d", *numbers)]
    try:
        texts = [value.encode() if type(value) is str else _spelt(value) for value in values]
    except UnicodeEncodeError:
        detail = f"Half of a surrogate pair stands in {column.name!r}. Send valid Unicode."
        raise InvalidInputError("invalid_rows", detail) from None
    return _LARGE_UTF8, (), [_longs([0, *accumulate(map(len, texts))]), b"".join(texts)]


def _spelt(value: float | bool | None) -> bytes:
    return b"" if value is None else str(value).lower().encode()


def _longs(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}q", *numbers)


def _message(kind: int, header: _Table, body_size: int) -> bytes:
    flat = bytearray(4)
    _link(flat, 0, (_V5, kind, header, body_size))
    flat += bytes(-len(flat) % 8)
    return _CONTINUATION + struct.pack("<i", len(flat)) + flat


def _link(flat: bytearray, slot: int, value: _Table | list[_Table] | str | bytes) -> None:
    """Append a table, a vector of tables, a string or a vector of pairs of longs, and point the slot at it."""
    children: list[tuple[int, Any]] = []
    if isinstance(value, tuple):
        # Every field gets eight bytes. In little-endian order, a long is also any narrower number.
        offsets = [0 if field is None else 8 + 8 * index for index, field in enumerate(value)]
        flat += bytes(len(flat) % 2)
        layout = len(flat)
        flat += struct.pack(f"<{2 + len(value)}H", 4 + 2 * len(value), 8 + 8 * len(value), *offsets)
        flat += bytes(-len(flat) % 8)
        start = len(flat)
        flat += _longs([start - layout, *(field if isinstance(field, int) else 0 for field in value)])
        children = [(start + at, f) for at, f in zip(offsets, value, strict=True) if at and not isinstance(f, int)]
    else:
        # The items follow a length of four bytes, and must be aligned to eight.
        flat += bytes((4 - len(flat)) % 8)
        start = len(flat)
        if isinstance(value, list):
            flat += struct.pack("<I", len(value)) + bytes(4 * len(value))
            children = [(start + 4 + 4 * index, item) for index, item in enumerate(value)]
        elif isinstance(value, str):
            flat += struct.pack("<I", len(text := value.encode(errors="replace"))) + text + b"\0"
        else:
            flat += struct.pack("<I", len(value) // 16) + value
    struct.pack_into("<I", flat, slot, start - slot)
    for child_slot, child in children:
        _link(flat, child_slot, child)
