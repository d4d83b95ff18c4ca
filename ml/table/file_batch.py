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
from ml.table.table import Spelling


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
    columns = list(zip(schema.features, pl.concat(frames), strict=True))
    evidence = [_evidence(feature, column) for feature, column in columns]
    shown = {found.shown for found in evidence}

    def spelling(feature: Feature, found: Evidence) -> Spelling | None:
        if feature.type == "datetime":
            given = feature.spelling if feature.spelling == "time" else options.date_order or feature.spelling
            return settle_date_order(feature.name, found, given, shown)
        return settle_decimal(
            feature.name, found, options.decimal, shown, cells.reading.get("delimiter"), feature.spelling
        )

    encoded = [
        encode_cells(column, f, spelling(f, found)) for (f, column), found in zip(columns, evidence, strict=True)
    ]
    return np.array(encoded).T.copy(), cells.notices


def _evidence(feature: Feature, cells: pl.Series) -> Evidence:
    if feature.type == "numeric":
        return number_evidence(cells)
    return date_evidence(cells) if feature.type == "datetime" and not feature.spelling else Evidence()
