"""The bodies and answers of /v1/models/{model}/predict."""

import re
from collections.abc import Sequence
from functools import lru_cache

import orjson

from app.formats import MEDIA_TYPES, accepted, content_type, warning_headers
from app.prediction.exchange import JSON, Exchange, Headers, Result
from app.prediction.schemas import PredictOptions
from app.registry.cache import Loaded
from ml.arrays import Floats
from ml.messages import InputError
from ml.table.arrow_numbers import CONTINUATION, decode_numbers
from ml.table.options import ReadLimits

_MOST_CONTRIBUTIONS = 5_000_000
_FEW_NUMBERS = 20
# The options that say nothing of how to read a file.
_PLAIN = {"version", "explain", "strict", "spreadsheet"}
_KINDS = tuple(MEDIA_TYPES)
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*([\[{]|$)")
_FILE_TYPE = re.compile(rb"csv|tab-separated|parquet|arrow|ndjson|jsonl|spreadsheet", re.IGNORECASE)


@lru_cache(maxsize=256)
def _formats(sent: bytes, accept: bytes) -> tuple[bool, str]:
    """Whether the body is labelled as a file, and the format of the answer."""
    return bool(_FILE_TYPE.search(sent)), accepted(accept.decode("latin-1"), _KINDS)


class Native(Exchange):
    def __init__(self, options: PredictOptions, headers: dict[bytes, bytes], body: bytes, limits: ReadLimits) -> None:
        super().__init__(options, headers, body, limits)
        self._is_file, self._kind = _formats(headers.get(b"content-type", b""), headers.get(b"accept", b""))
        self.is_quick &= not self._is_file and self._kind == "json"

    def decode(self, loaded: Loaded, order: Sequence[str]) -> Floats:
        if self.is_quick:
            return self.decode_json(loaded, order, self.body)
        body = self.unzipped()
        if not self._is_file and (b"json" in self.headers.get(b"content-type", b"") or _JSON_START.match(body)):
            return self.decode_json(loaded, order, body)
        if body.startswith(CONTINUATION) and self.options.model_fields_set <= _PLAIN:
            matrix = decode_numbers(body, loaded.model.schema, loaded.decoder.cells, self.limits.columns)
            if matrix is not None:
                return matrix
        from ml.table.file_batch import decode_file  # Loads polars, which JSON never needs.

        matrix, self.warnings = decode_file(body, loaded.model.schema, self.options, self.limits)
        return matrix

    def decode_json(self, loaded: Loaded, order: Sequence[str], body: bytes) -> Floats:
        return loaded.decoder.decode(body)

    def encode(self, result: Result) -> tuple[Headers, bytes]:
        loaded, prediction_id, matrix, outputs, warnings = result
        model, kind = loaded.model, self._kind
        if self.options.explain and matrix.size > _MOST_CONTRIBUTIONS:
            most = _MOST_CONTRIBUTIONS // matrix.shape[1]
            raise InputError("too_many_rows", f"At most {most:,} such rows are explained at once. Use a score job.")
        if kind != "json":
            from ml.answers import answer_frame, write_file

            headers = [(b"content-type", content_type(kind).encode()), *warning_headers(warnings)]
            parts = loaded.explanations.parts(matrix, outputs) if self.options.explain else None
            return headers, write_file(answer_frame(model, outputs, parts), kind, self.options.spreadsheet)
        classes, winners, chances = model.classes, None, None
        if classes:
            winners = model.decide(outputs).tolist()
            # orjson takes longer to look at an array than to write a few numbers.
            chances = outputs.tolist() if outputs.size <= _FEW_NUMBERS else outputs
        answer: dict[str, object] = {
            "model": loaded.name,
            "version": loaded.version,
            "id": prediction_id,
            "classes": classes or None,
            "predictions": outputs.ravel() if winners is None else [classes[index] for index in winners],
            "class_indices": winners,
            "probabilities": chances,
            "warnings": warnings,
        }
        if self.options.explain:
            answer["explanations"] = loaded.explanations.as_json(matrix, outputs)
        return [JSON], orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
