"""Inference by the Open Inference Protocol (V2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from app.prediction.exchange import JSON, Exchange, Headers, Result
from app.protocols.schemas import InferenceRequest, ModelMetadata, TensorMetadata, WantedOutput
from app.protocols.tensors import bad_tensor, label_type, pack_labels, read_values
from app.registry.cache import Loaded
from ml.arrays import Floats
from ml.messages import InputError, quote_some
from ml.model import Model
from ml.table.binding import check_batch_size, match_names
from ml.table.json_arrays import parse_arrays
from ml.table.strict_json import parse_json_with_nan

_HEADER_LENGTH = b"inference-header-content-length"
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
            for feature in loaded.model.schema.features
        ],
        outputs=[TensorMetadata(**tensor) for tensor in output_tensors(loaded.model, -1)],
    )


class OpenInference(Exchange):
    def decode(self, loaded: Loaded, order: Sequence[str]) -> Floats:
        binary = self._read_request()
        tensors = self._request["inputs"]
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
            return loaded.decoder.flat(order, values[0])
        for tensor in tensors:
            if tensor["shape"][1:] not in ([], [1]):
                raise bad_tensor(tensor, "is one feature, so it must have the shape [rows] or [rows, 1].")
        return loaded.decoder.columns(names, values)

    def _read_request(self) -> memoryview:
        """Returns the binary data that follows the JSON."""
        body, declared = self.unzipped(), self.headers.get(_HEADER_LENGTH)
        if declared is not None and not (declared.isdigit() and len(declared) < 12 and int(declared) <= len(body)):
            raise InputError(
                "invalid_request", "Inference-Header-Content-Length must be the length of the body's JSON."
            )
        length = len(body) if declared is None else int(declared)
        try:
            self._request: InferenceRequest = _validate(
                parse_arrays(head := body[:length]) or parse_json_with_nan(head)
            )
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "The body"
            raise InputError(
                "invalid_request", f"{place}: {fault['msg']}. See /docs for the request's shape."
            ) from None
        if (self._request.get("parameters") or {}).get("strict"):
            self.options = self.options.model_copy(update={"strict": True})
        return memoryview(body)[length:]

    def encode(self, result: Result) -> tuple[Headers, bytes]:
        model, outputs, request = result.loaded.model, result.outputs, self._request
        offered = {tensor["name"]: tensor for tensor in output_tensors(model, len(outputs))}
        wanted: dict[str, WantedOutput] = {output["name"]: output for output in request.get("outputs") or ()}
        if wanted.keys() - offered.keys():
            raise InputError("invalid_request", "A regression has no probabilities. Ask for the output predictions.")
        if any((output.get("parameters") or {}).get("classification") for output in wanted.values()):
            raise InputError("invalid_request", "There is no classification extension. Ask for the output predictions.")
        binary_by_default, raw = (request.get("parameters") or {}).get("binary_data_output", False), []
        for name in wanted or offered:
            labels = name == "predictions" and model.classes
            values = model.decide(outputs) if labels else outputs.ravel()
            if ((wanted and wanted[name].get("parameters")) or {}).get("binary_data", binary_by_default):
                raw.append(pack_labels(model.classes, values) if labels else np.asarray(values, "<f8").tobytes())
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
        head = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
        if not raw:
            return [JSON], head
        headers = [(b"content-type", b"application/octet-stream"), (_HEADER_LENGTH, b"%d" % len(head))]
        return headers, b"".join([head, *raw])
