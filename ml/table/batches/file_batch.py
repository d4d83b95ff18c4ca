"""A file of rows to a model's matrix. Cells are read by the model's schema, never by fresh inference."""

from dataclasses import replace

import numpy as np
import polars as pl

from ml.base.arrays import Flags, Floats
from ml.base.messages import ROWS_NAMED, Notice
from ml.features.gaps import SPELLING_WARNINGS, rows_warning
from ml.features.schema import Feature, Schema
from ml.features.words.texts import with_texts
from ml.table.batches.binding import bind, check_batch_size
from ml.table.cells.evidence import Evidence, number_evidence
from ml.table.cells.number_columns import plain_matrix
from ml.table.cells.spelling import NAME_THE_DECIMAL, NAME_THE_ORDER, Clues, settle_spelling, surprising_rows
from ml.table.cells.time_columns import has_impossible_zone
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.formats.raw import without_empty_rows
from ml.table.formats.reading import read_cells
from ml.table.inference.encoding import encode_cells, evidence_for, refuse_cells, texts_of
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
    clues = Clues(delimiter, options.decimal, options.date_order, elsewhere)
    matrix, warnings = _encode(table[:, positions], schema, clues)
    return matrix, cells.notices + warnings


def _encode(frame: pl.DataFrame, schema: Schema, clues: Clues) -> tuple[Floats, list[Notice]]:
    matrix, plain = plain_matrix(frame, "c")
    evidence = _columns_to_read(frame, schema, clues, plain, empty=np.asarray(np.isnan(matrix).all(axis=0)))
    clues = replace(clues, shown={*clues.shown, *(found.shown for found in evidence.values())})
    warnings = []
    for place, found in evidence.items():
        feature, cells = schema.features[place], frame.to_series(place)
        spelling = settle_spelling(feature.name, feature.type, found, clues, feature.spelling)
        if feature.type == "datetime":
            refuse_cells(cells, has_impossible_zone(cells), feature)
        matrix[:, place] = values = encode_cells(cells, feature, spelling)
        if len(rows := surprising_rows(cells, values, spelling, feature.type, feature.spelling, clues)):
            code = SPELLING_WARNINGS[feature.type]
            advice = NAME_THE_ORDER if feature.type == "datetime" else NAME_THE_DECIMAL
            warnings.append(rows_warning(code, feature.name, len(rows), rows[:ROWS_NAMED].tolist(), advice))
    return with_texts(matrix, {place: texts_of(frame.to_series(place)) for place in schema.texts}), warnings


def _columns_to_read(
    frame: pl.DataFrame, schema: Schema, clues: Clues, plain: Flags, empty: Flags
) -> dict[int, Evidence]:
    """Their places and what they show. Plain numbers are already read, unless there is a sign of decimal commas."""

    def is_read(place: int, feature: Feature) -> bool:
        points_in_doubt = feature.spelling == "decimal_comma" and not empty[place]
        return feature.type == "numeric" and plain[place] and not points_in_doubt

    evidence = {
        place: evidence_for(feature, frame.to_series(place))
        for place, feature in enumerate(schema.features)
        if not is_read(place, feature)
    }
    doubt = any(found.torn or found.shown == "decimal_comma" for found in evidence.values())
    if doubt or clues.decimal == "," or "decimal_comma" in clues.shown:
        others = [place for place in range(frame.width) if place not in evidence and not empty[place]]
        evidence |= {place: number_evidence(frame.to_series(place)) for place in others}
    return evidence
