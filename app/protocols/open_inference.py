"""Inference by the Open Inference Protocol (V2)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from app.prediction.exchange import JSON, SMALL_BYTES, Body, Exchange, Headers, Result
from app.protocols.schemas import InferenceRequest, ModelMetadata, TensorMetadata, WantedOutput
from app.protocols.tensors import Tensor, bad_tensor, label_type, pack_labels, read_values
from app.registry.loading import Loaded
from ml.base.arrays import Floats
from ml.base.json_pieces import dump_json, dump_large_json
from ml.base.messages import InputError, quote_some
from ml.models.model import Model
from ml.table.batches.binding import check_batch_size, match_names
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.json_bulk import arrays_under, scan_json
from ml.table.formats.strict_json import parse_json_with_nan

INFER_PATH = "/v2/models/{model}/infer"
INFER_VERSION_PATH = "/v2/models/{model}/versions/{ref}/infer"

_HEADER_LENGTH = b"inference-header-content-length"
_PIECE_BYTES = 1 << 20
_DATA = arrays_under("data")
_validate = TypeAdapter(InferenceRequest).validator.validate_python


def output_tensors(model: Model, rows: int) -> list[dict[str, Any]]:
    predictions = {"name": "predictions", "datatype": label_type(model.classes), "shape": [rows]}
    probabilities = {"name": "probabilities", "datatype": "FP64", "shape": [rows, len(model.classes)]}
    return [predictions, probabilities] if model.classes else [predictions]


def describe(loaded: Loaded, versions: list[int]) -> ModelMetadata:
    return ModelMetadata(
        name=loaded.name,
        versions=list(map(str, versions)),
        platform="melonserve",
        inputs=[
            TensorMetadata(name=feature.name, datatype="FP64" if feature.type == "numeric" else "BYTES", shape=[-1])
            for feature in loaded.model.inputs.features
        ],
        outputs=[TensorMetadata(**tensor) for tensor in output_tensors(loaded.model, -1)],
    )


class OpenInference(Exchange):
    def is_json(self, body: bytes) -> bool:
        return self._json_length(body) == len(body)

    def decode_in_place(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        if (length := self._json_length(body)) < len(body):
            return self.decode(body, decoder, order) if length < SMALL_BYTES else None
        document = scan_json(body, _DATA)
        return None if document is None else self._matrix(document, memoryview(b""), decoder, order)

    def _json_length(self, body: bytes) -> int:
        declared = self.headers.get(_HEADER_LENGTH)
        if declared is None:
            return len(body)
        if declared.isdigit() and len(declared) < 12 and int(declared) <= len(body):
            return int(declared)
        raise InputError("invalid_request", "Inference-Header-Content-Length must be the length of the body's JSON.")

    def decode(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        length = self._json_length(body)
        return self._matrix(parse_json_with_nan(body[:length]), memoryview(body)[length:], decoder, order)

    def _matrix(self, document: object, binary: memoryview, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        tensors = self._read_request(document)
        for tensor in tensors:
            if len(tensor["shape"]) not in (1, 2):
                raise bad_tensor(tensor, "must have the shape [rows], or [rows, columns].")
            check_batch_size(tensor["shape"][0])
        values, names = list(read_values(tensors, binary)), [tensor["name"] for tensor in tensors]
        if len(tensors) == 1 and not (match_names(order, names) and tensors[0]["shape"][1:] in ([], [1])):
            shape = tensors[0]["shape"]
            if shape[-1] != len(order) and (len(shape) == 2 or len(order) > 1):
                remedy = f"Send the shape [rows, {len(order)}] for {quote_some(order)}, or an input for each of them."
                raise bad_tensor(tensors[0], f"has the shape {shape}. {remedy}")
            self.by_position = len(order) > 1
            return decoder.flat(order, values[0])
        for tensor in tensors:
            if tensor["shape"][1:] not in ([], [1]):
                raise bad_tensor(tensor, "is one feature, so it must have the shape [rows] or [rows, 1].")
        return decoder.columns(names, values)

    def _read_request(self, document: object) -> list[Tensor]:
        """Keeps all but the inputs, which it returns."""
        try:
            request: InferenceRequest = _validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "The body"
            raise InputError(
                "invalid_request", f"{place}: {fault['msg']}. See /docs for the request's shape."
            ) from None
        self._request: InferenceRequest = {**request, "inputs": []}
        if (request.get("parameters") or {}).get("strict"):
            self.options = self.options.model_copy(update={"strict": True})
        return request["inputs"]

    def encode(self, result: Result) -> tuple[Headers, Body]:
        model, outputs, request = result.loaded.model, result.outputs, self._request
        offered = {tensor["name"]: tensor for tensor in output_tensors(model, len(outputs))}
        wanted: dict[str, WantedOutput] = {output["name"]: output for output in request.get("outputs") or ()}
        if wanted.keys() - offered.keys():
            raise InputError("invalid_request", "A regression has no probabilities. Ask for the output predictions.")
        if any((output.get("parameters") or {}).get("classification") for output in wanted.values()):
            raise InputError("invalid_request", "There is no classification extension. Ask for the output predictions.")
        binary_by_default = (request.get("parameters") or {}).get("binary_data_output", False)
        raw: list[bytes | memoryview] = []
        for name in wanted or offered:
            labels = name == "predictions" and model.classes
            values = model.decide(outputs) if labels else outputs.ravel()
            if ((wanted and wanted[name].get("parameters")) or {}).get("binary_data", binary_by_default):
                raw.append(pack_labels(model.classes, values) if labels else np.asarray(values, "<f8").view("u1").data)
                offered[name]["parameters"] = {"binary_data_size": len(raw[-1])}
            else:
                offered[name]["data"] = model.labels(values) if labels else values  # type: ignore[arg-type]
        lists = {"classes": model.classes, "warnings": result.warnings}
        answer = {
            "model_name": result.loaded.name,
            "model_version": str(result.loaded.version),
            "id": request.get("id") or result.id,
            "parameters": {"prediction_id": result.id} | {k: orjson.dumps(v).decode() for k, v in lists.items() if v},
            "outputs": [offered[name] for name in wanted or offered],
        }
        if not raw:
            return [JSON], result.json(answer)
        head = dump_large_json(answer) if result.is_long else dump_json(answer)
        headers = [(b"content-type", b"application/octet-stream"), (_HEADER_LENGTH, b"%d" % len(head))]
        return headers, _in_pieces([head, *raw])


def _in_pieces(blocks: list[bytes | memoryview]) -> Iterator[memoryview]:
    for block in blocks:
        for start in range(0, len(block), _PIECE_BYTES):
            yield memoryview(block)[start : start + _PIECE_BYTES]
