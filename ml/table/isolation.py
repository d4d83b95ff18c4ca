"""Binary formats are parsed in a child process, because one damaged byte can make their libraries abort.

So is large JSON, to keep it off the GIL. The child sends back a heading in JSON and then the frames in Arrow,
which it wrote itself and so can be trusted.
"""

import io
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from multiprocessing.connection import Connection, Pipe
from typing import Any

import orjson
import polars as pl

from ml.messages import InputError
from ml.table.cells import Cells
from ml.table.columnar import read_columnar
from ml.table.compression import damaged
from ml.table.json_rows import read_json
from ml.table.options import FileOptions, ReadLimits
from ml.table.workbook import read_workbook

_SILENT_SECONDS = 600
_MOST_IDLE = 2
# A child that has read more than this is ended, which returns its memory.
_REUSED_UP_TO = 32 << 20


class _Child:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            # Its libraries' last words could quote a cell, so they are not logged.
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen(
                command, stdin=quiet, stdout=quiet, stderr=quiet, pass_fds=[theirs.fileno()]
            )

    def receive(self) -> bytes:
        if not self.pipe.poll(_SILENT_SECONDS):
            raise EOFError
        return self.pipe.recv_bytes()

    def end(self) -> None:
        self.pipe.close()
        self.process.kill()
        self.process.wait()


_idle: list[_Child] = []


def read_isolated(kind: str, data: bytes, options: FileOptions, limits: ReadLimits) -> Cells:
    replies = _converse(
        kind, data, orjson.dumps([kind, options.model_dump(include=set(FileOptions.model_fields)), asdict(limits)])
    )
    names, reading, notices, categorical = orjson.loads(next(replies))["heading"]
    return Cells(names, (pl.read_ipc_stream(frame) for frame in replies), reading, notices, set(categorical))


def _converse(kind: str, data: bytes, order: bytes) -> Iterator[bytes]:
    child, finished = _free_child(), False
    try:
        child.pipe.send_bytes(order)
        child.pipe.send_bytes(data)
        while reply := child.receive():
            if reply.startswith(b'{"refusal"'):
                finished = True
                raise InputError(*orjson.loads(reply)["refusal"])
            yield reply
        finished = True
    except (EOFError, OSError):
        detail = f"The {kind} file is damaged, or too large for the server's memory. Save it again, or as CSV."
        raise InputError("malformed_file", detail) from None
    finally:
        if finished and len(data) <= _REUSED_UP_TO and len(_idle) < _MOST_IDLE:
            _idle.append(child)
        else:
            child.end()


def _free_child() -> _Child:
    while True:
        try:
            child = _idle.pop()
        except IndexError:
            return _Child()
        if child.process.poll() is None:
            return child
        child.end()


def _serve(pipe: "Connection[Any, Any]") -> None:
    while True:
        kind, options, limits = orjson.loads(pipe.recv_bytes())
        data = pipe.recv_bytes()
        try:
            if kind == "xlsx":
                cells = read_workbook(data, FileOptions(**options), ReadLimits(**limits))
            elif kind == "JSON":
                cells = read_json(data, ReadLimits(**limits))
            else:
                cells = read_columnar(data, ReadLimits(**limits))
            pipe.send_bytes(
                orjson.dumps({"heading": [cells.names, cells.reading, cells.notices, list(cells.categorical)]})
            )
            for frame in cells.frames:
                buffer = io.BytesIO()
                frame.write_ipc_stream(buffer, compat_level=pl.CompatLevel.oldest())
                pipe.send_bytes(buffer.getbuffer())
            pipe.send_bytes(b"")
        except (Exception, pl.exceptions.PanicException) as error:
            refusal = error if isinstance(error, InputError) else damaged(kind)
            pipe.send_bytes(orjson.dumps({"refusal": [refusal.code, refusal.detail, refusal.faults]}))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
