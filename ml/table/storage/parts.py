"""Reading a stored data set: as typed columns, or as the matrices that a model takes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ml.base.arrays import Floats, Ints
from ml.base.threads import each
from ml.features.gaps import SPELLING_WARNINGS, Gaps
from ml.features.schema import Feature, Schema
from ml.features.words.texts import with_texts
from ml.table.cells.blocks import chunk_of
from ml.table.cells.chunks import Chunk, join
from ml.table.cells.columns import Column, Reading, Table
from ml.table.cells.spelling import Clues, surprising_rows
from ml.table.inference.encoding import encode_cells, read_as, texts_of, typed_column
from ml.table.inference.profile import ColumnProfile
from ml.table.storage.packing import unpack
from ml.table.storage.pieces import Part, Slice

# With fewer rows, the work on a column is mostly Python's, and threads would only take turns.
ROWS_WORTH_THREADS = 20_000


def _chunks_in(part: Part, positions: Collection[int]) -> dict[int, Chunk]:
    """To be joined before they are read."""
    if not part.parquet:
        return {position: unpack(part.chunks[position], part.rows) for position in positions}
    frame = pl.read_parquet(part.parquet, columns=list(map(str, positions)))
    return {position: chunk_of(frame[str(position)]) for position in positions}


def chunks_of(part: Part, profiles: Iterable[ColumnProfile], rows: Ints | slice) -> dict[int, Chunk]:
    """Some rows of these columns, by their positions."""
    stored = _chunks_in(part, {profile.position for profile in profiles})
    return {position: chunk.take(rows).trimmed() for position, chunk in stored.items()}


def written_cells(part: Part, position: int) -> list[str | None]:
    return join([_chunks_in(part, [position])[position]]).written().to_list()


def slice_table(part: Part, profiles: Sequence[ColumnProfile], offset: int, length: int) -> Table:
    chunks = chunks_of(part, profiles, slice(offset, offset + length))
    return {profile.name: typed_column(chunks[profile.position], profile) for profile in profiles}


def encoded_slices(
    part: Part,
    first_row: int,
    profiles: Sequence[ColumnProfile],
    schema: Schema,
    kept: Sequence[ColumnProfile],
    step: int,
    delimiter: str | None,
    gaps: Gaps,
) -> Iterator[Slice]:
    """A part as a model with this schema takes it. `profiles` are those of its features, in their order."""

    def encode(chunk: Chunk, feature: Feature, profile: ColumnProfile) -> Floats:
        markers, spelling = read_as(profile, feature, chunk)
        reader = feature if markers == feature.missing_markers else replace(feature, missing_markers=markers)
        values = encode_cells(chunk, reader, spelling, first_row)
        if len(rows := surprising_rows(chunk, values, spelling, feature.type, feature.spelling, Clues(delimiter))):
            gaps.count(SPELLING_WARNINGS[feature.type], feature.name, rows + first_row)
        return values

    stored = _chunks_in(part, {profile.position for profile in (*profiles, *kept)})
    for start in range(0, part.rows, step):
        chunks = {position: join([chunk.take(slice(start, start + step))]) for position, chunk in stored.items()}
        pairs = zip(schema.features, profiles, strict=True)
        matrix = np.array([encode(chunks[profile.position], feature, profile) for feature, profile in pairs]).T.copy()
        gaps.settle(matrix, first_row)
        texts = {place: texts_of(chunks[profiles[place].position]) for place in schema.texts}
        written = {column.name: chunks[column.position].written() for column in kept}
        yield Slice(first_row, with_texts(matrix, texts), written)
        first_row += len(matrix)


def load_table(
    parts: Iterable[Part], profiles: Sequence[ColumnProfile], names: Iterable[str], like: Iterable[Reading] = ()
) -> Table:
    wanted, given = set(names), {reading.name: reading for reading in like}
    chosen = [profile for profile in profiles if profile.name in wanted]
    pieces, rows = {profile.position: list[Chunk]() for profile in chosen}, 0
    for part in parts:
        rows += part.rows
        for position, chunk in _chunks_in(part, pieces).items():
            pieces[position].append(chunk)

    def read(profile: ColumnProfile) -> Column:
        # Taken out, so that the stored cells are freed as their columns are made.
        return typed_column(join(pieces.pop(profile.position)), profile, given.get(profile.name))

    return {column.name: column for column in each(read, chosen, rows >= ROWS_WORTH_THREADS)}
