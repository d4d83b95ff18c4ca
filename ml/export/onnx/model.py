"""A model as an ONNX file, in doubles throughout. Importing this loads the onnx library."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
from onnx import TensorProto, helper

from ml.base.messages import quote
from ml.export.limits import refusal
from ml.export.onnx.answers import calibrated, decisions
from ml.export.onnx.graph import DOUBLE, ML, Graph, tensor
from ml.export.onnx.inputs import Inputs, read_terms
from ml.models.model import Model
from ml.table.cells.columns import LEVELLED

_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)]
_ROWS = "rows"


def to_onnx(model: Model, outputs_of: Callable[[Graph, Any, Inputs], str]) -> bytes:
    """`outputs_of` adds the predictor's part of the graph, and names its matrix of outputs."""
    schema = model.inputs
    op = Graph(schema.names)
    outputs = outputs_of(op, model.predictor, read_terms(op, model.terms))
    if model.classes:
        outputs = calibrated(op, model.calibrator, outputs) if model.calibrator else outputs
        labels = np.array(model.classes, object if isinstance(model.classes[0], str) else None)
        op.add("Identity", [outputs], ["probabilities"])
        op.add("Gather", [labels, decisions(op, model, outputs)], ["predictions"])
        results = [
            tensor("probabilities", DOUBLE, _ROWS, len(labels)),
            tensor("predictions", helper.np_dtype_to_tensor_dtype(labels.dtype), _ROWS),
        ]
    else:
        op.add("Squeeze", [outputs, [1]], ["predictions"])
        results = [tensor("predictions", DOUBLE, _ROWS)]
    for result in results:
        if result.name in schema.names:
            raise refusal(
                f"The feature {quote(result.name)} has the name of an ONNX output. Rename it and train again."
            )
    features = [tensor(f.name, TensorProto.STRING if f.type in LEVELLED else DOUBLE, _ROWS) for f in schema.features]
    graph = helper.make_graph(op.nodes, "model", features, results, op.constants)
    file = helper.make_model(
        graph, producer_name="melonserve", opset_imports=_OPSETS, ir_version=helper.find_min_ir_version_for(_OPSETS)
    )
    facts = {"target": model.target, "classes": model.classes, "threshold": model.threshold}
    helper.set_model_props(file, {name: orjson.dumps(value).decode() for name, value in facts.items()})
    return bytes(file.SerializeToString())
