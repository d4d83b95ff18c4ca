"""MLflow's scoring protocol."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from app.prediction.exchange import JSON, Body, Headers, Result
from app.prediction.native import Native
from app.web.formats import warning_headers
from ml.base.arrays import Floats
from ml.base.messages import InputError
from ml.table.batches.coded import Coded
from ml.table.batches.json_batch import BatchDecoder, is_list
from ml.table.batches.json_bulk import Scanned, arrays_under, scan_json
from ml.table.formats.strict_json import parse_json_with_nan, refuse_repeated_names

INVOKE_PATH = "/mlflow/{model}/invocations"

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_ROWS = arrays_under("data", *_FORMS)
_METHODS = {"predict": False, "predict_proba": True}


class Mlflow(Native):
    _wants_probabilities = False

    def is_json(self, body: bytes) -> bool:
        return not self.is_file(body)

    def decode_scanned(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        document = scan_json(body, _ROWS)
        return None if document is None else self._read(document, decoder, order)

    def decode_json(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        matrix = self._read(document := parse_json_with_nan(body), decoder, order)
        refuse_repeated_names(body, _names_in(document))
        return matrix

    def _read(self, document: Any, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        given = [form for form in _FORMS if form in document] if type(document) is dict else []
        if len(given) != 1:
            raise _refusal(f"The body must have exactly one of {', '.join(_FORMS)}, and may have params.")
        params, rows = document.get("params") or {}, document[given[0]]
        if params not in ({}, *({"predict_method": method} for method in _METHODS)):
            raise _refusal("The only param is predict_method, which is predict or predict_proba.")
        self._wants_probabilities = _METHODS[params.get("predict_method", "predict")]
        return self._matrix(_taking_epochs(decoder), order, given[0], rows)

    def _matrix(self, decoder: BatchDecoder, order: Sequence[str], form: str, rows: Any) -> Floats:
        if form == "dataframe_split":
            if type(rows) is not dict or not is_list(rows.get("data")):
                raise _refusal('dataframe_split must be {"columns": [names], "data": [lists]}.')
            # pandas numbers the columns of a frame that has no names.
            if rows.get("columns") not in (None, list(range(len(order)))):
                return decoder.listed(rows["columns"], rows["data"])
            rows = rows["data"]
        elif type(rows) is dict and form != "dataframe_records":
            return decoder.columns(list(rows), [_column(cells) for cells in rows.values()])
        elif not is_list(rows):
            raise _refusal(f"{form} must be a list of rows.")
        if _are_named(rows):
            return decoder.named(rows)
        self.by_position = len(order) > 1
        if len(order) == 1 and type(rows) is list and type(rows[0]) is not list:
            return decoder.flat(order, rows)
        return decoder.listed(list(order), rows)

    def encode(self, result: Result) -> tuple[Headers, Body]:
        model, outputs = result.loaded.model, result.outputs
        if self.options.explain or self.options.reasons or self.options.interval or self.options.keep:
            raise _refusal(
                "This protocol has no place for explanations, reasons, intervals or kept columns. "
                "Use /v1/models/{model}/predict."
            )
        if not model.classes and self._wants_probabilities:
            raise _refusal("A regression has no probabilities. Leave out predict_method.")
        predictions: object = outputs if model.classes else outputs.ravel()
        if model.classes and not self._wants_probabilities:
            predictions = model.labels(model.decide(outputs))
        return [JSON, *warning_headers(result.warnings)], result.json({"predictions": predictions})


def _are_named(rows: Scanned | list[Any]) -> bool:
    return rows.names is not None if isinstance(rows, Scanned) else not rows or type(rows[0]) is dict


def _names_in(document: dict[str, Any]) -> int:
    """Of a request that has been read."""
    [rows] = (document[form] for form in _FORMS if form in document)
    objects = [rows] if type(rows) is dict else rows if _are_named(rows) else []
    return len(document) + len(document.get("params") or {}) + sum(map(len, objects))


def _taking_epochs(decoder: BatchDecoder) -> BatchDecoder:
    if decoder.cells.has_dates:
        decoder = copy(decoder)
        decoder.cells = decoder.cells.with_epochs
    return decoder


def _column(cells: Any) -> Any:
    """A lone value is a column of one row."""
    return cells if isinstance(cells, list | np.ndarray | Coded) else [cells]


def _refusal(detail: str) -> InputError:
    return InputError("invalid_request", detail)
