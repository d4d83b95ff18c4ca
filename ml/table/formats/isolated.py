"""Binary formats are parsed in a child process, because one damaged byte can make their libraries abort.

So is large JSON, to keep it off the GIL. The child sends back a heading and then the frames in Arrow, which it wrote
itself and so can be trusted. Only the child loads the readers' libraries.
"""

import errno
import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from importlib import import_module
from typing import IO, Any

import polars as pl

from ml.base.isolation import ChildLostError, memory_bounded, stream_isolated
from ml.base.messages import InputError
from ml.table.formats.compression import damaged
from ml.table.formats.options import FileOptions
from ml.table.formats.raw import Cells, Request

# For each kind: its name for people, and the module whose `read_frames` reads it.
_READERS = {
    "parquet": ("Parquet", "columnar"),
    "arrow": ("Arrow", "columnar"),
    "xlsx": ("xlsx", "workbook"),
    "xls": ("xls", "workbook"),
    "ods": ("ods", "workbook"),
    "stata": ("Stata", "statistics"),
    "spss": ("SPSS", "statistics"),
    "sas7bdat": ("SAS", "statistics"),
    "xport": ("SAS", "statistics"),
    "json": ("JSON", "json_rows"),
}
# The libraries keep the memory that they have freed, so a child that may have held more than this whole is ended.
_REUSED_UP_TO = 32 << 20
# A file may claim any size for what it has compressed. A sound one needs no more than so many times the limit.
_MEMORY_FACTOR, _LEAST_MEMORY = 16, 3 << 30


def read_isolated(kind: str, file: IO[bytes], catalog: IO[bytes] | None, request: Request) -> Cells[pl.DataFrame]:
    # The caller's own class of options may be one that the child should not have to load.
    options = FileOptions(**request.options.model_dump(include=set(FileOptions.model_fields)))
    replies = _replies(kind, file, catalog, request._replace(options=options))
    cells: Cells[pl.DataFrame] = next(replies)

    def frames() -> Iterator[pl.DataFrame]:
        try:
            for frame, unreadable in replies:
                cells.unreadable.update(unreadable)
                yield pl.read_ipc_stream(frame)
        finally:
            replies.close()

    cells.pieces = frames()
    return cells


def _replies(kind: str, file: IO[bytes], catalog: IO[bytes] | None, request: Request) -> Generator[Any, None, None]:
    start, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(start)
    keep_child = size <= _REUSED_UP_TO or kind == "parquet"
    try:
        yield from stream_isolated(_read, kind, file, catalog, request, keep_child=keep_child)
    except ChildLostError:
        raise _too_much(kind) from None


def _read(kind: str, file: IO[bytes], catalog: IO[bytes] | None, request: Request) -> Iterator[object]:
    name, module = _READERS[kind]
    read_frames = import_module(f"ml.table.formats.{module}").read_frames
    try:
        with memory_bounded(max(_MEMORY_FACTOR * request.limits.unzipped_bytes, _LEAST_MEMORY)):
            takes_catalog = kind == "sas7bdat"
            cells = read_frames(kind, file, request, catalog) if takes_catalog else read_frames(kind, file, request)
            yield replace(cells, pieces=iter(()))
            for frame in cells.pieces:
                yield frame.write_ipc_stream(None).getvalue(), cells.unreadable
    except InputError:
        raise
    except MemoryError:
        raise _too_much(kind) from None
    except NotImplementedError as error:
        detail = f"The {name} file uses something that is not read here ({error}). Save it with the usual settings."
        raise InputError("unsupported_format", detail) from None
    # A panic in a library that is written in Rust is no Exception.
    except BaseException as error:
        if isinstance(error, GeneratorExit) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise damaged(name) from None


def _too_much(kind: str) -> InputError:
    detail = f"The {_READERS[kind][0]} file is damaged, or too large for the server's memory. Save it again, or as CSV."
    return InputError("malformed_file", detail)
