"""The one path from a request's body to its answer."""

import asyncio
import random

import orjson

from app.errors import ServiceError
from app.registry.cache import Loaded, ModelCache
from ml.arrays import Floats
from ml.table.options import ReadLimits

# Below this size, a hop to another thread would cost more than the work.
_INLINE_BYTES = 32_000
_MOST_PROBABILITIES = 50_000_000
_FILE_TYPES = (b"text/csv", b"text/tab-separated-values", b"application/csv")


class Predictions:
    def __init__(self, models: ModelCache, limits: ReadLimits) -> None:
        self._models, self._limits = models, limits

    async def answer(self, name: str, ref: str, strict: bool, content_type: bytes, body: bytes) -> tuple[int, bytes]:
        """The version that answered, and its answer as JSON."""
        loaded = self._models.held(name, ref) or await asyncio.to_thread(self._models.get, name, ref)
        is_file = content_type.lower().startswith(_FILE_TYPES)
        if len(body) < _INLINE_BYTES and not is_file:
            return loaded.version, self._answer(loaded, strict, is_file, body)
        return loaded.version, await asyncio.to_thread(self._answer, loaded, strict, is_file, body)

    def _answer(self, loaded: Loaded, strict: bool, is_file: bool, body: bytes) -> bytes:
        model = loaded.model
        matrix = self._decode_file(loaded, body) if is_file else loaded.decoder.decode(body)
        if len(matrix) * len(model.classes) > _MOST_PROBABILITIES:
            most = _MOST_PROBABILITIES // len(model.classes)
            raise ServiceError(422, "too_many_rows", f"With so many classes a batch holds {most:,} rows. Send several.")
        warnings = model.schema.settle(matrix, strict)
        outputs = model.outputs(matrix)
        winners = model.decide(outputs) if model.classes else None
        answer = {
            "model": loaded.name,
            "version": loaded.version,
            "id": f"{random.getrandbits(96):024x}",
            "classes": model.classes or None,
            "predictions": outputs.ravel() if winners is None else [model.classes[index] for index in winners.tolist()],
            "class_indices": winners,
            "probabilities": None if winners is None else outputs,
            "warnings": warnings,
        }
        return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)

    def _decode_file(self, loaded: Loaded, body: bytes) -> Floats:
        from ml.table.file_batch import decode_file  # Loads polars, which JSON never needs.

        return decode_file(body, loaded.model.schema, self._limits)
