"""A data set's cells at rest: Parquet parts, whose columns are named by their position in the file."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from ml.base.arrays import Flags, Floats
from ml.base.threads import each, spans
from ml.features.gaps import SPELLING_WARNINGS, Gaps
from ml.features.schema import Feature, Schema
from ml.features.words.texts import with_texts
from ml.table.cells.columns import Column, Reading, Table
from ml.table.cells.number_columns import plain_matrix
from ml.table.cells.spelling import Clues, surprising_rows
from ml.table.inference.encoding import encode_cells, read_as, texts_of, typed_column
from ml.table.inference.profile import ColumnProfile
from ml.table.storage.pieces import Part, Slice

Result = TypeVar("Result")

_CELLS_AT_ONCE = 500_000


def pack(frame: pl.DataFrame) -> Part:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return Part(len(frame), buffer.getvalue())


def slice_table(part: Part, profiles: Sequence[ColumnProfile], offset: int, length: int) -> Table:
    frame = pl.scan_parquet(part.parquet).slice(offset, length).collect()
    return {profile.name: typed_column(frame[str(profile.position)], profile) for profile in profiles}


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

    def encode(cells: pl.Series, feature: Feature, profile: ColumnProfile) -> Floats:
        markers, spelling = read_as(profile, feature, cells)
        reader = feature if markers == feature.missing_markers else replace(feature, missing_markers=markers)
        values = encode_cells(cells, reader, spelling, first_row)
        if len(rows := surprising_rows(cells, values, spelling, feature.type, feature.spelling, Clues(delimiter))):
            gaps.count(SPELLING_WARNINGS[feature.type], feature.name, rows + first_row)
        return values

    stored = pl.read_parquet(part.parquet, columns=list({str(profile.position) for profile in (*profiles, *kept)}))
    for frame in stored.iter_slices(step):
        pairs = zip(schema.features, profiles, strict=True)
        matrix = np.array(
            [encode(frame[str(profile.position)], feature, profile) for feature, profile in pairs]
        ).T.copy()
        gaps.settle(matrix, first_row)
        texts = {place: texts_of(frame[str(profiles[place].position)]) for place in schema.texts}
        yield Slice(first_row, with_texts(matrix, texts), {column.name: frame[str(column.position)] for column in kept})
        first_row += len(frame)


def map_columns(
    parts: Sequence[Part], positions: Sequence[int], work: Callable[[int, pl.Series], Result]
) -> list[Result]:
    """Work on whole columns, a few at a time, because all the text at once takes several times the file's size."""
    rows = sum(part.rows for part in parts)

    def work_on_group(span: slice) -> list[Result]:
        frame = pl.read_parquet([part.parquet for part in parts], columns=[str(place) for place in positions[span]])
        return [work(position, frame[str(position)]) for position in positions[span]]

    # Each reading parses every part's list of columns, so a wide table is read in larger groups.
    groups = spans(len(positions), max(_CELLS_AT_ONCE // rows, len(positions) // 24, 1))
    return [result for group in each(work_on_group, groups, len(groups) > 1) for result in group]


def load_table(
    parts: Iterable[Part], profiles: Sequence[ColumnProfile], names: Iterable[str], like: Iterable[Reading] = ()
) -> Table:
    wanted, given = set(names), {reading.name: reading for reading in like}
    chosen = {profile.position: profile for profile in profiles if profile.name in wanted}
    plain = [at for at, profile in chosen.items() if _is_plain(profile) and _is_plain(given.get(profile.name, profile))]
    # Each part is converted while the next is fetched.
    fetched = list(each(lambda part: (part, _plain_numbers(part, plain)), parts))
    converted = [(index, at) for index, at in enumerate(plain) if all(read[index] for _, (_, read) in fetched)]
    # Given, so that each column is contiguous whatever the parts' layout. Any other makes the kernels compile anew.
    joined = np.empty((len(plain), sum(part.rows for part, _ in fetched)))
    np.concatenate([numbers for _, (numbers, _) in fetched], axis=1, out=joined)
    columns = {
        at: Column(chosen[at].name, "numeric", joined[index], declared_numeric=chosen[at].declared_numeric)
        for index, at in converted
    }
    others, stored = [at for at in chosen if at not in columns], [part for part, _ in fetched]
    del fetched
    typed = map_columns(stored, others, lambda at, cells: typed_column(cells, chosen[at], given.get(chosen[at].name)))
    columns |= zip(others, typed, strict=True)
    return {profile.name: columns[at] for at, profile in chosen.items()}


def _is_plain(reading: Reading) -> bool:
    return reading.type == "numeric" and not reading.missing_markers and reading.spelling is None


def _plain_numbers(part: Part, positions: list[int]) -> tuple[Floats, Flags]:
    """A line for each column, and whether every cell of it was a number as programs write them, or a gap."""
    if not positions:
        return np.empty((0, part.rows)), np.empty(0, bool)
    numbers, plain = plain_matrix(pl.read_parquet(part.parquet, columns=list(map(str, positions))), "fortran")
    return numbers.T, plain
