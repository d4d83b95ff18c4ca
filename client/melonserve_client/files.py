"""Files on their way to the server, and files from it that are whole or absent."""

import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

File = str | os.PathLike[str] | bytes | IO[bytes] | IO[str]
Destination = str | os.PathLike[str] | IO[bytes]
# Gets the name of a step, and the share of it that is done.
Progress = Callable[[str, float], None]

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Body:
    """A request's body that each attempt reads from its start."""

    source: Path | bytes
    name: str | None = None
    progress: Progress | None = None

    @classmethod
    def of(cls, data: Any, progress: Progress | None = None) -> "Body | None":
        """None if the data is not a file."""
        if isinstance(data, Body):
            return data
        if isinstance(data, str | os.PathLike):
            file = Path(data).expanduser()
            # A pipe can be read only once.
            return cls(file if file.is_file() else file.read_bytes(), file.name, progress)
        content = data.read() if hasattr(type(data), "read") or hasattr(data, "fileno") else data
        if isinstance(content, str | bytes | bytearray):
            return cls(content.encode() if isinstance(content, str) else bytes(content), None, progress)
        return None

    @property
    def size(self) -> int:
        return self.source.stat().st_size if isinstance(self.source, Path) else len(self.source)

    def headers(self, content_type: str = "application/octet-stream") -> dict[str, str]:
        return {"Content-Length": str(self.size), "Content-Type": content_type}

    def __iter__(self) -> Iterator[bytes]:
        size = self.size
        with self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
                if self.progress:
                    self.progress("uploading", file.tell() / size)


@contextmanager
def saving(to: Destination) -> Iterator[IO[bytes]]:
    """A draft, which reaches the destination only if the block ends well."""
    if not isinstance(to, str | os.PathLike):
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, to)
        return
    target = Path(to).expanduser()
    if target.exists() and not target.is_file():
        # A device or a pipe must not be replaced.
        with target.open("wb") as stream, saving(stream) as spool:
            yield spool
        return
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(to)) from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def format_of(to: Destination, formats: dict[str, str], default: str) -> str:
    """The format that a file's ending names."""
    return formats.get(Path(to).suffix.lower(), default) if isinstance(to, str | os.PathLike) else default
