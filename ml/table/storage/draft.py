"""A table between its file and the database. It waits on disk, where its columns can be read one by one."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ml.base.arrays import Ints
from ml.base.spool import Span, Spool
from ml.base.threads import ahead
from ml.table.cells.chunks import Batched, Chunk, join
from ml.table.formats.empty_rows import Stretch
from ml.table.storage.packing import pack, pack_counts, unpack, unpack_counts
from ml.table.storage.pieces import Part

_BATCH_ROWS, _BATCH_BYTES = 1 << 20, 8 << 20


class _Spooled(NamedTuple):
    """`bounds` are where each column's chunk begins in the spool, and where the last one ends."""

    rows: int
    bounds: Ints
    empty_rows: Span | None


class Draft:
    def __init__(self) -> None:
        self._spool, self._parts = Spool(), list[_Spooled]()
        self.close, self.rows = self._spool.close, 0
        self._with_commas: set[int] = set()

    def add(self, stretch: Stretch) -> None:
        chunks = list(pack(stretch.block))
        start = self._spool.add(b"".join(chunks)).start
        bounds = np.fromiter(accumulate(map(len, chunks), initial=start), np.int64)
        empty_rows = None if stretch.empty_before is None else self._spool.add(pack_counts(stretch.empty_before))
        self._parts.append(_Spooled(len(stretch.block), bounds, empty_rows))
        self._with_commas.update(at for at, spellings in enumerate(stretch.block.spellings) if b"," in spellings)
        self.rows += len(stretch.block)

    def __iter__(self) -> Iterator[Part]:
        """The next are read while one is stored."""
        return ahead(self._part, self._parts, len(self._parts) > 1)

    def column(self, position: int) -> Batched:
        batches, rows, size = [list[_Spooled]()], 0, 0
        for part in self._parts:
            if rows >= _BATCH_ROWS or size >= _BATCH_BYTES:
                batches.append([])
                rows = size = 0
            batches[-1].append(part)
            rows += part.rows
            size += part.bounds.item(position + 1) - part.bounds.item(position)
        first, *others = (partial(self._load, parts, position) for parts in batches)
        chunk = first()
        return Batched(chunk, others, self.rows - len(chunk), position in self._with_commas)

    def empty_rows_before(self, row: int) -> int:
        skipped = 0
        for part in self._parts:
            if row >= 0 and part.empty_rows:
                skipped += int(unpack_counts(self._spool.read(*part.empty_rows))[: row + 1].sum())
            row -= part.rows
        return skipped

    def _part(self, part: _Spooled) -> Part:
        chunks = (self._spool.read(start, end - start) for start, end in pairwise(part.bounds.tolist()))
        return Part(part.rows, dict(enumerate(chunks)), part.empty_rows and self._spool.read(*part.empty_rows))

    def _load(self, parts: Sequence[_Spooled], position: int) -> Chunk:
        bounds = (part.bounds[position : position + 2].tolist() for part in parts)
        packed = (self._spool.read(start, end - start) for start, end in bounds)
        return join(unpack(chunk, part.rows) for chunk, part in zip(packed, parts, strict=True))
