"""An Arrow stream to a model's matrix with no child process, if numbers come as numbers and categories as text."""

import struct

import numpy as np

from ml.base.arrays import Floats
from ml.table.batches.arrow_stream import Batch, read_stream
from ml.table.batches.binding import bind, check_batch_size
from ml.table.batches.coded import Coded
from ml.table.batches.json_batch import BatchDecoder
from ml.table.cells.forms import END, SPELT
from ml.table.cells.scanning import spellings_of

_MOST_BUFFERS = 20_000
# Views may all point at one text, so a long one could cost far more than the stream's size.
_MOST_TEXT_BYTES = 200
# The kernel counts in 32 bits.
_MOST_BYTES = 1 << 30


def decode_stream(body: bytes, decoder: BatchDecoder, most_columns: int) -> Floats | None:
    """None for any other stream. The usual reader then takes it, or words its fault."""
    schema = decoder.schema
    if len(body) > _MOST_BYTES or not set(schema.types.values()) <= {"numeric", "categorical"}:
        return None
    try:
        fields, batches = read_stream(body)
        places, pieces, rows = bind(schema.names, [field.name for field in fields]), list[Floats](), 0
        if len(fields) > most_columns or [fields[place].is_text for place in places] != schema.categorical.tolist():
            return None
        for batch in batches:
            check_batch_size(rows := rows + batch.rows)
            cannot_be_held = rows * len(fields) > len(body)
            if cannot_be_held or len(pieces) * len(fields) > _MOST_BUFFERS:
                return None
            columns = [_texts(batch, place) if fields[place].is_text else batch.numbers(place) for place in places]
            pieces.append(decoder.cells.from_columns(columns))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    except (ValueError, TypeError, IndexError, StopIteration, struct.error):
        return None


def _texts(batch: Batch, place: int) -> Coded:
    starts, lengths = batch.texts(place)
    total_bytes = int(lengths.sum())
    if lengths.max(initial=0) > _MOST_TEXT_BYTES or total_bytes > _MOST_BYTES:
        raise ValueError
    bounds = starts.astype(np.int32)[:, None], (starts + lengths).astype(np.int32)[:, None]
    forms, places = np.full(batch.rows, SPELT, np.uint8), np.empty(batch.rows, np.int64)
    spellings = spellings_of(np.frombuffer(batch.data, np.uint8), bounds, 0, forms, places, total_bytes)
    *texts, _ = spellings.split(END)
    # Otherwise one of them holds that byte, and so is no UTF-8.
    if len(texts) != places.max(initial=-1) + 1:
        raise ValueError
    return Coded([text.decode() for text in texts], places)
