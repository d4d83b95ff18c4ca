"""A table as the JSON of each protocol, and that JSON read by the scanner and by the parser."""

from unittest.mock import patch

import numpy as np

from app.prediction.native import Native
from app.prediction.schemas import PredictOptions
from app.protocols.mlflow import Mlflow
from app.protocols.open_inference import OpenInference
from ml.base.messages import InputError
from ml.table.batches import json_bulk
from ml.table.batches.row_ids import RowIds
from ml.table.formats.options import ReadLimits


def lists(table):
    return [list(row) for row in zip(*table.values(), strict=True)]


def objects(table):
    return [dict(zip(table, row, strict=True)) for row in lists(table)]


def listed(table):
    return {"columns": list(table), "data": lists(table)}


def tensor(name, data, *shape):
    return {"name": name, "datatype": "FP64", "shape": shape, "data": data}


def whole_tensor(table, data):
    return {"inputs": [tensor("all", data, len(lists(table)), len(table))]}


PROTOCOLS = {
    "rows": (Native, lambda table: {"rows": objects(table)}),
    "columns": (Native, listed),
    "split": (Mlflow, lambda table: {"dataframe_split": listed(table), "params": {}}),
    "records": (Mlflow, lambda table: {"dataframe_records": objects(table)}),
    "instances": (Mlflow, lambda table: {"instances": lists(table)}),
    "tensors": (OpenInference, lambda table: {"inputs": [tensor(n, cells, len(cells)) for n, cells in table.items()]}),
    "flat": (OpenInference, lambda table: whole_tensor(table, [cell for row in lists(table) for cell in row])),
    "nested": (OpenInference, lambda table: whole_tensor(table, lists(table))),
}


def both_ways(protocol, body, decoder, id_column=None):
    """For each, the matrix and the ids, or None if it does not take the body. Any size is scanned."""

    def outcome(decode):
        exchange = protocol(PredictOptions(), {b"content-type": b"application/json"}, ReadLimits())
        row_ids = id_column and RowIds(id_column)
        try:
            matrix = decode(exchange, body, decoder.noting(row_ids), decoder.schema.names)
        except InputError:
            return None
        return None if matrix is None else (np.where(np.isnan(matrix), None, matrix).tolist(), row_ids)

    with patch.multiple(json_bulk, LEAST_BYTES=0, _LEAST_ARRAY_BYTES=0, _FEWEST_WORDED_ROWS=0):
        return outcome(protocol.decode_in_place), outcome(protocol.decode)
