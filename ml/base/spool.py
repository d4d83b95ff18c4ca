"""Bytes that wait on disk, so that memory does not grow with them."""

import tempfile
import threading
import weakref
from typing import IO, NamedTuple

_IN_MEMORY_BYTES = 2 << 20


def scratch_file() -> IO[bytes]:
    """It has no name, so no failure can leave it behind. A small one never reaches the disk."""
    return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)


class Span(NamedTuple):
    start: int
    size: int


class Spool:
    """Threads may share one. It is gone when it is closed, or no longer used."""

    def __init__(self) -> None:
        self._file, self._size, self._lock = scratch_file(), 0, threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def add(self, data: bytes | memoryview) -> Span:
        with self._lock:
            self._file.seek(start := self._size)
            self._size += self._file.write(data)
            return Span(start, self._size - start)

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
