"""The one path from a request's body to its answer."""

import asyncio
import json
import random
import re
from typing import NamedTuple

import orjson

from app.errors import ServiceError
from app.prediction.schemas import PredictOptions
from app.registry.cache import Loaded, ModelCache
from ml.arrays import Floats
from ml.messages import Notice
from ml.table.compression import GZIP, gunzip
from ml.table.gaps import Gaps
from ml.table.options import ReadLimits

# Below this size, a hop to another thread would cost more than the work.
_INLINE_BYTES = 32_000
_MOST_PROBABILITIES = 50_000_000
# Proxies refuse answers with long headers.
_HEADER_LENGTH = 3000
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*([\[{]|$)")
_FILE_TYPE = re.compile(rb"csv|tab-separated|parquet|arrow|ndjson|jsonl|spreadsheet", re.IGNORECASE)


class Answer(NamedTuple):
    """A file has no place for warnings, so they come beside it, as ASCII JSON."""

    version: int
    body: bytes
    warnings: str | None = None


class Predictions:
    def __init__(self, models: ModelCache, limits: ReadLimits) -> None:
        self._models, self._limits = models, limits

    async def answer(self, name: str, options: PredictOptions, content_type: bytes, kind: str, body: bytes) -> Answer:
        loaded = self._models.held(name, options.version) or await asyncio.to_thread(
            self._models.get, name, options.version
        )
        if (
            len(body) < _INLINE_BYTES
            and kind == "json"
            and body.startswith(b"{")
            and not _FILE_TYPE.search(content_type)
        ):
            return self._answer(loaded, options, kind, loaded.decoder.decode(body), [])
        return await asyncio.to_thread(
            lambda: self._answer(loaded, options, kind, *self._decode(loaded, options, content_type, body))
        )

    def _decode(
        self, loaded: Loaded, options: PredictOptions, content_type: bytes, body: bytes
    ) -> tuple[Floats, list[Notice]]:
        if body.startswith(GZIP):
            body = gunzip(body, self._limits.unzipped_bytes)
        if not _FILE_TYPE.search(content_type) and (b"json" in content_type or _JSON_START.match(body)):
            return loaded.decoder.decode(body), []
        from ml.table.file_batch import decode_file  # Loads polars, which JSON never needs.

        return decode_file(body, loaded.model.schema, options, self._limits)

    def _answer(
        self, loaded: Loaded, options: PredictOptions, kind: str, matrix: Floats, warnings: list[Notice]
    ) -> Answer:
        model = loaded.model
        if len(matrix) * len(model.classes) > _MOST_PROBABILITIES:
            most = _MOST_PROBABILITIES // len(model.classes)
            raise ServiceError(422, "too_many_rows", f"With so many classes a batch holds {most:,} rows. Send several.")
        gaps = Gaps(model.schema, options.strict)
        gaps.settle(matrix)
        outputs, warnings = model.outputs(matrix), warnings + gaps.notices()
        if kind != "json":
            from ml.answers import answer_frame, write_file

            return Answer(
                loaded.version, write_file(answer_frame(model, outputs), kind, options.spreadsheet), _brief(warnings)
            )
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
        return Answer(loaded.version, orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY))


def _brief(warnings: list[Notice]) -> str | None:
    kept = warnings[:20]
    while len(text := json.dumps(kept)) > _HEADER_LENGTH:
        kept = kept[:-1] or [Notice(code=kept[0]["code"], message="Ask for JSON to see the details.")]
    return text if kept else None
