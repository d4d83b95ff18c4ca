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
from ml.table.batches.json_arrays import parse_arrays
from ml.table.batches.json_batch import BatchDecoder, is_list
from ml.table.formats.strict_json import parse_json_with_nan, refuse_repeated_names

INVOKE_PATH = "/mlflow/{model}/invocations"

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_METHODS = {"predict": False, "predict_proba": True}


class Mlflow(Native):
    _wants_probabilities = False

    def is_json(self, body: bytes) -> bool:
        return not self.is_file(body)

    def decode_json(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        document = parse_arrays(body) or parse_json_with_nan(body)
        given = [form for form in _FORMS if form in document] if type(document) is dict else []
        if len(given) != 1:
            raise _refusal(f"The body must have exactly one of {', '.join(_FORMS)}, and may have params.")
        params, rows = document.get("params") or {}, document[given[0]]
        if params not in ({}, *({"predict_method": method} for method in _METHODS)):
            raise _refusal("The only param is predict_method, which is predict or predict_proba.")
        self._wants_probabilities = _METHODS[params.get("predict_method", "predict")]
        matrix = self._matrix(_taking_epochs(decoder), order, given[0], rows)
        objects = [
            document,
            params,
            *([rows] if type(rows) is dict else rows if len(rows) and type(rows[0]) is dict else []),
        ]
        refuse_repeated_names(body, sum(map(len, objects)))
        return matrix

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
        if not len(rows) or type(rows[0]) is dict:
            return decoder.named(rows)
        self.by_position = len(order) > 1
        if len(order) == 1 and not is_list(rows[0]):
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


def _taking_epochs(decoder: BatchDecoder) -> BatchDecoder:
    if decoder.cells.has_dates:
        decoder = copy(decoder)
        decoder.cells = decoder.cells.with_epochs
    return decoder


def _column(cells: Any) -> Any:
    """A lone value is a column of one row."""
    return cells.tolist() if isinstance(cells, np.ndarray) else cells if type(cells) is list else [cells]


def _refusal(detail: str) -> InputError:
    return InputError("invalid_request", detail)
