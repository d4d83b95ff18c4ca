"""The bodies and answers of /v1/models/{model}/predict."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from app.prediction.exchange import JSON, Body, Exchange, Headers, Result
from app.prediction.schemas import PredictOptions
from app.web.formats import MEDIA_TYPES, accepted, content_type, warning_headers
from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.table.batches.arrow_numbers import CONTINUATION, decode_numbers
from ml.table.batches.json_batch import BatchDecoder
from ml.table.formats.options import ReadLimits

PREDICT_PATH = "/v1/models/{model}/predict"

_MOST_CONTRIBUTIONS, _MOST_REASONS = 5_000_000, 1_000_000
_FEW_NUMBERS = 20
# The options that say nothing of how to read a file.
_PLAIN = {"version", "explain", "reasons", "interval", "strict", "spreadsheet"}
_KINDS = tuple(MEDIA_TYPES)
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*([\[{]|$)")
_FILE_TYPE = re.compile(rb"csv|tab-separated|parquet|arrow|ndjson|jsonl|spreadsheet", re.IGNORECASE)


@lru_cache(maxsize=64)
def _formats(sent: bytes, accept: bytes) -> tuple[Literal["file", "json"] | None, str]:
    """What the body is labelled as, and the format of the answer."""
    answer = accepted(accept.decode("latin-1"), _KINDS)
    if _FILE_TYPE.search(sent):
        return "file", answer
    return "json" if b"json" in sent else None, answer


def _require_few_enough(matrix: Floats, reasons: int) -> None:
    most = _MOST_CONTRIBUTIONS // matrix.shape[1]
    if reasons:
        most = min(most, _MOST_REASONS // reasons)
    if len(matrix) > most:
        raise InputError("too_many_rows", f"At most {most:,} such rows are explained at once. Use a score job.")


class Native(Exchange):
    def __init__(self, options: PredictOptions, headers: dict[bytes, bytes], limits: ReadLimits) -> None:
        super().__init__(options, headers, limits)
        self._label, self._kind = _formats(headers.get(b"content-type", b""), headers.get(b"accept", b""))

    @property
    def answers_with_table(self) -> bool:
        return self._kind != "json"

    def is_json(self, body: bytes) -> bool:
        return self._label == "json" if self._label else bool(_JSON_START.match(body))

    def decode_in_place(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        if body.startswith(CONTINUATION) and not self.is_json(body) and self.options.model_fields_set <= _PLAIN:
            return decode_numbers(body, decoder.schema, decoder.cells, self.limits.columns)
        return None

    def decode(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        if self.is_json(body):
            return self.decode_json(body, decoder, order)
        from ml.table.batches.file_batch import decode_file  # Loads polars, which JSON never needs.

        matrix, self.warnings = decode_file(body, decoder.schema, self.options, self.limits)
        return matrix

    def decode_json(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        return decoder.decode(body)

    def encode(self, result: Result) -> tuple[Headers, Body]:
        if self.options.explain or self.options.reasons:
            _require_few_enough(result.matrix, self.options.reasons)
        return self._as_json(result) if self._kind == "json" else self._as_table(result)

    def _as_table(self, result: Result) -> tuple[Headers, Body]:
        from ml.models.answers import answer_frame, file_pieces, write_file

        headers = [(b"content-type", content_type(self._kind).encode()), *warning_headers(result.warnings)]
        loaded = result.loaded
        frame = answer_frame(loaded.model, loaded.explanations, result.matrix, result.outputs, self.options)
        write = file_pieces if result.is_long else write_file
        return headers, write(frame, self._kind, self.options.spreadsheet)

    def _as_json(self, result: Result) -> tuple[Headers, Body]:
        loaded, outputs = result.loaded, result.outputs
        classes, winners, chances = loaded.model.classes, None, None
        if classes:
            winners = loaded.model.decide(outputs).tolist()
            # orjson takes longer to look at an array than to write a few numbers.
            chances = outputs.tolist() if outputs.size <= _FEW_NUMBERS else outputs
        answer: dict[str, object] = {
            "model": loaded.name,
            "version": loaded.version,
            "id": result.id,
            "classes": classes or None,
            "predictions": outputs.ravel() if winners is None else [classes[index] for index in winners],
            "class_indices": winners,
            "probabilities": chances,
            "warnings": result.warnings,
        }
        if (points := loaded.model.points(result.matrix)) is not None:
            answer["points"] = points
        if self.options.interval:
            answer["intervals"] = loaded.model.bounds(result.matrix, outputs, self.options.interval)
        if self.options.explain or self.options.reasons:
            explained = loaded.explanations.of(result.matrix, outputs)
            if self.options.explain:
                answer["explanations"] = explained.as_json()
            if self.options.reasons:
                answer["reasons"] = explained.reasons(self.options.reasons)
        return [JSON], result.json(answer)
