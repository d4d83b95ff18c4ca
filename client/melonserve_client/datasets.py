"""Data sets."""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Protocol, Unpack

from melonserve_client.errors import MelonserveError
from melonserve_client.files import Body, File, Progress
from melonserve_client.results import Dataset
from melonserve_client.shapes import ReadOptions
from melonserve_client.transport import Transport, parsed, path
from melonserve_client.uploads import as_file


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


Data = File | Body | Frame | Iterable[Mapping[str, Any]] | Mapping[str, Any]
_DATASET_ID = re.compile(r"ds_[0-9a-f]{16,}")


class Datasets(Transport):
    def upload(
        self,
        data: Data,
        *,
        name: str | None = None,
        progress: Progress | None = None,
        read: ReadOptions | None = None,
        **options: Unpack[ReadOptions],
    ) -> Dataset:
        """Store a table. The same data, name and options give the same data set."""
        read = (read or ReadOptions()) | options
        if (body := Body.of(data, progress)) is None:
            file, read = as_file(data, read)
            body = Body(file, None, progress)
        name = name or (body.name and body.name.encode(errors="replace").decode()[:200])
        return Dataset(parsed(self._send("POST", path("datasets"), {"name": name, **read}, body, body.headers())))

    def datasets(self) -> list[Dataset]:
        return list(map(Dataset, self._items(path("datasets"))))

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset(self._get(path("datasets", dataset_id)))

    def rows(self, dataset: Dataset | str, *, limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """Some rows, as the server understood them."""
        page = self._get(path("datasets", _id_of(dataset), "rows"), limit=limit, offset=offset)
        return [dict(zip(page["columns"], row, strict=True)) for row in page["data"]]

    def delete_dataset(self, dataset: Dataset | str, *, force: bool = False) -> None:
        self._send("DELETE", path("datasets", _id_of(dataset)), {"force": force})

    def _stored(self, data: Data, read: ReadOptions | None = None, progress: Progress | None = None) -> Dataset:
        return self._known(data) or self.upload(data, progress=progress, read=read)

    @contextmanager
    def _lent(self, data: Data, read: ReadOptions | None, progress: Progress | None = None) -> Iterator[Dataset]:
        """A data set for one use. What is uploaded for it gets a name of its own, so deleting it harms no other."""
        if known := self._known(data):
            yield known
            return
        dataset = self.upload(data, name=f"temporary-{secrets.token_hex(8)}", progress=progress, read=read)
        try:
            yield dataset
        finally:
            with suppress(MelonserveError):
                self.delete_dataset(dataset, force=True)

    def _known(self, data: Data) -> Dataset | None:
        if isinstance(data, str) and _DATASET_ID.fullmatch(data):
            return self.dataset(data)
        return data if isinstance(data, Dataset) else None


def _id_of(dataset: Dataset | str) -> str:
    return dataset if isinstance(dataset, str) else dataset.id
