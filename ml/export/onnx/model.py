"""A model as an ONNX file, in doubles throughout. Importing this loads the onnx library."""

import numpy as np
import orjson
from onnx import TensorProto, helper

from ml.base.messages import quote
from ml.export.limits import refusal
from ml.export.onnx.answers import calibrated, decisions
from ml.export.onnx.graph import DOUBLE, ML, Graph, tensor
from ml.export.onnx.inputs import read_inputs
from ml.models.linear.model import LogisticModel
from ml.models.linear.onnx import logistic_outputs
from ml.models.model import Model
from ml.models.trees.export.onnx import tree_outputs
from ml.models.trees.model import TreeModel

_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)]
_ROWS = "rows"


def to_onnx(model: Model) -> bytes:
    schema, fitted = model.schema, model.predictor
    op = Graph(schema.names)
    inputs = read_inputs(op, schema)
    if isinstance(fitted, TreeModel):
        outputs = tree_outputs(op, fitted, schema, inputs)
    else:
        assert isinstance(fitted, LogisticModel)
        outputs = logistic_outputs(op, fitted, inputs)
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
    features = [
        tensor(f.name, TensorProto.STRING if f.type == "categorical" else DOUBLE, _ROWS) for f in schema.features
    ]
    graph = helper.make_graph(op.nodes, "model", features, results, op.constants)
    file = helper.make_model(
        graph, producer_name="melonserve", opset_imports=_OPSETS, ir_version=helper.find_min_ir_version_for(_OPSETS)
    )
    facts = {"target": model.target, "classes": model.classes, "threshold": model.threshold}
    helper.set_model_props(file, {name: orjson.dumps(value).decode() for name, value in facts.items()})
    return bytes(file.SerializeToString())
