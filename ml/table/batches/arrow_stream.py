"""The numbers and texts of an Arrow stream, found in place. Anything else in it is a ValueError.

A damaged stream can make polars abort, and nanoarrow unpacks a compressed one of any size, so either needs a child
process, whose copies cost more than the prediction. Here every access is checked by Python. The layout is that of the
format's Message.fbs and Schema.fbs.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Flags, Ints, Records

CONTINUATION = b"\xff\xff\xff\xff"
END_OF_STREAM = CONTINUATION + bytes(4)
_SCHEMA, _RECORD_BATCH = 1, 3
_INT, _FLOATING_POINT = 2, 3
# Utf8, LargeUtf8 and Utf8View, with the type of their offsets.
_TEXTS = {5: "<i4", 20: "<i8", 24: None}
_VIEW_BYTES, _INLINE_BYTES = 16, 12
_MOST_SCHEMA_BYTES = 1 << 20


class Field(NamedTuple):
    """`dtype` is that of its numbers or of its texts' offsets. Texts that are views have none."""

    name: str
    is_text: bool
    dtype: str | None


class _Table(NamedTuple):
    """A FlatBuffers table, whose fields are known by their numbers."""

    data: memoryview
    at: int

    def _read(self, kind: str, at: int) -> Any:
        return struct.unpack_from(f"<{kind}", self.data, max(at, 0))[0]

    def place(self, field: int) -> int:
        """0 if it is absent."""
        index = self.at - self._read("i", self.at)
        offset = self._read("H", index + 4 + 2 * field) if 4 + 2 * field < self._read("H", index) else 0
        return self.at + offset if offset else 0

    def number(self, field: int, kind: str) -> int:
        return int(self._read(kind, at)) if (at := self.place(field)) else 0

    def follow(self, at: int) -> "_Table":
        return _Table(self.data, at + self._read("I", at))

    def vector(self, field: int, item_bytes: int) -> tuple[int, memoryview]:
        if not (at := self.place(field)):
            return 0, memoryview(b"")
        start = self.follow(at).at
        return start + 4, self.data[start + 4 :][: self._read("I", start) * item_bytes]


class Batch:
    """Some rows of the stream. `data` has all their buffers."""

    def __init__(self, header: _Table, data: memoryview, fields: tuple[Field, ...]) -> None:
        self.rows, self.data, self._fields = header.number(0, "q"), data, fields
        spans = np.frombuffer(header.vector(2, 16)[1], "<i8").reshape(-1, 2)
        is_compressed = header.place(3)
        if is_compressed or not 0 <= self.rows <= len(data) or (spans < 0).any() or (spans > len(data)).any():
            raise ValueError
        heaps_of_views = iter(np.frombuffer(header.vector(4, 8)[1], "<u8").tolist())
        self._spans, self._bounds = spans, [0]
        for field in fields:
            heaps = next(heaps_of_views, 0) if field.dtype is None else field.is_text
            self._bounds.append(self._bounds[-1] + 2 + heaps)
        if self._bounds[-1] != len(spans):
            raise ValueError

    def numbers(self, place: int) -> Records:
        values: Records = np.frombuffer(self._buffer(place, 1), self._fields[place].dtype, self.rows)
        known = self._known(place)
        return values if known is None else np.where(known, values, np.nan)

    def texts(self, place: int) -> tuple[Ints, Ints]:
        """Where each starts in `data`, and its length. A missing one is empty."""
        starts, lengths = self._views(place) if self._fields[place].dtype is None else self._offsets(place)
        if (known := self._known(place)) is not None:
            starts, lengths = starts * known, lengths * known
        if ((lengths < 0) | (starts < 0) | (starts > len(self.data) - lengths)).any():
            raise ValueError
        return starts, lengths

    def _offsets(self, place: int) -> tuple[Ints, Ints]:
        offsets = np.frombuffer(self._buffer(place, 1), self._fields[place].dtype, self.rows + 1).astype(np.int64)
        heap_start, heap_size = self._spans[self._bounds[place] + 2]
        if not 0 <= offsets.min() <= offsets.max() <= heap_size:
            raise ValueError
        return heap_start + offsets[:-1], np.diff(offsets)

    def _views(self, place: int) -> tuple[Ints, Ints]:
        """Each is a length, and then a short text itself or else its beginning, its heap and its offset there."""
        views = np.frombuffer(self._buffer(place, 1), "<i4", 4 * self.rows).reshape(-1, 4)
        (own_start, _), *heaps = self._spans[self._bounds[place] + 1 : self._bounds[place + 1]].tolist()
        lengths = views[:, 0].astype(np.int64)
        starts = own_start + 4 + _VIEW_BYTES * np.arange(self.rows)
        if len(long := np.flatnonzero(lengths > _INLINE_BYTES)):
            heap_starts, heap_sizes = np.array(heaps, np.int64).reshape(-1, 2)[views[long, 2].view("<u4")].T
            offsets = views[long, 3].view("<u4")
            starts[long] = np.where(offsets + lengths[long] <= heap_sizes, heap_starts + offsets, -1)
        return starts, lengths

    def _known(self, place: int) -> Flags | None:
        if not len(validity := self._buffer(place, 0)):
            return None
        bits = np.frombuffer(validity, np.uint8, (self.rows + 7) // 8)
        return np.unpackbits(bits, count=self.rows, bitorder="little").view(np.bool_)

    def _buffer(self, place: int, which: int) -> memoryview:
        start, size = self._spans[self._bounds[place] + which].tolist()
        return self.data[start : start + size]


def read_stream(body: bytes) -> tuple[tuple[Field, ...], Iterator[Batch]]:
    messages = _messages(memoryview(body))
    schema, _ = next(messages)
    if len(schema.data) > _MOST_SCHEMA_BYTES:
        raise ValueError
    fields = _fields(bytes(schema.data), schema.at)
    return fields, (Batch(header, data, fields) for header, data in messages)


def _messages(rest: memoryview) -> Iterator[tuple[_Table, memoryview]]:
    """The schema, and then each batch with its data."""
    expected = _SCHEMA
    while rest != END_OF_STREAM:
        mark, size = struct.unpack("<4sI", rest[:8])
        message = _Table(rest[8 : 8 + size], 0).follow(0)
        end = 8 + size + message.number(3, "Q")
        # The mark of the end is also what kernels may read beyond a text.
        if mark != CONTINUATION or message.number(1, "B") != expected or end + len(END_OF_STREAM) > len(rest):
            raise ValueError
        yield message.follow(message.place(2)), rest[8 + size : end]
        rest, expected = rest[end:], _RECORD_BATCH


# A caller sends the same schema each time, and reading it takes longer than predicting a few rows.
@lru_cache(maxsize=8)
def _fields(message: bytes, at: int) -> tuple[Field, ...]:
    schema = _Table(memoryview(message), at)
    start, offsets = schema.vector(1, 4)
    is_big_endian = schema.number(0, "h")
    # Fields may share their bytes, but those of an honest stream do not.
    if is_big_endian or 4 * len(offsets) > len(message):
        raise ValueError
    return tuple(_field(schema.follow(place)) for place in range(start, start + len(offsets), 4))


def _field(table: _Table) -> Field:
    kind, details, name = table.number(2, "B"), table.follow(table.place(3)), table.vector(0, 1)[1]
    # With a dictionary or metadata, the values may stand for something else.
    has_dictionary, has_metadata = table.place(4), len(table.vector(6, 4)[1])
    if kind not in (_INT, _FLOATING_POINT, *_TEXTS) or has_dictionary or has_metadata or len(name) > 200:
        raise ValueError
    return Field(str(name, "utf-8"), kind in _TEXTS, _TEXTS[kind] if kind in _TEXTS else _dtype(kind, details))


def _dtype(kind: int, details: _Table) -> str:
    if kind == _INT:
        bits, is_signed = details.number(0, "I"), details.number(1, "B")
        return f"<{'i' if is_signed else 'u'}{bits // 8}"
    # Half, single and double are 0, 1 and 2.
    precision = details.number(0, "H")
    return f"<f{2 << min(precision, 4)}"
