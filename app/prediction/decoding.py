"""Where a request's body is decoded: on the event loop, in a thread, or in a child process."""

import threading
from collections.abc import Sequence

from app.prediction import lanes
from app.prediction.exchange import SMALL_BYTES, Exchange
from ml.arrays import Floats
from ml.isolation import call_isolated
from ml.table.compression import GZIP, gunzip, inflate
from ml.table.json_batch import BatchDecoder
from ml.table.schema import Schema
from ml.table.strict_json import count_byte

_QUICK_BYTES = 500_000
# Numbers are parsed many times as fast as texts, which may be dates.
_FEW_QUOTES = 4000
# The parsers hold the GIL throughout, for about 20 ms at this size.
_LARGE_JSON = 2 << 20
# Parsing takes about ten times the body's size.
_one_large_body = threading.Lock()


def lane_for(exchange: Exchange, body: bytes) -> lanes.Lane:
    if len(body) > _QUICK_BYTES:
        return lanes.SLOW
    if body.startswith(b"{") and exchange.json_bytes(body):
        return lanes.INLINE if len(body) <= SMALL_BYTES or count_byte(body, b'"') < _FEW_QUOTES else lanes.QUICK
    return lanes.QUICK


def decode(exchange: Exchange, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
    body = _unzipped(exchange, body)
    if len(body) < _LARGE_JSON or exchange.json_bytes(body) < _LARGE_JSON:
        return exchange.decode(body, decoder, order)
    with _one_large_body:
        matrix, learned = call_isolated(_decode_in_child, exchange, body, decoder.schema, order)
    vars(exchange).update(vars(learned))
    return matrix


def _decode_in_child(exchange: Exchange, body: bytes, schema: Schema, order: Sequence[str]) -> tuple[Floats, Exchange]:
    return exchange.decode(body, BatchDecoder(schema), order), exchange


def _unzipped(exchange: Exchange, body: bytes) -> bytes:
    if body.startswith(GZIP):
        return gunzip(body, exchange.limits.unzipped_bytes)
    if exchange.headers.get(b"content-encoding") == b"deflate":
        return inflate(body, exchange.limits.unzipped_bytes)
    return body
