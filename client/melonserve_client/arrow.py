"""Columns as an Arrow IPC stream, which moves numbers without spelling them. It needs the extra `arrow`."""

import io
import math
from array import array
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

from melonserve_client.errors import InvalidInputError
from melonserve_client.tables import Column
from melonserve_client.texts import HeldTexts

ARROW = {"Content-Type": "application/vnd.apache.arrow.stream"}


def can_be_arrow(columns: Sequence[Column]) -> bool:
    """nanoarrow would cut a name short at a NUL."""
    return find_spec("nanoarrow") is not None and not any("\0" in column.name for column in columns)


def as_arrow(columns: Sequence[Column]) -> bytes:
    """It has no validity bitmaps, since the server reads NaN and empty text as missing values."""
    import nanoarrow
    from nanoarrow.ipc import StreamWriter

    arrays = [_array_of(column) for column in columns]
    names = [column.name.encode(errors="replace").decode() for column in columns]
    fields = [each.schema.modify(name=name) for name, each in zip(names, arrays, strict=True)]
    rows = len(columns[0].values) if columns else 0
    batch = nanoarrow.c_array_from_buffers(
        nanoarrow.c_schema(nanoarrow.struct([])).modify(children=fields), rows, [None], children=arrays
    )
    stream = io.BytesIO()
    with StreamWriter.from_writable(stream) as writer:
        writer.write_array(batch)
    return stream.getvalue()


def _array_of(column: Column) -> Any:
    import nanoarrow

    values = column.values
    if isinstance(values, HeldTexts):
        kind, buffers = "large_string", values.buffers()
    elif not isinstance(values, list):
        # A column of a matrix is strided, and Arrow takes one run of memory in the machine's byte order.
        numbers = values.astype(values.dtype.newbyteorder("="), order="C", copy=False)
        kind, buffers = numbers.dtype, [numbers]
    elif column.kind == "numbers":
        kind, buffers = "float64", [array("d", [math.nan if cell is None else cell for cell in values])]
    else:
        texts = _texts_of(column)
        offsets = array("q", accumulate(map(len, texts), initial=0))
        kind, buffers = "large_string", [offsets, b"".join(texts)]
    return nanoarrow.c_array_from_buffers(_schema_of(kind), len(values), [None, *buffers])


@cache
def _schema_of(kind: object) -> Any:
    """By its name or numpy's type, which prints as that. Making one takes longer than writing a short column."""
    import nanoarrow

    return nanoarrow.c_schema(getattr(nanoarrow, str(kind))())


def _texts_of(column: Column) -> list[bytes]:
    try:
        return [value.encode() if type(value) is str else _spelt(value) for value in column.values]
    except UnicodeEncodeError:
        detail = f"Half of a surrogate pair stands in {column.name!r}. Send valid Unicode."
        raise InvalidInputError("invalid_rows", detail) from None


def _spelt(value: float | bool | None) -> bytes:
    return b"" if value is None else str(value).lower().encode()
