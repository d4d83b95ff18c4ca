"""One request's body as a model's matrix, by the quick rules for JSON or, where those do not do, by those for files."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from app.prediction.exchange import Exchange
from app.prediction.schemas import PredictOptions
from ml.base.arrays import Floats
from ml.base.messages import InputError, quote
from ml.features.schema import Schema
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.json_cells import EverydayCellError
from ml.table.formats.wishes import wished_markers, wished_types


def read(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
    """Of an unzipped body."""
    if exchange.options.has_wishes:
        return _as_people_write(exchange, body, decoder, order)
    try:
        return exchange.decode(body, decoder, order)
    except EverydayCellError:
        return _as_people_write(exchange, body, decoder, order)


def _as_people_write(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
    from ml.table.batches.chunk_batch import EverydayDecoder  # Loads polars, which plain JSON never needs.
    from ml.table.cells.spelling import Clues

    options, decoder = exchange.options, copy(decoder)
    decoder.schema = _as_wished(decoder.schema, options)
    decoder.cells = cells = EverydayDecoder(decoder.schema, Clues(None, options.decimal, options.date_order))
    matrix = exchange.decode(body, decoder, order)
    exchange.warnings = exchange.warnings + cells.warnings
    return matrix


def _as_wished(schema: Schema, options: PredictOptions) -> Schema:
    """With the request's further markers. The types are the model's, which an option can only agree with."""
    for name, kind in wished_types(options).items():
        if (own := schema.types.get(name, kind)) != kind:
            detail = f"The model takes {quote(name)} as {own}, not as {kind}. Leave out the option, or train anew."
            raise InputError("invalid_options", detail)
    markers = wished_markers(options, schema.names, others_too=True)
    return Schema([replace(one, missing_markers=one.missing_markers + markers[one.name]) for one in schema.features])
