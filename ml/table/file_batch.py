"""A file of rows to a model's matrix. Cells are read by the model's schema, never by fresh inference."""

import numpy as np
import polars as pl

from ml.arrays import Floats
from ml.messages import Notice
from ml.table.binding import bind, check_batch_size
from ml.table.cells import without_empty_rows
from ml.table.encoding import encode_cells
from ml.table.options import FileOptions, ReadLimits
from ml.table.reading import read_cells
from ml.table.schema import Feature, Schema
from ml.table.spelling import Evidence, date_evidence, number_evidence, settle_date_order, settle_decimal


def decode_file(body: bytes, schema: Schema, options: FileOptions, limits: ReadLimits) -> tuple[Floats, list[Notice]]:
    cells = read_cells(body, options, limits)
    headless = cells.reading.get("header") is False
    positions = bind(schema.names, [f"column_{n + 1}" for n in range(len(cells.names))] if headless else cells.names)
    # With only features in a file, a row of separators is one with every value missing.
    drops_empty = cells.reading["format"] in ("csv", "xlsx") and sum(map(bool, cells.names)) > len(positions)
    frames, rows = [], 0
    for frame in cells.frames:
        frames.append((without_empty_rows(frame, cells.names) if drops_empty else frame)[:, positions])
        rows += len(frames[-1])
        check_batch_size(rows)
    if not rows:
        return np.empty((0, len(positions))), cells.notices
    return _encode(pl.concat(frames), schema, options, cells.reading.get("delimiter")), cells.notices


def _encode(frame: pl.DataFrame, schema: Schema, options: FileOptions, delimiter: str | None) -> Floats:
    """Columns of plain numbers are converted all at once, unless there is a sign of decimal commas."""
    matrix = frame.cast(pl.Float64, strict=False).to_numpy(order="c", writable=True)
    unread = (~np.isfinite(matrix)).sum(axis=0) > frame.null_count().row(0)
    evidence = {
        index: _evidence(feature, frame.to_series(index))
        for index, feature in enumerate(schema.features)
        if feature.type != "numeric" or unread[index] or feature.spelling == "decimal_comma"
    }
    if options.decimal == "," or any(found.torn or found.shown == "decimal_comma" for found in evidence.values()):
        others = (index for index in range(frame.width) if index not in evidence)
        evidence |= {index: number_evidence(frame.to_series(index)) for index in others}
    shown = {found.shown for found in evidence.values()}
    for index, found in evidence.items():
        feature = schema.features[index]
        if feature.type == "datetime":
            given = feature.spelling if feature.spelling == "time" else options.date_order or feature.spelling
            spelling = settle_date_order(feature.name, found, given, shown)
        else:
            spelling = settle_decimal(feature.name, found, options.decimal, shown, delimiter, feature.spelling)
        matrix[:, index] = encode_cells(frame.to_series(index), feature, spelling)
    return matrix


def _evidence(feature: Feature, cells: pl.Series) -> Evidence:
    if feature.type == "numeric":
        return number_evidence(cells)
    return date_evidence(cells) if feature.type == "datetime" and not feature.spelling else Evidence()
