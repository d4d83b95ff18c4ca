"""Files that may be absent: writing one whole or not at all, and measuring one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty draft, readable by its owner alone, which takes the path's place if the block ends well."""
    handle, name = tempfile.mkstemp(prefix=f"{path.name}.", suffix=".partial", dir=path.parent)
    draft = Path(name)
    try:
        yield draft
        os.fsync(handle)
        draft.replace(path)
        _sync_folder(path.parent)
    finally:
        os.close(handle)
        draft.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """A rename outlasts a power cut only once its folder is on the disk."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
