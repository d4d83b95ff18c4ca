"""Some rows of all of a table's columns, and how text and other libraries' columns become that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ml.base.arrays import Codes, Floats, Ints, Records
from ml.base.wide_reads import padded
from ml.table.cells import forms as form_of
from ml.table.cells.chunks import Chunk, gaps, join
from ml.table.cells.forms import DATE, FLOAT, GAP, MOMENT, SPELT
from ml.table.cells.scanning import classify, numbers_in, spellings_of
from ml.table.cells.times import MICROSECONDS_A_DAY

# The years 1000 to 9999.
_FIRST_DAY, _END_DAY = -354_285, 2_932_897
_PLACES_OF_UNIT = {"ms": 3, "us": 6, "ns": 9}


@dataclass(frozen=True)
class Block:
    """The arrays have a line for each column. `frame` has the same cells, if the format gave them types."""

    forms: Records
    payload: Ints
    spellings: Sequence[bytes]
    frame: pl.DataFrame | None = None

    def __len__(self) -> int:
        return int(self.forms.shape[1])

    def chunk(self, position: int) -> Chunk:
        return Chunk(self.forms[position], self.payload[position], self.spellings[position])

    def take(self, rows: Ints) -> "Block":
        frame = None if self.frame is None else self.frame[rows]
        return Block(self.forms.take(rows, axis=1), self.payload.take(rows, axis=1), self.spellings, frame)

    def with_gaps(self, order: Ints) -> "Block":
        """These of its rows, with a row of gaps for each -1."""
        forms = np.pad(self.forms, ((0, 0), (0, 1)), constant_values=GAP)
        return Block(forms, np.pad(self.payload, ((0, 0), (0, 1))), self.spellings).take(order)

    def numbers(self) -> Floats:
        return numbers_in(self.forms, self.payload)


def scan(text: Records, starts: Codes, ends: Codes) -> Block:
    """From padded UTF-8, and where each cell starts and ends in it. The bounds have a line for each row."""
    rows, width = starts.shape
    forms, payload = np.empty((width, rows), np.uint8), np.empty((width, rows), np.int64)
    classify(text, starts, ends, forms, payload)
    spellings = [b""] * width
    for column in np.flatnonzero((forms == SPELT).any(axis=1)).tolist():
        spellings[column] = spellings_of(text, (starts, ends), column, forms[column], payload[column])
    return Block(forms, payload, spellings)


def block_of_texts(cells: pl.Series, width: int) -> Block:
    """From one row's cells after another's."""
    joined: bytes = cells.str.join("").cast(pl.Binary)[0]
    lengths = cells.str.len_bytes().fill_null(0).to_numpy().astype(np.int32).reshape(-1, width)
    ends = np.cumsum(lengths, dtype=np.int32).reshape(-1, width)
    return scan(padded(bytearray(joined)), ends - lengths, ends)


def block_of_chunks(chunks: Sequence[Chunk]) -> Block:
    forms, payload = np.stack([chunk.forms for chunk in chunks]), np.stack([chunk.payload for chunk in chunks])
    return Block(forms, payload, [chunk.spellings for chunk in chunks])


def joined(blocks: Sequence[Block], positions: Sequence[int]) -> Block:
    """These columns of all their rows."""
    forms = np.concatenate([block.forms[positions] for block in blocks], axis=1)
    payload = np.concatenate([block.payload[positions] for block in blocks], axis=1)
    spellings = [b"".join(block.spellings[position] for block in blocks) for position in positions]
    for place in np.flatnonzero(list(map(len, spellings))).tolist() if len(blocks) > 1 else ():
        payload[place] = join(block.chunk(positions[place]) for block in blocks).payload
    return Block(forms, payload, spellings)


def block_of(frame: pl.DataFrame) -> Block:
    return replace(block_of_chunks([chunk_of(cells) for cells in frame]), frame=frame)


def chunk_of(cells: pl.Series) -> Chunk:
    """Floats stay as they are, and durations become seconds. The rest is held as if it had been written as text."""
    dtype = cells.dtype
    if dtype == pl.Duration:
        return chunk_of(in_seconds(cells))
    if dtype.is_float():
        numbers = cells.cast(pl.Float64).to_numpy(writable=True)
        return _of_one_form(FLOAT, numbers.view(np.int64), np.isnan(numbers))
    if cells.null_count() == len(cells):
        return gaps(len(cells))
    if (found := _without_writing(cells)) is not None:
        return _of_one_form(found[0], found[1].fill_null(0).to_numpy(writable=True), cells.is_null().to_numpy())
    texts = cells.dt.to_string("%H:%M:%S%.f") if dtype == pl.Time else cells.cast(pl.String)
    return block_of_texts(texts, 1).chunk(0)


def in_seconds(durations: pl.Series) -> pl.Series:
    assert isinstance(durations.dtype, pl.Duration)
    units_a_second = 10 ** _PLACES_OF_UNIT[durations.dtype.time_unit]
    return pl.Series(durations.cast(pl.Int64).to_numpy() / units_a_second, nan_to_null=True)


def _without_writing(cells: pl.Series) -> tuple[int, pl.Series] | None:
    """The form and the payloads that the cells' texts would get, where that is plain."""
    dtype = cells.dtype
    if dtype.is_integer():
        return _if_within(0, cells.cast(pl.Int64, strict=False), cells, -(10**18), 10**18)
    if dtype == pl.Date:
        return _if_within(DATE, cells.cast(pl.Int64), cells, _FIRST_DAY, _END_DAY)
    if not isinstance(dtype, pl.Datetime) or dtype.time_zone not in (None, "UTC"):
        return None
    if dtype.time_unit == "ns" and (cells.cast(pl.Int64) % 1000 != 0).any():
        return None
    form = MOMENT + _PLACES_OF_UNIT[dtype.time_unit] + form_of.WITH_ZERO_OFFSET * bool(dtype.time_zone)
    return _if_within(form, cells.dt.epoch("us"), cells, _FIRST_DAY * MICROSECONDS_A_DAY, _END_DAY * MICROSECONDS_A_DAY)


def _if_within(form: int, payload: pl.Series, cells: pl.Series, low: int, high: int) -> tuple[int, pl.Series] | None:
    least, greatest = payload.min(), payload.max()
    fits = isinstance(least, int) and isinstance(greatest, int) and low < least and greatest < high
    return (form, payload) if fits and payload.null_count() == cells.null_count() else None


def _of_one_form(form: int, payload: Ints, missing: Records) -> Chunk:
    forms = np.full(len(payload), form, np.uint8)
    forms[missing], payload[missing] = GAP, 0
    return Chunk(forms, payload)
