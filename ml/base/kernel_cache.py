"""Where compiled kernels are kept. Whatever is wrong with a file there costs a compilation, and nothing more.

This extends private classes of numba's, which is why pyproject.toml holds numba to one minor release.
"""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile, UserWideCacheLocator

_DIGEST_BYTES = hashlib.sha256().digest_size


class _Locator(UserWideCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        folder = numba.config.CACHE_DIR
        return str(Path(folder, Path(self._py_file).parent.name) if folder else super().get_cache_path())

    def ensure_cache_path(self) -> None:
        # No write test: an image's precompiled kernels are read-only.
        with suppress(OSError):
            Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _Located(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class KernelCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Located

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, _source_stamp())

    def load_overload(self, signature: object, context: object) -> object:
        # numba's own first imports all of the compiler, which running compiled code does not need.
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        # A full or read-only disk should cost a compilation at the next start, not this request.
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A kernel's index and data files. One that is damaged counts as absent, so the next compilation replaces it.

    Each ends in a digest, which pickle ignores. Catching errors would not do: damaged machine code loads, and runs.
    """

    def save(self, key: object, code: object) -> None:
        super().save(key, (self._label(key), code))

    def load(self, key: object) -> object:
        # The index is written first. If the data never followed, it names a file that holds other code.
        label, code = super().load(key) or (None, None)
        return code if label == self._label(key) else None

    def _label(self, key: object) -> object:
        return self._version, self._source_stamp, key

    def _load_index(self) -> object:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> object:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        content = buffer.getvalue()
        with super()._open_for_write(path) as file:
            file.write(content + hashlib.sha256(content).digest())


def _is_whole(path: str) -> bool:
    try:
        stored = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(stored[:-_DIGEST_BYTES]).digest() == stored[-_DIGEST_BYTES:]


@cache
def _source_stamp() -> str:
    """Changes with any kernel's file; numba's own stamp misses a change to a routine in another file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(
        b"".join(source for source in sources if b"from ml.base.kernel" in source or b"@intrinsic" in source)
    ).hexdigest()
