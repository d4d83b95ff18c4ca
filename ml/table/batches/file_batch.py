"""A file of rows to a model's matrix. Cells are read by the model's schema, never by fresh inference."""

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import Notice
from ml.features.schema import Feature, Schema
from ml.table.batches.binding import bind, check_batch_size
from ml.table.cells.columns import Spelling
from ml.table.cells.spelling import Evidence, date_evidence, number_evidence, settle_date_order, settle_decimal
from ml.table.cells.time_columns import parse_times
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import without_empty_rows
from ml.table.formats.reading import read_cells
from ml.table.inference.encoding import encode_cells
from ml.table.inference.types import likely_type


def decode_file(body: bytes, schema: Schema, options: FileOptions, limits: ReadLimits) -> tuple[Floats, list[Notice]]:
    cells = read_cells(body, options, limits)
    headless = cells.reading.get("header") is False
    positions = bind(schema.names, [f"column_{n + 1}" for n in range(len(cells.names))] if headless else cells.names)
    # With only features in a file, a row of separators is one with every value missing.
    drops_empty = cells.reading["format"] in ("csv", "xlsx") and sum(map(bool, cells.names)) > len(positions)
    frames, rows = [], 0
    for frame in cells.frames:
        frames.append(without_empty_rows(frame, cells.names) if drops_empty else frame)
        rows += len(frames[-1])
        check_batch_size(rows)
    if not rows:
        return np.empty((0, len(positions))), cells.notices
    table, delimiter = pl.concat(frames), cells.reading.get("delimiter")
    # As in an upload, the other columns may show the decimal mark. Between commas, a stray one is no sign of it.
    others = table.drop(map(str, positions)) if delimiter not in (",", None) else ()
    elsewhere = {number_evidence(column).shown for column in others if likely_type(column, ())[0] == "numeric"}
    return _encode(table[:, positions], schema, options, delimiter, elsewhere), cells.notices


def _encode(
    frame: pl.DataFrame, schema: Schema, options: FileOptions, delimiter: str | None, shown: set[Spelling | None]
) -> Floats:
    """Columns of plain numbers are converted all at once, unless there is a sign of decimal commas."""
    matrix = frame.cast(pl.Float64, strict=False).to_numpy(order="c", writable=True)
    unread = (~np.isfinite(matrix)).sum(axis=0) > frame.null_count().row(0)
    evidence = {
        index: _evidence(feature, frame.to_series(index))
        for index, feature in enumerate(schema.features)
        if feature.type != "numeric" or unread[index] or feature.spelling == "decimal_comma"
    }
    if (
        options.decimal == ","
        or "decimal_comma" in shown
        or any(found.torn or found.shown == "decimal_comma" for found in evidence.values())
    ):
        others = (index for index in range(frame.width) if index not in evidence)
        evidence |= {index: number_evidence(frame.to_series(index)) for index in others}
    shown = shown | {found.shown for found in evidence.values()}
    for index, found in evidence.items():
        feature = schema.features[index]
        if feature.type == "datetime":
            fixed = feature.spelling if feature.spelling in ("time", "ymd") else None
            given = fixed if fixed == "time" else options.date_order or fixed
            spelling = settle_date_order(feature.name, found, given, shown, None if found.plain else feature.spelling)
        else:
            spelling = settle_decimal(feature.name, found, options.decimal, shown, delimiter, feature.spelling)
        matrix[:, index] = encode_cells(frame.to_series(index), feature, spelling)
    return matrix


def _evidence(feature: Feature, cells: pl.Series) -> Evidence:
    if feature.type == "numeric":
        return number_evidence(cells)
    if feature.type == "categorical" or feature.spelling == "time":
        return Evidence()
    found = date_evidence(cells)
    if feature.spelling == "mdy" and found == Evidence():
        # Dates with points have the day first, but this model's had the month first: neither can be assumed.
        rows = (parse_times(cells, None) != parse_times(cells, "mdy")).arg_true()
        return Evidence(torn=(rows[0], cells[rows[0]]), plain=True) if len(rows) else found
    return found
