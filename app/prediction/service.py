"""The one path from a request's body to its answer, for every protocol."""

import asyncio
from hashlib import blake2b
from random import random
from time import monotonic

from app.errors import ServiceError
from app.monitoring.metrics import Meters
from app.monitoring.prediction_ids import is_sampled
from app.monitoring.recorder import Recorder
from app.monitoring.shadows import Shadows
from app.prediction.exchange import Exchange, Headers, Result
from app.registry.cache import Loaded, ModelCache, Route
from ml.table.gaps import Gaps

_MOST_PROBABILITIES = 50_000_000
_NOTE_SECONDS = 1.0
_FEW_BYTES = 4000


class Predictions:
    def __init__(self, models: ModelCache, meters: Meters, recorder: Recorder, shadows: Shadows) -> None:
        self._models, self._meters, self._recorder, self._shadows = models, meters, recorder, shadows
        self._next_note: dict[str, float] = {}

    async def answer(self, name: str, exchange: Exchange, prediction_id: str) -> tuple[Headers, bytes]:
        ref = exchange.options.version
        route = self._models.held(name, ref) or await asyncio.to_thread(self._models.route, name, ref)
        if _is_quick(route, exchange):
            result, answer = _answer(route, exchange, prediction_id)
        else:
            result, answer = await asyncio.to_thread(_answer, route, exchange, prediction_id)
        self._observe(route, exchange, result)
        if self._is_first_by_position(route, exchange):
            # Once for a model, and before the answer, so that a move that follows at once already knows.
            self._next_note[name] = monotonic() + _NOTE_SECONDS
            noting = asyncio.ensure_future(asyncio.to_thread(self._recorder.note_call_by_position, name))
            await asyncio.wait([noting], timeout=_NOTE_SECONDS)
        return answer

    def at_once(self, name: str, exchange: Exchange, prediction_id: str) -> tuple[Headers, bytes] | None:
        """None, with nothing counted or logged, if `answer` would have to wait for anything."""
        route = self._models.held(name, exchange.options.version)
        if route is None or not _is_quick(route, exchange):
            return None
        result, answer = _answer(route, exchange, prediction_id)
        if self._is_first_by_position(route, exchange):
            return None
        self._observe(route, exchange, result)
        return answer

    def _is_first_by_position(self, route: Route, exchange: Exchange) -> bool:
        return (
            exchange.by_position
            and not route.called_by_position
            and monotonic() > self._next_note.get(route.main.name, 0.0)
        )

    def _observe(self, route: Route, exchange: Exchange, result: Result) -> None:
        loaded, prediction_id, matrix, outputs, warnings = result
        count_request, count_rows = self._meters.of_version(loaded.name, loaded.version)
        count_request()
        count_rows(len(matrix))
        for warning in warnings:
            self._meters.warnings.labels(loaded.name, loaded.version, warning["code"]).inc()
        if route.log_sample and len(matrix) and is_sampled(prediction_id, route.log_sample):
            self._recorder.record(loaded, prediction_id, matrix, outputs)
        if number := route.pointer.shadow_version:
            # A new exchange holds the body alone, and nothing that was parsed from it.
            again = type(exchange)(exchange.options, exchange.headers, exchange.body, exchange.limits)
            size = len(again.body) + sum(map(len, again.headers.values()))
            self._shadows.follow(
                loaded, outputs, number, lambda shadow: _predict(shadow, route, again, "").outputs, size
            )


def _is_quick(route: Route, exchange: Exchange) -> bool:
    return exchange.is_quick and (len(exchange.body) < _FEW_BYTES or not (route.is_heavy or exchange.options.explain))


def _answer(route: Route, exchange: Exchange, prediction_id: str) -> tuple[Result, tuple[Headers, bytes]]:
    loaded = route.canary if route.canary and _goes_to_canary(route, exchange) else route.main
    result = _predict(loaded, route, exchange, prediction_id)
    headers, body = exchange.encode(result)
    headers += (
        (b"content-length", b"%d" % len(body)),
        (b"melonserve-version", b"%d" % loaded.version),
        (b"melonserve-prediction-id", prediction_id.encode()),
    )
    return result, (headers, body)


def _goes_to_canary(route: Route, exchange: Exchange) -> bool:
    """A caller's place is fixed for one canary, so raising the share only adds callers."""
    share = route.pointer.canary_share or 0.0
    if key := exchange.headers.get(b"melonserve-caller-key"):
        seed = f"{route.main.name}/{route.pointer.canary_version}/".encode()
        return int.from_bytes(blake2b(seed + key, digest_size=6).digest()) < share * 2**48
    return random() < share


def _predict(loaded: Loaded, route: Route, exchange: Exchange, prediction_id: str) -> Result:
    model, matrix = loaded.model, exchange.decode(loaded, route.main.model.schema.names)
    if len(matrix) * len(model.classes) > _MOST_PROBABILITIES:
        most = _MOST_PROBABILITIES // len(model.classes)
        raise ServiceError(422, "too_many_rows", f"With so many classes a batch holds {most:,} rows. Send several.")
    gaps = Gaps(model.schema, exchange.options.strict)
    gaps.settle(matrix)
    return Result(loaded, prediction_id, matrix, model.outputs(matrix), exchange.warnings + gaps.notices())
