"""An Arrow stream of plain numbers to a model's matrix, read in place.

A damaged stream can make polars abort, and nanoarrow unpacks a compressed one of any size, so either needs a child
process, whose copies cost more than the prediction. Here every access is checked by Python. The layout is that of the
format's Message.fbs and Schema.fbs.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ml.base.arrays import Floats, Records
from ml.base.messages import InputError
from ml.features.schema import Schema
from ml.table.batches.binding import bind, check_batch_size
from ml.table.batches.json_cells import CellDecoder

CONTINUATION = b"\xff\xff\xff\xff"
_SCHEMA, _RECORD_BATCH = 1, 3
_INT, _FLOATING_POINT = 2, 3
_MOST_BUFFERS = 200_000


class _Table(NamedTuple):
    """A FlatBuffers table, whose fields are known by their numbers."""

    data: memoryview
    at: int

    def _read(self, kind: str, at: int) -> Any:
        return struct.unpack(f"<{kind}", self.data[max(at, 0) :][: struct.calcsize(kind)])[0]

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
        start = self.follow(self.place(field)).at
        return start + 4, self.data[start + 4 :][: self._read("I", start) * item_bytes]


def decode_numbers(body: bytes, schema: Schema, cells: CellDecoder, most_columns: int) -> Floats | None:
    """None for any other stream. The usual reader then takes it, or words its fault."""
    if not cells.all_numeric:
        return None
    try:
        messages = _messages(memoryview(body))
        names, dtypes = zip(*_fields(next(messages)[0], most_columns), strict=True)
        places, pieces, rows = bind(schema.names, names), list[Floats](), 0
        for header, data in messages:
            length = header.number(0, "q")
            rows += length
            check_batch_size(rows)
            buffers = np.frombuffer(header.vector(2, 16)[1], "<u8").reshape(len(names), 2, 2).tolist()
            is_compressed = header.place(3)
            cannot_be_held = length < 0 or rows * len(names) > len(body)
            if is_compressed or cannot_be_held or len(pieces) * len(names) > _MOST_BUFFERS:
                return None
            columns = [_values(data, buffers[place], dtypes[place], length) for place in places]
            pieces.append(cells.from_columns(columns))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    except (InputError, ValueError, TypeError, StopIteration, struct.error):
        return None


def _messages(rest: memoryview) -> Iterator[tuple[_Table, memoryview]]:
    """The schema, and then each batch with its data."""
    expected = _SCHEMA
    while len(rest) and rest != CONTINUATION + bytes(4):
        mark, size = struct.unpack("<4sI", rest[:8])
        message = _Table(rest[8 : 8 + size], 0).follow(0)
        end = 8 + size + message.number(3, "Q")
        if mark != CONTINUATION or message.number(1, "B") != expected or end > len(rest):
            raise ValueError
        yield message.follow(message.place(2)), rest[8 + size : end]
        rest, expected = rest[end:], _RECORD_BATCH


def _fields(schema: _Table, most: int) -> Iterator[tuple[str, str]]:
    start, offsets = schema.vector(1, 4)
    if schema.number(0, "h") or len(offsets) > 4 * most:
        raise ValueError
    for field in map(schema.follow, range(start, start + len(offsets), 4)):
        kind, details, name = field.number(2, "B"), field.follow(field.place(3)), field.vector(0, 1)[1]
        # With a dictionary or metadata, the numbers may stand for something else.
        has_dictionary, has_metadata = field.place(4), field.place(6) and field.vector(6, 4)[1]
        if kind not in (_INT, _FLOATING_POINT) or has_dictionary or has_metadata or len(name) > 1000:
            raise ValueError
        yield str(name, "utf-8"), _dtype(kind, details)


def _dtype(kind: int, details: _Table) -> str:
    if kind == _INT:
        bits, is_signed = details.number(0, "I"), details.number(1, "B")
        return f"<{'i' if is_signed else 'u'}{bits // 8}"
    # Half, single and double are 0, 1 and 2.
    precision = details.number(0, "H")
    return f"<f{2 << min(precision, 4)}"


def _values(data: memoryview, buffers: list[list[int]], dtype: str, rows: int) -> Records:
    validity, numbers = (data[start:][:size] for start, size in buffers)
    values: Records = np.frombuffer(numbers, dtype, rows)
    if not len(validity):
        return values
    known = np.unpackbits(np.frombuffer(validity, np.uint8, (rows + 7) // 8), count=rows, bitorder="little")
    return np.where(known, values, np.nan)
