"""Log entries are stored many to a row of the table, so that millions are read in a moment.

An entry is one logged request. A bundle's entries are all of one source and of one hour.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.monitoring.prediction_ids import ID_BYTES, days_of, first_id_of_hour
from ml.base.arrays import Floats, Ints, Records
from ml.table.batches.row_ids import unpack_ids

# Giving one row its label rewrites a bundle.
BUNDLE_BYTES = 256 << 10
ARRAYS = ("labels", "outputs", "inputs", "shadow_outputs", "row_ids")
_ENTRY = np.dtype([("id", f"S{ID_BYTES}"), ("rows", "<u4")])
_UNKNOWN = np.float64(np.nan).tobytes()


class Source(NamedTuple):
    """The version that answered, the shadow that was to follow it, and the name of the callers' ids."""

    version: int
    shadow: int | None
    id_column: str | None


class Stored(NamedTuple):
    """A row of the table. `id` is its newest entry's. One of a single entry has no `first_id` and no `entries`."""

    id: str
    version: int
    shadow: int | None
    id_column: str | None
    rows: int
    first_id: str | None = None
    entries: bytes | None = None
    labels: bytes | None = None
    outputs: bytes | None = None
    inputs: bytes | None = None
    shadow_outputs: bytes | None = None
    row_ids: bytes | None = None

    @property
    def source(self) -> Source:
        return Source(self.version, self.shadow, self.id_column)

    @property
    def size(self) -> int:
        return sum(len(field) for field in self if type(field) is bytes)

    @property
    def packed_entries(self) -> bytes:
        return self.entries or bytes.fromhex(self.id) + self.rows.to_bytes(4, "little")


def merged(parts: Sequence[Stored]) -> Stored:
    """Of one source."""
    if len(parts) == 1:
        return parts[0]
    return Stored(
        max(part.id for part in parts),
        *parts[0].source,
        sum(part.rows for part in parts),
        min(part.first_id or part.id for part in parts),
        b"".join(part.packed_entries for part in parts),
        *(_joined(parts, name) for name in ARRAYS),
    )


def _joined(parts: Sequence[Stored], name: str) -> bytes | None:
    """Where some of them lack the array, their numbers are unknown."""
    arrays: list[bytes | None] = [getattr(part, name) for part in parts]
    row_bytes = next((len(array) // part.rows for array, part in zip(arrays, parts, strict=True) if array), 0)
    unknown_row = _UNKNOWN * (row_bytes // len(_UNKNOWN))
    return b"".join(array or unknown_row * part.rows for array, part in zip(arrays, parts, strict=True)) or None


def belonging_together(sized: Iterable[tuple[Stored, int]]) -> Iterator[list[Stored]]:
    """From parts with their sizes, those that make each bundle."""
    open_bundles, sizes = defaultdict[object, list[Stored]](list), defaultdict[object, int](int)
    for part, size in sized:
        key = part.source, first_id_of_hour(part.id)
        if sizes[key] and sizes[key] + size > BUNDLE_BYTES:
            yield open_bundles.pop(key)
            sizes[key] = 0
        open_bundles[key].append(part)
        sizes[key] += size
    yield from open_bundles.values()


@dataclass(frozen=True)
class Bundle:
    """In memory. Each of the `arrays` has an item for each row, in the order of the `entries`."""

    source: Source
    entries: Records
    arrays: dict[str, Records]

    @classmethod
    def of(cls, stored: Stored) -> "Bundle":
        arrays = {
            name: unpack_ids(packed) if name == "row_ids" else np.frombuffer(packed).reshape(stored.rows, -1)
            for name in ARRAYS
            if (packed := getattr(stored, name))
        }
        return cls(stored.source, np.frombuffer(stored.packed_entries, _ENTRY), arrays)

    @property
    def rows(self) -> int:
        return int(self.entries["rows"].sum())

    @property
    def starts(self) -> Ints:
        """Each entry's first row."""
        rows = self.entries["rows"].astype(np.int64)
        return np.cumsum(rows) - rows

    @property
    def labels(self) -> Floats:
        return self.arrays["labels"][:, 0] if "labels" in self.arrays else np.full(self.rows, np.nan)

    @property
    def days(self) -> Floats:
        """When each row was predicted."""
        return self.by_row(days_of(self.entries["id"]))

    def by_row(self, by_entry: Records) -> Records:
        return np.repeat(by_entry, self.entries["rows"])

    def between(self, first: str, before: str) -> "Bundle":
        ids = self.entries["id"]
        inside = (ids >= bytes.fromhex(first)) & (ids < bytes.fromhex(before))
        rows = np.flatnonzero(self.by_row(inside))
        arrays = {name: array.take(rows, axis=0) for name, array in self.arrays.items()}
        return Bundle(self.source, self.entries[inside], arrays)
