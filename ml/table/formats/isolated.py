"""Binary formats are parsed in a child process, because one damaged byte can make their libraries abort.

So is large JSON, to keep it off the GIL. The child sends back a heading and then the frames in Arrow, which it wrote
itself and so can be trusted.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from ml.base.isolation import ChildLostError, stream_isolated
from ml.base.messages import InputError
from ml.table.formats.columnar import read_columnar
from ml.table.formats.compression import damaged
from ml.table.formats.json_rows import read_json
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import Cells
from ml.table.formats.workbook import read_workbook

# Polars keeps the memory that it has freed, so a child that has read more than this is ended.
_REUSED_UP_TO = 32 << 20


def read_isolated(kind: str, data: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    replies = _replies(kind, data, FileOptions(**options.model_dump(include=set(FileOptions.model_fields))), limits)
    heading: Cells = next(replies)
    return replace(heading, frames=map(pl.read_ipc_stream, replies))


def _replies(kind: str, data: bytes, options: FileOptions, limits: ReadLimits) -> Iterator[Any]:
    try:
        yield from stream_isolated(_read, kind, data, options, limits, keep_child=len(data) <= _REUSED_UP_TO)
    except ChildLostError:
        detail = f"The {kind} file is damaged, or too large for the server's memory. Save it again, or as CSV."
        raise InputError("malformed_file", detail) from None


def _read(kind: str, data: bytes, options: FileOptions, limits: ReadLimits) -> Iterator[Cells | bytes]:
    try:
        if kind == "xlsx":
            cells = read_workbook(data, options, limits)
        elif kind == "JSON":
            cells = read_json(data, options, limits)
        else:
            cells = read_columnar(data, limits)
        yield replace(cells, frames=iter(()))
        for frame in cells.frames:
            yield frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    except InputError:
        raise
    except pl.exceptions.DuplicateError:
        detail = f"Two columns of the {kind} file have the same name. Rename one, or save the table as CSV."
        raise InputError("duplicate_column", detail) from None
    except (Exception, pl.exceptions.PanicException):
        raise damaged(kind) from None
