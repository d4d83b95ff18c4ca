"""Where a request's body is decoded: on the event loop, in a thread, or in a child process."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import partial
from time import thread_time

from app.prediction import lanes
from app.prediction.exchange import QUICK_BYTES, SMALL_BYTES, Exchange
from app.prediction.reading import read
from app.registry.costs import Costs
from app.registry.loading import Loaded
from ml.base.arrays import Floats
from ml.base.isolation import ChildLostError, call_isolated
from ml.base.messages import InputError
from ml.features.schema import Schema
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.json_bulk import LEAST_BYTES
from ml.table.formats.compression import GZIP, gunzip, inflate

_INLINE_SECONDS = 0.02
# From this size, a JSON parser would hold the GIL for long.
_LARGE_BYTES = 2 << 20
# Parsing takes ten or more times a body's size, so these take turns.
_HUGE_BYTES = 16 << 20
_one_huge_body = threading.Lock()


def lane_for(exchange: Exchange, body: bytes, costs: Costs) -> lanes.Lane:
    if len(body) > QUICK_BYTES:
        return lanes.SLOW
    if not (body[:1] == b"{" and exchange.is_json(body)) or exchange.options.has_wishes or exchange.options.keep:
        return lanes.QUICK
    is_quick = len(body) <= SMALL_BYTES or len(body) * costs.seconds_to_read_a_byte <= _INLINE_SECONDS
    return lanes.INLINE if is_quick else lanes.QUICK


def decode(exchange: Exchange, body: bytes, loaded: Loaded, order: Sequence[str], inline: bool) -> Floats:
    """On the event loop, it leaves an EverydayCellError to the caller, since the rules for files take long."""
    decoder = loaded.decoder.noting(exchange.row_ids)
    if inline and len(body) < LEAST_BYTES:
        return exchange.decode(body, decoder, order)
    reader = partial(_decode_inline if inline else _decode, exchange)
    if not SMALL_BYTES < len(body) <= QUICK_BYTES:
        return reader(body, decoder, order)
    started = thread_time()
    try:
        return reader(body, decoder, order)
    finally:
        loaded.costs.seconds_to_read_a_byte = (thread_time() - started) / len(body)


def _decode_inline(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
    matrix = _in_place(exchange, body, decoder, order)
    return exchange.decode(body, decoder, order) if matrix is None else matrix


def _decode(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
    body = _unzipped(exchange, body)
    with _one_huge_body if len(body) > _HUGE_BYTES else nullcontext():
        if (matrix := _in_place(exchange, body, decoder, order)) is not None:
            return matrix
        # The readers of files let go of the GIL, or have a child of their own.
        if len(body) < _LARGE_BYTES or exchange.is_file(body):
            return read(exchange, body, decoder, order)
        return _decode_apart(exchange, body, decoder.schema, order)


def _in_place(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
    with suppress(InputError):
        return None if exchange.options.has_wishes else exchange.decode_in_place(body, decoder, order)
    return None


def _decode_apart(exchange: Exchange, body: bytes, schema: Schema, order: Sequence[str]) -> Floats:
    try:
        matrix, decoded = call_isolated(_decode_in_child, exchange, body, schema, order)
    except ChildLostError:
        detail = "The body is damaged, or too large for the server's memory. Save it again, or send less at once."
        raise InputError("malformed_file", detail) from None
    vars(exchange).update(vars(decoded))
    return matrix


def _decode_in_child(exchange: Exchange, body: bytes, schema: Schema, order: Sequence[str]) -> tuple[Floats, Exchange]:
    return read(exchange, body, BatchDecoder(schema).noting(exchange.row_ids), order), exchange


def _unzipped(exchange: Exchange, body: bytes) -> bytes:
    if body.startswith(GZIP):
        return gunzip(body, exchange.limits.unzipped_bytes)
    if exchange.headers.get(b"content-encoding") == b"deflate":
        return inflate(body, exchange.limits.unzipped_bytes)
    return body
