"""The one path from a request's body to its answer, for every protocol."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from hashlib import blake2b
from random import random
from time import monotonic
from typing import NamedTuple
from weakref import WeakValueDictionary

from app.base.errors import ServiceError
from app.base.lockstep import Steps
from app.monitoring.bundles import Source
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import is_sampled
from app.monitoring.recorder import Recorder
from app.monitoring.shadows import Shadows
from app.prediction import decoding, lanes
from app.prediction.exchange import Exchange, Headers, Result
from app.registry.cache import ModelCache, Route
from app.registry.loading import Loaded
from app.web.budget import Share
from ml.base.arrays import Floats
from ml.features.gaps import settle_gaps
from ml.table.batches.json_cells import EverydayCellError
from ml.table.batches.row_ids import RowIds, no_id_column

_MOST_PROBABILITIES = 50_000_000
# Kept columns are held as the body, as columns, and in the answer.
_KEPT_COPIES = 4
_NOTE_SECONDS = 1.0
_LONG_ANSWER_BYTES = 1 << 20
# An answer up to this size is sent whole, with its length.
_PART_BYTES = 16 << 20

WholeAnswer = tuple[Headers, bytes]


class Answer(NamedTuple):
    """`body` is all of it, unless there is a `rest`."""

    headers: Headers
    body: bytes
    rest: Iterator[bytes | memoryview] | None = None

    async def parts(self) -> AsyncIterator[bytes]:
        yield self.body
        while self.rest and (part := await lanes.SLOW.run(_next_part, self.rest)):
            yield part


class Predictions:
    def __init__(self, models: ModelCache, meters: Meters, recorder: Recorder, shadows: Shadows) -> None:
        self._models, self._meters, self._recorder, self._shadows = models, meters, recorder, shadows
        self._next_note: dict[str, float] = {}
        self._look_ups = WeakValueDictionary[tuple[str, str], asyncio.Lock]()

    async def answer(self, name: str, exchange: Exchange, body: bytes, prediction_id: str, share: Share) -> Answer:
        route = await self._route(name, exchange.options.version)
        loaded = _chosen(route, exchange)
        _ask_for_ids(route, exchange)
        matrix = await _read(loaded, route, exchange, body)
        copies = _KEPT_COPIES if exchange.options.keep else 1
        needed = copies * len(body) + _room_to_answer(loaded, exchange, len(matrix))
        if not share.try_resize(needed):
            # It waits with no more than it has room for.
            del matrix
            await share.resize(needed)
            matrix = await _read(loaded, route, exchange, body)
        result, answer = await _lane_for(loaded, exchange, matrix).run(_answer, loaded, exchange, matrix, prediction_id)
        self._observe(route, exchange, body, result)
        if self._is_first_by_position(route, exchange):
            # Once for a model, and before the answer, so that a move that follows at once already knows.
            self._next_note[name] = monotonic() + _NOTE_SECONDS
            noting = asyncio.ensure_future(asyncio.to_thread(self._recorder.note_call_by_position, name))
            await asyncio.wait([noting], timeout=_NOTE_SECONDS)
        return answer

    def at_once(self, name: str, exchange: Exchange, body: bytes, prediction_id: str) -> Steps[WholeAnswer | None]:
        """None, with nothing counted or logged, if `answer` would have to wait for anything."""
        route = self._models.held(name, exchange.options.version)
        if route is None:
            return None
        loaded = _chosen(route, exchange)
        if decoding.lane_for(exchange, body, loaded.costs) is not lanes.INLINE:
            return None
        _ask_for_ids(route, exchange)
        yield
        try:
            matrix = _decode(loaded, route, exchange, body, inline=True)
        except EverydayCellError:
            return None
        yield
        if _lane_for(loaded, exchange, matrix) is not lanes.INLINE or self._is_first_by_position(route, exchange):
            return None
        result = _predict(loaded, exchange, matrix, prediction_id)
        yield
        answer = _encoded(exchange, result)
        if answer.rest:
            return None
        yield
        self._observe(route, exchange, body, result)
        return answer.headers, answer.body

    async def _route(self, name: str, ref: str) -> Route:
        if route := self._models.held(name, ref):
            return route
        # Those who wait for one large model would otherwise take every thread from the others.
        async with self._look_ups.setdefault((name, ref), asyncio.Lock()):
            return self._models.held(name, ref) or await lanes.LOOK_UPS.run(self._models.route, name, ref)

    def _is_first_by_position(self, route: Route, exchange: Exchange) -> bool:
        return (
            exchange.by_position
            and not route.called_by_position
            and monotonic() > self._next_note.get(route.main.name, 0.0)
        )

    def _observe(self, route: Route, exchange: Exchange, body: bytes, result: Result) -> None:
        loaded, matrix = result.loaded, result.matrix
        count_request, count_rows = self._meters.of_version(loaded.name, loaded.version)
        count_request()
        count_rows(len(matrix))
        for warning in result.warnings:
            self._meters.warnings.labels(loaded.name, loaded.version, warning["code"]).inc()
        if exchange.options.log and (route.log_sample or route.pointer.shadow_version):
            self._pass_on(route, exchange, body, result)

    def _pass_on(self, route: Route, exchange: Exchange, body: bytes, result: Result) -> None:
        """To the log and to the shadow."""
        loaded, number = result.loaded, route.pointer.shadow_version
        is_logged = len(result.matrix) > 0 and is_sampled(result.id, route.log_sample)
        if is_logged:
            row_ids = exchange.row_ids.packed if exchange.row_ids else None
            source = Source(loaded.version, number, route.id_column if row_ids else None)
            self._recorder.record(loaded.name, result.id, source, result.matrix, result.outputs, row_ids)
        if number:
            again = type(exchange)(exchange.options, exchange.headers, exchange.limits)
            # The result's matrix must not wait for the shadow.
            prediction_id, rows = result.id, len(result.matrix)

            def outputs_of(shadow: Loaded) -> Floats:
                outputs = _predict(shadow, again, _decode(shadow, route, again, body), "").outputs
                if is_logged and len(outputs) == rows:
                    self._recorder.record_shadow(shadow.name, prediction_id, shadow.version, outputs)
                return outputs

            size = len(body) + sum(map(len, again.headers.values()))
            self._shadows.follow(loaded, result.outputs, number, outputs_of, size)


def _chosen(route: Route, exchange: Exchange) -> Loaded:
    """A caller's place is fixed for one canary, so raising the share only adds callers."""
    if route.canary is None:
        return route.main
    if key := exchange.headers.get(b"melonserve-caller-key"):
        seed = f"{route.main.name}/{route.pointer.canary_version}/".encode()
        place = int.from_bytes(blake2b(seed + key, digest_size=6).digest()) / 2**48
    else:
        place = random()
    return route.canary if place < (route.pointer.canary_share or 0.0) else route.main


def _ask_for_ids(route: Route, exchange: Exchange) -> None:
    exchange.row_ids = RowIds(route.id_column) if route.id_column and exchange.options.log else None


async def _read(loaded: Loaded, route: Route, exchange: Exchange, body: bytes) -> Floats:
    lane = decoding.lane_for(exchange, body, loaded.costs)
    if lane is lanes.INLINE:
        with suppress(EverydayCellError):
            return _decode(loaded, route, exchange, body, inline=True)
        lane = lanes.SLOW
    return await lane.run(_decode, loaded, route, exchange, body)


def _decode(loaded: Loaded, route: Route, exchange: Exchange, body: bytes, inline: bool = False) -> Floats:
    matrix = decoding.decode(exchange, body, loaded, route.main.model.inputs.names, inline)
    if len(matrix) * len(loaded.model.classes) > _MOST_PROBABILITIES:
        most = _MOST_PROBABILITIES // len(loaded.model.classes)
        raise ServiceError(422, "too_many_rows", f"With so many classes a batch holds {most:,} rows. Send several.")
    return matrix


def _lane_for(loaded: Loaded, exchange: Exchange, matrix: Floats) -> lanes.Lane:
    lane = lanes.lane_for(loaded.costs.seconds(matrix, exchange.options))
    return lanes.QUICK if lane is lanes.INLINE and (exchange.answers_with_table or exchange.options.keep) else lane


def _room_to_answer(loaded: Loaded, exchange: Exchange, rows: int) -> int:
    costs, asked = loaded.costs, exchange.options
    # The first part is kept, while the next is there as pieces and joined.
    return costs.held_bytes(rows, asked) + min(2 * costs.written_bytes(rows, asked), 3 * _PART_BYTES)


def _predict(loaded: Loaded, exchange: Exchange, matrix: Floats, prediction_id: str) -> Result:
    warnings = exchange.warnings + settle_gaps(loaded.model.inputs, matrix, exchange.options.strict)
    if exchange.row_ids and exchange.row_ids.packed is None and len(matrix):
        warnings.append(no_id_column(exchange.row_ids.column, "No outcome can be matched to them."))
    is_long = loaded.costs.written_bytes(len(matrix), exchange.options) > _LONG_ANSWER_BYTES
    return Result(loaded, prediction_id, matrix, loaded.model.outputs(matrix), warnings, is_long)


def _answer(loaded: Loaded, exchange: Exchange, matrix: Floats, prediction_id: str) -> tuple[Result, Answer]:
    result = _predict(loaded, exchange, matrix, prediction_id)
    return result, _encoded(exchange, result)


def _encoded(exchange: Exchange, result: Result) -> Answer:
    headers, body = exchange.encode(result)
    headers += (
        (b"melonserve-version", b"%d" % result.loaded.version),
        (b"melonserve-prediction-id", result.id.encode()),
    )
    if not isinstance(body, bytes):
        pieces, body = body, _next_part(body)
        if len(body) >= _PART_BYTES:
            return Answer(headers, body, pieces)
    headers.append((b"content-length", b"%d" % len(body)))
    return Answer(headers, body)


def _next_part(pieces: Iterator[bytes | memoryview]) -> bytes:
    """Shorter than `_PART_BYTES` only at the end."""
    taken, size = [], 0
    for piece in pieces:
        taken.append(piece)
        size += len(piece)
        if size >= _PART_BYTES:
            break
    return b"".join(taken)
