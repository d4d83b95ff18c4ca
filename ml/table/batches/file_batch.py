"""A file of rows to a model's matrix, with one row out for each row in."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import Notice
from ml.features.schema import Schema
from ml.table.batches.binding import bind, check_batch_size, kept_positions
from ml.table.batches.chunk_batch import encode_block
from ml.table.batches.row_ids import RowIds
from ml.table.cells.blocks import Block, in_seconds, joined
from ml.table.cells.chunks import Batched
from ml.table.cells.columns import Spelling
from ml.table.cells.evidence import number_evidence
from ml.table.cells.spelling import Clues
from ml.table.formats.empty_rows import ends_with_litter, is_grid, restored_order
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import Cells, Request, unreadable_column, with_lines
from ml.table.formats.reading import filled_rows, read_cells
from ml.table.inference.guessing import likely_type


class FileBatch(NamedTuple):
    """`kept` are the caller's own columns, as they were written."""

    matrix: Floats
    warnings: list[Notice]
    kept: dict[str, pl.Series]


def decode_file(
    body: bytes,
    schema: Schema,
    options: FileOptions,
    limits: ReadLimits,
    keep: Sequence[str] = (),
    row_ids: RowIds | None = None,
) -> FileBatch:
    with read_cells(io.BytesIO(body), Request(options, limits, schema.types)) as cells:
        is_headless = cells.reading.get("header") is False
        names = [f"column_{place + 1}" for place in range(len(cells.names))] if is_headless else cells.names
        positions, kept = bind(schema.names, names), kept_positions(keep, names)
        blocks, rows = [], 0
        for block in _all_rows(cells, options.totals, len(positions)):
            check_batch_size(rows := rows + len(block))
            blocks.append(block)
    if unread := [position for position in (*positions, *kept.values()) if position in cells.unreadable]:
        raise unreadable_column(cells, unread[0])
    if not rows:
        empty = {name: pl.Series(name, dtype=pl.String) for name in kept}
        return FileBatch(np.empty((0, len(positions))), cells.notices, empty)
    delimiter = cells.reading.get("delimiter")
    # As in an upload, the other columns may show the decimal mark. Between commas, a stray one is no sign of it.
    others = set(range(len(names))).difference(positions) if delimiter not in (",", None) else ()
    clues = Clues(delimiter, options.decimal, options.date_order, {_mark_shown(blocks, other) for other in others})
    with with_lines(lambda row: cells.first_number and cells.first_number + row):
        matrix, warnings = encode_block(joined(blocks, positions), schema, clues)
    if row_ids and (place := row_ids.position_in(names)) is not None and place not in cells.unreadable:
        row_ids.take(joined(blocks, [place]).chunk(0).written().to_list())
    written = {name: _as_written(blocks, position).alias(name) for name, position in kept.items()}
    return FileBatch(matrix, cells.notices + warnings, written)


def _all_rows(cells: Cells[Block], totals: str | None, features: int) -> Iterator[Block]:
    """The empty ones too."""
    file_format = cells.reading["format"]
    if not (totals or is_grid(file_format)):
        yield from cells.pieces
        return
    with_last = not ends_with_litter(file_format, sum(map(bool, cells.names)), features)
    for stretch in filled_rows(cells, totals):
        check_batch_size(stretch.empty_rows)
        block, empty_before = stretch
        yield block if empty_before is None else block.with_gaps(restored_order(empty_before, with_last))


def _mark_shown(blocks: Sequence[Block], position: int) -> Spelling | None:
    column = Batched(joined(blocks, [position]).chunk(0))
    return number_evidence(column).shown if likely_type(column, ())[0] == "numeric" else None


def _as_written(blocks: Sequence[Block], position: int) -> pl.Series:
    """With its own type, if it had one. Durations, which not every format of an answer has, become seconds."""
    if any(block.frame is None for block in blocks):
        return joined(blocks, [position]).chunk(0).written()
    cells = pl.concat([block.frame.to_series(position) for block in blocks if block.frame is not None])
    return in_seconds(cells) if cells.dtype == pl.Duration else cells
