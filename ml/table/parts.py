"""A data set's cells at rest: Parquet parts of text, whose columns are named by position."""

import io
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from ml.table.cells import typed_column
from ml.table.profile import ColumnProfile
from ml.table.table import Column, Part, Reading, Table
from ml.threads import run_each, spans

_CELLS_AT_ONCE = 2_000_000


def pack(frame: pl.DataFrame) -> Part:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return Part(len(frame), buffer.getvalue())


def slice_table(part: Part, profiles: Sequence[ColumnProfile], offset: int, length: int) -> Table:
    frame = pl.scan_parquet(part.parquet).slice(offset, length).collect()
    return {profile.name: typed_column(cells, profile) for profile, cells in zip(profiles, frame, strict=True)}


def column_groups(parts: Sequence[Part], positions: Sequence[int]) -> Iterator[list[tuple[int, pl.Series]]]:
    """Whole columns, a few at a time, because all the text at once takes several times the file's size."""
    rows = sum(part.rows for part in parts)
    for span in spans(len(positions), max(_CELLS_AT_ONCE // rows, 2)):
        frame = pl.read_parquet([part.parquet for part in parts], columns=[str(p) for p in positions[span]])
        yield [(position, frame[str(position)]) for position in positions[span]]


def load_table(
    parts: Sequence[Part], profiles: Sequence[ColumnProfile], names: Iterable[str], like: Iterable[Reading] = ()
) -> Table:
    wanted, given = set(names), {reading.name: reading for reading in like}

    def convert(item: tuple[int, pl.Series]) -> Column:
        profile = profiles[item[0]]
        return typed_column(item[1], profile, given.get(profile.name))

    positions = [position for position, profile in enumerate(profiles) if profile.name in wanted]
    table: Table = {}
    for group in column_groups(parts, positions):
        columns = run_each(convert, group, len(group[0][1]) > 10_000)
        table |= {column.name: column for column in columns}
    return table
