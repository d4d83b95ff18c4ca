"""The bodies and answers of /v1/models/{model}/predict."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from app.prediction.exchange import JSON, Body, Exchange, Headers, Result
from app.prediction.schemas import PredictOptions
from app.web.formats import MEDIA_TYPES, accepted, content_type, warning_headers
from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.table.batches.arrow_batch import decode_stream
from ml.table.batches.arrow_stream import CONTINUATION
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.json_bulk import arrays_under, scan_json
from ml.table.batches.json_shapes import may_be_another_table, more_telling, starts_as_batch
from ml.table.formats.options import ReadLimits

if TYPE_CHECKING:
    from ml.table.batches.kept import Kept

PREDICT_PATH = "/v1/models/{model}/predict"

_MOST_CONTRIBUTIONS, _MOST_REASONS = 5_000_000, 1_000_000
_FEW_NUMBERS = 20
# The options that say nothing of how to read a file.
_PLAIN = {"version", "explain", "reasons", "interval", "strict", "spreadsheet", "log"}
_ROWS = arrays_under("rows", "data")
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
    _kept: "Kept | None" = None

    def __init__(self, options: PredictOptions, headers: dict[bytes, bytes], limits: ReadLimits) -> None:
        super().__init__(options, headers, limits)
        self._label, self._kind = _formats(headers.get(b"content-type", b""), headers.get(b"accept", b""))

    @property
    def answers_with_table(self) -> bool:
        return self._kind != "json"

    def is_json(self, body: bytes) -> bool:
        return self._label != "file" and bool(starts_as_batch(body))

    def is_file(self, body: bytes) -> bool:
        return self._label == "file" if self._label else not _JSON_START.match(body)

    def decode_in_place(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        if not self.is_file(body):
            return None if self.options.keep else self.decode_scanned(body, decoder, order)
        if body.startswith(CONTINUATION) and self.options.model_fields_set <= _PLAIN and not self.row_ids:
            return decode_stream(body, decoder, self.limits.columns)
        return None

    def decode_scanned(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        document = scan_json(body, _ROWS)
        return None if document is None else decoder.batch(document)

    def decode(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        return self._decode_file(body, decoder) if self.is_file(body) else self.decode_json(body, decoder, order)

    def decode_json(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        try:
            matrix = decoder.decode(body)
        except InputError as fault:
            if not may_be_another_table(body, fault):
                raise
            try:
                return self._decode_file(body, decoder)
            except InputError as error:
                raise more_telling(fault, error, len(decoder.schema.names)) from None
        if self.options.keep:
            from ml.table.batches.kept import kept_of_json

            self._kept = kept_of_json(body, self.options.keep)
        return matrix

    def _decode_file(self, body: bytes, decoder: BatchDecoder) -> Floats:
        from ml.table.batches.file_batch import decode_file  # Loads polars, which a JSON batch never needs.

        options = self.options
        matrix, self.warnings, kept = decode_file(
            body, decoder.schema, options, self.limits, options.keep, self.row_ids
        )
        self._kept = dict(kept)
        return matrix

    def encode(self, result: Result) -> tuple[Headers, Body]:
        if self.options.explain or self.options.reasons:
            _require_few_enough(result.matrix, self.options.reasons)
        return self._as_json(result) if self._kind == "json" else self._as_table(result)

    def _as_table(self, result: Result) -> tuple[Headers, Body]:
        from ml.models.answers import answer_frame, file_pieces, write_file
        from ml.table.batches.kept import with_kept

        headers = [(b"content-type", content_type(self._kind).encode()), *warning_headers(result.warnings)]
        loaded = result.loaded
        frame = answer_frame(loaded.model, loaded.explanations, result.matrix, result.outputs, self.options)
        if self._kept:
            frame = with_kept(frame, self._kept)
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
        if self._kept is not None and self.options.keep:
            from ml.table.batches.kept import as_lists

            answer["kept"] = as_lists(self._kept)
        return [JSON], result.json(answer)
