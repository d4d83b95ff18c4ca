"""Cells as people write them to a model's matrix. They are read by the model's schema, never by fresh inference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ml.base.arrays import Floats
from ml.base.messages import ROWS_NAMED, Fault, InputError, Notice, row_error
from ml.features.gaps import SPELLING_WARNINGS, rows_warning
from ml.features.schema import Feature, Schema
from ml.features.words.texts import with_texts
from ml.table.batches.json_cells import NO_VALUE, CellDecoder, Values
from ml.table.cells.blocks import Block, block_of_chunks, chunk_of
from ml.table.cells.chunks import Chunk
from ml.table.cells.columns import Spelling
from ml.table.cells.evidence import Evidence
from ml.table.cells.forms import FLOAT, SPELT, TIMES
from ml.table.cells.spelling import NAME_THE_DECIMAL, NAME_THE_ORDER, Clues, settle_spelling, surprising_rows
from ml.table.cells.time_columns import has_impossible_zone
from ml.table.inference.encoding import encode_cells, evidence_for, refuse_cells, texts_of


def encode_block(block: Block, schema: Schema, clues: Clues) -> tuple[Floats, list[Notice]]:
    """Its columns are the schema's features."""
    matrix = np.ascontiguousarray(block.numbers().T)
    chunks = _columns_to_read(block, schema, clues)
    clues = replace(clues, shown={*clues.shown, *(found.shown for _, found in chunks.values())})
    warnings, faults = list[Notice](), list[Fault]()
    for place, (chunk, evidence) in chunks.items():
        feature = schema.features[place]
        spelling = settle_spelling(feature.name, feature.type, evidence, clues, feature.spelling)
        try:
            matrix[:, place] = values = _encode(chunk, feature, spelling)
        except InputError as error:
            if error.code != "invalid_rows":
                raise
            faults += error.faults
            if len(faults) >= ROWS_NAMED:
                break
            continue
        if len(rows := surprising_rows(chunk, values, spelling, feature.type, feature.spelling, clues)):
            code = SPELLING_WARNINGS[feature.type]
            advice = NAME_THE_ORDER if feature.type == "datetime" else NAME_THE_DECIMAL
            warnings.append(rows_warning(code, feature.name, len(rows), rows[:ROWS_NAMED].tolist(), advice))
    if faults:
        raise row_error("invalid_rows", sorted(faults, key=lambda fault: fault["row"]))
    return with_texts(matrix, {place: texts_of(chunks[place][0]) for place in schema.texts}), warnings


def _encode(chunk: Chunk, feature: Feature, spelling: Spelling | None) -> Floats:
    if feature.type == "datetime" and len((spelt := chunk.spelt(TIMES)).texts):
        refuse_cells(spelt, has_impossible_zone(spelt.texts), feature)
    return encode_cells(chunk, feature, spelling)


def _columns_to_read(block: Block, schema: Schema, clues: Clues) -> dict[int, tuple[Chunk, Evidence]]:
    """By their places, with what they show. Plain numbers are read already, unless decimal commas are in sight."""
    is_plain = (block.forms.max(axis=1) < SPELT).tolist()

    def examine(place: int) -> tuple[Chunk, Evidence]:
        return (chunk := block.chunk(place)), evidence_for(schema.features[place], chunk)

    def is_read(place: int, feature: Feature) -> bool:
        return is_plain[place] and feature.type == "numeric" and not (feature.missing_markers or feature.spelling)

    found = {place: examine(place) for place, feature in enumerate(schema.features) if not is_read(place, feature)}
    doubt = any(evidence.torn or evidence.shown == "decimal_comma" for _, evidence in found.values())
    if doubt or clues.decimal == "," or "decimal_comma" in clues.shown:
        found |= {place: examine(place) for place in range(len(is_plain)) if place not in found}
    return found


class EverydayDecoder(CellDecoder):
    """For one request whose JSON or tensors hold a cell such as $1,200 or 31/03/2024. It reads as a file would."""

    def __init__(self, schema: Schema, clues: Clues) -> None:
        self._schema, self._clues = schema, clues
        self.all_numeric = self.has_dates = False
        self.warnings: list[Notice] = []

    def from_rows(self, rows: Sequence[Sequence[Any]]) -> Floats:
        return self.from_columns(list(zip(*rows, strict=True)) or [()] * len(self._schema.names))

    def from_columns(self, columns: Sequence[Values]) -> Floats:
        if not len(columns[0]):
            return np.empty((0, len(columns)))
        block = block_of_chunks(list(map(_chunk_of_cells, self._schema.names, columns)))
        matrix, self.warnings = encode_block(block, self._schema, self._clues)
        return matrix


def _chunk_of_cells(name: str, cells: Values) -> Chunk:
    if isinstance(cells, np.ndarray):
        return chunk_of(pl.Series(cells))
    if nested := [row for row, cell in enumerate(cells) if isinstance(cell, list | dict)]:
        raise row_error("invalid_rows", [Fault(row=row, column=name, message=NO_VALUE) for row in nested[:ROWS_NAMED]])
    texts = [cell if cell is None or isinstance(cell, str) else str(cell).lower() for cell in cells]
    chunk = chunk_of(pl.Series(texts, dtype=pl.String))
    # A number's point is never a thousands mark.
    floats = [row for row, cell in enumerate(cells) if isinstance(cell, float) and cell == cell]
    chunk.forms[floats], chunk.payload[floats] = FLOAT, np.array([cells[row] for row in floats]).view(np.int64)
    return chunk
