"""Disk space that is held back, because deleting from a database takes room before it gives any."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from app.db.files import size_of

RESERVE_BYTES = 16 << 20


class Reserve:
    """A file of that size, which the processes on a database share."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def room(self) -> int:
        """The bytes that are left for ordinary writes. Negative if not even the reserve can be filled."""
        return self.free() - self._shortfall()

    def free(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    def refill(self) -> None:
        """As far as the disk allows, and not while it is lent."""
        if self._shortfall():
            with suppress(OSError), self._path.open("ab", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._fill(file)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Within the block the disk has the reserve's room at least."""
        if self.room() >= RESERVE_BYTES:
            yield
            return
        with self._path.open("ab", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.truncate(0)
            try:
                yield
            finally:
                self._fill(file)

    def _fill(self, file: FileIO) -> None:
        # A file system that compresses would set no room aside for zeros.
        noise = os.urandom(1 << 20)
        with suppress(OSError):
            while (missing := RESERVE_BYTES - os.fstat(file.fileno()).st_size) > 0:
                file.write(noise[:missing])

    def _shortfall(self) -> int:
        return max(RESERVE_BYTES - size_of(self._path), 0)
