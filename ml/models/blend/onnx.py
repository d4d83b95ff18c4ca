"""A blend in ONNX."""

from ml.export.onnx.graph import Graph
from ml.export.onnx.inputs import Inputs
from ml.export.onnx.links import linked
from ml.models.additive.export.onnx import additive_scores
from ml.models.blend.model import BlendModel
from ml.models.trees.boosted.export.onnx import boosted_scores


def blend_outputs(op: Graph, fitted: BlendModel, inputs: Inputs) -> str:
    sums = op("Add", additive_scores(op, fitted.additive, inputs), boosted_scores(op, fitted.boosted, inputs))
    return linked(op, fitted.boosted.link, op("Div", sums, 2.0))
