"""A file of rows to a model's matrix. Cells are read by the model's schema, never by fresh inference."""

import numpy as np

from ml.arrays import Floats
from ml.table.binding import bind, check_batch_size
from ml.table.cells import encode_cells, without_empty_rows
from ml.table.options import ReadLimits, ReadOptions
from ml.table.reading import read_cells
from ml.table.schema import Schema


def decode_file(body: bytes, schema: Schema, limits: ReadLimits) -> Floats:
    cells = read_cells(body, ReadOptions(), limits)
    positions = bind(schema, cells.names)
    pieces, rows = [np.empty((0, len(positions)))], 0
    for frame in cells.frames:
        # With only features in the file, a row of separators is one with every value missing.
        if len(cells.names) > len(positions):
            frame = without_empty_rows(frame)
        columns = zip(positions, schema.features, strict=True)
        pieces.append(np.stack([encode_cells(frame[str(place)], feature, rows) for place, feature in columns], axis=1))
        rows += len(frame)
        check_batch_size(rows)
    return np.concatenate(pieces)
